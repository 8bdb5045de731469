import { isOnlyText } from "../apis/history";
import { parseKeepingDigits } from "../apis/rawJson";
import type { ModelRequest } from "../apis/request";
import {
  cut,
  equalJson,
  isBlank,
  isObject,
  type JsonObject,
  parseJson,
  valueAt,
  writeJson,
} from "../core/json";
import { judge } from "../core/judge";
import { qualifiedName, UNNAMED } from "../core/names";
import { newCallId } from "../formats/replyText";
import type { Attempt, JudgedCall } from "./attempt";
import { repairedText } from "./callRecorder";

// Which calls the agent gets after one attempt or several, and in what form.

export interface Delivery {
  /** Those that count. */
  attempts: readonly Attempt[];
  /** The last of those, whose ending the agent gets. */
  last: Attempt;
  /** The one whose words and id it gets: the first, where the server keeps that, and else the last. */
  shown: Attempt;
  calls: readonly JudgedCall[];
}

/** What the agent gets of these attempts, of which the `last` has brought a reply. */
export function deliveryOf(all: readonly Attempt[], last: Attempt): Delivery {
  const attempts = all.slice(0, all.indexOf(last) + 1);
  const [first = last] = attempts;
  const calls = callsToDeliver(attempts);
  const asLast = { attempts, last, shown: last, calls };
  const areOfLast = calls.every((call) => last.calls.includes(call));
  // A stream has already named its reply, and some clients go by that.
  if (!last.isStored || last === first || (areOfLast && !first.isStream)) return asLast;
  // An agent that goes on from the server's copy can answer only the ids of one reply.
  if (takePlaces(first.calls, calls)) return { attempts, last, shown: first, calls };
  if (areOfLast) return asLast;
  return { attempts: [first], last: first, shown: first, calls: callsToDeliver([first]) };
}

/** Puts each later call in the place of one of the `first`. False if they do not pair up. */
function takePlaces(first: readonly JudgedCall[], calls: readonly JudgedCall[]): boolean {
  const replaced = first.filter((call) => !calls.includes(call));
  const later = calls.filter((call) => !first.includes(call));
  const repeats = replaced.map((call) => later.find((again) => isSameCall(call, again)));
  const others = later.filter((call) => !repeats.includes(call));
  const takers = replaced.flatMap((call, at) =>
    call.sent.id ? (repeats[at] ?? correctionOf(call, others) ?? []) : [],
  );
  if (later.length !== replaced.length || new Set(takers).size !== replaced.length) return false;
  for (const [at, call] of takers.entries()) call.inPlaceOf = replaced[at];
  return true;
}

/** The only one of a retry's calls that can be meant for a refused call. */
function correctionOf(refused: JudgedCall, retry: readonly JudgedCall[]): JudgedCall | undefined {
  if (refused.fate !== "refused") return undefined;
  const toItsTool = retry.filter((call) => mayCorrect(refused, call));
  const [correction, rival] =
    toItsTool.length > 1 ? toItsTool.filter((call) => hasSameSubject(refused, call)) : toItsTool;
  return rival ? undefined : correction;
}

/** The last attempt's calls, and each valid one before it that the model did not send again. */
function callsToDeliver(attempts: readonly Attempt[]): JudgedCall[] {
  return attempts
    .map(({ calls }) => calls.filter(({ sent }) => !isOnlyText(sent)))
    .reduce(mergeWithRetry);
}

/** A call that is kept follows all that stood before it, and each part of a correction. */
function mergeWithRetry(earlier: JudgedCall[], retry: JudgedCall[]): JudgedCall[] {
  const successors = successorsOf(earlier, retry);
  const paired = new Set(successors.values());
  const merged = [...retry];
  let place = 0;
  for (const call of earlier) {
    const successor = successors.get(call);
    const isRefused = call.fate === "refused";
    if (successor) {
      const after = merged.indexOf(successor) + 1;
      const parts = isRefused ? furtherParts(successor, merged.slice(after), paired) : 0;
      place = Math.max(place, after + parts);
    } else if (!isRefused) merged.splice(place++, 0, call);
  }
  return merged;
}

/** How many of the calls right after a correction go on with it: to its tool, and for no other call. */
function furtherParts(
  correction: JudgedCall,
  following: readonly JudgedCall[],
  paired: ReadonlySet<JudgedCall>,
): number {
  const end = following.findIndex((call) => paired.has(call) || !isSameTool(call, correction));
  return end < 0 ? following.length : end;
}

/**
 * The call of a retry that repeats each valid call, or corrects each refused one. The model was told
 * that the valid ones will run, so one that is worded anew is a repeat only if no correction needs it.
 */
