import { type JsonObject, nonEmpty } from "../core/json";
import { decodeBody, holdsRequest, STREAM_START } from "../formats/envelope";
import type { Format } from "../formats/format";

/** A logger may keep a request or a reply as a string, under a key of its own choosing. */
export const stringBodies: Format = {
  unwrapText: (text, key, holder) =>
    (JSON_START.test(text) || STREAM_START.test(text)) &&
    !PRINTED.has(key) &&
    !isMessageText(key, holder)
      ? decodeBody(text)
      : undefined,
  read: [],
};

const JSON_START = /^\s*(?:\[\s*)?\{\s*"/;

/** What a tool printed may well be a log. */
const PRINTED = new Set(["stdout", "stderr", "observation", "tool_result", "tool_output"]);

/** Where a request has words outside its messages. */
const PROMPTS = new Set(["input", "prompt", "system", "contents"]);

/** What someone said is not a body, even if it quotes one. */
function isMessageText(key: string, holder: JsonObject): boolean {
  const { type, event, tools } = holder;
  return (
    /(?:text|result|output)$/i.test(nonEmpty(type) ?? "") ||
    /tool.?(?:result|output|response|end)/i.test(nonEmpty(type ?? event) ?? "") ||
    (PROMPTS.has(key) && Array.isArray(tools) && "model" in holder && !holdsRequest(holder[key]))
  );
}
