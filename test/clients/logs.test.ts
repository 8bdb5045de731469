import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { step } from "../support/loops";
import { lines, runNames, scratch } from "../support/scratch";
import { hermesAgent, node, python, record } from "./tracing/programs";

const random = (seed) => createHash("sha256").update(String(seed)).digest("hex").slice(0, 24);
let count = 0;
/** A call for the endpoint to send, with the verdict that it is owed. */
const sent = (verdict, ...rest) => ({ ...step(...rest), id: `call_${random(count++)}`, verdict });

const notes = { path: "notes.md", content: "né 🙂\n" };
const WRITES = sent("valid", "write_file", notes);
const BARE = sent("repaired", "grep", { pattern: "a", globs: "*.md" });
const PARALLEL = {
  ...sent("valid", "grep", { pattern: "c", globs: ["*"] }),
  before: [sent("valid", "grep", { pattern: "b", globs: ["*"] })],
};
const MISNAMED = sent("schema-mismatch", "write_file", { file: "notes.md" });
const WHOLE = [WRITES, BARE, PARALLEL, MISNAMED, sent("valid", "write_file", notes)];
const CUT = sent("truncated", "write_file", '{"path":"notes.md","content":"The fi', "length");
const SCRIPT = [...WHOLE, CUT];

const callsOf = (script) => script.flatMap((item) => [...(item.before ?? []), item]);
const owed = (script) =>
  callsOf(script).map(({ name, verdict, arguments: text }) => ({
    tool: name,
    verdict,
    input: verdict === "valid" ? JSON.parse(text) : undefined,
    history: false,
  }));

function check(files) {
  const { calls, problems } = scratch(files).json("check");
  expect(problems).toEqual([]);
  return calls;
}
const verdicts = (calls) =>
  calls.map(({ tool, outcome, reason, input, history }) => ({
    tool,
    verdict: reason ?? outcome,
    input: outcome === "valid" ? input : undefined,
    history,
  }));
const sorted = (list) => list.map((item) => JSON.stringify(item)).sort();

/** The same log, had the server numbered its calls. */
const withCountedIds = (text, script) =>
  callsOf(script).reduce((all, { id }, at) => all.replaceAll(id, `call_${at}`), text);

const recordsOf = (text) => text.trim().split("\n");
const fileEach = (records) =>
  Object.fromEntries(records.map((text, at) => [`${random(at)}.json`, text]));

/** Each call counts once, whatever the order of the records and however they are spread over files. */
function expectOnceInAnyOrder(text, script) {
  for (const records of [text, withCountedIds(text, script)].map(recordsOf)) {
    const newestFirst = { "log.jsonl": records.toReversed().join("\n") };
    for (const files of [newestFirst, fileEach(records)])
      expect(sorted(verdicts(check(files)))).toEqual(sorted(owed(script)));
  }
}

function expectTrueRun(files, script, { began, ended }) {
  const folder = scratch(files);
  expect(folder.toolmend("import", ".").status).toBe(0);
  const calls = callsOf(script);
  const refused = calls.filter(({ verdict }) => !["valid", "repaired"].includes(verdict)).length;
  const rate = Math.round((100 * refused) / calls.length);
  expect(folder.toolmend("stats").stdout).toContain(
    `1 run: ${refused} refused · 1 repaired · ${rate}% of ${calls.length} calls refused\n`,
  );
  const [run] = runNames(folder.path(".local/runs"));
  const times = recordsOf(folder.read(`.local/runs/${run}/events.jsonl`))
    .map((line) => JSON.parse(line))
    .filter(({ detail }) => /^tool_input_(invalid|repaired)/.test(detail))
    .map(({ ts }) => Date.parse(ts));
  expect(times.map((time) => time >= began && time <= ended)).toEqual(
    Array(refused + 1).fill(true),
  );
}

test.each([
  ["OpenTelemetry's GenAI instrumentation", python("spans.py", "genai")],
  ["pydantic-ai's spans", python("spans.py", "pydantic-ai")],
  ["OpenInference", python("spans.py", "openinference")],
  ["the AI SDK 6's spans", node("spans.mjs", "6", "whole")],
  ["the AI SDK 6's spans of streams", node("spans.mjs", "6", "streamed")],
  ["the AI SDK 7's spans", node("spans.mjs", "7", "whole")],
  ["the AI SDK 7's spans of streams", node("spans.mjs", "7", "streamed")],
  ["LiteLLM's standard payloads", python("gateway.py", "payloads")],
  ["what LiteLLM gives a callback", python("gateway.py", "callback")],
  ["LangChain's run tree", python("langchain_run.py", "tree")],
  ["LangChain's run tree of streams", python("langchain_run.py", "streamed-tree")],
  ["LangChain.js's run tree", node("saved.mjs", "tree")],
])("%s: each call once, with its model, schema, ending and time", async (_name, program) => {
  const run = await record(program, SCRIPT);
  const log = run.read("log");
  const calls = check({ "log.jsonl": log });

  expect(verdicts(calls)).toEqual(owed(SCRIPT));
  expect(calls.map(({ id }) => id)).toEqual(callsOf(SCRIPT).map(({ id }) => id));
  expect(new Set(calls.map(({ model }) => model.replace("openai/", "")))).toEqual(new Set(["glm"]));
  expect(calls.at(-1).message).toContain(CUT.arguments);
  expectOnceInAnyOrder(log, SCRIPT);
  expectTrueRun({ "log.jsonl": log }, SCRIPT, run);
});

