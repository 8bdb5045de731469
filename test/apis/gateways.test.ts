import { describe, expect, test } from "vitest";
import { anthropic, bedrock, createDispatcher, openaiChat, openaiResponses } from "../../src/live";
import { quiet } from "../support/loops";
import { lines, scratch } from "../support/scratch";

// Replies as gateways and local servers bend them. The library and `check` must agree on each.

const inputSchema = { properties: { dir: { type: "string" }, depth: { type: "integer" } } };
const tools = ["list", "list_all"].map((name) => ({ name, inputSchema, run: (input) => input }));
const DIR = '{"dir":"x"}';
const WRITTEN = `<tool_call>{"name":"list","arguments":${DIR}}</tool_call>`;
const RUNS = [`list ${DIR}`];
const REFUSED = ["refused"];

const messages = [{ role: "user", content: "go" }];
const CHAT = { messages, tools: openaiChat.definitions(tools) };
const RESPONSES = { input: "go", tools: openaiResponses.definitions(tools) };

const chunk = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });
const deltas = (...parts) => [
  ...parts.map(([index, id, name, sent]) =>
    chunk({ tool_calls: [{ index, id, function: { name, arguments: sent } }] }),
  ),
  chunk({}, "tool_calls"),
];
const said = (text) => ({ type: "message", content: [{ type: "output_text", text }] });
const response = (output, status = "completed") => ({ object: "response", status, output });

function agree(provider, request, rows) {
  test.each(rows)("%s", async (_name, reply, expected, changes = {}) => {
    const sent = { ...request, ...changes };
    const settings = { profile: "latest" };
    const dispatch = createDispatcher({ ...settings, recorder: quiet, tools });
    const ran = [];
    for (const call of provider.read(sent, reply, settings).calls) {
      const { isError, content } = await dispatch(call);
      ran.push(isError ? "refused" : `${call.name} ${content}`);
    }
    expect(ran).toEqual(expected);

    // What an earlier request offered must not count for this one.
    const log = lines({ request: CHAT }, { request: sent, response: reply });
    const { calls } = scratch({ "a.jsonl": log }).json("check", "--profile", "latest", "a.jsonl");
    expect(
      calls.map(({ outcome, tool, input }) =>
        outcome === "invalid" ? "refused" : `${tool} ${JSON.stringify(input)}`,
      ),
    ).toEqual(expected);
  });
}

describe("a Chat stream", () =>
  agree(openaiChat, CHAT, [
    ["a name in pieces", deltas([0, "a", "list", ""], [0, "", "_all", DIR]), [`list_all ${DIR}`]],
    [
      "a name that grows",
      deltas([0, "a", "list", ""], [0, "a", "list_all", DIR]),
      [`list_all ${DIR}`],
    ],
    [
      "one id for two tools",
      deltas([0, "a", "list", "{}"], [0, "a", "list_all", DIR]),
      ["list {}", `list_all ${DIR}`],
    ],
    [
      "a placeholder, and the name again",
      deltas([0, "a", "list", "{}"], [0, "", "list", DIR]),
      RUNS,
    ],
    ["arguments at the next index", deltas([0, "a", "list", ""], [1, "a", "", DIR]), RUNS],
    [
      "arguments that nothing ties to their call",
      deltas([0, "a", "list", ""], [1, "", "", DIR]),
      ["refused", "refused"],
    ],
    [
      "a new id on each piece",
      deltas([0, "a", "list", ""], [0, "b", "list", '{"dir":'], [0, "c", "list", '"x"}']),
      ["refused", "refused", "refused"],
    ],
    [
      "no arguments before a call of the same number, which may be theirs",
      deltas([0, "a", "list", ""], [0, "b", "list", DIR]),
      ["refused", ...RUNS],
    ],
    [
      "a repeat with other white space",
      deltas([0, "a", "list", DIR], [1, "a", "list", '{"dir": "x"}']),
      RUNS,
    ],
  ]));