function successorsOf(
  earlier: readonly JudgedCall[],
  retry: readonly JudgedCall[],
): Map<JudgedCall, JudgedCall> {
  const successors = new Map<JudgedCall, JudgedCall>();
  const fresh = [...retry];
  const pair = (calls: JudgedCall[], fits: typeof isSameTool): void => {
    for (const call of calls) {
      const at = successors.has(call) ? -1 : fresh.findIndex((again) => fits(call, again));
      for (const again of at < 0 ? [] : fresh.splice(at, 1)) successors.set(call, again);
    }
  };
  const valid = earlier.filter(({ fate }) => fate !== "refused");
  const refused = earlier.filter(({ fate }) => fate === "refused");
  const isSpare = (again: JudgedCall): boolean =>
    fresh.filter((other) => isSameTool(again, other)).length >
    refused.filter((call) => mayCorrect(call, again)).length;
  pair(valid, isSameCall);
  pair(valid, (call, again) => isReworded(call, again) && isSpare(again));
  for (const fits of [hasSameSubject, mayCorrect, () => true]) pair(refused, fits);
  return successors;
}

function mayCorrect(refused: JudgedCall, again: JudgedCall): boolean {
  return !refused.tool || isSameTool(refused, again);
}

/** It acts on the same thing, and has another value in one field at most. */
function isReworded(first: JudgedCall, again: JudgedCall): boolean {
  const input = inputOf(again);
  const changed = Object.entries(inputOf(first) ?? {}).filter(
    ([key, value]) => !equalJson(value, valueAt(input, [key]) ?? value),
  );
  return again.fate !== "refused" && hasSameSubject(first, again) && changed.length <= 1;
}

function isSameCall(first: JudgedCall, second: JudgedCall): boolean {
  return isSameTool(first, second) && equalJson(inputOf(first), inputOf(second));
}

/** A call's first argument says what it acts on, such as a path or a command. */
function hasSameSubject(first: JudgedCall, second: JudgedCall): boolean {
  const [[key, value] = []] = Object.entries(inputOf(first) ?? {});
  const isSame = key === undefined || equalJson(value, valueAt(inputOf(second), [key]));
  return isSameTool(first, second) && isSame;
}

function isSameTool(first: JudgedCall, second: JudgedCall): boolean {
  return qualifiedName(first.call) === qualifiedName(second.call);
}

function inputOf(judged: JudgedCall): unknown {
  return parseKeepingDigits(textOf(judged));
}

/** As sent, it would run though it is refused, or be stored and get every later request rejected. */
export function needsStandIn(judged: JudgedCall): boolean {
  const { call, fate, verdict } = judged;
  if (fate === "valid" || fate === "repaired") return false;
  if (judged.isWrapped) return true;
  if (fate === "refused" && verdict.outcome === "invalid" && verdict.fitsSchema) return true;
  const hasBadName =
    fate === "refused" && (!/^[\w.:-]{1,128}$/.test(call.name) || call.name === UNNAMED);
  return call.cutOff !== undefined || hasBadName || !isObject(parseJson(textOf(judged)));
}

/** The calls in the API's own form: repaired, or as sent, or a stand-in. Each has an id of its own. */
export function blocksFor(
  { api, mended }: ModelRequest,
  calls: readonly JudgedCall[],
): JsonObject[] {
  const ids = new Set<string>();
  return calls.map((judged, at) => {
    const { call, position } = judged;
    const {
      block,
      call: { id: own },
    } = judged.inPlaceOf ?? judged;
    const id = own === undefined || ids.has(own) ? newCallId() : own;
    ids.add(id);
    const { name, text } = needsStandIn(judged)
      ? standInFor(judged)
      : { name: call.name, text: mended?.unwrap(call.name, textOf(judged)) ?? textOf(judged) };
    judged.delivered = { id, name, arguments: text };
    return api.blockFor({ ...call, id, name }, text, block, at === 0 && position > 0);
  });
}

function textOf({ sent, verdict, fate }: JudgedCall): string {
  const text =
    typeof sent.arguments === "string" ? sent.arguments : (writeJson(sent.arguments) ?? "");
  if (fate !== "repaired") return isBlank(text) ? "{}" : text;
  return repairedText({ ...sent, arguments: text }, verdict) ?? text;
}

/**
 * A call that parses and cannot run, so that the agent reports an error to its model and goes on. It
 * keeps its tool's name only if that tool would refuse to run with no arguments.
 */
function standInFor({ call, tool, verdict, isWrapped }: JudgedCall): {
  name: string;
  text: string;
} {
  const needsArguments = !isWrapped && tool?.inputSchema && judge(tool, "{}").outcome === "invalid";
  const error =
    verdict.outcome === "invalid" ? cut(verdict.message, 1000) : "The arguments were not JSON.";
  return {
    name: needsArguments ? call.name : "toolmend_not_run",
    text: JSON.stringify({ toolmend_error: error }),
  };
}
