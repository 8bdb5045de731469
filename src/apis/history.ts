import type { JsonObject } from "../core/json";
import { isObject, listOf, nonEmpty, own, parseJson, writeJson } from "../core/json";
import { judge } from "../core/judge";
import { UNNAMED } from "../core/names";
import type { ToolCall } from "../core/types";
import type { Json } from "./provider";

// What the turns of all APIs have in common.

/** What a history shows of a call's arguments: as they parse, or once they are made to, or else none. */
export function inputFor({ name, arguments: sent }: ToolCall): { [key: string]: Json } {
  const verdict = judge({ name }, sent);
  return verdict.outcome === "invalid" ? {} : (verdict.input as { [key: string]: Json });
}

export function textFor(call: ToolCall): string {
  const { arguments: sent } = call;
  return typeof sent === "string" && isObject(parseJson(sent))
    ? sent
    : (writeJson(inputFor(call)) ?? "{}");
}

/** APIs reject a name with other characters in a history, as they do in a definition. */
export function nameFor({ name }: { name: string }): string {
  return name.replace(/[^\w.-]/g, "_").slice(0, 128) || UNNAMED;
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

/** A whole reply is a list of one event. */
export function eventsOf(reply: object): JsonObject[] {
  return [reply].flat().filter(isObject);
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
    const [call] = pending[0]?.id === nonEmpty(found.id) ? pending.splice(0, 1) : [];
    return call ? [written(call, block)] : [];
  });
  return [...kept, ...pending.map((call) => written(call, {}))];
}

/** Blocks with `prose` as their only text. */
export function withProse(
  blocks: readonly unknown[],
  prose: string | undefined,
  block: JsonObject,
): unknown[] {
  if (prose === undefined) return [...blocks];
  const others = blocks.filter(
    (one) => !isObject(one) || one.thought === true || !("text" in one || one.type === "message"),
  );
  return prose === "" ? others : [...others, block];
}
