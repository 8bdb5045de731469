import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { APIS } from "../proxy/apis";
import { CASES, readJsonLines } from "./cases";
import { serve } from "./proxy";

export const REQUEST_CASES = readJsonLines(CASES, "requests.jsonl").map((rejected) => ({
  ...rejected,
  accepts: new Function(`return ${rejected.accepts}`)(),
}));

export function requestCase(id) {
  const rejected = REQUEST_CASES.find((other) => other.id === id);
  return { ...rejected, request: structuredClone(rejected.request) };
}

export function fail(response, { status, body }) {
  response
    .writeHead(status, { "content-type": "application/json", "retry-after": "7" })
    .end(JSON.stringify(body));
}

export function answer(response, body) {
  const type = body.startsWith("{") ? "application/json" : "text/event-stream";
  response.writeHead(200, { "content-type": type }).end(body);
}

/** Answers with the case's error until it accepts a request, and then with what `reply` gives. */
export async function provider({ api, accepts, error }, reply = () => ({ text: "Done." })) {
  const upstream = await serve((response, turn, { body }) => {
    const request = JSON.parse(body);
    if (!accepts(request, turn)) return fail(response, error);
    answer(response, APIS[api].write(reply(request, turn), turn, request.stream));
  });
  return { ...upstream, sent: () => upstream.requests.map(({ body }) => JSON.parse(body)) };
}

/** Sends a request with its API's own SDK, and gives the reply's text and calls. */
export async function ask(api, { baseURL, ...more }, request, stream) {
  const options = { apiKey: "sk-secret", maxRetries: 0, baseURL, ...more };
  if (api === "messages") {
    const { messages } = new Anthropic({ ...options, baseURL: baseURL.replace(/\/v1$/, "") });
    const { content, stop_reason } = await (stream
      ? messages.stream(request).finalMessage()
      : messages.create(request));
    return {
      text: content.map(({ text = "" }) => text).join(""),
      calls: content.flatMap(({ name, input }) => (name ? { name, input } : [])),
      endsInCalls: stop_reason === "tool_use",
    };
  }
  const client = new OpenAI(options);
  const callOf = ({ name, arguments: sent }) => ({ name, input: JSON.parse(sent) });
  if (api === "responses") {
    const { output } = await (stream
      ? client.responses.stream(request).finalResponse()
      : client.responses.create(request));
    const calls = output.filter(({ type }) => type === "function_call").map(callOf);
    const text = output.flatMap(({ content = [] }) => content.map((part) => part.text)).join("");
    return { text, calls, endsInCalls: calls.length > 0 };
  }
  const { completions } = client.chat;
  const { choices } = await (stream
    ? completions.stream(request).finalChatCompletion()
    : completions.create(request));
  const [{ message, finish_reason }] = choices;
  return {
    text: message.content ?? "",
    calls: (message.tool_calls ?? []).map((call) => callOf(call.function)),
    endsInCalls: finish_reason === "tool_calls",
  };
}
