import { isObject, type JsonObject, listOf, valueAt } from "../../core/json";
import type { ToolCall } from "../../core/types";
import type { Rewrite } from "../api";
import { type Input, inputFor, withCalls, withProse } from "../history";
import type { Reply } from "../reply";
import { cutter, fillPlaces } from "../rewrite";

export interface GeminiTurn {
  role: "model";
  parts: ({ text: string } | { functionCall: { id?: string; name: string; args: Input } })[];
}

/** Gemini's documented stand-in, for a call that came with no signature of its own. */
export const NO_SIGNATURE = { thoughtSignature: "skip_thought_signature_validator" };

export function geminiTurn(reply: Reply, calls: readonly ToolCall[]): GeminiTurn[] {
  const parts = withCalls(
    withProse({ ...reply, blocks: withTextJoined(reply.blocks) }, (text) => ({ text })),
    calls,
    idOf,
    (call, part) => ({
      ...(part.functionCall ? part : NO_SIGNATURE),
      functionCall: { id: call.id, name: call.name, args: inputFor(call) },
    }),
  );
  return parts.length > 0 ? [{ role: "model", parts } as GeminiTurn] : [];
}

/** A stream's piece of text may be white space alone, which would be taken for an empty part. */
function withTextJoined(parts: readonly JsonObject[]): JsonObject[] {
  const isPlain = (part: JsonObject = {}): boolean => Object.keys(part).join() === "text";
  const joined: JsonObject[] = [];
  for (const part of parts) {
    const before = isPlain(part) && isPlain(joined.at(-1)) ? joined.pop() : undefined;
    joined.push(before ? { text: `${before.text}${part.text}` } : part);
  }
  return joined;
}

export function idOf({ functionCall }: JsonObject): { id: unknown } | undefined {
  return isObject(functionCall) ? { id: functionCall.id } : undefined;
}

export function isCall(part: JsonObject): boolean {
  return isObject(part.functionCall);
}

/** A stream's chunk has the form of a whole reply. */
export function candidateOf({ candidates }: JsonObject): JsonObject {
  const first = listOf(candidates).find((candidate) => !valueAt(candidate, ["index"]));
  return isObject(first) ? first : {};
}

export function partsOf(chunk: JsonObject): JsonObject[] {
  return listOf(valueAt(candidateOf(chunk), ["content", "parts"])).filter(isObject);
}

export function answerOf({ text, thought }: JsonObject): string | undefined {
  return typeof text === "string" && thought !== true ? text : undefined;
}

export function rewriteWhole(reply: JsonObject, plan: Rewrite): JsonObject {
  const own = cutText(partsOf(reply), cutter(plan.keep));
  const parts = fillPlaces([...plan.moreReasoning, ...own], isCall, [], plan.callBlocks);
  return withParts(reply, parts, plan.stop);
}

/** What is held goes out as one chunk. */
export function rewriteTail(
  chunks: readonly JsonObject[],
  passed: number,
  plan: Rewrite,
): JsonObject[] {
  const cut = cutter(plan.keep);
  const held = chunks.map((chunk) => cutText(partsOf(chunk), cut)).slice(passed);
  const more = [...plan.moreReasoning, ...(plan.moreText ? [{ text: plan.moreText }] : [])];
  const parts = fillPlaces(held.flat(), isCall, more, plan.callBlocks);
  const last = chunks.findLast((chunk) => chunk.candidates) ?? {};
  const usageMetadata =
    plan.usage ?? chunks.findLast((chunk) => chunk.usageMetadata)?.usageMetadata;
  const errors = chunks.filter(({ error }) => error);
  return [{ ...withParts(last, parts, plan.stop), usageMetadata }, ...errors];
}

/** A part whose text is all cut stays only for its signature. */
function cutText(parts: readonly JsonObject[], cut: (piece: unknown) => string): JsonObject[] {
  return parts.flatMap((part): JsonObject[] => {
    if (answerOf(part) === undefined) return [part];
    const text = cut(part.text);
    return text || part.thoughtSignature ? [{ ...part, text }] : [];
  });
}

function withParts(reply: JsonObject, parts: JsonObject[], stop: Rewrite["stop"]): JsonObject {
  // Google's clients drop a whole turn from a chat's history for one chunk with no part.
  const content = { role: "model", parts: parts.length > 0 ? parts : [{ text: "" }] };
  return { ...reply, candidates: [{ ...candidateOf(reply), content, ...stop }] };
}
