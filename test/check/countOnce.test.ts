import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { lines, scratch } from "../support/scratch";
import { chatTool, RUN_BASH } from "../support/shapes";

const random = (seed) => createHash("sha256").update(String(seed)).digest("hex").slice(0, 24);
const IDS = {
  "random ids": (turn, task) => `call_${random(`${task} ${turn}`)}`,
  "counted ids": (turn) => `call_${turn}`,
  "one id for all": () => "call_0",
  "no ids": () => undefined,
};

/** Ten calls, of which the model repeats one, and four are refused: the last only by its ending. */
const SENT = [
  '{"command":"ls"}',
  "{}",
  '{"command":"npm test"}',
  '{"command":1,"a":[]}',
  '{"command":"cat a"}',
  '{"command":"npm test"}',
  '{"command":"cat b"}',
  '{"cmd":[]}',
  '{"command":"cat c"}',
  '{"command":"rm -r bui"}',
];
const ALL = { calls: 10, invalid: 4, unchecked: 0, history: 0 };

const assistant = (id, sent, name = "run_bash") => ({
  role: "assistant",
  tool_calls: [{ id, type: "function", function: { name, arguments: sent } }],
});
const reply = (message, id, finish_reason = "tool_calls") => ({
  id,
  choices: [{ index: 0, message, finish_reason }],
});

/** An agent's exchanges, with a last one that makes no call. `edit` changes each request's messages. */
function session(idOf, { task = "go", edit = (messages, _turn) => messages } = {}) {
  const messages = [
    { role: "system", content: "Be brief." },
    { role: "user", content: task },
  ];
  return [...SENT, undefined].map((sent, turn) => {
    const request = {
      model: "glm",
      tools: [chatTool(RUN_BASH)],
      messages: edit([...messages], turn),
    };
    const id = idOf(turn, task);
    const message = sent ? assistant(id, sent) : { role: "assistant", content: "Done." };
    messages.push(message, { role: "tool", tool_call_id: id, content: `Result ${turn}` });
    return { request, response: reply(message, `${task}-${turn}`, turn === 9 ? "length" : "stop") };
  });
}

const summaryOf = (files) => scratch(files).json("check").summary;
const fileEach = (records) =>
  Object.fromEntries(records.map((record, at) => [`${random(at)}.json`, record]));
const requestsOf = (records) => records.map(({ request }) => request);

describe.each(Object.entries(IDS))("with %s, ten calls are ten", (_name, idOf) => {
  const records = session(idOf);

  test.each([
    ["in order", { "a.jsonl": lines(...records) }],
    ["newest first", { "a.jsonl": lines(...records.toReversed()) }],
    ["newest first in one document", { "a.json": { data: records.toReversed() } }],
    ["with a file for each request, in no order", fileEach(records)],
    ["beside a copy", { "a.jsonl": lines(...records), "b.jsonl": lines(...records) }],
    [
      "with requests and responses in files of their own",
      fileEach(records.flatMap(({ request, response }) => [request, response])),
    ],
  ])("%s", (_how, files) => expect(summaryOf(files)).toMatchObject(ALL));

  const trimmed = (messages) =>
    messages.map((message, at) =>
      message.role === "tool" && at < messages.length - 2
        ? { ...message, content: "[trimmed]" }
        : message,
    );
  const timed = ([, ...rest], turn) => [{ role: "system", content: `It is 12:0${turn}.` }, ...rest];

  test.each([
    ["old results are trimmed", trimmed],
    ["the system prompt holds the time", timed],
  ])("among requests alone, when %s", (_how, edit) => {
    const requests = requestsOf(session(idOf, { edit }));
    for (const files of [{ "a.jsonl": lines(...requests) }, fileEach(requests)]) {
      // No request says how a reply ended.
      expect(summaryOf(files)).toMatchObject({ ...ALL, invalid: 3 });
    }
  });

  test("when the agent replaces bad arguments before it quotes them", () => {
    const edit = (messages) =>
      JSON.parse(JSON.stringify(messages).replace(JSON.stringify(SENT[7]), '"{\\"error\\":1}"'));
    const altered = session(idOf, { edit });
    for (const order of [altered, altered.toReversed()]) {
      expect(summaryOf({ "a.jsonl": lines(...order) })).toMatchObject(ALL);
    }
  });

  test("and those of another conversation are ten more", () => {
    const both = [...records, ...session(idOf, { task: "again" })];
    expect(summaryOf(fileEach(both))).toMatchObject({ calls: 20, invalid: 8, history: 0 });
    expect(summaryOf(fileEach(requestsOf(both)))).toMatchObject({ calls: 20, invalid: 6 });
  });

  test("in an import, whose rate is of all of them", () => {
    const folder = scratch(fileEach(records));
    expect(folder.json("import", ".").summary).toMatchObject(ALL);
    expect(folder.toolmend("stats").stdout).toContain(
      "1 run: 4 refused · 40% of 10 calls refused\n",
    );
  });
});

