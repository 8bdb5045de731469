import { describe, expect, test } from "vitest";
import { callsIn, markedIn, verdictsIn } from "../support/marked";
import { CLI, lines, runNames, scratch } from "../support/scratch";
import { chatChunk, chatMessage, chatRequest, chatTool, RUN_BASH } from "../support/shapes";

const { name, inputSchema } = RUN_BASH;
const INPUT = { command: "ls", timeout_ms: null };
const SENT = JSON.stringify(INPUT);
const MARK = ['"timeout_ms":null'];
const json = JSON.stringify;

function typed(value) {
  if (value === null) return {};
  if (typeof value === "string") return { stringValue: value };
  if (typeof value === "number") return { intValue: String(value) };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(typed) } };
  return { kvlistValue: { values: pairs(value) } };
}
const pairs = (fields) =>
  Object.entries(fields).map(([key, value]) => ({ key, value: typed(value) }));
const span = (fields, rest) => ({
  startTimeUnixNano: "1767607200000000000",
  attributes: pairs(fields),
  ...rest,
});
const otlp = (...spans) => lines({ resourceSpans: [{ scopeSpans: [{ spans }] }] });

const genAi = (sent, finish_reason, write = json) => ({
  "gen_ai.operation.name": "chat",
  "gen_ai.request.model": "glm",
  "gen_ai.tool.definitions": write([{ type: "function", name, parameters: inputSchema }]),
  "gen_ai.output.messages": write([
    { role: "assistant", parts: [{ type: "tool_call", name, arguments: sent }], finish_reason },
  ]),
});
const aiSdk = (input, reason) => ({
  "ai.operationId": "ai.generateText.doGenerate",
  "ai.model.id": "glm",
  "ai.prompt.tools": [json({ type: "function", name, inputSchema })],
  "ai.response.toolCalls": json([{ toolCallId: "1", toolName: name, input }]),
  "ai.response.finishReason": reason,
});
const openInference = (sent, reason, tool = name) => ({
  "openinference.span.kind": "LLM",
  "llm.model_name": "glm",
  "llm.tools.0.tool.json_schema": json(chatTool(RUN_BASH)),
  "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": tool,
  "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": sent,
  "output.value": json({
    choices: [{ message: chatMessage([tool, sent]), finish_reason: reason }],
  }),
});

describe.each([
  ["the GenAI conventions", genAi, { "gen_ai.operation.name": "invoke_agent" }],
  ["the AI SDK's attributes", aiSdk, { "ai.operationId": "ai.generateText" }],
  ["OpenInference", openInference, { "openinference.span.kind": "AGENT" }],
])("a span with %s", (_name, fields, asAgent) => {
  const log = otlp(span(fields(SENT, "stop")));

  test("gives its model, schema and raw arguments, and the field is marked", () => {
    expect(callsIn(log)).toMatchObject([{ model: "glm", arguments: SENT, asLogged: undefined }]);
    expect(markedIn(log)).toEqual(MARK);
  });

  test("says that a call was cut off, however whole it looks", () => {
    expect(verdictsIn(otlp(span(fields(SENT, "length"))))).toEqual(["glm run_bash truncated"]);
  });

  test("counts a call once beside its agent's span, and twice if the model repeats it", () => {
    const [own, agents] = [fields(SENT, "stop"), { ...fields(SENT, "stop"), ...asAgent }];
    expect(verdictsIn(otlp(span(own), span(agents), span(own)))).toHaveLength(2);
  });

  test("is read from a console exporter too", () => {
    expect(markedIn(lines({ attributes: fields(SENT, "stop") }))).toEqual(MARK);
  });

  test("gives an imported call its time", () => {
    expect(importedTime(log)).toBe("2026-01-05T10:00:00.000Z");
  });
});

