import { expect, test } from "vitest";
import { prepareToolInput } from "../../src/core";
import { anthropic, bedrock, gemini, mcp, openaiChat, openaiResponses } from "../../src/live";
import { chatChunk, chatMessage, RUN_BASH } from "../support/shapes";

const { name } = RUN_BASH;
const INPUT = { command: "rm -r build" };
const TEXT = JSON.stringify(INPUT);
const found = (provider, reply) =>
  provider.calls(reply).map((call) => [call.id, call.arguments, call.truncated]);

test("Chat: only the first choice runs, and either finish reason is a cut-off", () => {
  const choice = (sent) => ({
    message: chatMessage([name, sent]),
    finish_reason: "tool_calls",
    native_finish_reason: "max_output_tokens",
  });
  expect(openaiChat.calls({ model: "glm", choices: [choice("{"), choice(TEXT)] })).toMatchObject([
    { id: "1", name, arguments: "{", truncated: true, cutOff: "token-limit", model: "glm" },
  ]);
  expect(found(openaiChat, { message: chatMessage([name, INPUT]), done_reason: "stop" })).toEqual([
    ["1", INPUT, false],
  ]);
});

test("Responses: an incomplete item is cut off, and a stream's last copy wins", () => {
  const item = (sent, status) => ({
    type: "function_call",
    call_id: "c",
    name,
    arguments: sent,
    status,
  });
  expect(found(openaiResponses, { object: "response", output: [item("{", "incomplete")] })).toEqual(
    [["c", "{", true]],
  );
  const added = {
    type: "response.output_item.added",
    output_index: 0,
    item: item("", "in_progress"),
  };
  const delta = { type: "response.function_call_arguments.delta", output_index: 0, delta: '{"com' };
  const done = {
    type: "response.completed",
    response: { output: [{ type: "reasoning" }, item(TEXT, "completed")] },
  };
  expect(found(openaiResponses, [added, delta])).toEqual([["c", '{"com', true]]);
  expect(found(openaiResponses, [added, delta, done])).toEqual([["c", TEXT, false]]);
});

test.each([
  [
    "Anthropic",
    anthropic,
    (stop_reason) => ({
      stop_reason,
      content: ["a", "b"].map((id) => ({ type: "tool_use", id, name, input: INPUT })),
    }),
  ],
  [
    "Bedrock",
    bedrock,
    (stopReason) => ({
      stopReason,
      output: {
        message: {
          content: ["a", "b"].map((toolUseId) => ({ toolUse: { toolUseId, name, input: INPUT } })),
        },
      },
    }),
  ],
])(
  "%s: the last call of a cut-off reply never runs, although it looks whole",
  (_name, provider, reply) => {
    expect(found(provider, reply("tool_use"))).toEqual([
      ["a", INPUT, false],
      ["b", INPUT, false],
    ]);
    const [first, last] = provider.calls(reply("max_tokens"));
    expect([first.arguments, first.truncated]).toEqual([INPUT, false]);
    expect(prepareToolInput(RUN_BASH, last.arguments, last).reason).toBe("truncated");
    expect([last.arguments, last.cutOff]).toEqual([INPUT, "token-limit"]);
    expect(prepareToolInput(RUN_BASH, last.arguments, { truncated: true }).reason).toBe(
      "truncated",
    );
  },
);

test("Anthropic and Bedrock: streamed blocks are joined", () => {
  const pieces = ['{"comm', 'and":"rm'];
  const joined = [["a", pieces.join(""), true]];
  expect(
    found(anthropic, [
      {
        type: "content_block_start",
        index: 1,
        content_block: { type: "tool_use", id: "a", name, input: {} },
      },
      ...pieces.map((partial_json) => ({
        type: "content_block_delta",
        index: 1,
        delta: { partial_json },
      })),
      { type: "message_delta", delta: { stop_reason: "max_tokens" } },
    ]),
  ).toEqual(joined);
  expect(
    found(bedrock, [
      { contentBlockStart: { contentBlockIndex: 1, start: { toolUse: { toolUseId: "a", name } } } },
      ...pieces.map((input) => ({
        contentBlockDelta: { contentBlockIndex: 1, delta: { toolUse: { input } } },
      })),
      { messageStop: { stopReason: "max_tokens" } },
    ]),
  ).toEqual(joined);
});

test("Gemini: a call may have no id and no arguments", () => {
  const candidates = [
    { finishReason: "MAX_TOKENS", content: { parts: [{ functionCall: { name } }] } },
  ];
  expect(found(gemini, { candidates })).toEqual([[undefined, undefined, true]]);
});

test("MCP: arguments that are a string stay a string", () => {
  const [call] = mcp.calls({ id: 4, method: "tools/call", params: { name, arguments: TEXT } });
  expect([
    call.id,
    prepareToolInput(RUN_BASH, call.arguments, { profile: "standard" }).reason,
  ]).toEqual(["4", "not-an-object"]);
});

test("an error goes back in each provider's shape", () => {
  const providers = [openaiChat, openaiResponses, anthropic, bedrock, gemini, mcp];
  expect(
    providers.map((provider) => provider.result({ id: "1", name, content: "no", isError: true })),
  ).toEqual([
    { role: "tool", tool_call_id: "1", content: "no" },
    { type: "function_call_output", call_id: "1", output: "no" },
    { type: "tool_result", tool_use_id: "1", content: "no", is_error: true },
    { toolResult: { toolUseId: "1", content: [{ text: "no" }], status: "error" } },
    { functionResponse: { id: "1", name, response: { error: "no" } } },
    { content: [{ type: "text", text: "no" }], isError: true },
  ]);
});

test("a call whose stream broke before its arguments is cut off, not a call with none", () => {
  const item = { type: "function_call", call_id: "a", name, arguments: "" };
  const added = { type: "response.output_item.added", output_index: 0, item };
  const lost = [["a", "", true]];
  expect(
    found(openaiResponses, [added, { type: "response.incomplete", response: { output: [] } }]),
  ).toEqual(lost);
  expect(found(openaiResponses, [{ ...added, item: { ...item, status: "in_progress" } }])).toEqual(
    lost,
  );
  expect(
    found(anthropic, [
      {
        type: "content_block_start",
        index: 0,
        content_block: { type: "tool_use", id: "a", name, input: {} },
      },
    ]),
  ).toEqual(lost);
  expect(found(openaiChat, [chatChunk({ id: "a", function: { name } })])).toEqual(lost);
});

test("calls that were already run, or belong to another candidate, are not returned", () => {
  const content = { parts: [{ functionCall: { name } }] };
  expect(
    gemini.calls({
      candidates: [{ index: 1, content }],
      automaticFunctionCallingHistory: [content],
    }),
  ).toEqual([]);
  expect(
    openaiResponses.calls({
      object: "response",
      instructions: [{ type: "function_call", name }],
      output: [],
    }),
  ).toEqual([]);
});
