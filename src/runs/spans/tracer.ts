export type SpanAttributes = Record<string, string | number | boolean | string[] | undefined>;

/** As much of OpenTelemetry's `Tracer` as Toolmend uses. */
export interface Tracer {
  startSpan(name: string, options: { kind: number; startTime?: number }): TraceSpan;
}

export interface TraceSpan {
  setAttributes(attributes: SpanAttributes): unknown;
  setStatus(status: { code: number }): unknown;
  end(time?: number): void;
}

/** The values of OpenTelemetry's `SpanKind` and `SpanStatusCode`, so that the library needs none of its packages. */
export const OTEL = { INTERNAL: 0, CLIENT: 2, ERROR: 2 } as const;

/** Holds a span's steps as JSON, from which an import writes the run again. */
export const STEPS_ATTRIBUTE = "toolmend.steps";

/** The variable by which OpenTelemetry's own GenAI instrumentations are asked for text. */
export function isTextWanted(): boolean {
  const wish = process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? "";
  return /^(true|span_only|span_and_event)$/i.test(wish.trim());
}
