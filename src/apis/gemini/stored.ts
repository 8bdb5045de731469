import { isObject, type JsonObject } from "../../core/json";
import type { HistoryPart, StoredHistory } from "../storedHistory";
import { NO_SIGNATURE } from "./write";

/** A result's value is its part's `functionResponse`. */
export const geminiHistory: StoredHistory = {
  keys: { callId: "id", resultId: "id", output: "response", arguments: "args" },
  textType: "text",
  hasTextArguments: false,
  isReplyOnePart: false,
  mayOmit: true,
  sign(part, isWanted) {
    if (!part.thoughtSignature && !part.thought_signature && isWanted())
      Object.assign(part, NO_SIGNATURE);
  },
  split: (history) => history.flatMap(partsOf),
  join,
  say: (_role, content) => [
    { text: typeof content === "string" ? content : JSON.stringify(content) },
  ],
  failure: ({ id, name }, error) => ({ id, name, response: { error } }),
};

function partsOf(message: JsonObject, index: number): HistoryPart[] {
  const role = message.role === "model" ? "model" : "user";
  const parts = [message.parts ?? []].flat().filter(isObject);
  return (parts.length > 0 ? parts : [{ text: "" }]).map((value: JsonObject, place) => {
    const at = parts.length > 0 ? [index, "parts", place] : [index];
    const { functionCall: call = value.function_call } = value;
    const { functionResponse: result = value.function_response } = value;
    if (isObject(result)) return { role: "result", value: result, at, calls: [], message };
    const calls = isObject(call) ? [{ at, block: call, fields: call }] : [];
    return { role, value, at, calls, message };
  });
}

/** Gemini wants the results of one reply in one message, with nothing else in it. */
function join(parts: readonly HistoryPart[]): JsonObject[] {
  const messages: { role: string; parts: JsonObject[] }[] = [];
  for (const [at, { role, value, message }] of parts.entries()) {
    const before = parts[at - 1];
    const isResult = role === "result";
    const part = isResult ? { functionResponse: value } : value;
    if (before?.role === role && (isResult || before.message === message))
      messages.at(-1)?.parts.push(part);
    else messages.push({ role: role === "model" ? role : "user", parts: [part] });
  }
  return messages;
}
