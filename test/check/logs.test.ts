import { describe, expect, test } from "vitest";
import { readJsonLines } from "../support/cases";
import { lines, scratch } from "../support/scratch";
import {
  chatChunk,
  chatMessage,
  chatReply,
  chatRequest,
  chatTool,
  RUN_BASH,
} from "../support/shapes";

const GOOD = '{"command":"ls"}';
const SENT = { command: "ls", timeout_ms: null };
const { name, inputSchema } = RUN_BASH;

/** One line for each call of a log. */
function check(content, files = {}, fileName = "log.jsonl") {
  const { calls, problems } = scratch({ [fileName]: content, ...files }).json("check", fileName);
  return [
    ...calls.map((call) =>
      [call.line, call.model, call.reason ?? call.outcome, call.history && "history"]
        .filter(Boolean)
        .join(" "),
    ),
    ...problems.map(({ line, message }) => `${line} ${message}`),
  ];
}

test("every provider's call is found at any depth, and checked against that provider's definition", () => {
  const records = [
    [
      { type: "function", name, parameters: inputSchema },
      { type: "function_call", call_id: "1", name, arguments: JSON.stringify(SENT) },
    ],
    [
      { type: "custom", name, input_schema: inputSchema },
      { type: "tool_use", id: "1", name, input: SENT },
    ],
    [
      { toolSpec: { name, inputSchema: { json: inputSchema } } },
      { toolUse: { toolUseId: "1", name, input: SENT } },
    ],
    [
      { functionDeclarations: [{ name, parametersJsonSchema: inputSchema }] },
      { functionCall: { name, args: SENT } },
    ],
    [
      { function_declarations: [{ name, parameters: inputSchema }] },
      { function_call: { name, args: SENT } },
    ],
    [RUN_BASH, { method: "tools/call", params: { name, arguments: SENT } }],
    [RUN_BASH, { type: "tool-call", toolCallId: "1", toolName: name, input: SENT }],
    [RUN_BASH, { type: "toolCall", name, arguments: SENT }],
    [RUN_BASH, { type: "tool", tool: name, callID: "1", state: { input: SENT } }],
    [
      { name, parameters: inputSchema },
      { tool: name, arguments: SENT },
    ],
    [chatTool(RUN_BASH), { function: { name, arguments: SENT } }],
  ];
  for (const [at, [definition, call]] of records.entries()) {
    expect(
      check(lines({ out: { deep: [[call]] }, in: { tools: [definition] } })),
      `record ${at}`,
    ).toEqual(["1 repaired"]);
  }
});

test("nothing inside arguments, schemas, results or a tool choice is a call", () => {
  const decoy = { type: "tool_use", id: "9", name: "decoy", input: {} };
  const request = {
    ...chatRequest(
      { role: "tool", content: [decoy] },
      { role: "user", content: [{ type: "tool_result", content: [decoy] }] },
    ),
    tools: [chatTool({ name, inputSchema: { ...inputSchema, examples: [decoy] } })],
    tool_choice: { type: "function", function: { name } },
  };
  expect(
    check(
      lines(
        { request, response: chatReply({ command: "ls", decoy }) },
        { name: "undefined", arguments: "{" },
      ),
    ),
  ).toEqual(["1 glm valid"]);
});

test("a name that the request lacks is unknown, one with no definition unchecked, broken JSON refused", () => {
  const builtIn = { ...chatRequest(), tools: [{ type: "bash_20250124", name: "bash" }] };
  const log = lines(
    chatReply(GOOD),
    chatReply("{"),
    { request: chatRequest(), response: chatReply(GOOD, "stop", "bash") },
    { request: builtIn, response: chatReply(GOOD, "stop", "bash") },
    chatReply("{}"),
  );
  expect(check(log)).toEqual([
    "1 served-as unchecked",
    "2 served-as truncated",
    "3 glm unknown-tool",
    "4 glm unchecked",
    "5 served-as schema-mismatch",
  ]);
});

