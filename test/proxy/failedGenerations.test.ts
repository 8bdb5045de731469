import { describe, expect, test } from "vitest";
import { anthropic, openaiChat, openaiResponses } from "../../src/live";
import { closingFetch } from "../support/fetch";
import { serve, startProxy } from "../support/proxy";
import { answer, ask, fail } from "../support/rejections";
import { scratch } from "../support/scratch";
import { briefly, outlineOf } from "../support/steps";
import { APIS } from "./apis";

const TOOLS = [
  {
    name: "order",
    inputSchema: {
      type: "object",
      properties: { item: { type: "string" }, amount: { type: "integer" } },
      required: ["item", "amount"],
    },
  },
];
const GOOD = '{"item":"lamp","amount":12}';
const ORDER = { name: "order", input: JSON.parse(GOOD) };
const RAN = { text: "", calls: [ORDER], endsInCalls: true };
const ASKED = [{ role: "user", content: "Order lamps." }];
const REQUESTS = {
  chat: { model: "glm", messages: ASKED, tools: openaiChat.definitions(TOOLS) },
  responses: { model: "glm", input: ASKED, tools: openaiResponses.definitions(TOOLS) },
  messages: { model: "glm", max_tokens: 99, messages: ASKED, tools: anthropic.definitions(TOOLS) },
};

const groq = (failed_generation, code = "tool_use_failed") => ({
  error: { message: "Failed to call a function.", code, failed_generation },
});
const llama = (message) => ({ error: { code: 500, message } });

/** Each of `script` is an error with its status, a reply, or a reply's `text` that an error `ends`. */
async function converse(api, stream, script, { request = {}, ...options } = {}) {
  const upstream = await serve((response, turn) => {
    const step = script[Math.min(turn, script.length - 1)];
    if (step.error)
      return fail(response, { status: step.error.code === 500 ? 500 : 400, body: step });
    const written = APIS[api].write(step, turn, stream);
    if (!step.ends) return answer(response, written);
    const frames = written.split(/(?<=\n\n)/);
    const last = frames.findIndex((frame) =>
      /finish_reason|message_delta|response.completed/.test(frame),
    );
    response.end(
      `${frames.slice(0, last).join("")}event: error\ndata: ${JSON.stringify(step.ends)}\n\n`,
    );
  });
  const fetch = closingFetch({ runsFolder: scratch().root, ...options });
  const got = await ask(
    api,
    { baseURL: upstream.url, fetch },
    { ...REQUESTS[api], ...request },
    stream,
  ).catch((thrown) => thrown);
  return { got, sent: upstream.requests.map(({ body }) => body) };
}

describe.each(Object.keys(REQUESTS))("%s", (api) => {
  const corrected = { calls: [["order", GOOD]] };

  describe.each([false, true])("with stream %s", (stream) => {
    test("a call in an error is rescued and repaired", async () => {
      const { got, sent } = await converse(api, stream, [
        groq('<function=order>{"item":"lamp","amount":"12"}</function>'),
      ]);
      expect([got, sent.length]).toEqual([RAN, 1]);
    });

    test("a retry's own failed generation is rescued", async () => {
      const { got } = await converse(api, stream, [
        { calls: [["order", "{}"]] },
        groq(`order${GOOD}</function>`),
      ]);
      expect(got).toEqual(RAN);
    });

    test("with no retries left, the agent gets the first error", async () => {
      const { got, sent } = await converse(api, stream, [groq("first"), groq("later")]);
      expect([got.status, JSON.stringify(got.error), sent.length]).toEqual([
        400,
        expect.stringContaining("first"),
        3,
      ]);
    });
  });

  test("an error inside a stream is rescued, and the client never sees it", async () => {
    const { got, sent } = await converse(api, true, [
      { text: "I will order.", ends: groq(`{"name":"order","arguments":${GOOD}}`) },
    ]);
    expect([got, sent.length]).toEqual([{ ...RAN, text: "I will order." }, 1]);
  });

  test("the pieces of a call before such an error are not delivered", async () => {
    const ends = llama("Failed to parse input at pos 40: <parameter=");
    const { got } = await converse(api, true, [
      { calls: [["order", '{"item":"rug","amount":1}']], ends },
      corrected,
    ]);
    expect(got).toEqual(RAN);
  });

  test("an error inside a stream reaches the client once retries run out", async () => {
    const { got } = await converse(api, true, [{ ends: groq("") }], { retries: 0 });
    expect(got.message).toContain("Failed to call a function.");
  });
});

