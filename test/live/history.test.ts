import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { anthropic, createDispatcher, gemini, openaiChat, openaiResponses } from "../../src/loop";
import { ALL_APIS } from "../proxy/apis";
import { quiet } from "../support/loops";
import { serve } from "../support/proxy";
import { lines, scratch } from "../support/scratch";
import { chatRequest, RUN_BASH } from "../support/shapes";

// The history that a loop of one's own builds from a provider's `read` and `answers`.

const LS = ["run_bash", '{"command":"ls"}'];
const STEP = { text: "Listing.", calls: [LS] };
const dispatch = createDispatcher({ recorder: quiet, tools: [{ ...RUN_BASH, run: () => "ok" }] });
const whole = (api, step) => JSON.parse(ALL_APIS[api].write(step, 0, false));

async function streaming(api) {
  const { url } = await serve((response) => response.end(ALL_APIS[api].write(STEP, 0, true)));
  return { baseURL: url, apiKey: "none" };
}

test("the events of Anthropic's stream helper hold a call once, in a log too", async () => {
  const tools = anthropic.definitions([RUN_BASH]);
  const request = { ...chatRequest(), max_tokens: 9, tools };
  const events = [];
  const stream = new Anthropic(await streaming("messages")).messages.stream(request);
  for await (const event of stream) events.push(event);
  const { calls, turn } = anthropic.read(request, events);
  expect([calls.length, turn[0].content.map(({ type }) => type)]).toEqual([
    1,
    ["text", "tool_use"],
  ]);
  const folder = scratch({ "log.jsonl": lines({ request, response: events }) });
  expect(folder.json("check", "log.jsonl").calls).toHaveLength(1);
});

test("a turn has none of the keys that OpenAI's stream helper adds", async () => {
  const request = { model: "m", input: "go", tools: openaiResponses.definitions([RUN_BASH]) };
  const { responses } = new OpenAI(await streaming("responses"));
  const reply = await responses.stream(request).finalResponse();
  expect(JSON.stringify(reply.output)).toContain('"parsed');
  expect(JSON.stringify(openaiResponses.read(request, reply).turn)).not.toContain('"parsed');
});

test("a call in the text does not run where the loop goes on from the server's copy", async () => {
  const text = '<tool_call>{"name":"run_bash","arguments":{"command":"ls"}}</tool_call>';
  const request = { previous_response_id: "r", tools: openaiResponses.definitions([RUN_BASH]) };
  const { calls, turn } = openaiResponses.read(request, whole("responses", { text }));
  expect(JSON.stringify(turn)).toContain("<tool_call>");
  expect(openaiResponses.answers([await dispatch(calls[0])])).toEqual([
    { role: "user", content: expect.stringContaining("no tool was run") },
  ]);
});

test("Gemini's turn keeps a piece of text that is white space alone", () => {
  const chunks = ["def f():", "\n  ", "return", " ", "1"].map((text) => ({
    candidates: [{ content: { role: "model", parts: [{ text }] } }],
  }));
  expect(gemini.read({}, chunks).turn[0].parts).toEqual([{ text: "def f():\n  return 1" }]);
});

test("Gemini's call and its result have one name, where the model's had to be changed", async () => {
  const reply = whole("gemini", { calls: [["functions.run_bash", LS[1]]] });
  const { calls, turn } = gemini.read({ tools: gemini.definitions([RUN_BASH]) }, reply);
  const [{ parts }] = gemini.answers([await dispatch(calls[0])]);
  expect(parts[0].functionResponse).toMatchObject({
    name: turn[0].parts[0].functionCall.name,
    response: { output: "ok" },
  });
});

test("Chat's calls get ids of their own where the server gives none, and keep their signatures", async () => {
  const reply = whole("chat", { calls: [LS, LS] });
  for (const call of reply.choices[0].message.tool_calls)
    Object.assign(call, { id: "", extra_content: { signed: true } });
  const { calls, turn } = openaiChat.read(chatRequest(), reply);
  const answers = openaiChat.answers(await Promise.all(calls.map((call) => dispatch(call))));
  const ids = answers.map(({ tool_call_id }) => tool_call_id);
  expect(new Set(ids).size).toBe(2);
  expect(turn[0].tool_calls).toMatchObject(
    ids.map((id) => ({ id, extra_content: { signed: true } })),
  );
});