test("calls that only history shows stand beside the rate, and not in it", () => {
  const folder = scratch(fileEach(session(IDS["random ids"]).slice(4)));
  expect(folder.json("import", ".").summary).toMatchObject({ ...ALL, history: 4 });
  expect(folder.toolmend("stats").stdout).toContain(
    "2 refused · 33% of 6 calls refused · plus 2 refused in history",
  );
});

test.each(["random ids", "counted ids"])("a fork with %s adds only its own calls", (ids) => {
  const entry = (sent, turn) => ({
    type: "message",
    timestamp: new Date(turn * 1000),
    message: {
      role: "assistant",
      content: [
        { type: "toolCall", id: IDS[ids](turn), name: "run_bash", arguments: JSON.parse(sent) },
      ],
    },
  });
  const entries = SENT.map(entry);
  const files = { "a.jsonl": lines(...entries), "b.jsonl": lines(...entries, entry("{}", 10)) };
  expect(summaryOf({ ...files, "tools.json": [RUN_BASH] })).toMatchObject({ calls: 11, files: 2 });
  expect(summaryOf(files)).toMatchObject({ calls: 11, unchecked: 11 });
});

test("an id that looks random, and is given to every call, merges none", () => {
  const records = session(() => "call_9fK2xQ7LmZ3pW8vB");
  expect(summaryOf({ "a.jsonl": lines(...records) })).toMatchObject(ALL);
});

test("a call is known again when a gateway has rewritten its id", () => {
  const edit = (messages) => JSON.parse(JSON.stringify(messages).replaceAll("call_", "toolu_"));
  expect(summaryOf(fileEach(session(IDS["random ids"], { edit })))).toMatchObject(ALL);
});

test("training examples that start alike are different conversations", () => {
  const example = (answer) => ({
    tools: [chatTool(RUN_BASH)],
    messages: [
      { role: "user", content: "go" },
      assistant("1", "{}"),
      { role: "assistant", content: answer },
    ],
  });
  expect(summaryOf({ "a.jsonl": lines(example("a"), example("b")) })).toMatchObject({ invalid: 2 });
});

test("a named file whose calls all count in another is not called empty", () => {
  const log = lines(...session(IDS["random ids"]));
  const folder = scratch({ "a.jsonl": log, "b.jsonl": log });
  expect(folder.json("check", "a.jsonl", "b.jsonl")).toMatchObject({ skipped: [], summary: ALL });
});

test("a call that could not wait for its response still counts once", () => {
  const padding = "x".repeat(1e6);
  const sessions = Array.from({ length: 30 }, (_, task) =>
    session(IDS["random ids"], { task: `${task}` }),
  );
  const last = sessions.map((records) => ({ ...records.at(-1), padding }));
  const summary = summaryOf({ "a.jsonl": lines(...last, ...sessions.flat()) });
  expect(summary.calls).toBe(300);
  expect(summary.history).toBeGreaterThan(0);
});

describe("after a hand-off", () => {
  const user = { role: "user", content: "go" };
  const search = (field) => chatTool({ name: "search", inputSchema: { required: [field] } });
  const first = [search("query"), chatTool({ name: "transfer", inputSchema: {} })];
  const turns = [
    assistant("a", '{"query":1}', "search"),
    assistant("b", "{}", "made_up"),
    assistant("c", "{}", "transfer"),
    assistant("d", '{"query":1}', "search"),
  ].map((message) => [message, { role: "tool", content: "ok" }]);
  const requests = [0, 1, 2, 3, 4].map((turn) => ({
    tools: turn < 3 ? first : [search("text")],
    messages: [user, ...turns.slice(0, turn).flat()],
  }));
  const verdicts = (...records) =>
    scratch({ "a.jsonl": lines(...records) })
      .json("check")
      .calls.map(({ id, reason, outcome }) => `${id} ${reason ?? outcome}`)
      .sort();

  test("a call is judged by the tools of its own turn, in any order", () => {
    const expected = ["a valid", "b unknown-tool", "c valid", "d schema-mismatch"];
    expect(verdicts(...requests)).toEqual(expected);
    expect(verdicts(...requests.toReversed())).toEqual(expected);
  });

  test("a tool that only a missing turn can have offered is not called unknown", () => {
    const record = { request: requests[3], response: reply(turns[3][0], "r") };
    expect(verdicts(record)).toEqual(expect.arrayContaining(["b unchecked", "c unchecked"]));
  });
});
