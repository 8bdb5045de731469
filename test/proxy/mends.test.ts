import fc from "fast-check";
import { expect, test } from "vitest";
import { anthropicApi } from "../../src/apis/anthropic/api";
import { chatApi } from "../../src/apis/chat/api";
import { geminiApi } from "../../src/apis/gemini/api";
import { ollamaApi } from "../../src/apis/ollama/api";
import { ModelRequest } from "../../src/apis/request";
import { responsesApi } from "../../src/apis/responses/api";
import { mend, RULES } from "../../src/requests/mend";
import { requestCase } from "../support/rejections";

const id = fc.constantFrom("a", "b", "", "x.y:0", "L".repeat(70), "abcDEF123");
const sent = fc.constantFrom('{"a":1}', "{", "", "[1]", "{'a': 1}");
const piece = fc.oneof(
  fc.record({ is: fc.constantFrom("user", "assistant", "system"), isEmpty: fc.boolean() }),
  fc.record({
    is: fc.constant("calls"),
    calls: fc.array(fc.record({ id, sent }), { minLength: 1, maxLength: 3 }),
  }),
  fc.record({ is: fc.constant("result"), id }),
);

const words = ({ is, isEmpty }, text) => ({ role: is, content: isEmpty ? "" : text });
const WRITERS = {
  chat: (piece, text) => {
    if (piece.is === "result") return { role: "tool", tool_call_id: piece.id, content: text };
    if (piece.is !== "calls") return words(piece, text);
    const calls = piece.calls.map(({ id, sent }) => ({
      id,
      type: "function",
      function: { name: "f", arguments: sent },
    }));
    return { role: "assistant", content: text, tool_calls: calls };
  },
  responses: (piece, text) => {
    if (piece.is === "result")
      return { type: "function_call_output", call_id: piece.id, output: text };
    if (piece.is !== "calls") return words(piece, text);
    return piece.calls.map(({ id, sent }) => ({
      type: "function_call",
      call_id: id,
      name: "f",
      arguments: sent,
    }));
  },
  messages: (piece, text) => {
    if (piece.is === "result")
      return {
        role: "user",
        content: [{ type: "tool_result", tool_use_id: piece.id, content: text }],
      };
    if (piece.is !== "calls")
      return words({ ...piece, is: piece.is === "system" ? "user" : piece.is }, text);
    const calls = piece.calls.map(({ id, sent }) => ({
      type: "tool_use",
      id,
      name: "f",
      input: sent,
    }));
    return { role: "assistant", content: [{ type: "text", text }, ...calls] };
  },
};

test.each([
  ["chat", chatApi, ["mistral-ids-not-nine-characters", "vllm-bare-quotes-in-stored-arguments"]],
  ["responses", responsesApi, ["openai-responses-output-without-call"]],
  ["messages", anthropicApi, ["anthropic-id-reused-across-turns"]],
])(
  "any %s history is mended for good, loses no text, and stays the same as it grows",
  (name, api, cases) => {
    const rules = new Set(
      RULES.filter(({ providers }) => name === "chat" || providers[0] !== "mistral"),
    );
    const mended = (history) => {
      const request = new ModelRequest(api, JSON.stringify({ [api.history]: history }));
      return (mend(request, rules)?.request ?? request).body;
    };
    const user = (content) => ({ role: "user", content });
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
        const history = [
          user("first"),
          ...pieces.flatMap((piece, at) => WRITERS[name](piece, `text-${at}.`)),
          user("last"),
        ];
        const body = mended(history);
        for (const id of cases) expect(requestCase(id).accepts(body)).toBe(true);
        for (const text of JSON.stringify(history).match(/text-\d+\./g) ?? [])
          expect(JSON.stringify(body)).toContain(text);
        expect(mended(body[api.history])).toEqual(body);
        const more = [{ role: "assistant", content: "more" }, user("again")];
        expect(mended([...history, ...more])[api.history]).toEqual([...body[api.history], ...more]);
      }),
      { numRuns: 2000 },
    );
  },
);

test("a result whose call only the server has is left alone", () => {
  const { request } = requestCase("openai-responses-output-without-call");
  const rules = new Set(RULES.filter(({ providers }) => providers === "any"));
  const text = JSON.stringify({ ...request, previous_response_id: "r1" });
  expect(mend(new ModelRequest(responsesApi, text), rules)).toBeUndefined();
});

const NAMED = {
  name: "1 list",
  parameters: { type: "object", properties: { dir: { type: "string" } } },
};

test.each([
  [
    "Gemini's choice of tools, in snake case",
    geminiApi,
    {
      contents: [{ role: "user", parts: [{ text: "go" }] }],
      tools: [{ function_declarations: [NAMED] }],
      tool_config: { function_calling_config: { allowed_function_names: [NAMED.name] } },
    },
  ],
  [
    "Ollama's result",
    ollamaApi,
    {
      messages: [
        { role: "user", content: "go" },
        { role: "assistant", tool_calls: [{ function: { name: NAMED.name, arguments: {} } }] },
        { role: "tool", tool_name: NAMED.name, content: "a" },
      ],
      tools: [{ type: "function", function: NAMED }],
    },
  ],
])("a mended name is changed in %s too", (_name, api, body) => {
  const { request } = mend(new ModelRequest(api, JSON.stringify(body)), new Set(RULES));
  expect(request.text).not.toContain(NAMED.name);
});
