import {
  asBlock,
  type HistoryPart,
  type StoredCall,
  type StoredHistory,
} from "../apis/storedHistory";
import { groupBy } from "../core/collections";
import { isBlank, isObject, type JsonObject, listOf, nonEmpty, type Path } from "../core/json";
import { valueText } from "../formats/content";
import type { RequestFault, Rule } from "./fault";
import { HISTORY_RULES as RULES } from "./historyRules";
import { freshId } from "./names";
import { type CallPair, pairsIn } from "./pairing";

const NO_RESULT = "No result was recorded for this call. It may or may not have run.";
const NO_CALL = "The result of an earlier tool call:";
const NO_CONTENT = "(empty message)";
const AFTER_RESULTS = "(The results above were received.)";

/** Notes a fault, whose path is within the history, and says whether it is to be mended. */
export type Note = (fault: RequestFault) => boolean;

/**
 * Makes a history well formed, and may change its parts in place. What it does to a message depends
 * only on what stands before it and on its results, so a prompt's cache still hits on the next turn.
 */
export class HistoryMender {
  constructor(
    private readonly form: StoredHistory,
    private readonly note: Note,
    private readonly keptByServer: readonly ("calls" | "results")[],
  ) {}

  mend(given: readonly HistoryPart[]): HistoryPart[] {
    const parts = this.withoutBlanks(given);
    const pairs = pairsIn(parts, this.form);
    this.mendIds(pairs);
    this.signReplies(parts);
    return this.withRepliesAfterResults(this.withResultsInPlace(parts, pairs));
  }

  private withoutBlanks(parts: readonly HistoryPart[]): HistoryPart[] {
    const kept: HistoryPart[] = [];
    for (const [at, part] of parts.entries()) {
      const { role, value } = part;
      const next = parts[at + 1];
      // APIs take an empty message of the model's at the end, as the start of its reply.
      if (!isEmpty(part) || (role === "model" && !next && part.at.length === 1)) {
        this.dropBlanksInside(part);
        kept.push(part);
        continue;
      }
      // Without any word from the user, the model would go on from its own last message.
      const isAlone = ![kept.at(-1), next].some((near) => /user|result/.test(near?.role ?? ""));
      const fills = role === "user" && isAlone;
      const problem = `This ${"role" in value || part.at.length === 1 ? "message" : "block"} is empty.`;
      const change = fills ? `Wrote "${NO_CONTENT}" in it.` : "Dropped it.";
      if (!this.breaks(RULES.empty, part.at, problem, change)) kept.push(part);
      else if (fills) kept.push(...this.said("user", NO_CONTENT, part));
    }
    return kept;
  }

  private dropBlanksInside({ value, at, role }: HistoryPart): void {
    const { tool_calls: calls } = value;
    const hasNoCalls = Array.isArray(calls) && calls.length === 0;
    const place = [...at, "tool_calls"];
    if (hasNoCalls && this.breaks(RULES.noCalls, place, "This list is empty.", "Dropped it."))
      delete value.tool_calls;
    const blocks = listOf(value.content);
    const kept = blocks.filter(
      (block, index) =>
        !isBlankText(block) ||
        value.type === "reasoning" ||
        !this.breaks(RULES.empty, [...at, "content", index], "This block is empty.", "Dropped it."),
    );
    if (kept.length < blocks.length)
      value.content = kept.length > 0 ? kept : role === "result" ? "" : null;
  }

  private mendIds(pairs: readonly CallPair[]): void {
    const { callId, resultId } = this.form.keys;
    /** The reply that has each id. */
    const taken = new Map<unknown, HistoryPart>();
    const ids = new Set<unknown>();
    for (const { call, result, replyEnd } of pairs) {
      const id = nonEmpty(call.block[callId]) ?? "";
      if (this.form.mayOmit && !(id && result?.value[resultId])) continue;
      const broken: [Rule, boolean, string][] = [
        [RULES.noId, id === "", "is missing"],
        [RULES.noId, taken.get(id) === replyEnd, "is that of another call of its reply"],
        [RULES.repeatedId, taken.has(id), "is that of an earlier call"],
        [RULES.oddId, /[^\w-]/.test(id), 'has more than letters, digits, "_" and "-"'],
        [RULES.longId, id.length > (this.form.maxIdLength ?? Infinity), "is too long"],
        [RULES.nineLetters, !/^[a-z\d]{9}$/i.test(id), "is not nine letters or digits"],
      ];
      const change = "Gave it and its result a new id.";
      const isNew = broken.some(
        ([rule, breaks, why]) =>
          breaks && this.breaks(rule, call.at, `This call's id ${why}.`, change, call, id),
      );
      if (isNew) call.block[callId] = freshId(id, ids);
      const now = call.block[callId];
      ids.add(now);
      taken.set(id, replyEnd).set(now, replyEnd);
      if (!result || result.value[resultId] === now) continue;
      if (
        isNew ||
        this.breaks(RULES.noId, result.at, "This result has no id.", "Gave it its call's.")
      )
        result.value[resultId] = now;
    }
  }

