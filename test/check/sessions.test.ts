import { describe, expect, test } from "vitest";
import { readJsonLines } from "../support/cases";
import { lines, scratch } from "../support/scratch";
import { claude, codex, INPUT, opencode, pi, qwen, WRITE } from "../support/sessions";
import { chatTool } from "../support/shapes";

const COMMA = '{"path":"a.txt","content":"one",}';
const CUT = '{"path":"a.txt","content":"o';
const IN_TEXT = `<tool_call>\n${JSON.stringify({ name: "write", arguments: INPUT })}\n</tool_call>`;

const withLog = (records, tools = [WRITE]) =>
  scratch({ "log.jsonl": lines(...records), "tools.json": { tools } });
const describeCall = ({ tool, outcome, reason, repairs }) =>
  `${tool} ${reason ?? repairs?.[0].kind ?? outcome}`;
const verdicts = (records, ...options) =>
  withLog(records)
    .json("check", "log.jsonl", ...options)
    .calls.map(describeCall);

describe("opencode", () => {
  const invalid = (id, tool, error) => opencode.call(id, "invalid", { tool, error });
  const unparsed = (id, text) =>
    invalid(
      id,
      "write",
      `Invalid input for tool write: JSON parsing failed: Text: ${text}.\nError message: Bad`,
    );
  const unknown = invalid("u", "wrote", "Model tried to call unavailable tool 'wrote'.");
  const messages = [
    opencode.reply([unparsed("a", COMMA)]),
    opencode.reply([opencode.call("b", "write", INPUT), unparsed("c", CUT)], "length"),
    opencode.reply([unknown]),
    opencode.reply([opencode.call("d", "write", {}, { status: "pending" })]),
    opencode.reply([{ type: "text", text: IN_TEXT }], "stop"),
  ];

  test("a call to `invalid` is the call that the model made, in an export and a message a line", () => {
    const expected = [
      "write trailing-comma",
      "write valid",
      "write truncated",
      "wrote unknown-tool",
      "write aborted",
      "write text-call",
    ];
    expect(verdicts(messages)).toEqual(expected);
    expect(verdicts([opencode.exported(messages)])).toEqual(expected);
  });

  test("arguments that it did not log are not made up, even where a repair finds the tool", () => {
    const error = "Model tried to call unavailable tool 'functions.list'.";
    const list = { name: "list", inputSchema: { type: "object" } };
    const folder = withLog([opencode.reply([invalid("a", "functions.list", error)])], [list]);
    const { folder: run, saved, summary } = folder.json("import", "log.jsonl");
    expect([saved, summary.invalid]).toEqual([0, 1]);
    const [event] = readJsonLines(run, "events.jsonl");
    expect(event.call).not.toHaveProperty("arguments");
    expect(folder.json("check", `${run}/events.jsonl`).calls).toMatchObject([
      { tool: "functions.list", reason: "unknown-tool", message: error, agentError: error },
    ]);
  });
});

describe("pi", () => {
  test("a call with `argumentsError` is judged by the text that the error quotes, and never by {}", () => {
    const list = { name: "list", inputSchema: { type: "object" } };
    const records = [
      pi.reply([pi.call("a", "write", {}, `Bad\n\nReceived arguments:\n${COMMA}`)]),
      pi.reply([pi.call("b", "list", {}, "Unterminated string")]),
      pi.reply([pi.call("c", "list", {}, "Unterminated string")], "length"),
      pi.reply([pi.call("d", "wrote", INPUT)]),
      pi.result("d", "Tool wrote not found", true),
      pi.reply([{ type: "text", text: IN_TEXT }], "stop"),
    ];
    const { calls } = withLog(records, [WRITE, list]).json("check", ".");
    expect(calls.map(describeCall)).toEqual([
      "write trailing-comma",
      "list invalid-json",
      "list truncated",
      "wrote unknown-tool",
      "write text-call",
    ]);
  });
});

describe("Codex", () => {
  test("free text is counted and not taken for JSON, and a call needs its namespace", () => {
    const patch = { type: "custom_tool_call", call_id: "a", name: "apply_patch", input: "*** Go" };
    const items = [
      patch,
      { ...patch, call_id: "b", status: "incomplete" },
      codex.call("c", "write", INPUT, "files"),
      codex.call("d", "write", INPUT),
      { type: "custom_tool_call_output", call_id: "a", output: "Done" },
      { type: "custom_tool_call_output", call_id: "b", output: "Done" },
      codex.result("c", "Done"),
      codex.result("d", "unsupported call: write"),
    ];
    const compacted = { type: "compacted", payload: { replacement_history: items } };
    const folder = withLog(
      [...items.map((item) => codex.item(item)), compacted],
      [{ ...WRITE, namespace: "files" }],
    );
    expect(folder.json("check", "log.jsonl").calls.map(describeCall)).toEqual([
      "apply_patch unchecked",
      "apply_patch truncated",
      "write valid",
      "write unknown-tool",
    ]);
  });
});

