import { expect, test } from "vitest";
import { lines, scratch } from "../support/scratch";
import { imported, outlineOf, stepsOf } from "../support/steps";

// `check`, `import` and `replay` take a logged reply for the answer to the same request.

const parameters = { type: "object", properties: { at: { type: "string" } }, required: ["at"] };
const TOOLS = [{ type: "function", function: { name: "look", parameters } }];
const ask = (content, more) => ({
  model: "glm",
  messages: [{ role: "user", content }],
  tools: TOOLS,
  ...more,
});
const reply = (message) => ({
  choices: [{ message: { role: "assistant", ...message }, finish_reason: "stop" }],
});
const call = (id, sent) =>
  reply({ tool_calls: [{ id, type: "function", function: { name: "look", arguments: sent } }] });
const IN_TEXT = reply({ content: '<tool_call>{"name":"look","arguments":{"at":"a"}}</tool_call>' });

const crossed = (first, second, response) =>
  lines(
    { request_id: "1", request: first },
    { request_id: "2", request: second },
    { request_id: "1", response },
    { request_id: "2", response: reply({ content: "A title" }) },
  );
const checked = (log) => scratch({ "log.jsonl": log }).json("check", "log.jsonl");

const NO_CALLS = [
  ["offers no tools", { tools: undefined }],
  ["forbids calls", { tool_choice: "none" }],
];

test.each(NO_CALLS)("a call in the text is found, though a later request %s", (_name, more) => {
  expect(checked(crossed(ask("go"), ask("title", more), IN_TEXT)).calls).toMatchObject([
    { tool: "look", outcome: "repaired" },
  ]);
});

test.each(NO_CALLS)("it is only text where its own request %s", (_name, more) => {
  expect(checked(crossed(ask("quote", more), ask("go"), IN_TEXT)).calls).toEqual([]);
});

test("an answer needs no call because a later request requires one", () => {
  const log = lines(
    { request_id: "1", request: ask("go") },
    { request_id: "2", request: ask("call", { tool_choice: "required" }) },
    { request_id: "1", response: reply({ content: "Done." }) },
  );
  expect(checked(log).calls).toEqual([]);
});

test("a rejection is put down to its own request once, though another was sent since", () => {
  const orphan = { role: "tool", tool_call_id: "lost", content: "ok" };
  const broken = ask("go", { messages: [{ role: "user", content: "go" }, orphan] });
  const message =
    "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.";
  const log = lines(
    { request_id: "1", request: broken },
    { request_id: "2", request: ask("title") },
    ...Array(2).fill({ request_id: "1", status: 400, response: { error: { message } } }),
  );
  expect(checked(log).requestFaults).toMatchObject([
    { line: 1, message: expect.stringContaining("why the request was rejected") },
  ]);
});

function conversationsOf(log) {
  const steps = stepsOf(imported({ "log.jsonl": log }).run);
  const shown = [];
  for (const { conversation, type, text, id } of steps) {
    shown[conversation - 1] ??= [];
    if (["user", "call", "error"].includes(type)) shown[conversation - 1].push(text ?? id);
  }
  return shown.sort();
}

test("with no ids, the reply to a request that was sent again follows its prompt", () => {
  const log = lines({ request: ask("go") }, { request: ask("go") }, { response: call("a", "{}") });
  expect(conversationsOf(log)).toEqual([["go", "a"]]);
});

test("two samples of one request are two conversations", () => {
  const responses = ["a", "b"].map((id) => ({ response: call(id, "{}") }));
  expect(
    conversationsOf(lines({ request: ask("go") }, { request: ask("go") }, ...responses)),
  ).toEqual([
    ["go", "a"],
    ["go", "b"],
  ]);
});

test("a reply whose id is no request's joins no other conversation", () => {
  const log = lines(
    { request_id: "1", request: ask("go") },
    { request_id: "before the log", response: call("a", "{}") },
    { request_id: "1", response: call("b", "{}") },
  );
  expect(conversationsOf(log)).toEqual([["a"], ["go", "b"]]);
});

const OTHER = ask("other", {
  model: "other",
  tools: [{ type: "function", function: { name: "look", parameters: { required: ["n"] } } }],
});
const GOOD = call("a", '{"at":"x"}');
const BUSY = { status: 429, error: { message: "Busy" } };

test.each([
  [
    "the provider's id is in its body",
    { request_id: "1", body: ask("go") },
    { request_id: "2", body: OTHER },
    { request_id: "1", body: { request_id: "theirs", ...GOOD } },
  ],
  [
    "an outer id is shared",
    { requestId: "job", llm: { request_id: "1", body: ask("go") } },
    { requestId: "job", llm: { request_id: "2", body: OTHER } },
    { requestId: "job", llm: { request_id: "1", body: GOOD } },
  ],
  [
    "its request was logged with an error",
    { request_id: "1", request: ask("go"), ...BUSY },
    { request_id: "2", request: OTHER },
    { request_id: "1", response: GOOD },
  ],
  [
    "an embedding was asked for before",
    { request: { model: "embed", input: "hello" } },
    { response: { object: "list", data: [{ embedding: [0.1] }] } },
    { request: ask("go") },
    { response: GOOD },
  ],
  [
    "an earlier request was logged twice, the second time with its reply",
    { request: OTHER },
    { request: OTHER, response: reply({ content: "A title" }) },
    { request: ask("go") },
    { response: GOOD },
  ],
  [
    "a whole exchange stands between",
    { request: ask("go") },
    { request: { ...OTHER, tools: undefined }, response: reply({ content: "A title" }) },
    { response: GOOD },
  ],
])("a reply keeps its request's model, schema and prompt, though %s", (_name, ...records) => {
  const log = lines(...records);
  const { calls } = scratch({ "list.json": records }).json("check", "list.json");
  for (const found of [checked(log).calls, calls])
    expect(found).toMatchObject([{ model: "glm", outcome: "valid" }]);
  const own = conversationsOf(log).find((said) => said.includes("a"));
  expect(own[0]).toBe("go");
});