  private signReplies(parts: readonly HistoryPart[]): void {
    let isFirst = true;
    for (const { role, value, at, calls } of parts) {
      const [call] = calls;
      const [problem, change] = ["This call has no signature.", "Marked it as unsigned."];
      if (call && isFirst)
        this.form.sign?.(value, () =>
          this.breaks(RULES.unsigned, at, problem, change, call, "thought_signature"),
        );
      isFirst = role !== "model" || (isFirst && !call);
    }
  }

  private withResultsInPlace(
    parts: readonly HistoryPart[],
    pairs: readonly CallPair[],
  ): HistoryPart[] {
    const byReply = groupBy(pairs, ({ replyEnd }) => replyEnd);
    const byResult = new Map(pairs.map((pair) => [pair.result, pair]));
    const rule = this.form.allowsGaps ? RULES.apartInItems : RULES.apart;
    /** Each part, with what is to follow it. */
    const groups: HistoryPart[][] = [];
    const groupOf = new Map<HistoryPart, HistoryPart[]>();
    for (const part of parts) {
      const pair = byResult.get(part);
      const home = pair && groupOf.get(pair.replyEnd);
      const problem = "This result does not follow its call directly.";
      if (home === groups.at(-1) && home) home.push(part);
      else if (home && this.breaks(rule, part.at, problem, "Moved it there.", pair.call))
        home.push(part);
      else groups.push(part.role === "result" && !pair ? this.asText(part) : [part]);
      if (byReply.has(part)) groupOf.set(part, groups.at(-1) ?? []);
    }
    for (const { call, replyEnd, result } of pairs) {
      const isOwed = !result && !this.keptByServer.includes("results");
      const value = isOwed && this.form.failure(call.block, NO_RESULT);
      const change = "Added a result that says that none was recorded.";
      if (value && this.breaks(RULES.noResult, call.at, "This call has no result.", change, call))
        groupOf.get(replyEnd)?.push({ role: "result", value, at: call.at, calls: [] });
    }
    return groups.flat();
  }

  private asText(result: HistoryPart): HistoryPart[] {
    const problem = "This result answers no call.";
    if (
      this.keptByServer.includes("calls") ||
      !this.breaks(RULES.noCall, result.at, problem, "Kept it as plain text.")
    )
      return [result];
    const { keys, textType } = this.form;
    const output = result.value[keys.output];
    const label = result.value.is_error ? NO_CALL.replace("result", "error") : NO_CALL;
    const content = Array.isArray(output)
      ? [{ type: textType, text: label }, ...output.map((block) => asBlock(block, textType))]
      : `${label}\n${valueText(output)}`;
    // Gemini has a result's images beside its output.
    const media = listOf(result.value.parts).filter(isObject);
    return [
      ...this.said("user", content, result),
      ...media.map((value): HistoryPart => ({ ...result, role: "user", value })),
    ];
  }

  private withRepliesAfterResults(parts: readonly HistoryPart[]): HistoryPart[] {
    return parts.flatMap((part, at) => {
      const follows = parts[at - 1]?.role === "result" && /user|system/.test(part.role);
      const problem = "This message follows a result, with no reply between.";
      const change = `Put a short reply before it${part.role === "system" ? ", and made it the user's" : ""}.`;
      if (!follows || !this.breaks(RULES.afterResult, part.at, problem, change, undefined, "role"))
        return part;
      // Nor does Mistral take a system message after a reply.
      if (part.role === "system") part.value.role = "user";
      return [...this.said("assistant", AFTER_RESULTS, { at: part.at }), part];
    });
  }

  private said(
    role: "user" | "assistant",
    content: string | JsonObject[],
    { at, message }: Pick<HistoryPart, "at" | "message">,
  ): HistoryPart[] {
    return this.form
      .say(role, content)
      .map((value) => ({ role: role === "user" ? role : "model", value, at, calls: [], message }));
  }

  private breaks(
    rule: Rule,
    path: Path,
    problem: string,
    change: string,
    call?: StoredCall,
    clue?: string,
  ): boolean {
    return this.note({ rule, path, problem, change, tool: nonEmpty(call?.fields?.name), clue });
  }
}

function isBlankText(block: unknown): boolean {
  if (!isObject(block) || block.thoughtSignature || !isBlank(block.text)) return false;
  // Gemini's parts have no type.
  return /^(\w+put_)?text$/.test(String(block.type ?? "text"));
}

/** A message that has no text but holds reasoning, audio or the like is not empty. */
function isEmpty({ role, value, calls }: HistoryPart): boolean {
  if (role === "result" || calls.length > 0) return false;
  if (!("role" in value)) return isBlankText(value);
  const { role: _role, type: _type, id: _id, name: _name, status: _status, ...said } = value;
  const isNothing = (held: unknown): boolean =>
    held === null || isBlank(held) || (Array.isArray(held) && held.every(isBlankText));
  return Object.values(said).every(isNothing);
}
