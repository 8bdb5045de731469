import type { JsonObject, Path } from "../core/json";
import { isBlank, isObject, listOf, nonEmpty, valueAt } from "../core/json";
import type { Ending } from "./endings";
import { endCalls } from "./endings";
import type { FoundCall, Match, ReplyText } from "./format";

/** A reply of content blocks, whose ending reaches a call only if that is its last block. */
export function blockReply(
  blocks: readonly unknown[],
  blocksAt: Path,
  ending: Ending,
  announcesCall?: boolean,
): Extract<Match, { is: "reply" }> {
  const end = (calls: FoundCall[]): void => {
    const last = blocks.findLastIndex((block) => !isEmptyText(block));
    if (calls.at(-1)?.site.path.at(-1) === last) endCalls(calls, ending);
  };
  const text = { announcesCall, ...textOfBlocks(blocks, blocksAt, ending) };
  return { is: "reply", end, text };
}

/** Gateways add such a block after a call, where it does not show that the model wrote on. */
export function isEmptyText(block: unknown): boolean {
  if (!isObject(block)) return false;
  const { type, content, text } = block;
  if (type !== "message") return isBlank(text);
  // One with no part yet is a message that the model had only begun.
  return listOf(content).length > 0 && listOf(content).every(isEmptyText);
}

/** Every API's blocks are alike enough: one has `text`, or is a kind of reasoning, or holds more blocks. */
export function textOfBlocks(
  blocks: readonly unknown[],
  blocksAt: Path | undefined,
  ending: Ending,
): ReplyText {
  const pieces = { answer: [] as TextPiece[], reasoning: [] as TextPiece[] };
  let hasCalls = false;
  const read = (block: unknown, at: Path, thinks: boolean): void => {
    if (!isObject(block)) return;
    hasCalls ||= isCallBlock(block);
    const isReasoning =
      thinks || block.thought === true || block.type === "reasoning" || block.type === "thinking";
    for (const path of TEXT_PATHS) {
      const text = nonEmpty(valueAt(block, path));
      if (text)
        pieces[isReasoning || path.length > 1 ? "reasoning" : "answer"].push({
          text,
          at: [...at, ...path],
        });
    }
    if (block.type !== "message" && !isReasoning) return;
    const key = block.type === "thinking" ? "thinking" : "content";
    for (const [index, inner] of listOf(block[key]).entries())
      read(inner, [...at, key, index], isReasoning);
  };
  for (const [index, block] of blocks.entries()) read(block, [...(blocksAt ?? []), index], false);
  const [answer, reasoning] = [joined(pieces.answer), joined(pieces.reasoning)];
  const isIncomplete = valueAt(blocks.at(-1), ["status"]) === "incomplete";
  return {
    answer: answer.text,
    answerAt: blocksAt && answer.at,
    reasoning: reasoning.text,
    reasoningAt: blocksAt && reasoning.at,
    hasCalls,
    // A Responses message may say that it is incomplete where the response does not.
    ending: ending === "finished" && isIncomplete ? "token-limit" : ending,
  };
}

interface TextPiece {
  text: string;
  at: Path | undefined;
}

const TEXT_PATHS = [["text"], ["thinking"], ["reasoningContent", "reasoningText", "text"]];

/** The provider has run these itself, so they leave a loop nothing to answer. */
const ALREADY_RUN = /^(?:web_search|file_search|code_interpreter|image_generation|mcp)_call$/;

function isCallBlock({ type, toolUse, functionCall, function_call }: JsonObject): boolean {
  if (ALREADY_RUN.test(nonEmpty(type) ?? "")) return false;
  return (
    /^tool_use$|^toolCall$|_call$/.test(nonEmpty(type) ?? "") ||
    isObject(toolUse ?? functionCall ?? function_call)
  );
}

function joined(pieces: readonly TextPiece[]): TextPiece {
  return {
    text: pieces.map(({ text }) => text).join(""),
    at: pieces.length === 1 ? pieces[0]?.at : undefined,
  };
}
