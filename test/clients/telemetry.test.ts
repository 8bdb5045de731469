import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { APIS } from "../proxy/apis";
import { goProgram } from "../support/installs.mjs";
import { endpoint, step } from "../support/loops";
import { serve, startProxy } from "../support/proxy";
import { answer, fail } from "../support/rejections";
import { CLI, scratch } from "../support/scratch";
import { freePort } from "../support/servers.mjs";
import { environment } from "./environment";

const RECEIVER = goProgram("otlp-receiver", join(import.meta.dirname, "receiver"));
const PATIENCE = { timeout: 30_000 };

const globs = { type: "array", items: { type: "string" } };
const parameters = { type: "object", properties: { globs }, required: ["globs"] };
const valid = step("grep", { globs: ["private-valid"] });
const repairable = step("grep", { globs: "private-repaired" });
const refusable = step("grep", { pattern: "private-refused" });

const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

/** The OpenTelemetry Collector's receiver. */
async function receiver() {
  const address = `127.0.0.1:${await freePort()}`;
  const child = spawn(RECEIVER, [address], { stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill());
  const closed = once(child, "close");
  const lines = createInterface(child.stdout);
  await once(lines, "line");
  const exports = [];
  const traces = [];
  lines.on("line", (line) => {
    if (line.startsWith('{"resourceSpans"')) return traces.push(line);
    const { body, ...headers } = JSON.parse(line);
    const [{ resource, scopeMetrics }] = body.resourceMetrics;
    const [{ name, sum }] = scopeMetrics[0].metrics;
    const series = sum.dataPoints.map((point) => ({
      ...attributesOf(point),
      calls: point.asDouble,
    }));
    exports.push({ ...headers, line, name, series, resource: attributesOf(resource) });
  });
  return {
    url: `http://${address}`,
    exports,
    traces,
    spans: () =>
      traces
        .flatMap((line) => JSON.parse(line).resourceSpans[0].scopeSpans[0].spans)
        .map((span) => ({ ...span, ...attributesOf(span) })),
    async stop() {
      child.stdin.end();
      await closed;
    },
  };
}

async function proxy(script, variables, flags = []) {
  const upstream = await endpoint(script);
  const child = spawn(
    process.execPath,
    [CLI, "proxy", "--upstream", upstream.url, "--json", "--otel", ...flags],
    {
      cwd: scratch().root,
      env: { ...environment, ...variables },
    },
  );
  onTestFinished(() => void child.kill());
  const ended = Promise.all([once(child, "close"), text(child.stderr)]);
  const { url } = JSON.parse((await once(createInterface(child.stdout), "line"))[0]);
  return {
    /** The arguments of the reply's first call. */
    async ask() {
      const reply = await fetch(`${url}/chat/completions`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({
          model: "glm",
          messages: [{ role: "user", content: "private-prompt" }],
          tools: [{ type: "function", function: { name: "grep", parameters } }],
        }),
      });
      return (await reply.json()).choices[0].message.tool_calls[0].function.arguments;
    },
    async stop() {
      child.kill("SIGTERM");
      const [[status], stderr] = await ended;
      expect(status).toBe(0);
      return stderr;
    },
  };
}

test.each([
  [undefined, "application/x-protobuf"],
  ["http/json", "application/json"],
])("the counts arrive by the time that the proxy ends: %s", async (protocol, contentType) => {
  const otlp = await receiver();
  const { ask, stop } = await proxy([valid, repairable, refusable, valid], {
    OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
  });
  for (let turn = 0; turn < 3; turn++) await ask();
  await stop();
  await otlp.stop();

  const last = otlp.exports.at(-1);
  expect(last).toMatchObject({
    name: "toolmend.tool_calls",
    contentType: [contentType],
    resource: { "service.name": "toolmend", "service.instance.id": expect.any(String) },
  });
  const of = { model: "glm", provider: expect.stringContaining("127.0.0.1"), tool: "grep" };
  expect(last.series).toEqual([
    { ...of, outcome: "valid", action: "passed-on", calls: 2 },
    { ...of, outcome: "repaired", action: "repaired", calls: 1 },
    { ...of, outcome: "invalid", action: "asked-again", calls: 1 },
  ]);
  expect(last.line).not.toContain("private");
});

