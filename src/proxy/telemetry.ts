/** One call, without its arguments. */
export interface Counted {
  model: string;
  provider: string;
  tool: string;
  outcome: string;
  action: string;
}

const MAX_LABEL = 128;

/**
 * Exports the counter `toolmend.tool_calls` over OTLP, as the standard `OTEL_*` variables say.
 * What goes wrong is told on standard error, and fails nothing.
 * `stop` sends what is left, and never rejects.
 */
export async function startMetrics(): Promise<
  { count(call: Counted): void; stop(): Promise<void> } | undefined
> {
  if (setting("OTEL_SDK_DISABLED")?.toLowerCase() === "true") return undefined;
  const endpoint = otlpSetting("ENDPOINT");
  const exporters = setting("OTEL_METRICS_EXPORTER")?.toLowerCase() ?? "otlp";
  if (exporters === "none") return undefined;
  if (!exporters.split(/\s*,\s*/).includes("otlp")) {
    return without(`the exporter "${exporters}" is not supported. Use otlp`);
  }
  const protocol = otlpSetting("PROTOCOL")?.toLowerCase() ?? "http/protobuf";
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    return without(
      `the OTLP protocol "${protocol}" is not supported. Use http/protobuf or http/json, usually on port 4318`,
    );
  }
  // The SDK would send to its default instead, in silence.
  if (endpoint && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint))) {
    return without("the OTLP endpoint is not an http or https URL");
  }

  const { startCounter } = await import("./otlp");
  const counter = startCounter({
    protocol,
    interval: milliseconds("OTEL_METRIC_EXPORT_INTERVAL") ?? 60_000,
    timeout: milliseconds("OTEL_METRIC_EXPORT_TIMEOUT") ?? 30_000,
    warn,
  });
  return {
    count: ({ model, provider, tool, outcome, action }) =>
      counter.add({
        model: model.slice(0, MAX_LABEL),
        provider: provider.slice(0, MAX_LABEL),
        // A model can write a whole call where the name belongs.
        tool: tool.length <= MAX_LABEL && /^[\w.:-]+$/.test(tool) ? tool : "(other)",
        outcome,
        action,
      }),
    stop: counter.stop,
  };
}

function setting(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

function otlpSetting(name: string): string | undefined {
  return setting(`OTEL_EXPORTER_OTLP_METRICS_${name}`) ?? setting(`OTEL_EXPORTER_OTLP_${name}`);
}

function milliseconds(name: string): number | undefined {
  const text = setting(name);
  if (text === undefined) return undefined;
  const value = Number(text);
  // A timer takes anything larger for 1 ms.
  if (value >= 1) return Math.min(value, 2 ** 31 - 1);
  warn(`${name} is ignored, since it is not a positive number of milliseconds.`);
  return undefined;
}

function without(cause: string): undefined {
  warn(`No metrics are exported: ${cause}.`);
}

function warn(message: string): void {
  console.error(message);
}
