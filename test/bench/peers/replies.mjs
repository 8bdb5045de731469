import { isDeepStrictEqual } from "node:util";
import Ajv2020 from "ajv/dist/2020.js";

/**
 * A peer takes a list of cases, and gives one of these for each.
 *
 * @typedef {{ is: "calls", calls: { name: string, input: unknown }[] }
 *   | { is: "refusal" }
 *   | { is: "silence" }} PeerResult
 */

/** A case of a reply as it is, and a case of arguments as the reply that would carry them. */
export function asReplyCase(testCase) {
  if (testCase.tools) return testCase;
  const call = {
    id: "call_1",
    type: "function",
    function: { name: testCase.tool.name, arguments: testCase.arguments },
  };
  const message = { role: "assistant", content: null, tool_calls: [call] };
  const choice = { index: 0, message, finish_reason: "tool_calls" };
  return {
    tools: [testCase.tool],
    intended: testCase.intent && [{ name: testCase.tool.name, input: testCase.intent }],
    reply: {
      id: "chatcmpl-1",
      object: "chat.completion",
      created: 1,
      model: "m",
      choices: [choice],
    },
  };
}

/** A refusal is never wrong. Silence is, where a call was meant. */
export function gradeOf({ intended }, result) {
  if (result.is === "calls") return isDeepStrictEqual(result.calls, intended) ? "right" : "wrong";
  if (!intended) return "held";
  return result.is === "silence" ? "lost" : "refused";
}

/** What a Chat Completions server would send for a case. */
export function responseTo({ reply, chunks }) {
  if (!chunks) return { type: "application/json", body: JSON.stringify(reply) };
  const events = [...chunks.map((chunk) => JSON.stringify(chunk)), "[DONE]"];
  return { type: "text/event-stream", body: events.map((data) => `data: ${data}\n\n`).join("") };
}

/** Neither peer validates arguments, so each gets the validator that a careful user would add. */
export function fitsSchema(schema, input) {
  return new Ajv2020({ strict: false, logger: false }).validate(schema, input);
}