test("the variables for interval, headers, compression and resource are honoured", async () => {
  const otlp = await receiver();
  const { ask, stop } = await proxy([repairable], {
    OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${otlp.url}/v1/metrics`,
    OTEL_METRIC_EXPORT_INTERVAL: "200",
    OTEL_EXPORTER_OTLP_HEADERS: "authorization=Bearer%20letmein",
    OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
    OTEL_SERVICE_NAME: "gateway",
    OTEL_RESOURCE_ATTRIBUTES: "region=north,service.instance.id=pod-1",
  });
  await ask();
  await expect
    .poll(() => otlp.exports[0], PATIENCE)
    .toMatchObject({
      authorization: ["Bearer letmein"],
      resource: { "service.name": "gateway", region: "north", "service.instance.id": "pod-1" },
    });
  expect(await stop()).not.toContain("letmein");
});

test("invented names are bounded over all exports, and one that holds arguments is not sent", async () => {
  const invent = (prefix) => ({
    ...step('grep(globs="private")', {}),
    before: Array.from({ length: 1200 }, (_, index) => step(`${prefix}${index}`, {})),
  });
  const otlp = await receiver();
  const { ask, stop } = await proxy(
    [invent("a"), invent("b")],
    {
      OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
      OTEL_METRIC_EXPORT_INTERVAL: "500",
    },
    ["--retries=0"],
  );
  await ask();
  await expect.poll(() => otlp.exports.length, PATIENCE).toBeGreaterThan(0);
  await ask();
  await stop();
  await otlp.stop();

  const { series, line } = otlp.exports.at(-1);
  expect(series).toHaveLength(2001);
  expect(series).toContainEqual({ "otel.metric.overflow": true, calls: 401 });
  expect(series).toContainEqual(expect.objectContaining({ tool: "(other)", calls: 2 }));
  expect(line).not.toContain("private");
});

test.each([
  [{ OTEL_SDK_DISABLED: "TRUE" }, undefined],
  [{ OTEL_METRICS_EXPORTER: "none" }, undefined],
  [{ OTEL_METRICS_EXPORTER: "prometheus" }, 'the exporter "prometheus" is not supported'],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, 'the OTLP protocol "grpc" is not supported'],
])("nothing is exported with %j", async (variables, cause) => {
  const otlp = await receiver();
  const { ask, stop } = await proxy([valid], {
    OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
    ...variables,
  });
  expect(await ask()).toBe(valid.arguments);
  const stderr = await stop();
  await otlp.stop();
  expect(otlp.exports).toEqual([]);
  expect(/No metrics are exported: (.*?)\./.exec(stderr)?.[1]).toBe(cause);
});

test("a receiver that is down fails nothing, and is reported once", async () => {
  const otlp = await receiver();
  await otlp.stop();
  const { ask, stop } = await proxy([repairable], {
    OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
    OTEL_EXPORTER_OTLP_TIMEOUT: "500",
  });
  expect(JSON.parse(await ask())).toEqual({ globs: ["private-repaired"] });
  expect((await stop()).match(/did not take an export/g)).toHaveLength(1);
});

/** An agent whose tool always fails, and whose last request is rejected. */
async function tracedRun(variables, headers) {
  const otlp = await receiver();
  const grep = (globs) => ({ calls: [["grep", JSON.stringify({ globs })]], tokens: [100, 7] });
  const same = grep(["private"]);
  const script = [grep("private"), grep(undefined), same, same, same, { text: "private" }];
  const upstream = await serve((response, turn) =>
    script[turn]
      ? answer(response, APIS.chat.write(script[turn], turn, false))
      : fail(response, { status: 429, body: { error: { message: "Slow down" } } }),
  );
  const started = await startProxy(upstream.url, ["--otel"], scratch(), {
    OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
    ...variables,
  });
  const { completions } = new OpenAI({ baseURL: started.url, apiKey: "none", maxRetries: 0 }).chat;
  const messages = [{ role: "user", content: "private" }];
  const tools = [{ type: "function", function: { name: "grep", parameters } }];
  for (;;) {
    const reply = await completions
      .create({ model: "glm", messages, tools }, { headers })
      .catch(() => {});
    if (!reply) break;
    const [{ message }] = reply.choices;
    const [{ id } = {}] = message.tool_calls ?? [];
    const result = { role: "tool", tool_call_id: id, content: `Error: private ${SECRET}` };
    messages.push(message, id ? result : { role: "user", content: "private" });
  }
  await started.stop();
  await otlp.stop();
  const imported = scratch({ "spans.jsonl": `${[...otlp.traces, ...otlp.traces].join("\n")}\n` });
  expect(imported.json("import", "spans.jsonl").problems).toEqual([]);
  const [live, again] = [started.folder, imported].map((folder) => folder.json("stats"));
  return { ...otlp, live, again };
}

const SECRET = `ghp_${"a1B2".repeat(9)}`;
const figuresOf = ({ findings }, ...keys) =>
  findings.map((finding) =>
    ["cause", "tool", "count", "recovered", "turns", "tokens", ...keys].map((key) => finding[key]),
  );

test("each request and each call is a span in the agent's trace, with no text, and imports as the same figures", async () => {
  const [traceId, parentSpanId] = ["ab".repeat(16), "cd".repeat(8)];
  const { spans, traces, live, again } = await tracedRun(
    {},
    { traceparent: `00-${traceId}-${parentSpanId}-01` },
  );
  const named = (name) => spans().filter((span) => span.name === name);
  expect(spans()).toMatchObject(
    Array(12).fill({ traceId, parentSpanId, "gen_ai.request.model": "glm" }),
  );
  expect(named("chat glm")).toHaveLength(7);
  expect(named("chat glm")[0]).toMatchObject({
    kind: 3,
    "gen_ai.operation.name": "chat",
    "gen_ai.usage.input_tokens": "100",
    "gen_ai.usage.output_tokens": "7",
  });
  expect(named("chat glm")[6]).toMatchObject({
    status: { code: 2 },
    "error.type": "429",
    "toolmend.cause": "provider-error",
  });
  expect(named("execute_tool grep").slice(0, 2)).toMatchObject([
    {
      "toolmend.outcome": "repaired",
      "toolmend.repairs": { values: [{ stringValue: "bare-string-wrap" }] },
      "toolmend.cause": "tool-failed",
    },
    {
      "toolmend.outcome": "invalid",
      "toolmend.action": "asked-again",
      "toolmend.cause": "malformed",
    },
  ]);
  expect(traces.join()).not.toMatch(/private|Slow down/);
  expect(live.findings.map(({ cause }) => cause).sort()).toEqual([
    "loop",
    "malformed",
    "never-recovered",
    "provider-error",
    "tool-failed",
  ]);
  expect(figuresOf(again)).toEqual(figuresOf(live));
  expect([again.total, again.tools]).toEqual([live.total, live.tools]);
});

test("text that is asked for is masked, and gives the same messages", async () => {
  const variables = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" };
  const { spans, traces, live, again } = await tracedRun(variables);
  const call = spans().find(({ name }) => name === "execute_tool grep");
  expect(call).toMatchObject({
    parentSpanId: spans()[0].spanId,
    "gen_ai.tool.call.arguments": '{"globs":["private"]}',
    "gen_ai.tool.call.result": expect.stringContaining("Error: private"),
  });
  expect(traces.join()).not.toContain(SECRET);
  expect(figuresOf(again, "message")).toEqual(figuresOf(live, "message"));
});

test("a receiver that never answers holds up no reply, and is sent no more than the queue holds", async () => {
  const stuck = await serve(() => {});
  const many = { ...valid, before: Array(200).fill(refusable) };
  const { ask, stop } = await proxy(Array(9).fill(many), {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: stuck.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_METRICS_EXPORTER: "none",
    OTEL_BSP_MAX_QUEUE_SIZE: "50",
  });
  for (let turn = 0; turn < 3; turn++) await ask();
  await expect.poll(() => stuck.requests.length, PATIENCE).toBe(1);
  expect(stuck.requests[0].body.match(/"spanId"/g)).toHaveLength(50);
  stuck.close();
  expect(await stop()).toContain("did not take an export");
});

test("spans count once, however a collector's files are cut and imported, and others' spans are named", async () => {
  const { traces, live } = await tracedRun({ OTEL_BSP_MAX_EXPORT_BATCH_SIZE: "2" });
  const foreign = {
    attributes: [{ key: "gen_ai.operation.name", value: { stringValue: "chat" } }],
  };
  const other = JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans: [foreign] }] }] });
  const files = {
    a: traces.slice(0, 3),
    b: traces.slice(3),
    c: traces.slice(2, 5),
    all: [other, ...traces],
  };
  const folder = scratch(
    Object.fromEntries(
      Object.entries(files).map(([name, rows]) => [`${name}.jsonl`, rows.join("\n")]),
    ),
  );
  const callsAfter = (...names) => {
    expect(folder.json("import", ...names.map((name) => `${name}.jsonl`)).status).toBe(0);
    return folder.json("stats").steps.calls;
  };
  expect(callsAfter("a")).toBeLessThan(callsAfter("c"));
  expect([callsAfter("a", "b"), callsAfter("b"), callsAfter("a"), callsAfter("all")]).toEqual(
    Array(4).fill(live.steps.calls),
  );
  expect(folder.toolmend("import", "all.jsonl").stdout).toContain("1 span of other tracers");
});