test.each([
  ["LangChain's dumps", python("langchain_run.py", "dumps"), SCRIPT],
  ["LangChain's messages_to_dict", python("langchain_run.py", "dicts"), SCRIPT],
  ["LangChain.js's messages", node("saved.mjs", "messages"), SCRIPT],
  ["the Agents SDK's RunState", python("agents_run.py", "plain"), WHOLE],
  ["the Agents SDK's RunState in JavaScript", node("saved.mjs", "run-state"), WHOLE],
])("%s: each call once, checked against a tools file", async (_name, program, script) => {
  const { read, requests } = await record(program, script);
  for (const log of [read("log"), withCountedIds(read("log"), script)]) {
    const calls = check({ "log.json": log, "tools.json": requests[0].tools });
    expect(verdicts(calls)).toEqual(owed(script));
    expect(new Set(calls.map(({ model }) => model))).toEqual(new Set(["glm"]));
  }
});

test("Langfuse's spans, and their input and output as the rows of an export", async () => {
  const run = await record(python("spans.py", "langfuse"), SCRIPT);
  // Its SDK logs no finish reason.
  const script = [...WHOLE, { ...CUT, verdict: "invalid-json" }];
  const spans = recordsOf(run.read("log")).flatMap(
    (line) => JSON.parse(line).resourceSpans[0].scopeSpans[0].spans,
  );
  const rows = spans.map((span) => {
    const field = (name) =>
      span.attributes.find(({ key }) => key === `langfuse.observation.${name}`).value.stringValue;
    return {
      id: span.spanId,
      trace_id: span.traceId,
      type: field("type").toUpperCase(),
      start_time: new Date(span.startTimeUnixNano / 1e6).toISOString().replace(/T(.*)Z/, " $1000"),
      provided_model_name: field("model.name"),
      input: field("input"),
      output: field("output"),
    };
  });
  for (const log of [run.read("log"), lines(...rows)]) {
    const calls = check({ "log.jsonl": log });
    expect(verdicts(calls)).toEqual(owed(script));
    expect(new Set(calls.map(({ model }) => model))).toEqual(new Set(["glm"]));
    expectOnceInAnyOrder(log, script);
    expectTrueRun({ "log.jsonl": log }, script, run);
  }
});

test("Hermes Agent's training data", async () => {
  const reads = {
    ...sent("schema-mismatch", "read_file", { path: "notes.md", limit: "all" }),
    before: [sent("valid", "read_file", { path: "notes.md" })],
  };
  const script = [WRITES, MISNAMED, reads];
  const { read } = await record(hermesAgent, script);
  const calls = check({ "set.jsonl": read("trajectory_samples.jsonl") });
  expect(verdicts(calls)).toEqual(owed(script));
  expect(new Set(calls.map(({ model }) => model))).toEqual(new Set(["glm"]));
});

describe("an agent on the Agents SDK that", () => {
  const handOff = [WRITES, MISNAMED, sent("valid", "transfer_to_searcher", {}), BARE, PARALLEL];
  test.each([
    ["trims old results", "trims", WHOLE, ({ messages }) => messages[2].content],
    ["has the time in its prompt", "tells-time", WHOLE, ({ messages }) => messages[0].content],
    ["hands off to one with other tools", "hands-off", handOff, ({ tools }) => tools],
  ])("%s has each call counted once", async (_name, habit, script, changing) => {
    const run = await record(python("agents_run.py", habit), script);
    expect(changing(run.requests.at(-1))).not.toEqual(changing(run.requests[1]));

    const [spans, requests] = [run.read("spans.jsonl"), lines(...run.requests)];
    for (const log of [spans, requests]) {
      expect(verdicts(check({ "log.jsonl": log }))).toEqual(owed(script));
      expectOnceInAnyOrder(log, script);
    }
    expectTrueRun(fileEach(recordsOf(spans)), script, run);
  });
});
