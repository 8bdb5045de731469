import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../core/json";
import { textOfBlocks } from "../formats/blocks";
import { endCall, endingOf } from "../formats/endings";
import type { Format, Match } from "../formats/format";
import { callAt, OPAQUE } from "../formats/format";
import { messagesIn, wordsIn } from "../formats/messages";
import type { ToolOutput } from "../formats/results";
import { tokensOf } from "../formats/usage";
import { matchIn, type SessionReader } from "./session";

/** Its calls are Responses items, which it repeats in events meant for its screen, and when it compacts. */
export const codexLog: Format = {
  detect: /"custom_tool_call"/,
  unwrap: { replacement_history: () => undefined },
  read: [
    { on: ["type=event_msg"], read: () => OPAQUE },
    { on: ["type=custom_tool_call"], read: readFreeText },
    { on: ["type=response_item"], read: readMessage },
  ],
};

export const codexSession: SessionReader = ({ type, payload }, found, session) => {
  const { turn } = session;
  if (type === "turn_context") session.releaseAll();
  if (!isObject(payload)) return;
  if (type === "compacted" || payload.type === "turn_aborted") {
    // Its last text was a summary for the model, or was to be followed by calls.
    if (turn && session.isInReply) turn.isFinished = false;
    session.turn = undefined;
    const text = nonEmpty(payload.message ?? payload.reason) ?? "";
    session.add({ is: type === "compacted" ? "compaction" : "aborted", text });
  }
  if (type === "event_msg" && payload.type === "error")
    session.add({ is: "error", text: nonEmpty(payload.message) ?? "" });
  if (type === "event_msg" && payload.type === "token_count" && turn) {
    // A later count may be that of a compaction, or an estimate of the history's size.
    turn.tokens ??= tokensOf(valueAt(payload, ["info", "last_token_usage"]));
  }
  if (type !== "response_item") return;
  const { role, output } = payload;
  for (const said of messagesIn(payload)) {
    if (said.is !== "result") session.add(said);
    else session.answer(withRefusals(said), matchIn(output, /^unsupported call: .*$/));
  }
  // Items name no reply, so one lasts until something that the model did not write.
  if (output !== undefined || (role !== undefined && role !== "assistant")) {
    session.endReply();
  } else {
    const own = session.isInReply && turn ? turn : session.begin({});
    if (payload.type === "reasoning") own.reasoning = wordsIn([payload]).reasoning;
    own.isFinished = role === "assistant" && isAnswer(payload);
  }
  session.hold(found);
};

function isAnswer({ phase, status }: JsonObject): boolean {
  return phase !== "commentary" && status !== "incomplete";
}

const REFUSAL =
  /^(failed to parse function arguments|unsupported (custom tool )?call):|^apply_patch verification failed|^.* at line \d+ column \d+$/;

/** Its outputs have no mark for a failure, so only its own wordings tell. */
function withRefusals(output: ToolOutput): ToolOutput {
  return REFUSAL.test(output.text) ? { ...output, result: "failed", isInferred: true } : output;
}

function readFreeText(item: JsonObject): Match | undefined {
  const { call_id: id, namespace, status } = item;
  const match = callAt(id, item, ["name"], ["input"], {
    namespace: nonEmpty(namespace),
    freeText: true,
  });
  if (status === "incomplete" && match?.is === "call") endCall(match.call, endingOf(status));
  return match;
}

function readMessage({ payload }: JsonObject): Match | undefined {
  if (!isObject(payload) || payload.role !== "assistant") return undefined;
  const at = ["payload", "content"];
  return { is: "reply", text: textOfBlocks(listOf(payload.content), at, endingOf(payload.status)) };
}
