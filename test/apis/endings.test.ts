import { readFileSync } from "node:fs";
import { join } from "node:path";
import Anthropic from "@anthropic-ai/sdk";
import { StopReason } from "@aws-sdk/client-bedrock-runtime";
import { FinishReason } from "@google/genai";
import { describe, expect, test } from "vitest";
import { STOP_REASONS } from "../../src/formats/endings";
import {
  anthropic,
  bedrock,
  createDispatcher,
  gemini,
  openaiChat,
  openaiResponses,
} from "../../src/live";
import { ROOT } from "../support/cases";
import { lines, scratch } from "../support/scratch";
import { chatChunk, chatMessage } from "../support/shapes";

const name = "remove";
const TOOL = {
  name,
  inputSchema: { properties: { path: { type: "string" }, dry_run: { type: "boolean" } } },
};
const INPUT = { path: "/data" };
const TEXT = JSON.stringify(INPUT);

/** For each call of a reply, the input that ran or the first line of its refusal. */
async function outcomes(provider, reply) {
  const dispatch = createDispatcher({
    tools: [{ ...TOOL, run: (input) => input }],
    recorder: { record() {} },
  });
  const results = await Promise.all(provider.calls(reply).map((call) => dispatch(call)));
  return results.map(({ content }) => content.split("\n")[0].replace(/^Error.*its arguments /, ""));
}