function importedTime(log) {
  const folder = scratch({ "log.jsonl": log });
  folder.node([CLI, "import", "log.jsonl"], { env: { TZ: "Asia/Tokyo" } });
  const [run] = runNames(folder.path(".local/runs"));
  return JSON.parse(folder.read(`.local/runs/${run}/events.jsonl`)).ts;
}

test("an import follows a refusal from span to span, with its result and what it cost", () => {
  const call = { type: "tool_call", id: "1", name, arguments: "{}" };
  const result = { type: "tool_call_response", id: "1", response: "Error: no command." };
  const messages = [
    { role: "assistant", parts: [call] },
    { role: "tool", parts: [result] },
  ];
  const usage = { "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 20 };
  const first = { "gen_ai.input.messages": "[]", "gen_ai.output.messages": json([messages[0]]) };
  const second = { "gen_ai.input.messages": json(messages) };
  const fields = { ...genAi('{"command":"ls"}', "stop"), ...usage };
  const folder = scratch({
    "log.jsonl": otlp(span({ ...fields, ...second }), span({ ...fields, ...first })),
  });
  expect(folder.toolmend("import", "log.jsonl").stdout).toContain("1 failed in the agent");
  expect(folder.toolmend("stats").stdout).toMatch(
    /next try worked 1 of 1 · cost 1 turn, 120 tokens/,
  );
});

test("GenAI messages are read from typed values, as a log record holds them", () => {
  const record = span(genAi({ command: "ls", timeout_ms: 5 }, "tool_call", (value) => value));
  expect(
    callsIn(lines({ resourceLogs: [{ scopeLogs: [{ logRecords: [record] }] }] })),
  ).toMatchObject([
    { verdict: { outcome: "valid", input: { timeout_ms: 5 } }, asLogged: expect.any(String) },
  ]);
});

test("a span that has dropped attributes does not show that a tool was not on offer", () => {
  const fields = openInference("{}", "stop", "grep");
  expect(verdictsIn(otlp(span(fields)))).toEqual(["glm grep unknown-tool"]);
  expect(verdictsIn(otlp(span(fields, { droppedAttributesCount: 3 })))).toEqual([
    "glm grep unchecked",
  ]);
});

test("OpenInference has a message for each item of a reply, and every call is read", () => {
  const callAt = (at, sent) => ({
    [`llm.output_messages.${at}.message.tool_calls.0.tool_call.function.name`]: name,
    [`llm.output_messages.${at}.message.tool_calls.0.tool_call.function.arguments`]: sent,
  });
  const fields = {
    "openinference.span.kind": "LLM",
    "llm.model_name": "glm",
    "llm.tools.0.tool.json_schema": json(chatTool(RUN_BASH)),
    "llm.output_messages.0.message.role": "assistant",
    ...callAt(1, SENT),
    ...callAt(2, "{}"),
  };
  expect(verdictsIn(otlp(span(fields)))).toEqual([
    "glm run_bash repaired",
    "glm run_bash schema-mismatch",
  ]);
});

test("a call that only a span's request quotes is history", () => {
  const quoted = {
    "llm.input_messages.0.message.tool_calls.0.tool_call.function.name": name,
    "llm.input_messages.0.message.tool_calls.0.tool_call.function.arguments": "{}",
  };
  expect(verdictsIn(otlp(span({ ...openInference(SENT, "stop"), ...quoted })))).toEqual([
    "glm run_bash schema-mismatch history",
    "glm run_bash repaired",
  ]);
});

describe("LangChain", () => {
  const tools = { tools: [chatTool(RUN_BASH)] };
  const parsed = { name, args: INPUT, id: "1" };
  const message = (fields, finish_reason = "tool_calls") => ({
    type: "ai",
    content: "",
    response_metadata: { model_name: "glm", finish_reason },
    ...fields,
  });

  test("its parsed calls are marked as such, and those that did not parse are refused", () => {
    const invalid_tool_calls = [{ name, args: "{'command'", id: "2", error: "No JSON." }];
    const log = lines(tools, message({ tool_calls: [parsed], invalid_tool_calls }));
    expect(verdictsIn(log)).toEqual(["glm run_bash repaired", "glm run_bash invalid-json"]);
    expect(callsIn(log).map(({ asLogged }) => Boolean(asLogged))).toEqual([true, false]);
  });

  test.each([
    ["the provider's", (sent) => ({ additional_kwargs: chatMessage([name, sent]) })],
    ["a stream's", (args) => ({ tool_call_chunks: [{ name, args, id: "1" }] })],
  ])("%s raw copy is judged in place of arguments that it has closed", (_name, raw) => {
    const content = [{ type: "tool_use", id: "1", name, input: {} }];
    const log = lines(tools, message({ content, tool_calls: [parsed], ...raw('{"command":"l') }));
    expect(verdictsIn(log)).toEqual(["glm run_bash truncated"]);
  });

  test("a tool's message says that the call failed", () => {
    const messages = [
      message({ tool_calls: [parsed] }),
      { type: "tool", tool_call_id: "1", status: "error", content: "No." },
    ].map((kwargs) => ({ lc: 1, type: "constructor", kwargs }));
    const folder = scratch({ "log.json": { ...tools, messages } });
    expect(folder.toolmend("import", "log.json").stdout).toContain("1 failed in the agent");
  });

  test("a piece of a stream, and a tool's result, hold no call", () => {
    const piece = message({ tool_calls: [parsed], tool_call_chunks: [{ args: "{" }] }, null);
    const result = {
      tool_call_id: "1",
      additional_kwargs: {},
      artifact: chatMessage([name, SENT]),
    };
    expect(verdictsIn(lines(tools, piece, result))).toEqual([]);
  });

  test("of a tree or a list of runs, the model's is the one that counts", () => {
    const reply = message({ tool_calls: [parsed] }, "length");
    const model = {
      run_type: "llm",
      parent_run_id: "root",
      extra: { invocation_params: { model: "asked", ...tools } },
      inputs: { messages: [[{ type: "human", content: "go" }]] },
      outputs: { generations: [[{ message: { kwargs: reply } }]] },
    };
    const root = { run_type: "chain", inputs: {}, outputs: { messages: [reply] } };
    const step = { ...root, parent_run_id: "root" };
    for (const log of [lines({ ...root, child_runs: [model, step] }), lines(root, model, step)])
      expect(verdictsIn(log)).toEqual(["asked run_bash truncated"]);
    expect(verdictsIn(lines(root))).toEqual(["glm run_bash truncated"]);
  });
});

describe("Langfuse", () => {
  const { model, ...input } = chatRequest();
  const output = chatMessage([name, SENT]);
  const generation = { type: "GENERATION", traceId: "t", model, input, output };
  const step = { ...generation, type: "CHAIN" };
  const row = {
    type: "GENERATION",
    start_time: "2026-01-05 10:00:00.000000",
    provided_model_name: model,
    input: json(input),
    output: json(output),
  };

  test.each([
    ["a page of its API", { data: [step, generation] }],
    ["a trace", { input, output, observations: [step, generation] }],
    ["a downloaded trace", { trace: { input, output }, observations: [generation] }],
    ["a row of an export", row],
    [
      "a generation that lists tools as messages",
      { ...generation, input: [...input.messages, { role: "tool", content: input.tools[0] }] },
    ],
  ])("%s has its call once", (_name, record) => {
    expect(verdictsIn(lines(record))).toEqual(["glm run_bash repaired"]);
    expect(markedIn(lines(record))).toEqual(MARK);
  });

  test("an export's times are in UTC", () => {
    expect(importedTime(lines(row))).toBe("2026-01-05T10:00:00.000Z");
  });
});

test("a row of LiteLLM's spend logs is read, with its columns as JSON or as text", () => {
  const columns = {
    messages: {},
    response: { choices: [{ message: chatMessage([name, SENT]) }] },
    proxy_server_request: chatRequest(),
  };
  const texts = Object.entries(columns).map(([key, value]) => [key, json(value)]);
  for (const row of [columns, Object.fromEntries(texts)])
    expect(verdictsIn(lines({ request_id: "a", ...row }))).toEqual(["glm run_bash repaired"]);
});

test.each([": OPENROUTER PROCESSING\n\n", "id: 1\r\n", "\n"])(
  "a stream kept as a string may begin with %j",
  (start) => {
    const chunk = chatChunk({ function: { name, arguments: SENT } }, "tool_calls");
    for (const key of ["response", "received"]) {
      const log = lines({ request: chatRequest(), [key]: `${start}data: ${json(chunk)}\n\n` });
      expect(verdictsIn(log)).toEqual(["glm run_bash repaired"]);
    }
  },
);

describe("a reply that is only quoted holds no call", () => {
  const quoted = json({ choices: [{ message: chatMessage([name, SENT]) }] });
  const { model, tools } = chatRequest();
  test.each([
    ["as the prompt of a request", { model, tools, input: quoted }],
    ["as its system prompt", { ...chatRequest(), system: quoted }],
    ["in a tool's event", { event: "tool_result", tool: "cat", result: quoted }],
  ])("%s", (_name, record) => {
    expect(verdictsIn(lines(chatRequest(), record))).toEqual([]);
  });
});

test.each([
  ["gpt", (sent) => `<tool_call>\n${sent}\n</tool_call>`],
  ["function_call", (sent) => sent],
])("in a %s turn of training data, a tag inside an argument is no call", (from, write) => {
  const command = `echo '<tool_call>{"name":"rm"}</tool_call>'`;
  const conversations = [{ from, value: write(json({ name, arguments: { command } })) }];
  const log = lines({ model: "glm", tools: [chatTool(RUN_BASH)], conversations });
  expect(verdictsIn(log)).toEqual(["glm run_bash valid"]);
});

test("a call that a span and its log record both hold counts once", () => {
  const [first, second] = ["a1", "b2"].map((id) => ({ spanId: id.repeat(8) }));
  const logRecords = [first, second].map((id) =>
    span(
      genAi(SENT, "tool_calls", (value) => value),
      id,
    ),
  );
  const spans = [first, second].map((id) => span(genAi(SENT, "tool_calls"), id));
  const folder = scratch({
    "all.jsonl": lines({ resourceLogs: [{ scopeLogs: [{ logRecords }] }] }) + otlp(...spans),
  });
  for (const command of ["check", "import"])
    expect(folder.json(command, "all.jsonl").summary).toMatchObject({ calls: 2, repaired: 2 });
});

test("a span and its later log record count once, though they are imported apart", () => {
  const spanId = "a1".repeat(8);
  const record = { ...span(genAi(SENT, "tool_calls", (value) => value)), spanId };
  const logRecords = [{ ...record, startTimeUnixNano: "1767607205000000000" }];
  const folder = scratch({
    "spans.jsonl": otlp(span(genAi(SENT, "tool_calls"), { spanId })),
    "events.jsonl": lines({ resourceLogs: [{ scopeLogs: [{ logRecords }] }] }),
  });
  for (const file of ["spans.jsonl", "events.jsonl"]) folder.toolmend("import", file);
  expect(folder.json("stats").steps.calls).toBe(1);
});

test("a call in the text of a span is read, though the span has no finish reason", () => {
  const content = `<tool_call>${json({ name, arguments: { command: "ls" } })}</tool_call>`;
  const output = json([{ role: "assistant", parts: [{ type: "text", content }] }]);
  const folder = scratch({
    "a.jsonl": otlp(span({ ...genAi(), "gen_ai.output.messages": output })),
  });
  expect(folder.json("check", "a.jsonl").calls).toMatchObject([
    { repairs: [{ kind: "text-call" }] },
  ]);
});
