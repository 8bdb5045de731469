import { isObject, valueAt } from "../core/json";
import { contentText } from "../formats/content";
import type { Format, FoundCall } from "../formats/format";
import { OPAQUE } from "../formats/format";
import { messagesIn } from "../formats/messages";
import { tokensOf } from "../formats/usage";
import { matchIn, type SessionReader, unlessStopped } from "./session";

const AS_LOGGED =
  "Claude Code parses lists and numbers that came as strings before it logs a call.";
const STOPPED =
  /^\[Request interrupted by user|^The user doesn't want to (proceed|take this action)/;
const NO_SUCH_TOOL = /(?<=^<tool_use_error>)Error: No such tool available: [^<]*/;

/** Its calls are Anthropic blocks, which it repeats in events meant for its screen, and in copies of requests. */
export const claudeCodeLog: Format = {
  unwrap: { toolUseResult: () => undefined, wireToolInputs: () => undefined },
  read: [{ on: ["type=stream_event", "type=api-request-blob"], read: () => OPAQUE }],
};

export const claudeCodeSession: SessionReader = (record, found, session) => {
  const { type, message } = record;
  // A record holds one block, so the call that its stop reason announces may be in another.
  if (type === "assistant") for (const text of found.texts) text.announcesCall = false;
  if (!("parentUuid" in record) || !isObject(message) || message.content === undefined) return;
  for (const said of type === "user" ? messagesIn(message) : []) {
    const { is, text } = said;
    if (said.is === "result") {
      const error = said.result === "failed" && text;
      session.answer(unlessStopped(said, STOPPED), matchIn(error, NO_SUCH_TOOL));
    } else if (is === "user") {
      const kind = record.isCompactSummary ? "compaction" : STOPPED.test(text) ? "aborted" : is;
      session.add({ is: kind, text });
    }
  }
  if (record.isApiErrorMessage) session.add({ is: "error", text: contentText(message.content) });
  // It writes replies of its own, as for a request that failed.
  if (type !== "assistant" || message.model === "<synthetic>") return;
  // Each block has a record of its own, with the stop reason that only the last one met.
  if (session.continuesReply(message.id)) {
    for (const earlier of session.calls) Object.assign(earlier, WHOLE);
  } else {
    session.begin({});
  }
  if (session.turn) {
    session.turn.tokens = tokensOf(message.usage);
    session.turn.isFinished = message.stop_reason === "end_turn";
  }
  for (const call of found.calls) asSent(call, record.wireToolInputs);
  session.hold(found);
};

const WHOLE = { truncated: undefined, cutOff: undefined };

/** Some sessions keep the model's own input beside the block. Text that did not parse is raw anyway. */
function asSent(call: FoundCall, wireInputs: unknown): void {
  if (typeof call.arguments === "string") return;
  const sent = valueAt(wireInputs, [call.id ?? ""]);
  if (isObject(sent)) call.arguments = sent;
  else call.asLogged = AS_LOGGED;
}
