import { cut, writeJson } from "../../core/json";
import { qualifiedName, UNNAMED } from "../../core/names";
import { foldName } from "../../core/repairs/fieldNames";
import type { ToolCall } from "../../core/types";
import { boundedName } from "../detailLine";

/** As much of a call as it takes to know it again. */
export interface Sketch {
  tool: string;
  /** The words that its arguments begin with. */
  words: ReadonlySet<string>;
}

export interface RefusedSketch extends Sketch {
  /** No tool has its name, so it meant another. */
  isMisnamed: boolean;
}

const SKETCHED_CHARACTERS = 1000;
/** The share of their words, or of their names' pairs of letters, from which two calls are alike. */
const ALIKE = 0.6;

export function sketchOf(call: ToolCall): Sketch {
  const sent = call.arguments;
  const text = typeof sent === "string" ? sent : (writeJson(sent) ?? "");
  const words = cut(text, SKETCHED_CHARACTERS).match(/[\p{L}\p{N}_.-]+/gu) ?? [];
  return { tool: toolOf(call), words: new Set(words) };
}

export function toolOf(call: ToolCall): string {
  return boundedName(qualifiedName(call));
}

/**
 * Which call of a later turn is each refusal's next. Among several calls to its tool it is the one
 * most like it, since a model sends a whole reply again, the calls that passed included.
 */
export function pairRetries<Refused extends RefusedSketch, Call extends Sketch>(
  refusals: readonly Refused[],
  calls: readonly Call[],
  isFromLastTurn: (refusal: Refused) => boolean,
): Map<Refused, Call> {
  const pairs = new Map<Refused, Call>();
  const taken = new Set<Call>();
  for (const refusal of refusals) {
    const named = calls.filter(({ tool }) => tool === refusal.tool);
    const meant = refusal.isMisnamed
      ? calls.filter((call) => mayHaveMeant(refusal, call, isFromLastTurn(refusal)))
      : [];
    const score = (call: Call): number => overlap(refusal.words, call.words);
    const [best] = [...named, ...meant].sort(
      (a, b) => score(b) - score(a) || Number(taken.has(a)) - Number(taken.has(b)),
    );
    if (!best) continue;
    pairs.set(refusal, best);
    taken.add(best);
  }
  return pairs;
}

/** A like name is evidence at any time. Like arguments are only in the very next turn. */
function mayHaveMeant(refusal: Sketch, call: Sketch, isNextTurn: boolean): boolean {
  if (refusal.tool === UNNAMED || refusal.tool === boundedName("")) return isNextTurn;
  const [sent, real] = [foldName(refusal.tool), foldName(call.tool)];
  const [shorter, longer] = sent.length < real.length ? [sent, real] : [real, sent];
  return (
    (shorter.length > 2 && longer.includes(shorter)) ||
    overlap(letterPairs(sent), letterPairs(real)) >= ALIKE ||
    (isNextTurn && overlap(refusal.words, call.words) >= ALIKE)
  );
}

function letterPairs(name: string): Set<string> {
  return new Set(Array.from(name.slice(1), (_letter, at) => name.slice(at, at + 2)));
}

/** The share of all their members that two sets have in common. */
function overlap<Member>(a: ReadonlySet<Member>, b: ReadonlySet<Member>): number {
  let common = 0;
  for (const member of a) if (b.has(member)) common++;
  return common && common / (a.size + b.size - common);
}