describe("Qwen Code", () => {
  const write = (id) => qwen.call(id, "write", { ...INPUT, path: id });
  const truncated = (id) => qwen.result(id, "write", { error: "Cut" }, "output_truncated");
  const forget = { name: "forget", parametersJsonSchema: { type: "object", required: ["id"] } };
  const found = `<functions>\n<function>${JSON.stringify(forget)}</function>\n</functions>`;

  test("the last call of a reply is cut off if a result says so, or if the reply was dropped", () => {
    expect(
      verdicts([
        qwen.reply(write("dropped")),
        qwen.reply(write("whole"), write("closed")),
        truncated("whole"),
        truncated("closed"),
        qwen.reply(write("running")),
      ]),
    ).toEqual(["write truncated", "write valid", "write truncated", "write valid"]);
  });

  test("a deferred tool's call is judged by the schema that a search gave, in its wrapper or not", () => {
    const records = [
      qwen.result("a", "tool_search", { output: found }),
      qwen.reply(qwen.call("b", "tool_call", { name: "forget", arguments: {} })),
      qwen.result("b", "tool_call", { error: "No id" }),
      qwen.reply(qwen.call("c", "forget", { id: 1 })),
      qwen.result("c", "forget", { output: "Done" }),
      qwen.reply(qwen.call("d", "functions.write", INPUT)),
      qwen.result("d", "functions.write", { error: "Not found" }, "tool_not_registered"),
    ];
    expect(verdicts(records)).toEqual([
      "forget schema-mismatch",
      "forget valid",
      "write tool-name-markup",
    ]);
  });

  test("in its request log, a deferred tool is no unknown tool", () => {
    const listing = 'These are reachable through `tool_search`:\n- "forget": "A"\n- "other": "B"';
    const messages = [
      { role: "user", content: [{ type: "text", text: listing }] },
      { role: "tool", content: found },
    ];
    const tool_calls = ["forget", "other", "unlisted"].map((name) => ({
      id: name,
      function: { name, arguments: "{}" },
    }));
    const record = {
      request: { messages, tools: [chatTool(WRITE)] },
      response: { choices: [{ message: { role: "assistant", tool_calls } }] },
      context: { promptId: "p" },
    };
    expect(verdicts([record])).toEqual([
      "forget schema-mismatch",
      "other unchecked",
      "unlisted unknown-tool",
    ]);
  });
});

describe("Claude Code", () => {
  test("a stop reason cuts off only the last block, and a result tells of an unknown tool", () => {
    const raw = { __unparsedToolInput: { raw: CUT } };
    const missing = "<tool_use_error>Error: No such tool available: wrote</tool_use_error>";
    expect(
      verdicts([
        claude.block("one", claude.call("a", "write", INPUT), "max_tokens"),
        claude.block("one", claude.call("b", "write", raw), "max_tokens"),
        claude.block("two", claude.call("c", "wrote", INPUT)),
        claude.result("c", missing, true),
        claude.block("three", claude.call("d", "read", {})),
        claude.result("d", missing),
      ]),
    ).toEqual(["write valid", "write truncated", "wrote unknown-tool", "read unchecked"]);
  });

  test("the words before a call are not a reply that lacks its call", () => {
    const words = claude.block("one", { type: "text", text: "Writing it." }, "tool_use");
    const call = claude.block("one", claude.call("a", "write", INPUT), "tool_use");
    const printed = ({ parentUuid, ...record }) => record;
    expect(verdicts([words, call])).toEqual(["write valid"]);
    expect(verdicts([words, call].map(printed))).toEqual(["write valid"]);
    expect(verdicts([words])).toEqual([]);
  });

  test("the model's own input is judged where the session keeps it", () => {
    const record = claude.block("one", claude.call("a", "write", INPUT));
    const wireToolInputs = { a: { path: "a.txt" } };
    const [call] = withLog([{ ...record, wireToolInputs }]).json("check", "log.jsonl").calls;
    expect(call.reason).toBe("schema-mismatch");
    expect(call).not.toHaveProperty("asLogged");
  });
});

test("a verdict on what an agent may have altered says so, wherever it is shown", () => {
  const folder = withLog([qwen.reply(qwen.call("a", "write", INPUT), qwen.call("b", "write", {}))]);
  const note = "For 2 calls, the verdict is on what the agent logged. Qwen Code mends";
  const asLogged = expect.stringMatching(/^Qwen Code mends/);
  expect(folder.toolmend("check", "log.jsonl").stdout).toContain(note);
  expect(folder.json("check", "log.jsonl").calls).toMatchObject([{ asLogged }, { asLogged }]);
  const { folder: run } = folder.json("import", "log.jsonl");
  expect(folder.json("check", `${run}/events.jsonl`).calls).toMatchObject([{ asLogged }]);
});
