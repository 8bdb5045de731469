import { randomUUID } from "node:crypto";
import { setGlobalErrorHandler } from "@opentelemetry/core";
import { OTLPMetricExporter as JsonExporter } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufExporter } from "@opentelemetry/exporter-metrics-otlp-proto";
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";

/** Calls of any further series are summed in one, marked `otel.metric.overflow`. */
const MAX_SERIES = 2000;

interface Options {
  protocol: "http/protobuf" | "http/json";
  interval: number;
  timeout: number;
  warn(message: string): void;
}

/** The exporters read their endpoint, headers, compression and certificates from the environment. */
export function startCounter({ protocol, interval, timeout, warn }: Options) {
  let hasWarned = false;
  // The SDK's own words can hold the receiver's address or its reply.
  const onFailure = () => {
    if (!hasWarned) warn("The OTLP receiver did not take the metrics. Requests are not affected.");
    hasWarned = true;
  };
  setGlobalErrorHandler(onFailure);

  const provider = new MeterProvider({
    resource: defaultResource()
      // Without an id, the sums of two copies would overwrite each other.
      .merge(
        resourceFromAttributes({ "service.name": "toolmend", "service.instance.id": randomUUID() }),
      )
      .merge(detectResources({ detectors: [envDetector] })),
    readers: [
      new PeriodicExportingMetricReader({
        exporter: protocol === "http/json" ? new JsonExporter() : new ProtobufExporter(),
        exportIntervalMillis: interval,
        exportTimeoutMillis: Math.min(timeout, interval),
        cardinalityLimits: { default: Number.POSITIVE_INFINITY },
      }),
    ],
  });
  const counter = provider.getMeter("toolmend").createCounter("toolmend.tool_calls", {
    description: "Tool calls that models made",
    unit: "{call}",
  });
  // The SDK's own limit starts afresh with each export, so its sums would grow without end.
  const series = new Set<string>();
  return {
    add(attributes: Record<string, string>) {
      const key = JSON.stringify(attributes);
      if (series.size < MAX_SERIES) series.add(key);
      counter.add(1, series.has(key) ? attributes : { "otel.metric.overflow": true });
    },
    stop: () => provider.shutdown().catch(onFailure),
  };
}