test.each([
  ["is empty", groq(""), "the server could read"],
  ["is prose", groq("I think that I should order some."), "I think that I should order some."],
  [
    "has a second call that is garbled",
    groq(`<function=order>${GOOD}</function><function=ord`),
    "no tool was run",
  ],
  ["names no tool on offer", groq('{"name":"browse","arguments":{}}'), "no tool with that name"],
  ["is cut off", groq('{"name":"order","arguments":{"item":"lamp","amount":1'), "was not run"],
  [
    "lacks its start",
    llama(
      `Failed to parse input at pos 9: <tool_call>{"name":"order","arguments":{"item":"rug","amount":1}}</tool_call>`,
    ),
    "could read",
  ],
])("a generation that %s is asked again", async (_what, error, told) => {
  const { got, sent } = await converse("chat", false, [error, { calls: [["order", GOOD]] }]);
  expect([got, sent[1]]).toEqual([RAN, expect.stringContaining(told)]);
});

test.each([
  ["calls are forbidden", groq(`order${GOOD}</function>`), { tool_choice: "none" }],
  [
    "another tool is required",
    groq(`order${GOOD}</function>`),
    { tool_choice: { type: "function", function: { name: "other" } } },
  ],
  [
    "it was an answer in JSON mode",
    groq(`{"name":"order","arguments":${GOOD}}`, "json_validate_failed"),
    {},
  ],
])("nothing runs where %s", async (_why, error, request) => {
  const { got, sent } = await converse("chat", false, [error], { request });
  expect([got.status, sent.length]).toEqual([400, 1]);
});

test("the run has each error and each call, and `check` says the same of its requests", async () => {
  const script = [
    groq('<function=order>{"item":"lamp"}</function>'),
    groq(`order${GOOD}</function>`),
  ];
  const upstream = await serve((response, turn) =>
    fail(response, { status: 400, body: script[turn] }),
  );
  const proxy = await startProxy(upstream.url, ["--prompts"]);
  expect(await ask("chat", { baseURL: proxy.url }, REQUESTS.chat)).toEqual(RAN);
  await proxy.stop();
  expect(outlineOf(proxy.run)).toEqual(["user order error error order"]);
  expect(briefly(proxy.folder.json("stats").findings).sort()).toEqual([
    "malformed order: schema-mismatch: amount ×1",
    "provider-error -: status 400: Failed to call a function ×2",
  ]);
  const { calls, requestFaults } = proxy.folder.json("check", `${proxy.run}/requests.jsonl`);
  expect([calls.map(({ reason }) => reason), requestFaults]).toEqual([["schema-mismatch"], []]);
});

test.each([
  ["a key beside its arguments", `{"name":"order","arguments":${GOOD},"dry_run":true}`],
  ["the same, and is broken", `{"name":"order","arguments":${GOOD},"dry_run":tru}`],
  ["no arguments yet", '{"name":"reset","arguments":'],
  ["a definition", '{"name":"reset","description":"Resets.","parameters":{"type":"object"}}'],
  [
    "a call inside a string",
    '<function=order>{"item":"as in\n<function=reset>{}</function>\n<function=order>{"}</function>',
  ],
])("nothing runs of a generation with %s", async (_what, generation) => {
  const tools = openaiChat.definitions([
    ...TOOLS,
    { name: "reset", inputSchema: { type: "object", properties: {} } },
  ]);
  const { got } = await converse("chat", false, [groq(generation), { text: "No." }], {
    request: { tools },
  });
  expect(got).toEqual({ text: "No.", calls: [], endsInCalls: false });
});

test("a call in an error does not take the place of one that was streamed before it", async () => {
  const first = {
    calls: [["order", '{"item":"rug","amount":1}']],
    ends: groq(`order${GOOD}</function>`),
  };
  expect((await converse("chat", true, [first, { text: "No." }])).got.calls).toEqual([]);
});
