import type { JsonObject } from "../core/json";

/** Takes a text's pieces in order, and gives what is left of each within its first `keep` characters. */
export function cutter(keep: number): (piece: unknown) => string {
  let room = keep;
  return (piece) => {
    const kept = typeof piece === "string" ? piece.slice(0, room) : "";
    room -= kept.length;
    return kept;
  };
}

/** Blocks with `calls` in the places of their own, and `more` before the first of them. */
export function fillPlaces(
  blocks: readonly JsonObject[],
  isCall: (block: JsonObject) => boolean,
  more: readonly JsonObject[],
  calls: readonly JsonObject[],
): JsonObject[] {
  const [before, pending] = [[...more], [...calls]];
  const filled = blocks.flatMap((block) =>
    isCall(block) ? [...before.splice(0), ...pending.splice(0, 1)] : [block],
  );
  return [...filled, ...before, ...pending];
}
