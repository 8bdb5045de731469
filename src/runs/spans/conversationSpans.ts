import { randomUUID } from "node:crypto";
import { type Detail, formatDetail } from "../detailLine";
import { withSecretsMasked } from "../secrets/mask";
import type { StepRecord } from "../steps/step";
import { callAttributes, requestAttributes } from "./attributes";
import {
  isTextWanted,
  OTEL,
  type SpanAttributes,
  STEPS_ATTRIBUTE,
  type Tracer,
  type TraceSpan,
} from "./tracer";
import { toolLabel, withoutText } from "./withoutText";

/** The request whose steps are being added. */
export interface TracedRequest {
  tracer: Tracer;
  /** When it was sent. A retry is sent when the try before it has ended. */
  sentAt?: number;
  provider?: string;
  model?: string;
}

/** What a span says beside its steps. */
export interface SpanFacts {
  detail?: Detail;
  outputTokens?: number;
}

interface OpenRequest {
  of: TracedRequest;
  span: TraceSpan;
  steps: StepRecord[];
  usage: SpanAttributes;
}

interface OpenCallSpan {
  of: TracedRequest;
  step: StepRecord;
  detail: Detail | undefined;
}

/** Turns a conversation's steps into a span for each request to the model, and one for each call. */
export class ConversationSpans {
  private readonly id = randomUUID();
  private readonly hasText = isTextWanted();
  /** They go with the next request's span. */
  private waiting: StepRecord[] = [];
  private request: OpenRequest | undefined;
  /** By their steps. A call's span lasts until its result. */
  private readonly calls = new Map<number | undefined, OpenCallSpan>();

  /** It is in `open` while it has a span to end. */
  constructor(
    public current: TracedRequest,
    private readonly open: Set<ConversationSpans>,
  ) {}

  add(given: StepRecord, { detail: whole, outputTokens }: SpanFacts = {}): void {
    const [step, detail] = this.hasText ? [given, whole] : withoutText(given, whole);
    const { type, history, action } = step;
    if (type === "call") {
      this.calls.set(step.step, { of: this.current, step, detail });
      if (action === "asked-again" || action === "withheld") this.endCall(step.step);
    } else if (type === "result" && this.calls.has(step.call)) {
      this.endCall(step.call, step);
    } else if (!history && (type === "assistant" || type === "error" || type === "aborted")) {
      // An error inside a stream ends the request whose reply has just been added.
      const isOfReply = type !== "assistant" && !step.status && this.request?.of === this.current;
      if (isOfReply) this.request?.steps.push(step);
      else this.startRequest(step, outputTokens);
    } else if (!history) {
      this.waiting.push(step);
    }
    if (this.request || this.calls.size > 0) this.open.add(this);
  }

  /** Ends the spans of calls that got no result. */
  flush(): void {
    this.endRequest();
    for (const step of this.calls.keys()) this.endCall(step);
  }

  private startRequest(step: StepRecord, outputTokens: number | undefined): void {
    const { current: of } = this;
    this.endRequest();
    for (const [at, call] of this.calls) if (call.of !== of) this.endCall(at);
    const name = ["chat", step.model ?? of.model].filter(Boolean).join(" ");
    const span = of.tracer.startSpan(name, {
      kind: OTEL.CLIENT,
      startTime: of.sentAt ?? step.time,
    });
    of.sentAt = step.time;
    const usage = {
      "gen_ai.usage.input_tokens":
        step.tokens && outputTokens !== undefined ? step.tokens - outputTokens : undefined,
      "gen_ai.usage.output_tokens": outputTokens,
    };
    this.request = { of, span, steps: [...this.waiting.splice(0), step], usage };
    queueMicrotask(() => this.endRequest());
  }

  private endRequest(): void {
    if (!this.request) return;
    const { of, span, steps, usage } = this.request;
    this.request = undefined;
    const masked = withSecretsMasked(steps);
    this.end(span, of, masked, { ...requestAttributes(masked), ...usage });
  }

  private endCall(at: number | undefined, output?: StepRecord): void {
    const call = this.calls.get(at);
    this.calls.delete(at);
    if (!call || (output ?? call.step).history) return;
    const [step, result, detail] = withSecretsMasked([call.step, output, call.detail] as const);
    const options = { kind: OTEL.INTERNAL, startTime: step.time ?? result?.time };
    const span = call.of.tracer.startSpan(`execute_tool ${toolLabel(step.tool ?? "")}`, options);
    this.end(span, call.of, result ? [step, result] : [step], {
      ...callAttributes(step, detail, result),
      "toolmend.detail": detail && formatDetail(detail),
    });
  }

  private end(span: TraceSpan, of: TracedRequest, steps: StepRecord[], own: SpanAttributes): void {
    span.setAttributes({
      "gen_ai.conversation.id": this.id,
      "gen_ai.provider.name": of.provider,
      "gen_ai.request.model": of.model,
      ...own,
      [STEPS_ATTRIBUTE]: JSON.stringify(steps),
    });
    if (own["error.type"]) span.setStatus({ code: OTEL.ERROR });
    span.end(steps.at(-1)?.time);
    if (!this.request && this.calls.size === 0) this.open.delete(this);
  }
}