describe("history", () => {
  const quoted = (sent) => chatMessage([name, sent]);

  test("is counted once, and a call that a model makes twice, twice", () => {
    const log = lines(
      { request: chatRequest(), response: chatReply('{"command":"a","timeout_ms":1}') },
      {
        request: chatRequest(quoted('{ "timeout_ms": 1, "command": "a" }'), quoted("{}")),
        response: chatReply(GOOD),
      },
      { request: chatRequest(quoted("{}")), response: chatReply(GOOD) },
    );
    expect(check(log)).toEqual([
      "1 glm valid",
      "2 glm schema-mismatch history",
      "2 glm valid",
      "3 glm valid",
    ]);
  });

  test("among requests alone is what an earlier request began", () => {
    const other = {
      ...chatRequest(),
      messages: [{ role: "user", content: "another task" }, quoted(GOOD)],
    };
    expect(
      check(lines(chatRequest(quoted(GOOD)), chatRequest(quoted(GOOD), quoted(GOOD)), other)),
    ).toEqual(["1 glm valid", "2 glm valid", "3 glm valid"]);
  });

  test("is not counted again where requests and responses have lines of their own", () => {
    expect(check(lines(chatRequest(), chatReply(GOOD), chatRequest(quoted(GOOD))))).toEqual([
      "2 served-as valid",
    ]);
  });

  test("keeps to its own record inside one document", () => {
    const second = {
      request: { ...chatRequest(quoted(GOOD)), model: "qwen" },
      response: chatReply("{}"),
    };
    const entries = [{ response: chatReply(GOOD), request: chatRequest() }, second];
    expect(check(JSON.stringify({ entries }), {}, "log.json")).toEqual([
      "1 glm valid",
      "1 qwen schema-mismatch",
    ]);
  });
});

test("agents' transcripts name their model beside or before their calls", () => {
  const log = lines(
    { type: "turn_context", payload: { model: "gpt" } },
    { type: "response_item", payload: { type: "function_call", name, arguments: GOOD } },
    {
      message: {
        model: "claude",
        content: [{ type: "tool_use", name, input: { __unparsedToolInput: { raw: '{"a' } } }],
      },
    },
    {
      messages: ["one", "two"].map((modelID) => ({
        info: { modelID },
        parts: [{ type: "tool", tool: name, callID: "1", state: { input: SENT } }],
      })),
    },
  );
  expect(check(log, { "tools.json": [RUN_BASH] })).toEqual([
    "2 gpt valid",
    "3 claude invalid-json",
    "4 one repaired",
    "4 two repaired",
  ]);
});

test("Groq's rejected text is a call, whole, broken or tagged", () => {
  const texts = [
    `{"name":"${name}","arguments":{}}`,
    `{"name": "${name}", "arguments": {"command": ls}}`,
    `<function=${name}>${GOOD}</function>`,
    "Sorry.",
  ];
  const log = lines(
    ...texts.map((text) => ({
      request: chatRequest(),
      response: { error: { failed_generation: text } },
    })),
  );
  expect(check(log)).toEqual([
    "1 glm schema-mismatch",
    "2 glm invalid-json",
    "3 glm valid",
    "4 glm missing-call",
  ]);
});

test("under the standard profile, call text left in a reply is an advisory, and no call", () => {
  const response = {
    choices: [{ message: { role: "assistant", content: `<tool_call>${GOOD}</tool_call>` } }],
  };
  const { calls, advisories } = scratch({ "a.json": { request: chatRequest(), response } }).json(
    "check",
    "--profile=standard",
  );
  expect([calls, advisories.map(({ code }) => code)]).toEqual([[], ["call-in-text"]]);
});

test("two streams that interleave are joined apart", () => {
  const start = (id) => ({
    ...chatChunk({ index: 0, id, function: { name, arguments: "" } }, null, id),
    model: id,
  });
  const more = (id, text, finish) =>
    chatChunk({ index: 0, function: { arguments: text } }, finish, id);
  const log = lines(
    start("a"),
    start("b"),
    more("a", '{"command"'),
    more("b", "{"),
    more("a", ':"ls"}', "tool_calls"),
    more("b", '"', "length"),
  );
  expect(check(log, { "tools.json": [RUN_BASH] })).toEqual(["1 a valid", "2 b truncated"]);
});

