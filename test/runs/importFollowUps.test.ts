import { describe, expect, test } from "vitest";
import { followed } from "../support/followUps";
import { lines, scratch } from "../support/scratch";

const parameters = {
  type: "object",
  properties: { path: { type: "string" }, lines: { type: "integer" } },
  required: ["path"],
};
const tools = ["read", "write"].map((name) => ({
  type: "function",
  function: { name, parameters },
}));

const GOOD = ["read", '{"path":"a"}'];
const BAD = ["read", '{"file_path":"a"}', "Error: path is missing"];
const BROKEN = ["read", '{"path":a}', "Error: not JSON"];
const REPAIRABLE = ["read", '{"path":"a","lines":null}'];
const WRITE = ["write", '{"path":"b"}'];
const ANSWER = [];

let made = 0;
const IDS = {
  random: () => `call_${(++made * 2654435761).toString(16).padStart(24, "a1")}`,
  counted: (at) => `call_${at}`,
};

/** The exchanges of an agent's loop. A reply is a list of `[tool, arguments, output]`, and takes 100 tokens and 2 s. */
function loop(replies, { task = "Read a.", idOf = IDS.random } = {}) {
  const messages = [{ role: "user", content: task }];
  return replies.map((calls, turn) => {
    const request = { model: "glm", tools, messages: structuredClone(messages) };
    const tool_calls = calls.map(([name, sent], at) => ({
      id: idOf(at),
      type: "function",
      function: { name, arguments: sent },
    }));
    const message = {
      role: "assistant",
      ...(calls.length ? { tool_calls } : { content: "Done." }),
    };
    // Agents quote no broken JSON.
    messages.push(JSON.parse(JSON.stringify(message).replace('{\\"path\\":a}', "{}")));
    for (const [at, { id }] of tool_calls.entries()) {
      messages.push({ role: "tool", tool_call_id: id, content: calls[at][2] ?? "secret output" });
    }
    if (calls.length === 0) messages.push({ role: "user", content: "Go on." });
    const choices = [{ message, finish_reason: calls.length ? "tool_calls" : "stop" }];
    const response = { created: 1_750_000_000 + 2 * turn, choices, usage: { total_tokens: 100 } };
    return { request, response };
  });
}

async function imported(files, ...flags) {
  const folder = scratch(files);
  const result = folder.json("import", ...Object.keys(files), ...flags);
  expect(result.problems).toEqual([]);
  return { result, folder, ...(await followed(folder.path(".local/runs"))) };
}

