import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-base";
import { expect, test } from "vitest";
import { prepareToolInput } from "../../src/core";
import { createRecorder } from "../../src/loop";
import { scratch } from "../support/scratch";

const globs = { type: "array", items: { type: "string" } };
const grep = { name: "grep", inputSchema: { properties: { globs }, required: ["globs"] } };

test("the recorder gives the program's own tracer a span for each reply and each call", () => {
  const exporter = new InMemorySpanExporter();
  const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  const tracer = provider.getTracer("toolmend");
  expect(() => createRecorder({ tracer })).toThrow('needs "runsFolder"');
  const run = createRecorder({ runsFolder: scratch().root, tracer });
  const worker = run.worker({ agentId: "coder", provider: "deepseek", model: "glm" });
  for (const sent of ["{}", '{"globs":"private"}']) {
    const call = { name: "grep", arguments: sent };
    worker.record(call, prepareToolInput(grep, sent), { tools: [grep] });
    if (sent !== "{}") worker.recordResult(call, true, "private");
  }
  worker.recordAnswer();
  run.finish();

  const spans = exporter.getFinishedSpans();
  const chat = ["chat glm", SpanKind.CLIENT, SpanStatusCode.UNSET, undefined];
  expect(
    spans
      .map(({ name, kind, status, attributes }) => [
        name,
        kind,
        status.code,
        attributes["toolmend.outcome"],
      ])
      .sort(),
  ).toEqual([
    chat,
    chat,
    chat,
    ["execute_tool grep", SpanKind.INTERNAL, SpanStatusCode.UNSET, "repaired"],
    ["execute_tool grep", SpanKind.INTERNAL, SpanStatusCode.ERROR, "invalid"],
  ]);
  expect(JSON.stringify(spans.map(({ attributes }) => attributes))).not.toContain("private");
});

test("what a model writes in place of a name or a key is not exported", () => {
  const exporter = new InMemorySpanExporter();
  const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  const run = createRecorder({
    runsFolder: scratch().root,
    tracer: provider.getTracer("toolmend"),
  });
  const worker = run.worker({ agentId: "coder" });
  const map = { additionalProperties: { type: "number" } };
  const inputSchema = { properties: { map }, additionalProperties: false };
  for (const [name, sent] of [
    ['run(cmd="private")', { a: 1 }],
    ["run", { map: { private: "a" }, "a private note": 1 }],
  ]) {
    const [tool, call] = [
      { name, inputSchema },
      { name, arguments: JSON.stringify(sent) },
    ];
    worker.record(call, prepareToolInput(tool, call.arguments), { tools: [tool] });
  }
  run.finish();
  const exported = JSON.stringify(
    exporter.getFinishedSpans().map(({ name, attributes }) => [name, attributes]),
  );
  expect(exported).toMatch(/fields=.*map/);
  expect(exported).not.toContain("private");
});
