import { equalJson } from "../core/json";
import { parseExactly } from "../core/repairs/parseExactly";
import type { FoundCall, ReadCall } from "./format";

const MAX_COMPARED = 64;

/** An entry that repeats another's id, name and arguments in one reply is one call. */
export function dropRepeats(calls: ReadCall[], from: number): void {
  if (calls.length < from + 2) return;
  const byId = new Map<string | undefined, ReadCall[]>();
  for (const call of calls.splice(from)) {
    const namesakes = byId.get(call.id) ?? [];
    const isRepeat = namesakes.some(
      (earlier) =>
        earlier.name === call.name &&
        earlier.alternative === call.alternative &&
        sameArguments(earlier.arguments, call.arguments),
    );
    if (isRepeat) continue;
    calls.push(call);
    // Some servers give every call the same id, so only the latest are compared.
    if (call.id) byId.set(call.id, [...namesakes.slice(-MAX_COMPARED), call]);
  }
}

/**
 * A record may keep one reply under several keys, as it came and as a framework holds it. Items of
 * one list are no such copies: a model repeats itself, and some servers give every call one id.
 */
export function dropCopies(calls: FoundCall[]): void {
  if (calls.length < 2 || !sharesIds(calls)) return;
  const byId = new Map<string | undefined, FoundCall[]>();
  for (const call of calls.splice(0)) {
    const namesakes = byId.get(call.id) ?? [];
    const original = namesakes.findLast((earlier) => isCopy(call, earlier));
    if (original) {
      original.truncated ||= call.truncated;
      original.cutOff ??= call.cutOff;
      continue;
    }
    calls.push(call);
    if (call.id !== undefined) byId.set(call.id, [...namesakes.slice(-MAX_COMPARED), call]);
  }
}

function sharesIds(calls: readonly FoundCall[]): boolean {
  const made = calls.filter(({ message }) => message === undefined);
  return made.length > 1 && new Set(made.map(({ id }) => id)).size < made.length;
}

function isCopy(call: FoundCall, earlier: FoundCall): boolean {
  const { origin, path } = earlier.site;
  return (
    call.message === undefined &&
    earlier.message === undefined &&
    call.site.origin === origin &&
    typeof call.site.path.find((key, at) => key !== path[at]) === "string" &&
    call.name === earlier.name &&
    call.plain === earlier.plain &&
    sameArguments(call.arguments, earlier.arguments)
  );
}

/** A gateway may write the repeat with other white space. */
function sameArguments(first: unknown, other: unknown): boolean {
  if (equalJson(first, other)) return true;
  if (typeof first !== "string" || typeof other !== "string") return false;
  const parsed = parseExactly(first);
  return parsed !== undefined && equalJson(parsed, parseExactly(other));
}