const counts = (some) => [
  { model: "glm", tool: "read", recovered: 0, refusedAgain: 0, abandoned: 0, unknown: 0, ...some },
];
const interleaved = (...loops) =>
  loops
    .flatMap((loop) => loop.map((exchange, turn) => ({ exchange, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ exchange }) => exchange);

const LAYOUTS = {
  "in order": (log) => ({ "log.jsonl": lines(...log) }),
  "newest first": (log) => ({ "log.jsonl": lines(...log.toReversed()) }),
  "in one document": (log) => ({ "log.json": JSON.stringify(log) }),
  "twice over": (log) => ({ "log.jsonl": lines(...log), "copy.jsonl": lines(...log) }),
  "with a file for each request": (log) =>
    Object.fromEntries(
      log.map((exchange, at) => [`${(at * 5) % 7}.json`, JSON.stringify(exchange)]),
    ),
  "with requests and responses on lines of their own": (log) => ({
    "log.jsonl": lines(...log.flatMap(({ request, response }) => [request, response])),
  }),
  "with bodies as strings": (log) => ({
    "log.jsonl": lines(
      ...log.map(({ request, response }) => ({
        request: JSON.stringify(request),
        response: JSON.stringify(response),
      })),
    ),
  }),
};

describe.each(Object.entries(IDS))("with %s ids", (_kind, idOf) => {
  test.each(Object.entries(LAYOUTS))("a log's refusals are followed %s", async (_name, layOut) => {
    const log = loop([[BROKEN], [BAD], [WRITE], [GOOD], [BAD], ANSWER], { idOf });
    const { followUps, ends, sequels, folder } = await imported(layOut(log));
    expect(followUps).toEqual(counts({ refusedAgain: 1, recovered: 1, abandoned: 1 }));
    expect(ends).toEqual(
      ["refused again", "recovered", "abandoned"].map((end) => `failed in the agent · ${end}`),
    );
    expect(sequels[1]).toMatchObject({
      end: { turns: 2, tokens: 200, seconds: 4 },
      nextResult: { is: "answered" },
    });
    expect(folder.toolmend("stats", "--json").stdout).not.toContain("secret");
  });

  test("conversations that run at once, with the same task, are not each other's retries", async () => {
    const log = interleaved(
      loop([[BAD], ANSWER], { idOf }),
      loop([[WRITE], [GOOD], ANSWER], { idOf }),
      loop([[BAD], [BAD], [GOOD]], { idOf }),
    );
    const { followUps } = await imported({ "log.jsonl": lines(...log) });
    expect(followUps).toEqual(counts({ abandoned: 1, refusedAgain: 1, recovered: 1 }));
  });
});

test.each([
  ["parallel calls are not each other's retries", [[BAD, GOOD], ANSWER], { abandoned: 1 }],
  ["a log that breaks off does not say", [[BAD], [WRITE]], { unknown: 1 }],
  ["a user has the model go on", [[BAD], ANSWER, [GOOD]], { recovered: 1 }],
])("%s", async (_name, replies, expected) => {
  const { followUps, sequels } = await imported({ "log.jsonl": lines(...loop(replies)) });
  expect(followUps).toEqual(counts(expected));
  expect(sequels[0].end?.turns).toBeUndefined();
});

test("the same fault three times running is a loop", async () => {
  const { ends } = await imported({ "log.jsonl": lines(...loop([[BAD], [BAD], [BAD], [GOOD]])) });
  expect(ends.at(-1)).toBe("failed in the agent · recovered · loop of 3");
});

test.each([
  ["responses alone", (log) => log.map(({ response }) => ({ ...response, model: "glm", tools }))],
  ["samples of one request", ([first, second]) => [first, { ...first, response: second.response }]],
  [
    "two requests under way, with responses on lines of their own",
    ([first, second]) => [
      first.request,
      loop([[GOOD]], { task: "Other." })[0].request,
      first.response,
      second.response,
    ],
  ],
])("%s show no retry", async (_name, rearrange) => {
  const log = rearrange(loop([[BAD], [GOOD]]));
  expect((await imported({ "log.jsonl": lines(...log) })).followUps).toEqual(
    counts({ unknown: 1 }),
  );
});

describe("with responses on lines of their own", () => {
  const error = { error: { message: "Overloaded" } };

  test.each([
    ["as it came", error],
    ["in an envelope", { status: 500, response: error }],
    ["as a string", { status: 500, body: JSON.stringify(error) }],
  ])("a request is sent again after an error that is logged %s", async (_name, failure) => {
    const [first, second] = loop([[BAD], [GOOD]]);
    const log = [first.request, first.response, second.request, failure];
    const { sequels } = await imported({
      "log.jsonl": lines(...log, second.request, second.response),
    });
    expect(sequels[0].end).toMatchObject({ ending: "recovered", turns: 1, tokens: 100 });
  });

  test("ids tie them to requests that were under way at once", async () => {
    const loops = [loop([[BAD], ANSWER]), loop([[BAD], [GOOD]], { task: "Other." })];
    const linesOf = (turn, key) =>
      loops.map((loop, at) => ({ request_id: `${at}-${turn}`, [key]: loop[turn][key] }));
    const log = [0, 1].flatMap((turn) => [
      ...linesOf(turn, "request"),
      ...linesOf(turn, "response").toReversed(),
    ]);
    const { followUps } = await imported({ "log.jsonl": lines(...log) });
    expect(followUps).toEqual(counts({ abandoned: 1, recovered: 1 }));
  });
});

test.each([{ tools: undefined }, { tool_choice: "none" }])(
  "the answer to a request with %o, as for a summary, abandons nothing",
  async (change) => {
    const [first, { request, response }] = loop([[BAD], ANSWER]);
    const log = lines(first, { request: { ...request, ...change }, response });
    expect((await imported({ "log.jsonl": log })).followUps).toEqual(counts({ unknown: 1 }));
  },
);

test("a mark for the cache on the first message does not part a conversation", async () => {
  const log = loop([[BAD], [GOOD]]);
  const [first] = log[0].request.messages;
  first.content = [{ type: "text", text: first.content, cache_control: { type: "ephemeral" } }];
  const { followUps } = await imported({ "log.jsonl": lines(...log) });
  expect(followUps).toEqual(counts({ recovered: 1 }));
});

test("parallel calls in a Responses history are one turn, with reasoning between them too", async () => {
  const calls = [BAD, GOOD].map(([name, sent], at) => ({
    type: "function_call",
    call_id: `call_${at}`,
    name,
    arguments: sent,
  }));
  const input = [
    { role: "user", content: "Read a." },
    calls[0],
    { type: "reasoning", summary: [] },
    calls[1],
    ...calls.map(({ call_id }) => ({ type: "function_call_output", call_id, output: "Error: no" })),
  ];
  const { followUps, ends } = await imported({
    "log.jsonl": lines({ model: "glm", tools, input }),
  });
  expect(followUps).toEqual(counts({ unknown: 1 }));
  expect(ends[0]).toContain("failed in the agent");
});

test("a transcript is followed in turns, and has no tokens or seconds", async () => {
  const { request, response } = loop([[BAD], [GOOD], [BAD], ANSWER]).at(-1);
  const messages = [...request.messages, response.choices[0].message];
  const example = { ...request, messages, created: 1_750_000_000, usage: { total_tokens: 9 } };
  const { followUps, sequels } = await imported({ "train.jsonl": lines(example) });
  expect(followUps).toEqual(counts({ recovered: 1, abandoned: 1 }));
  expect(sequels[0].end).toMatchObject({ turns: 1, tokens: undefined, seconds: undefined });
});

describe("what the agent did stands apart from what Toolmend would have done", () => {
  const session = lines(
    ...[
      [REPAIRABLE, false],
      [REPAIRABLE, false],
      [REPAIRABLE, true],
      [BAD, false],
      [["mystery", "{}"], false],
    ].flatMap(([[name, sent], isError], at) => [
      {
        type: "message",
        message: {
          role: "assistant",
          model: "glm",
          content: [{ type: "toolCall", id: `c${at}`, name, arguments: JSON.parse(sent) }],
          stopReason: "toolUse",
        },
      },
      { type: "message", message: { role: "toolResult", toolCallId: `c${at}`, isError } },
    ]),
  );
  const files = { "pi.jsonl": session, "tools.json": JSON.stringify(tools) };

  test("in an import, where a call that the agent ran is no saved refusal", async () => {
    const { result, ends, folder } = await imported(files);
    expect(result.saved).toBe(1);
    expect(ends).toEqual(["ran", "ran", "failed", "ran"].map((did) => `${did} in the agent`));
    expect(folder.toolmend("import", "pi.jsonl").stdout).toContain(
      "Of the calls that Toolmend would repair, 1 failed in the agent and the agent ran 2 all the same.",
    );
    expect(folder.toolmend("stats").stdout).toContain("1 unchecked");
  });

  test("in a check", () => {
    const folder = scratch(files);
    const { stdout } = folder.toolmend("check", "pi.jsonl");
    expect(stdout).not.toContain("is repaired");
    expect(stdout).toMatch(/would be repaired\..* This call failed in the agent\./);
    expect(stdout).toMatch(/"path".* The agent ran this call, and it succeeded\./);
    expect(folder.json("check", "pi.jsonl").calls.map(({ agentResult }) => agentResult)).toEqual([
      "succeeded",
      "succeeded",
      "failed",
      "succeeded",
      "succeeded",
    ]);
  });
});
