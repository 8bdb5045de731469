import { isObject, listOf, valueAt } from "../core/json";
import type { Format, FoundCall } from "../formats/format";
import { OPAQUE } from "../formats/format";
import { tokensOf } from "../formats/usage";
import { matchIn, resultOfError, type SessionReader } from "./session";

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
  if (!("parentUuid" in record) || !isObject(message) || !Array.isArray(message.content)) return;
  if (type === "user") {
    for (const { tool_use_id, is_error, content } of listOf(message.content).filter(isObject)) {
      const result = is_error === true ? resultOfError(content, STOPPED) : "succeeded";
      if (tool_use_id)
        session.answer(tool_use_id, result, matchIn(is_error && content, NO_SUCH_TOOL));
    }
  }
  // It writes replies of its own, as for a request that failed.
  if (type !== "assistant" || message.model === "<synthetic>") return;
  // Each block has a record of its own, with the stop reason that only the last one met.
  if (session.continuesReply(message.id)) {
    for (const earlier of session.calls) Object.assign(earlier, WHOLE);
  } else {
    session.begin(found, {});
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
