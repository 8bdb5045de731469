import { randomUUID } from "node:crypto";
import { ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { setGlobalErrorHandler, W3CTraceContextPropagator } from "@opentelemetry/core";
import { OTLPMetricExporter as JsonExporter } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufExporter } from "@opentelemetry/exporter-metrics-otlp-proto";
import { OTLPTraceExporter as JsonSpanExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufSpanExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import type { Tracer } from "../runs/spans/tracer";

/** Calls of any further series are summed in one, marked `otel.metric.overflow`. */
const MAX_SERIES = 2000;

export type Protocol = "http/protobuf" | "http/json";

// The SDK reads endpoints, headers, compression, certificates, the sampler and the queue's size from
// the environment.

const resource = defaultResource()
  // Without an id, the sums of two copies would overwrite each other.
  .merge(
    resourceFromAttributes({ "service.name": "toolmend", "service.instance.id": randomUUID() }),
  )
  .merge(detectResources({ detectors: [envDetector] }));

/** Takes over the SDK's errors, whose own words can hold the receiver's address or its reply. */
export function warnOnce(warn: (message: string) => void): () => void {
  let hasWarned = false;
  const onFailure = (): void => {
    if (!hasWarned) warn("The OTLP receiver did not take an export. Requests are not affected.");
    hasWarned = true;
  };
  setGlobalErrorHandler(onFailure);
  return onFailure;
}

/** Spans wait in a queue of bounded size, past which they are dropped. */
export function startTracing(protocol: Protocol) {
  const exporter = protocol === "http/json" ? new JsonSpanExporter() : new ProtobufSpanExporter();
  const provider = new BasicTracerProvider({
    resource,
    spanProcessors: [new BatchSpanProcessor(exporter)],
  });
  const tracer = provider.getTracer("toolmend");
  const propagator = new W3CTraceContextPropagator();
  return {
    /** An exchange's spans stand under its `traceparent`, or else under the first of them. */
    tracerFor(header: (name: string) => string | undefined): Tracer {
      const getter = { keys: () => [], get: (_carrier: unknown, name: string) => header(name) };
      let parent = propagator.extract(ROOT_CONTEXT, undefined, getter);
      return {
        startSpan(name, options) {
          const span = tracer.startSpan(name, options, parent);
          if (parent === ROOT_CONTEXT) parent = trace.setSpanContext(parent, span.spanContext());
          return span;
        },
      };
    },
    stop: () => provider.shutdown(),
  };
}

export function startCounter(
  protocol: Protocol,
  { interval, timeout }: Record<"interval" | "timeout", number>,
) {
  const provider = new MeterProvider({
    resource,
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
    stop: () => provider.shutdown(),
  };
}