describe("a log as people save it", () => {
  const records = [
    { request: chatRequest(), response: chatReply("{}") },
    { request: chatRequest(), response: chatReply('{"command":"列出 🙂"}') },
  ];
  const clean = lines(...records);

  test.each([
    ["a byte-order mark and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`, "a b.jsonl"],
    ["blank lines and no final newline", `\n \n${clean.replace("\n", "\n\n").trim()}`, "log.jsonl"],
    [
      "indented documents",
      records.map((record) => `${JSON.stringify(record, null, 4)}\n`).join(""),
      "log.jsonl",
    ],
    ["one list", JSON.stringify(records, null, "\t"), "log.jsonl"],
    ["lines under another name", clean, "журнал.json"],
    [
      "an event stream",
      records
        .map((record) => `event: x\r\ndata:${JSON.stringify(record)}\r\n\r\n`)
        .join(": ping\r\n"),
      "log.txt",
    ],
  ])("reads the same with %s", (_name, content, fileName) => {
    expect(check(content, {}, fileName).map((line) => line.replace(/^\d+ /, ""))).toEqual([
      "glm schema-mismatch",
      "glm valid",
    ]);
  });

  test("has each bad line named, and the rest read", () => {
    const content = Buffer.concat([
      Buffer.from('{"cut\n'),
      Buffer.from([0xe9, 0x0a]),
      Buffer.from(clean),
    ]);
    expect(check(content)).toEqual([
      "3 glm schema-mismatch",
      "4 glm valid",
      expect.stringMatching(/^1 .*cut off/),
      expect.stringMatching(/^2 .*not UTF-8/),
    ]);
  });
});

describe("envelopes", () => {
  const bad = { request: chatRequest(), response: chatReply("{}") };
  const quoted = chatRequest(chatMessage([name, GOOD]));
  const other = {
    ...chatRequest(),
    model: "qwen",
    tools: [{ name, input_schema: { required: ["cmd"] } }],
  };
  const legacy = { role: "assistant", function_call: { name, arguments: "{}" } };
  const groq = (failed_generation) => ({
    request: chatRequest(),
    response: { error: { failed_generation } },
  });
  const [good, broken] = [GOOD, "{}"].map((sent) => `{"name":"${name}","arguments":${sent}}`);
  const REFUSED = "1 glm schema-mismatch";

  test.each([
    [
      "bodies kept as strings",
      lines({
        request: { body: JSON.stringify(bad.request) },
        response: { body: JSON.stringify(bad.response) },
      }),
      [REFUSED],
    ],
    [
      "a stream kept as a string",
      lines({
        ...bad,
        response: `data: ${JSON.stringify(chatChunk({ function: { name, arguments: "{}" } }, "stop"))}\n\ndata: [DONE]`,
      }),
      [REFUSED],
    ],
    ["a logger's prefix", `2026-01-01 INFO ${lines(bad)}`, [REFUSED]],
    [
      "input and output",
      lines({ input: chatRequest(), output: { messages: [chatMessage([name, "{}"])] } }),
      [REFUSED],
    ],
    [
      "records keyed by id",
      lines({
        a: { ...bad, response: chatReply(GOOD) },
        b: { request: other, response: chatReply('{"cmd":1}') },
      }),
      ["1 glm valid", "1 qwen valid"],
    ],
    [
      "messages logged twice",
      lines({ ...quoted, proxy: { body: quoted }, response: chatReply("{}") }),
      ["1 glm valid history", REFUSED],
    ],
    [
      "a transcript that ended in an error",
      lines({ ...quoted, error: { message: "gone" } }),
      ["1 glm valid"],
    ],
    [
      "a trace that names the tool again",
      lines({ ...bad, trace: { tools: [{ name, type: "function" }] } }),
      [REFUSED],
    ],
    [
      "parameters that are no schema",
      lines({
        ...bad,
        request: { model: "glm", tools: [{ name, parameters: { command: { type: "str" } } }] },
      }),
      ["1 glm unchecked"],
    ],
    [
      "a forced legacy call",
      lines({
        messages: [],
        kwargs: { ...chatRequest(), messages: undefined, function_call: { name } },
        response: legacy,
      }),
      [REFUSED],
    ],
    [
      "a legacy call beside tool_calls",
      lines({ ...bad, response: { ...legacy, ...chatMessage([name, GOOD], [name, "{}"]) } }),
      ["1 glm valid", REFUSED],
    ],
    [
      "a streamed legacy call",
      lines({ request: chatRequest(), stream: [{ choices: [{ delta: legacy }] }] }),
      [REFUSED],
    ],
    [
      "several calls that Groq rejected",
      lines(
        groq(`[${good},${broken}]`),
        groq(`<tool_call>${good}</tool_call><tool_call>${good}</tool_call>`),
      ),
      ["1 glm valid", REFUSED, "2 glm valid", "2 glm valid"],
    ],
    [
      "a stream that ends after the next request",
      lines(chatRequest(), chatChunk({ function: { name, arguments: GOOD } }), other),
      [expect.stringMatching(/^2 \w+ valid$/)],
    ],
    [
      "MCP prompts and results",
      lines(
        { tools: [RUN_BASH] },
        { method: "prompts/get", params: JSON.parse(broken) },
        { jsonrpc: "2.0", result: { content: [JSON.parse(broken)] } },
      ),
      [],
    ],
    [
      "a list that breaks off",
      `[\n${lines(bad).trim()},\n{"request":`,
      ["2 glm schema-mismatch", expect.stringContaining("cut off")],
    ],
  ])("%s", (_name, content, expected) => expect(check(content)).toEqual(expected));

  test("a cut first line hides no other, whatever the file's name", () => {
    expect(check(`{"request": "cu\n${lines(bad)}`, {}, "log.json")).toEqual([
      "2 glm schema-mismatch",
      expect.stringMatching(/^1 /),
    ]);
  });
});

test("a call keeps its id and its arguments as sent, in a check and in an imported run", () => {
  const content = [{ type: "tool_use", id: "toolu_1", name, input: { command: "rm -r bui" } }];
  const folder = scratch({
    "log.jsonl": lines({
      request: chatRequest(),
      response: { content, stop_reason: "max_tokens" },
    }),
  });
  const { calls } = folder.json("check");
  expect(calls).toMatchObject([{ id: "toolu_1", reason: "truncated" }]);
  const events = `${folder.json("import", "log.jsonl").folder}/events.jsonl`;
  expect(readJsonLines(events)).toMatchObject([
    { call: { id: "toolu_1", arguments: { command: "rm -r bui" }, cutOff: "token-limit" } },
  ]);
  expect(folder.json("check", events).calls).toMatchObject([
    { id: "toolu_1", message: calls[0].message },
  ]);
});

test("a call is checked against the tool of its own namespace", () => {
  const search = (field) => ({
    type: "function",
    name: "search",
    parameters: { required: [field] },
  });
  const group = (space) => ({ type: "namespace", name: space, tools: [search(space)] });
  const request = { model: "m", input: [], tools: [group("crm"), search("top"), group("web")] };
  const output = [
    ["crm", "crm"],
    ["web", "web"],
    [undefined, "top"],
    ["crm", "web"],
    ["mail", "top"],
  ].map(([namespace, field]) => ({
    type: "function_call",
    name: "search",
    namespace,
    arguments: `{"${field}":1}`,
  }));
  expect(check(lines({ request, response: { output } })).map((line) => line.slice(4))).toEqual([
    "valid",
    "valid",
    "valid",
    "schema-mismatch",
    "unknown-tool",
  ]);
});

test("a call to a toolset is unchecked, also beside a tool of its name", () => {
  const tools = [
    { type: "computer_toolset_20260801" },
    { name: "type", input_schema: { required: ["x"] } },
  ];
  const content = [
    { type: "tool_use", name: "left_click", input: {} },
    { type: "tool_use", name: "type", toolset_name: "computer", input: {} },
    { type: "tool_use", name: "type", input: {} },
  ];
  expect(check(lines({ request: { messages: [], tools }, response: { content } }))).toEqual([
    "1 unchecked",
    "1 unchecked",
    "1 schema-mismatch",
  ]);
});

test.each([
  ["input_schema", "schema-mismatch"],
  ["schema", "unchecked"],
])("a function's schema under %s never makes everything valid", (key, outcome) => {
  const tools = [{ type: "function", function: { name, [key]: inputSchema } }];
  expect(check(lines(chatReply("{}")), { "tools.json": tools })).toEqual([
    `1 served-as ${outcome}`,
  ]);
});

test("a logger's prose is no fault of a .log, and a config with an arguments key is none of ours", () => {
  const prose = "2026-01-01 INFO starting\n[INFO] ready\n".repeat(30);
  const log = `${prose}INFO ${lines({ request: chatRequest(), response: chatReply(GOOD) })}INFO {"cut`;
  expect(check(log, {}, "agent.log")).toEqual([
    "61 glm valid",
    expect.stringMatching(/^62 Cannot read/),
  ]);
  expect(
    scratch({ "launch.json": '{ "arguments": "--fast" "more": 1 }' }).json("check").problems,
  ).toEqual([]);
});

test("a function that tool search loads is found under a namespace of its own name", () => {
  const tools = [
    { type: "function", name: "rate", parameters: {} },
    { type: "namespace", name: "bank", tools: [{ type: "function", name: "pay", parameters: {} }] },
  ];
  const output = ["rate", "bank"].map((namespace) => ({
    type: "function_call",
    name: "rate",
    namespace,
    arguments: "{}",
  }));
  const log = lines({
    request: { model: "m", input: [], tools },
    response: { object: "response", output },
  });
  const { calls } = scratch({ "a.jsonl": log }).json("check");
  expect(calls.map(({ outcome, reason }) => reason ?? outcome)).toEqual(["valid", "unknown-tool"]);
});

test("a call in text is advised on under tool_choice none, and a draft of a call that was made is not", () => {
  const written = '<tool_call>{"name":"run_bash","arguments":{"command":"ls"}}</tool_call>';
  const reply = (message) => ({ choices: [{ message, finish_reason: "stop" }] });
  const log = lines(
    {
      request: { ...chatRequest(), tool_choice: "none" },
      response: reply({ role: "assistant", content: written }),
    },
    {
      request: chatRequest(),
      response: reply({
        ...chatMessage(["run_bash", '{"command":"ls"}']),
        reasoning_content: written,
      }),
    },
  );
  const { calls, advisories } = scratch({ "a.jsonl": log }).json("check", "--profile", "latest");
  expect([calls, advisories]).toMatchObject([
    [{ line: 2, outcome: "valid" }],
    [{ line: 1, code: "call-in-text" }],
  ]);
});
