import { isObject, type JsonObject, listOf, nonEmpty } from "../core/json";
import { blockReply } from "../formats/blocks";
import { endingOf, endingOfError } from "../formats/endings";
import type { Format, Match } from "../formats/format";
import { call, callAt, OPAQUE } from "../formats/format";
import { messagesIn } from "../formats/messages";
import { tokensOf } from "../formats/usage";
import { matchIn, type SessionReader, unlessStopped } from "./session";

const AS_LOGGED = "pi mends raw line breaks and bad escapes in strings before it logs a call.";
const STOPPED = /(^|\n)(Command|Operation) aborted$/;
const QUOTE = "\n\nReceived arguments:\n";

export const piLog: Format = {
  detect: /"toolCall"/,
  read: [
    { on: ["type=toolCall"], read: readCall },
    { on: ["role"], read: ({ role }) => (role === "toolResult" ? OPAQUE : undefined) },
    {
      on: ["stopReason"],
      read({ stopReason, errorMessage, content }) {
        const ending = stopReason === "error" ? endingOfError(errorMessage) : endingOf(stopReason);
        return Array.isArray(content) ? blockReply(content, ["content"], ending) : undefined;
      },
    },
  ],
};

export const piSession: SessionReader = (record, found, session) => {
  const { type, message } = record;
  if (type === "compaction") session.add({ is: type, text: nonEmpty(record.summary) ?? "" });
  if (type !== "message" || !isObject(message)) return;
  for (const said of messagesIn(message)) {
    const error = said.is === "result" && said.result === "failed" && said.text;
    if (said.is !== "result") session.add(said);
    else session.answer(unlessStopped(said, STOPPED), matchIn(error, /^Tool .* not found$/));
  }
  if (message.role !== "assistant") return;
  const { stopReason, errorMessage, content, usage } = message;
  session.releaseAll();
  // A request that failed leaves an empty reply.
  if (!errorMessage || listOf(content).length > 0) {
    session.begin({ tokens: tokensOf(usage), isFinished: stopReason === "stop" });
    session.hold(found);
  }
  if (stopReason === "aborted" || stopReason === "error")
    session.add({ is: stopReason, text: nonEmpty(errorMessage) ?? "" });
};

/** For arguments that do not parse, pi logs `{}` and an error that quotes them. */
function readCall(block: JsonObject): Match | undefined {
  const { id, name, argumentsError } = block;
  const nameAt = ["name"];
  const error = nonEmpty(argumentsError);
  if (error === undefined) return callAt(id, block, nameAt, ["arguments"], { asLogged: AS_LOGGED });
  const at = error.indexOf(QUOTE);
  if (at >= 0) return call(id, name, { arguments: error.slice(at + QUOTE.length), nameAt });
  return call(id, name, { nameAt, rejection: { reason: "invalid-json", error } });
}