describe("every stop reason has a class", () => {
  const declared = (file, pattern) => {
    const types = readFileSync(join(ROOT, "node_modules", file), "utf8");
    return [...types.matchAll(pattern)].flatMap(
      ([, union]) => union.match(/(?<=["'])[\w-]+(?=["'])/g) ?? [],
    );
  };
  test.each([
    [
      "Anthropic",
      () =>
        declared("@anthropic-ai/sdk/resources/messages/messages.d.ts", /type StopReason = (.*);/g),
    ],
    [
      "Anthropic's betas",
      () =>
        declared(
          "@anthropic-ai/sdk/resources/beta/messages/messages.d.ts",
          /type BetaStopReason = (.*);/g,
        ),
    ],
    [
      "OpenAI Chat",
      () => declared("openai/resources/chat/completions/completions.d.ts", /finish_reason: (.*);/g),
    ],
    [
      "Responses",
      () =>
        declared(
          "openai/resources/responses/responses.d.ts",
          /(?:type ResponseStatus =|interface IncompleteDetails [^}]*?reason\?:) (.*);/g,
        ),
    ],
    [
      "Mistral",
      () =>
        declared(
          "@mistralai/mistralai/esm/models/components/chatcompletionchoice.d.ts",
          /const ChatCompletionChoiceFinishReason: \{([^}]*)/g,
        ),
    ],
    [
      "the AI SDK",
      () =>
        ["ai", "ai7"].flatMap((sdk) =>
          declared(`${sdk}/dist/index.d.ts`, /^type FinishReason = (.*);/gm),
        ),
    ],
    ["Bedrock", () => Object.values(StopReason)],
    ["Gemini", () => Object.values(FinishReason)],
  ])("of %s", (_sdk, reasons) => {
    const classified = Object.values(STOP_REASONS).flat();
    expect(reasons().length).toBeGreaterThan(4);
    expect(reasons().filter((reason) => !classified.includes(reason.toLowerCase()))).toEqual([]);
  });
});

const item = (sent, at) => ({
  type: "function_call",
  call_id: `${at}`,
  name,
  arguments: sent,
  status: "completed",
});
const parsed = (sent) => JSON.parse(sent || "{}");
const REPLIES = {
  Chat: [
    openaiChat,
    (all, finish_reason) => ({
      choices: [
        {
          finish_reason,
          message: {
            tool_calls: all.map((sent, id) => ({
              id: `${id}`,
              function: { name, arguments: sent },
            })),
          },
        },
      ],
    }),
  ],
  "Chat, streamed": [
    openaiChat,
    (all, reason) => [
      ...all.map((sent, index) =>
        chatChunk({ index, id: `${index}`, function: { name, arguments: sent } }),
      ),
      chatChunk(undefined, reason),
    ],
  ],
  Responses: [
    openaiResponses,
    (all, reason) => ({ object: "response", status: reason, output: all.map(item) }),
  ],
  "Responses, streamed": [
    openaiResponses,
    (all, reason) => [
      { type: "response.completed", response: { status: reason, output: all.map(item) } },
    ],
  ],
  Anthropic: [
    anthropic,
    (all, stop_reason) => ({
      stop_reason,
      content: all.map((sent, id) => ({
        type: "tool_use",
        id: `${id}`,
        name,
        input: parsed(sent),
      })),
    }),
  ],
  "Anthropic, streamed": [
    anthropic,
    (all, stop_reason) => [
      ...all.flatMap((partial_json, index) => [
        {
          type: "content_block_start",
          index,
          content_block: { type: "tool_use", id: `${index}`, name, input: {} },
        },
        { type: "content_block_delta", index, delta: { partial_json } },
      ]),
      { type: "message_delta", delta: { stop_reason } },
    ],
  ],
  Bedrock: [
    bedrock,
    (all, stopReason) => ({
      stopReason,
      output: {
        message: { content: all.map((sent) => ({ toolUse: { name, input: parsed(sent) } })) },
      },
    }),
  ],
  "Bedrock, streamed": [
    bedrock,
    (all, stopReason) => [
      ...all.flatMap((input, contentBlockIndex) => [
        { contentBlockStart: { contentBlockIndex, start: { toolUse: { name } } } },
        { contentBlockDelta: { contentBlockIndex, delta: { toolUse: { input } } } },
      ]),
      { messageStop: { stopReason } },
    ],
  ],
  "Gemini, streamed": [
    gemini,
    (all, reason) => [
      ...all.map((sent) => ({
        candidates: [{ content: { parts: [{ functionCall: { name, args: parsed(sent) } }] } }],
      })),
      { candidates: [{ content: { parts: [{ text: "" }] }, finishReason: reason.toUpperCase() }] },
    ],
  ],
};

describe.each(Object.entries(REPLIES))("%s", (_api, [provider, reply]) => {
  test.each([
    ["length", "were cut off at the output token limit."],
    ["model_length", "were cut off when the context window was full."],
    ["refusal", "were cut off when the reply was declined or filtered."],
    ["network_error", "were cut off when the reply was interrupted."],
    ["insufficient_system_resource", "were cut off by an error at the provider."],
  ])("after %s the last call is refused, and those before it run", async (reason, cause) => {
    expect(await outcomes(provider, reply(["", TEXT, TEXT], reason))).toEqual(["{}", TEXT, cause]);
  });

  test("under an unknown reason whole arguments run, and blank ones do not", async () => {
    expect(await outcomes(provider, reply([TEXT], "something_new"))).toEqual([TEXT]);
    expect(await outcomes(provider, reply([""], "something_new"))).toEqual([
      expect.stringContaining("an unknown reason"),
    ]);
    expect(await outcomes(provider, reply([""], "stop"))).toEqual(["{}"]);
  });
});

test("a call that text follows was not the last thing, and runs", async () => {
  const content = [
    { type: "tool_use", name, input: INPUT },
    { type: "text", text: "Now I w" },
  ];
  expect(await outcomes(anthropic, { stop_reason: "max_tokens", content })).toEqual([TEXT]);
  const output = [item(TEXT, 1), { type: "message" }];
  expect(
    await outcomes(openaiResponses, { object: "response", status: "incomplete", output }),
  ).toEqual([TEXT]);
});

test("calls that were streamed side by side are all cut off", async () => {
  const part = (index, sent, id) =>
    chatChunk({ index, id, function: { name: id && name, arguments: sent } });
  const chunks = [
    part(0, "", "a"),
    part(1, TEXT, "b"),
    part(0, TEXT),
    chatChunk(undefined, "length"),
  ];
  expect(await outcomes(openaiChat, chunks)).toEqual(
    Array(2).fill(expect.stringContaining("token limit")),
  );
});

test("a router's native reason counts, and a Responses item takes the response's cause", async () => {
  const choice = {
    message: chatMessage([name, TEXT]),
    finish_reason: "stop",
    native_finish_reason: "SAFETY",
  };
  const response = {
    object: "response",
    status: "incomplete",
    incomplete_details: { reason: "content_filter" },
    output: [{ ...item("{", 1), status: "incomplete" }],
  };
  expect([
    ...(await outcomes(openaiChat, { choices: [choice] })),
    ...(await outcomes(openaiResponses, response)),
  ]).toEqual(Array(2).fill(expect.stringContaining("filtered")));
});

describe("through Anthropic's own SDK", () => {
  const use = (index, partial_json) => [
    {
      type: "content_block_start",
      index,
      content_block: { type: "tool_use", id: `${index}`, name, input: {} },
    },
    { type: "content_block_delta", index, delta: { type: "input_json_delta", partial_json } },
    { type: "content_block_stop", index },
  ];
  async function streamed(blocks, stop_reason) {
    const events = [
      { type: "message_start", message: { id: "m", role: "assistant", content: [], usage: {} } },
      ...blocks,
      { type: "message_delta", delta: { stop_reason }, usage: {} },
      { type: "message_stop" },
    ];
    const body = events
      .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
      .join("");
    const client = new Anthropic({ apiKey: "none", fetch: async () => new Response(body) });
    const message = await client.beta.messages
      .stream({ model: "m", max_tokens: 1, messages: [] })
      .finalMessage();
    const result = await outcomes(anthropic, message);
    expect(await outcomes(anthropic, events)).toEqual(result);
    return result;
  }

  test.each([
    ["model_context_window_exceeded", "context window"],
    ["refusal", "declined"],
  ])("a call that %s cut off does not run without its dry_run", async (reason, cause) => {
    expect(await streamed(use(0, '{"path":"/data","dry_run":tr'), reason)).toEqual([
      expect.stringContaining(cause),
    ]);
  });

  test("a call before a fallback block does not run", async () => {
    const fallback = {
      type: "content_block_start",
      index: 1,
      content_block: { type: "fallback", from: { model: "a" }, to: { model: "b" } },
    };
    expect(await streamed([...use(0, TEXT), fallback, ...use(2, TEXT)], "tool_use")).toEqual([
      expect.stringContaining("declined"),
      TEXT,
    ]);
  });
});

describe("Gemini", () => {
  const chunk = (functionCall, finishReason) => ({
    candidates: [{ content: { parts: [{ functionCall }] }, finishReason }],
  });
  const piece = (...partialArgs) => chunk({ partialArgs, willContinue: true });
  const begun = [
    chunk({ name, willContinue: true }),
    piece({ jsonPath: "$.path", stringValue: "/da", willContinue: true }),
    piece({ jsonPath: "$.path", stringValue: "ta" }, { jsonPath: "$.dry_run", boolValue: false }),
  ];

  test("partial arguments are joined", async () => {
    const more = piece(
      { jsonPath: "$.a[0]['b c']", numberValue: 0 },
      { jsonPath: "$.__proto__", nullValue: "NULL_VALUE" },
    );
    expect(await outcomes(gemini, [...begun, more, chunk({}, "STOP")])).toEqual([
      '{"path":"/data","dry_run":false,"a":[{"b c":0}],"__proto__":null}',
    ]);
  });

  test.each([
    ["never end", begun],
    ["are still going on at the end", [...begun, { candidates: [{ finishReason: "STOP" }] }]],
    [
      "have a path that names no field",
      [...begun, piece({ jsonPath: "$.a[99999999]", numberValue: 1 }), chunk({}, "STOP")],
    ],
  ])("partial arguments that %s do not run", async (_name, chunks) => {
    expect(await outcomes(gemini, chunks)).toEqual([
      expect.stringMatching(/interrupted|at the provider|malformed/),
    ]);
  });

  test.each([
    ["Malformed function call: print(default_api.remove(path='/da", name],
    [undefined, "unnamed"],
  ])("a malformed call is refused, and fails a check: %s", async (finishMessage, tool) => {
    const response = { candidates: [{ finishReason: "MALFORMED_FUNCTION_CALL", finishMessage }] };
    expect(await outcomes(gemini, response)).toEqual([
      "were rejected by the provider as malformed.",
    ]);
    const request = { contents: [], tools: gemini.definitions([TOOL]) };
    expect(scratch({ "a.jsonl": lines({ request, response }) }).json("check")).toMatchObject({
      status: 1,
      calls: [{ tool, outcome: "invalid" }],
    });
  });
});

test("calls that the provider runs, or that take free text, are not dispatched from a stream", () => {
  const start = { toolUse: { toolUseId: "a", name: "search", type: "server_tool_use" } };
  expect(
    bedrock.calls([
      { contentBlockStart: { contentBlockIndex: 0, start } },
      { messageStop: { stopReason: "end_turn" } },
    ]),
  ).toEqual([]);
  const chunks = [
    chatChunk({ index: 0, id: "a", type: "custom", custom: { name: "patch", input: "" } }),
    chatChunk({ index: 0, custom: { input: "text" } }),
    chatChunk({ index: 1, id: "b", function: { name, arguments: TEXT } }, "tool_calls"),
  ];
  expect(openaiChat.calls(chunks)).toMatchObject([{ id: "b", arguments: TEXT }]);
});

test("Bedrock gets no empty description", () => {
  expect(JSON.stringify(bedrock.definitions([{ ...TOOL, description: "" }]))).not.toContain(
    "description",
  );
});
