import type { JsonObject } from "../core/json";
import { isObject, listOf, own, parseJson, writeJson } from "../core/json";
import { judge } from "../core/judge";
import { UNNAMED } from "../core/names";
import type { ToolCall } from "../core/types";
import { isEmptyText } from "../formats/blocks";
import type { Json } from "./provider";
import type { Reply } from "./reply";

// What the turns of all APIs have in common. A turn's type names what Toolmend writes. Whatever else
// the API wants back, such as signed reasoning, passes through as it came.

export type Input = { [key: string]: Json };

/** What a history shows of a call's arguments: as they parse, or once they are made to, or else none. */
export function inputFor({ name, arguments: sent }: ToolCall): Input {
  const verdict = judge({ name }, sent);
  return verdict.outcome === "invalid" ? {} : (verdict.input as Input);
}

export function textFor(call: ToolCall): string {
  const { arguments: sent } = call;
  return typeof sent === "string" && isObject(parseJson(sent))
    ? sent
    : (writeJson(inputFor(call)) ?? "{}");
}

/** It stands for a refusal of the reply's text, so there is no call for a result to answer. */
export function isOnlyText({ inText }: ToolCall): boolean {
  return inText !== undefined && inText !== "recovered";
}

/** The calls that a turn holds. A name that was on offer is one that the API takes. */
export function forHistory(
  calls: readonly ToolCall[],
  offered: () => readonly string[],
): ToolCall[] {
  return calls
    .filter((call) => !isOnlyText(call))
    .map((call) => {
      const name = nameFor(call);
      return name === call.name || offered().includes(call.name) ? call : { ...call, name };
    });
}

/** APIs reject a name with other characters in a history, as they do in a definition. */
export function nameFor({ name }: { name: string }): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || UNNAMED;
}

/** Adds a stream's delta to what has come so far: text and lists grow, and other values are replaced. */
export function addDelta(whole: JsonObject, delta: unknown): JsonObject {
  for (const [key, piece] of Object.entries(isObject(delta) ? delta : {})) {
    const soFar = own(whole, key);
    if (piece === null || piece === undefined || key === "__proto__") continue;
    if (
      typeof piece === "string" &&
      typeof soFar === "string" &&
      key !== "role" &&
      key !== "type"
    ) {
      whole[key] = soFar + piece;
    } else if (Array.isArray(piece)) {
      whole[key] = Array.isArray(soFar) ? soFar : [];
      for (const item of piece) listOf(whole[key]).push(item);
    } else {
      whole[key] = piece;
    }
  }
  return whole;
}

/**
 * A reply's blocks with `written` in place of its calls, each beside what else the block held, such
 * as a signature. Repeats of a call go, and calls that were in no block come last.
 */
export function withCalls(
  blocks: readonly unknown[],
  calls: readonly ToolCall[],
  idOf: (block: JsonObject) => { id: unknown } | undefined,
  written: (call: ToolCall, block: JsonObject) => JsonObject,
): JsonObject[] {
  const pending = [...calls];
  const kept = blocks.filter(isObject).flatMap((block) => {
    const found = idOf(block);
    if (!found) return [block];
    const [call] = !found.id || pending[0]?.id === found.id ? pending.splice(0, 1) : [];
    return call ? [written(call, block)] : [];
  });
  return [...kept, ...pending.map((call) => written(call, {}))];
}

/** A reply's blocks with none of blank text, which APIs reject, and with its `prose` if it has that. */
export function withProse(
  { blocks, prose }: Pick<Reply, "blocks" | "prose">,
  blockOf: (text: string) => JsonObject,
): JsonObject[] {
  const isText = (block: JsonObject): boolean =>
    block.thought !== true && ("text" in block || block.type === "message");
  const isEmpty = (block: JsonObject): boolean =>
    !block.thoughtSignature && [block.content ?? block].flat().every(isEmptyText);
  const kept = blocks.filter((block) => !isText(block) || (prose === undefined && !isEmpty(block)));
  return prose ? [...kept, blockOf(prose)] : kept;
}