describe("Chat's text", () => {
  const reply = (message) => ({ choices: [{ message: { role: "assistant", ...message } }] });
  const blocks = [{ type: "text", text: WRITTEN }];
  agree(openaiChat, CHAT, [
    ["streamed as blocks", [chunk({ content: blocks }, "stop")], RUNS],
    [
      "in Mistral's thinking",
      reply({ content: [{ type: "thinking", thinking: blocks }] }),
      REFUSED,
    ],
    ["in reasoning_details", reply({ reasoning_details: [{ text: WRITTEN }] }), REFUSED],
    [
      "in Cohere's syntax",
      reply({ content: `<|START_ACTION|>[{"tool_name":"list","parameters":{}}]<|END_ACTION|>` }),
      REFUSED,
    ],
    [
      "with null for an optional number",
      reply({ content: "<function=list><parameter=depth>null</parameter></function>" }),
      ["list {}"],
    ],
  ]);
});

describe("Ollama's own stream", () => {
  const stream = (done_reason, ...parts) => [
    ...parts.map((part) => ({ message: { role: "assistant", ...part }, done: false })),
    { message: { role: "assistant", content: "" }, done: true, done_reason },
  ];
  const made = { tool_calls: [{ function: { name: "list", arguments: { dir: "x" } } }] };
  const pieces = [...WRITTEN].map((content) => ({ content }));
  agree(openaiChat, CHAT, [
    ["a call", stream("stop", made), RUNS],
    ["a call at the token limit", stream("length", made), REFUSED],
    ["a call in pieces of text", stream("stop", ...pieces), RUNS],
    ["a quoted call", stream("stop", { content: WRITTEN }, { content: " is an example." }), []],
    ["text at the token limit", stream("length", { content: WRITTEN }), REFUSED],
  ]);
});

describe("Responses", () => {
  const made = { type: "function_call", call_id: "a", name: "list", arguments: DIR };
  agree(openaiResponses, RESPONSES, [
    ["a prompt that forbids calls", response([said(WRITTEN)]), [], { tool_choice: "none" }],
    ["a prompt with no tools", response([said(WRITTEN)]), [], { tools: undefined }],
    ["a call after a search", response([{ type: "web_search_call" }, said(WRITTEN)]), RUNS],
    ["an incomplete message", response([{ ...said(WRITTEN), status: "incomplete" }]), REFUSED],
    ["an empty message after a cut-off call", response([made, said("")], "incomplete"), REFUSED],
    [
      "a stream that stops in a call's text",
      [
        { type: "response.output_item.added", output_index: 0, item: { type: "message" } },
        { type: "response.output_text.delta", output_index: 0, delta: WRITTEN.slice(0, 30) },
      ],
      REFUSED,
    ],
  ]);
});

describe("Anthropic", () => {
  const use = { type: "tool_use", id: "a", name: "list", input: { dir: "x" } };
  const empty = { type: "text", text: "" };
  const stream = (text) => [
    { type: "content_block_start", index: 0, content_block: use },
    { type: "content_block_start", index: 1, content_block: empty },
    { type: "content_block_delta", index: 1, delta: { type: "text_delta", text } },
    { type: "message_delta", delta: { stop_reason: "max_tokens" } },
  ];
  agree(anthropic, { messages, tools: anthropic.definitions(tools) }, [
    [
      "an empty text after a cut-off call",
      { content: [use, empty], stop_reason: "max_tokens" },
      REFUSED,
    ],
    ["the same, streamed", stream("\n"), REFUSED],
    ["words after a call", stream("And then"), RUNS],
  ]);
});

describe("Bedrock", () => {
  const output = { message: { role: "assistant", content: [{ text: WRITTEN }] } };
  agree(bedrock, { messages, toolConfig: { tools: bedrock.definitions(tools) } }, [
    ["a call in text is one call", { output, stopReason: "end_turn" }, RUNS],
    ["and none at the token limit", { output, stopReason: "max_tokens" }, REFUSED],
  ]);
});

describe("a Chat stream that says it is finished with every piece", () => {
  const piece = (name, sent, reason = "tool_calls") =>
    chunk({ tool_calls: [{ index: 0, function: { name, arguments: sent } }] }, reason);
  agree(openaiChat, CHAT, [
    [
      "runs the whole call once",
      [piece("list", ""), piece("", '{"dir":'), piece("", '"x"}')],
      RUNS,
    ],
    [
      "runs nothing if it is then cut off",
      [piece("list", ""), piece("", '{"dir":', "length")],
      REFUSED,
    ],
    ["still runs a call that has no arguments", [piece("list", "")], ["list {}"]],
  ]);
});
