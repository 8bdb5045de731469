import type { Tracer } from "../runs/spans/tracer";
import { toolLabel } from "../runs/spans/withoutText";
import type { Counted } from "../traffic/runLog";
import type { Protocol } from "./otlp";

type Warn = (message: string) => void;

const MAX_LABEL = 128;

export interface Telemetry {
  count(call: Counted): void;
  tracerFor: ((header: (name: string) => string | undefined) => Tracer) | undefined;
  /** Sends what is left, and never rejects. */
  stop(): Promise<unknown>;
}

/**
 * Exports spans and the counter `toolmend.tool_calls` over OTLP, as the standard `OTEL_*` variables
 * say. What goes wrong is told through `warn`, and fails nothing.
 */
export async function startTelemetry(warn: Warn): Promise<Telemetry | undefined> {
  if (setting("OTEL_SDK_DISABLED")?.toLowerCase() === "true") return undefined;
  const [ofMetrics, ofTraces] = [protocolOf("metrics", warn), protocolOf("traces", warn)];
  const { startCounter, startTracing, warnOnce } = await import("./otlp");
  const onFailure = warnOnce(warn);
  const counter =
    ofMetrics &&
    startCounter(ofMetrics, {
      interval: milliseconds("OTEL_METRIC_EXPORT_INTERVAL", warn) ?? 60_000,
      timeout: milliseconds("OTEL_METRIC_EXPORT_TIMEOUT", warn) ?? 30_000,
    });
  const tracing = ofTraces && startTracing(ofTraces);
  return {
    count: ({ model, provider, tool, outcome, action }) =>
      counter?.add({
        model: model.slice(0, MAX_LABEL),
        provider: provider.slice(0, MAX_LABEL),
        tool: toolLabel(tool),
        outcome,
        action,
      }),
    tracerFor: tracing?.tracerFor,
    stop: () => Promise.all([counter, tracing].map((signal) => signal?.stop().catch(onFailure))),
  };
}

/** Undefined for a signal that is switched off, or cannot be exported as the variables ask. */
function protocolOf(signal: "metrics" | "traces", warn: Warn): Protocol | undefined {
  const own = signal.toUpperCase();
  const otlp = (name: string): string | undefined =>
    setting(`OTEL_EXPORTER_OTLP_${own}_${name}`) ?? setting(`OTEL_EXPORTER_OTLP_${name}`);
  const without = (cause: string): undefined => void warn(`No ${signal} are exported: ${cause}.`);
  const exporters = setting(`OTEL_${own}_EXPORTER`)?.toLowerCase() ?? "otlp";
  if (exporters === "none") return undefined;
  if (!exporters.split(/\s*,\s*/).includes("otlp"))
    return without(`the exporter "${exporters}" is not supported. Use otlp`);
  const protocol = otlp("PROTOCOL")?.toLowerCase() ?? "http/protobuf";
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    return without(
      `the OTLP protocol "${protocol}" is not supported. Use http/protobuf or http/json, usually on port 4318`,
    );
  }
  // The SDK would send to its default instead, in silence.
  const endpoint = otlp("ENDPOINT");
  if (endpoint && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint)))
    return without("the OTLP endpoint is not an http or https URL");
  return protocol;
}

function setting(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

function milliseconds(name: string, warn: Warn): number | undefined {
  const text = setting(name);
  if (text === undefined) return undefined;
  const value = Number(text);
  // A timer takes anything larger for 1 ms.
  if (value >= 1) return Math.min(value, 2 ** 31 - 1);
  warn(`${name} is ignored, since it is not a positive number of milliseconds.`);
  return undefined;
}
