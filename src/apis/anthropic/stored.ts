import { type JsonObject, listOf } from "../../core/json";
import { asBlock, type HistoryPart, type StoredHistory } from "../storedHistory";
import { isCall } from "./write";

export const anthropicHistory: StoredHistory = {
  keys: { callId: "id", resultId: "tool_use_id", output: "content", arguments: "input" },
  textType: "text",
  hasTextArguments: false,
  isReplyOnePart: false,
  split: (history) => history.flatMap(partsOf),
  join,
  say: (_role, content) => blocksOf(content),
  failure: ({ id }, content) => ({ type: "tool_result", tool_use_id: id, content, is_error: true }),
};

/** Clients also send a lone block, and strings among blocks. */
function blocksOf(content: unknown): JsonObject[] {
  const blocks = [content ?? []].flat();
  return (blocks.length > 0 ? blocks : [""]).map((block) => asBlock(block, "text"));
}

function partsOf(message: JsonObject, index: number): HistoryPart[] {
  const { role, content } = message;
  const speaker = role === "assistant" ? "model" : role === "system" ? "system" : "user";
  return blocksOf(content).map((value, place) => {
    const at = listOf(content).length > 0 ? [index, "content", place] : [index];
    const calls = isCall(value) ? [{ at, block: value, fields: value }] : [];
    return { role: value.type === "tool_result" ? "result" : speaker, value, at, calls, message };
  });
}

/** The results of one reply go into one message, which some gateways insist on. */
function join(parts: readonly HistoryPart[]): JsonObject[] {
  const groups: { role: string; message: JsonObject | undefined; blocks: JsonObject[] }[] = [];
  for (const [at, { role: speaker, value, message }] of parts.entries()) {
    const role = speaker === "model" ? "assistant" : speaker === "system" ? "system" : "user";
    const [last, before] = [groups.at(-1), parts[at - 1]?.message];
    const goesOn = speaker === "result" || !before || before === message;
    if (last?.role === role && goesOn) last.blocks.push(value);
    else groups.push({ role, message, blocks: [value] });
  }
  return groups.map(({ role, message, blocks }) => {
    const isSameText = blocks.length === 1 && blocks[0]?.text === message?.content;
    return { ...message, role, content: isSameText && message ? message.content : blocks };
  });
}
