import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../../core/json";
import type { Ending } from "../../formats/endings";
import { endCalls, endingOf } from "../../formats/endings";
import type { Joined, ReplyText, Site, StreamJoiner } from "../../formats/format";
import { below, callAt, callsAmong } from "../../formats/format";
import { wordsOf } from "../chat/stream";

/** Each chunk has a message with whole calls or a piece of the text, and the last says how it ended. */
export function joinOllamaStream(): StreamJoiner {
  let calls: Joined[] = [];
  let said: { text: Omit<ReplyText, "hasCalls" | "ending">; site: Site } | undefined;

  function finish(ending: Ending): Joined[] {
    const joined = calls;
    endCalls(callsAmong(joined), ending);
    if (said) {
      const text = { ...said.text, hasCalls: joined.length > 0, ending };
      joined.push({ match: { is: "text", text }, site: said.site });
    }
    [calls, said] = [[], undefined];
    return joined;
  }

  function addWords(message: JsonObject, model: string | undefined, site: Site): void {
    const { answer, reasoning } = wordsOf(message);
    if (!said?.text.answer && !said?.text.reasoning) {
      const text = { model, answer, answerAt: ["content"], reasoning, reasoningAt: ["thinking"] };
      said = { text, site };
    } else if (answer || reasoning) {
      const { text } = said;
      said.text = { model, answer: text.answer + answer, reasoning: text.reasoning + reasoning };
    }
  }

  return {
    end: () => finish("unfinished"),
    push(chunk, site) {
      const message = isObject(chunk.message) ? chunk.message : {};
      const model = nonEmpty(chunk.model);
      addWords(message, model, below(site(), "message"));
      for (const [at, entry] of listOf(message.tool_calls).entries()) {
        const id = valueAt(entry, ["id"]);
        const match = callAt(id, entry, ["function", "name"], ["function", "arguments"], { model });
        if (match) calls.push({ match, site: below(site(), "message", "tool_calls", at) });
      }
      return chunk.done ? finish(endingOf(chunk.done_reason)) : [];
    },
  };
}