test("an error that has only the provider's id is of the request under way", () => {
  const error = { type: "error", error: { message: "Overloaded" }, request_id: "req_011" };
  expect(conversationsOf(lines({ request_id: "1", request: ask("go") }, error))).toEqual([
    ["go", "Overloaded"],
  ]);
});

const result = (id) => ({ role: "tool", tool_call_id: id, content: `result ${id}` });

/** The requests and the replies of a task with these calls, by turns. */
function task(opening, ...ids) {
  const messages = [{ role: "user", content: opening }];
  return ids.flatMap((id) => {
    const [request, response] = [ask("", { messages: [...messages] }), call(id, `{"at":"${id}"}`)];
    messages.push(response.choices[0].message, result(id));
    return [{ request }, { response }];
  });
}

const TEN = [..."abcdefghij"];

test("with no ids, a request that never got a reply does not stop later ones from having theirs", () => {
  const log = lines({ request: ask("crashed") }, ...task("go", ...TEN), ...task("next", "z"));
  expect(conversationsOf(log)).toEqual([
    ["go", ...TEN],
    ["next", "z"],
  ]);
});

test("nor is a slow reply given to another conversation, once the log has shown mixed replies", () => {
  const [slow, quick] = [task("slow", "s1", "s2"), task("quick", ...TEN, "y", "z")];
  const log = lines(
    ...[slow[0], quick[0], slow[1], quick[1]],
    ...[slow[2], ...quick.slice(2, -1), slow[3], quick.at(-1)],
  );
  expect(conversationsOf(log)).toEqual([["quick", ...TEN, "y"], ["s2"], ["slow", "s1"], ["z"]]);
});

test("nor any reply, where two requests are under way at all times", () => {
  const tasks = Array.from({ length: 200 }, (_, at) => task(`task ${at}`, `call ${at}`));
  const log = lines(
    tasks[0][0],
    ...tasks.flatMap(([, response], at) => [tasks[at + 1]?.[0] ?? [], response].flat()),
  );
  expect(conversationsOf(log).filter((said) => said.length > 1)).toEqual([]);
});

test.each([
  ["the same request", { request: ask("go") }],
  ["a program's own error", { url: "/health", status: 404, body: "Not found" }],
])("a Chat stream goes on, though %s is logged in the middle of it", (_name, between) => {
  const piece = (part, finish_reason) => ({
    id: "r",
    choices: [{ index: 0, delta: { tool_calls: [{ index: 0, ...part }] }, finish_reason }],
  });
  const log = lines(
    { request: ask("go") },
    piece({ id: "a", function: { name: "look", arguments: '{"at":' } }),
    between,
    piece({ function: { arguments: '"x"}' } }, "tool_calls"),
  );
  expect(checked(log).calls).toMatchObject([{ outcome: "valid" }]);
});

test.each([
  ["a list of a tool's results", { response: [{ file: "a", error: "missing" }] }],
  ["a numbered line", { sequence_number: 3, error: "disk full" }],
  [
    "an icon that is missing",
    { request: { url: "/favicon.ico" }, response: { status: 404, body: "No" } },
  ],
  ["an embedding that failed", { request: { model: "e", input: "a" }, ...BUSY }],
])("%s is no error of the model's provider", (_name, record) => {
  const log = lines({ request: ask("go") }, record, { response: GOOD });
  expect(conversationsOf(log)).toEqual([["go", "a"]]);
});

test("with no ids, a request for a title takes no call from the one beside it", () => {
  const requests = [{ request: ask("go") }, { request: ask("title", { tools: undefined }) }];
  const title = { response: reply({ content: "A title" }) };
  expect(checked(lines(...requests, { response: IN_TEXT }, title)).calls).toMatchObject([
    { tool: "look", outcome: "repaired" },
  ]);
  expect(conversationsOf(lines(...requests, { response: GOOD }, title))).toEqual([
    ["go", "a"],
    ["title"],
  ]);
});

test("a call that only a request quotes is history, wherever the log has that request's reply", () => {
  const [request, response] = task("go", "a", "b").slice(2);
  for (const log of [lines({ ...request, ...response }), lines(request, response)])
    expect(checked(log).calls.map(({ history }) => history)).toEqual([true, false]);
});

test("streams that never say that they have ended are each their own request's reply", () => {
  const asChunk = ({ response }, at) => ({
    id: `reply ${at}`,
    choices: [{ delta: response.choices[0].message }],
  });
  const log = task("go", "a", "b", "c").map((record, at) =>
    record.response ? asChunk(record, at) : record,
  );
  const { run, findings } = imported({ "log.jsonl": lines(...log) });
  expect([outlineOf(run), findings]).toEqual([
    ["user look look:answered look look:answered look"],
    [],
  ]);
});
