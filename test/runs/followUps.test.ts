import { join } from "node:path";
import { expect, test } from "vitest";
import { prepareToolInput } from "../../src/core";
import { createDispatcher, createRecorder, openaiChat } from "../../src/live";
import { CASES, ROOT, readJsonLines } from "../support/cases";
import { followed } from "../support/followUps";
import { lines, scratch } from "../support/scratch";

const withPath = {
  properties: { path: { type: "string" }, lines: { type: "integer" } },
  required: ["path"],
};
const tools = ["read_file", "write_file"].map((name) => ({
  name,
  inputSchema: withPath,
  run({ path }) {
    if (path === "missing") throw new Error("No such secret file.");
    return "secret output";
  },
}));

const read = (input) => ["read_file", input];
const [GOOD, BAD, OTHER_FAULT] = [{ path: "a" }, { file_path: "a" }, { path: "a", lines: [] }].map(
  read,
);
const REPAIRED = read({ path: "a", lines: null });
const WRITE = ["write_file", { path: "b" }];

/** A loop as the README has it. Each reply is a list of calls, and takes 100 tokens. */
async function play(replies, { finish = true, capture } = {}) {
  const folder = scratch();
  const run = createRecorder({ runsFolder: folder.root, runId: "a", capture });
  const dispatch = createDispatcher({ tools, recorder: run.worker({ agentId: "coder" }) });
  for (const calls of replies) {
    const tool_calls = calls.map(([name, input], at) => ({
      id: `c${at}`,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
    const message = { role: "assistant", tool_calls };
    const reply = { model: "glm", choices: [{ message }], usage: { total_tokens: 100 } };
    for (const call of openaiChat.read({}, reply).calls) await dispatch(call);
  }
  if (finish) run.finish();
  const read = await followed(run.folder);
  run.finish();
  return { folder, ...read };
}

test.each([
  ["the next call passes", [[BAD], [GOOD]], ["recovered"]],
  ["the next call is repaired", [[BAD], [REPAIRED]], ["recovered", "then succeeded"]],
  ["other tools come between", [[BAD], [WRITE], [GOOD]], ["recovered"]],
  ["no call follows", [[BAD], [WRITE]], ["abandoned"]],
  ["twice is no loop", [[BAD], [BAD], [GOOD]], ["refused again", "recovered"]],
  [
    "three times is",
    [[BAD], [BAD], [BAD]],
    ["refused again · loop of 3", "refused again · loop of 3", "abandoned · loop of 3"],
  ],
  [
    "another fault breaks it",
    [[BAD], [OTHER_FAULT], [BAD]],
    ["refused again", "refused again", "abandoned"],
  ],
  ["a parallel call is no retry", [[BAD, GOOD]], ["abandoned"]],
  [
    "parallel faults are no loop",
    [[BAD, BAD, BAD], [GOOD]],
    ["recovered", "recovered", "recovered"],
  ],
  [
    "of a reply that is sent again, each call answers its like",
    [
      [GOOD, read({ file_path: "b" }), read({ file_path: "c" })],
      [GOOD, read({ path: "c" }), read({ file_path: "b" })],
    ],
    ["refused again", "recovered", "abandoned"],
  ],
  ["a like name was meant", [[["read", {}]], [WRITE], [GOOD]], ["recovered"]],
  ["like arguments show what was meant", [[["create", { path: "b" }]], [WRITE]], ["recovered"]],
  ["any other tool was not", [[["search", { query: "x" }]], [WRITE]], ["abandoned"]],
  ["a repaired call fails", [[read({ path: "missing", lines: null })]], ["then failed"]],
])("%s", async (_name, replies, ends) => {
  expect((await play(replies)).ends).toEqual(ends);
});

test("a run that never finished does not know that its conversation ended", async () => {
  expect((await play([[BAD], [WRITE]], { finish: false })).ends).toEqual(["unknown"]);
});

test("a cost runs up to the next call, once for parallel refusals, and not over other work", async () => {
  const { causes, sequels } = await play([
    [BAD, BAD],
    [WRITE],
    [GOOD],
    [OTHER_FAULT],
    ...Array(5).fill([WRITE]),
    [GOOD],
  ]);
  expect(sequels[0].end).toMatchObject({ turns: 2, tokens: 200, seconds: expect.any(Number) });
  expect(causes).toMatchObject([
    { fields: ["path"], refusals: 2, recovered: 2, turns: 2, tokens: 200 },
    { fields: ["lines"], refusals: 1, recovered: 1, turns: undefined, tokens: undefined },
  ]);
});

test("a cost that is known for only some of a cause's refusals says so", async () => {
  const { folder, causes } = await play([[BAD], [BAD]]);
  expect(causes).toMatchObject([{ refusals: 2, costed: 1, turns: 1, abandoned: 1 }]);
  expect(folder.toolmend("stats", "a").stdout).toMatch(/cost at least 1 turn, 100 tokens/);
});

test("stats counts each refusal once, and results by verdict, with no tool's output", async () => {
  const { folder } = await play([
    [BAD],
    [BAD],
    [REPAIRED],
    [read({ path: "missing" })],
    [GOOD],
    [["write_file", {}]],
  ]);
  const { followUps, toolResults, problems } = folder.json("stats", "a");
  expect([followUps, problems]).toEqual([
    [
      { model: "glm", tool: "read_file", recovered: 1, refusedAgain: 1, abandoned: 0, unknown: 0 },
      { model: "glm", tool: "write_file", recovered: 0, refusedAgain: 0, abandoned: 1, unknown: 0 },
    ],
    [],
  ]);
  expect(toolResults).toMatchObject([
    { tool: "read_file", outcome: "repaired", succeeded: 1, failed: 0 },
    { tool: "read_file", outcome: "valid", succeeded: 1, failed: 1 },
  ]);
  expect(folder.toolmend("stats", "a").stdout).toMatch(
    /read_file: schema-mismatch: path, 2 times\n.*cost 2 turns, 200 tokens.*glm +read_file +1 +1 +0 +0\n.*read_file +1 succeeded +1 succeeded, 1 failed/s,
  );
  expect(folder.read("a/events.jsonl") + folder.read("a/run.json")).not.toContain("secret");
});

test("neither grep nor check takes a follow-up for an event, whatever its call holds", async () => {
  const sent = {
    path: "worker:tool-input-invalid tool_input_invalid:x model=m",
    call: { type: "function", function: { name: "read_file", arguments: "{}" } },
  };
  const { folder } = await play([[BAD], [read(sent)]]);
  expect(folder.read("a/events.jsonl").match(/^.*tool[-_]input.*$/gm)).toHaveLength(1);
  expect(folder.json("check", "a/events.jsonl").summary.calls).toBe(1);
  expect(JSON.parse(readJsonLines(folder.root, "a/events.jsonl")[1].next.arguments)).toEqual(sent);
});

test("without capture, the next call is only named", async () => {
  const { folder, ends } = await play([[BAD], [GOOD]], { capture: false });
  expect([ends, readJsonLines(folder.root, "a/events.jsonl")[1].next]).toEqual([
    ["recovered"],
    { tool: "read_file" },
  ]);
});

test("calls made by hand are parallel if they are dispatched together, and have no turns to count", async () => {
  const run = createRecorder({ runsFolder: scratch().root });
  const dispatcher = (agentId) => {
    const dispatch = createDispatcher({ tools, recorder: run.worker({ agentId }) });
    return ([name, input]) => dispatch({ name, arguments: input });
  };
  const [together, apart] = [dispatcher("together"), dispatcher("apart")];
  await Promise.all([BAD, GOOD].map(together));
  await apart(BAD);
  await apart(GOOD);
  await expect
    .poll(async () => (await followed(run.folder)).ends)
    .toEqual(["unknown", "recovered"]);
  run.finish();
  const { ends, sequels } = await followed(run.folder);
  expect(ends).toEqual(["abandoned", "recovered"]);
  expect(sequels[1]).toMatchObject({ end: { turns: undefined }, nextResult: { is: "succeeded" } });
});

test("a harness that records for itself may mark replies, results and answers", async () => {
  const run = createRecorder({ runsFolder: scratch().root });
  const worker = run.worker({ agentId: "coder" });
  const record = ([name, input], turn) => {
    const call = { name, arguments: JSON.stringify(input) };
    worker.record(call, prepareToolInput(tools[0], call.arguments), { tools, turn });
    return call;
  };
  record(BAD);
  worker.recordResult(record(REPAIRED), false);
  const turn = {};
  for (const call of [BAD, GOOD]) record(call, turn);
  worker.recordAnswer();
  expect((await followed(run.folder)).ends).toEqual(["recovered", "then failed", "abandoned"]);
  // The user has had the model go on.
  record(GOOD);
  run.finish();
  expect((await followed(run.folder)).followUps).toMatchObject([{ recovered: 2, abandoned: 0 }]);
});

test.each([join(ROOT, "test/formats/v1/run"), join(CASES, "foreign-run")])(
  "every refusal of an older run is unknown: %s",
  async (path) => {
    const { followUps, totals } = await followed(path);
    const refused = totals.filter(({ outcome }) => outcome === "invalid");
    expect(refused).not.toEqual([]);
    expect(followUps).toEqual(
      refused.map(({ model, tool, count }) => ({
        model,
        tool,
        recovered: 0,
        refusedAgain: 0,
        abandoned: 0,
        unknown: count,
      })),
    );
  },
);

test("another harness may follow its events by names of its own", async () => {
  const detail = "tool_input_invalid:grep model=glm reason=invalid-json";
  const event = (eventId) => ({ type: "worker:tool-input-invalid", eventId, detail });
  const type = "worker:bad-input-follow-up";
  const folder = scratch({
    "events.jsonl": lines(
      event("e-1"),
      event("e-2"),
      { type, follows: "e-1", ending: "refused-again", nextEvent: "e-2" },
      event("e-3"),
      { type, follows: "e-2", ending: "refused-again", nextEvent: "e-3" },
      { type, follows: "e-3", ending: "recovered" },
    ),
  });
  expect((await followed(folder.root)).causes).toMatchObject([
    { refusedAgain: 2, recovered: 1, unknown: 0, loops: 1 },
  ]);
});

test.each([
  ["counted from 1", (at) => at + 1],
  ["counted from 0", (at) => at],
  ["counted again, as in files that were joined", (at) => (at % 7) + 1],
  ["counted down", (at) => 1500 - at],
  ["a time", (at) => 1.79e12 + at],
  ["a fraction", (at) => at / 2],
  ["always the same large number", () => 100],
])("each of many events keeps its own ending and cost, with ids that are %s", async (_, idAt) => {
  const detail = "tool_input_invalid:grep model=glm reason=invalid-json";
  const ends = Array.from({ length: 3000 }, (_, at) => ({
    ending: at % 3 ? "recovered" : "abandoned",
    tokens: at % 5 ? at * 1e7 : undefined,
    seconds: at / 1000,
  }));
  const written = ends.flatMap((end, at) => [
    { ts: 1.79e12 + at, type: "worker:tool-input-invalid", eventId: idAt(at), detail },
    { type: "worker:bad-input-follow-up", follows: idAt(at), ...end },
  ]);
  const { events } = await followed(scratch({ "events.jsonl": lines(...written) }).root);
  expect(events.map(({ place: { line, time, sequel } }) => [line, time, sequel.end])).toMatchObject(
    ends.map((end, at) => [2 * at + 1, 1.79e12 + at, { ...end, at: { line: 2 * at + 2 } }]),
  );
});
