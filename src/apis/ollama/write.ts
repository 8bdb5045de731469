import { isObject, type JsonObject, listOf, valueAt } from "../../core/json";
import type { Rewrite } from "../api";
import { cutter } from "../rewrite";

export function callsOf(chunk: unknown): unknown[] {
  return listOf(valueAt(chunk, ["message", "tool_calls"]));
}

/** A chunk of the same stream as `like`. */
export function chunkOf({ model, created_at }: JsonObject, message: JsonObject): JsonObject {
  const said = { role: "assistant", content: "", ...message };
  return { model, created_at, message: said, done: false };
}

export function rewriteWhole(reply: JsonObject, plan: Rewrite): JsonObject {
  const message = { ...wordsOf(reply, cutter(plan.keep)), ...callsFor(plan) };
  return { ...reply, message, ...plan.stop };
}

export function rewriteTail(
  chunks: readonly JsonObject[],
  passed: number,
  plan: Rewrite,
): JsonObject[] {
  const cut = cutter(plan.keep);
  const last = chunks.at(-1) ?? {};
  const said = chunks.map((chunk) => wordsOf(chunk, cut)).slice(passed);
  const tail = [...said, { content: plan.moreText }, callsFor(plan)]
    .filter(({ content, thinking, tool_calls }) => content || thinking || tool_calls)
    .map((message) => chunkOf(chunks[0] ?? {}, message));
  if (!last.done) return last.error ? [...tail, last] : tail;
  const { message } = chunkOf(last, {});
  return [...tail, { ...last, message, ...plan.stop, ...plan.usage }];
}

function wordsOf({ message }: JsonObject, cut: (piece: unknown) => string): JsonObject {
  const { tool_calls: _sent, ...words } = isObject(message) ? message : {};
  return { ...words, content: cut(words.content) };
}

function callsFor({ callBlocks }: Rewrite): JsonObject {
  const numbered = callBlocks.map((block, index) => ({
    ...block,
    function: { index, ...(block.function as object) },
  }));
  return numbered.length > 0 ? { tool_calls: numbered } : {};
}
