import { isCutOff } from "../../core/cutOff";
import { isObject } from "../../core/json";
import type { CutOff } from "../../core/types";
import { RESULTS, type Result } from "../../formats/results";
import type { Action } from "../eventFormat";

export const STEPS_FILE = "steps.jsonl";

const STEP_TYPES = [
  "conversation",
  "system",
  "user",
  "assistant",
  "call",
  "result",
  "compaction",
  "error",
  "aborted",
  "mend",
  "truncation",
] as const;

const CALL_VERDICTS = ["valid", "repaired", "invalid", "unchecked"] as const;

/** What is always recorded of a step. */
export interface Outline {
  conversation: number;
  /** Its place in its conversation. Step 0 opens that, and has the type `conversation`. */
  step: number;
  type: (typeof STEP_TYPES)[number];
  time?: number;
  /** It was sent as history, and happened before this run. */
  history?: boolean;
  /** Equal for equal texts within a run, and for calls with equal arguments. */
  digest?: string;
  /** Of its text, before any was left out. */
  length?: number;
  /** Where an import found it: a log's name, a colon and a line. */
  origin?: string;

  /** Of a conversation: its worker's `agentId`, and what its log calls it. */
  agent?: string;
  name?: string;
  /** Of a conversation that began in another. */
  parent?: number;
  relation?: "branch" | "subagent" | "continuation";
  /** Of a conversation's task. */
  passed?: boolean;
  reward?: number;

  model?: string;
  tokens?: number;
  /** What ended a reply, or a call, before the model had. */
  cutOff?: CutOff;

  tool?: string;
  /** Of a call, as the model sent it. */
  id?: string;
  namespace?: string;
  verdict?: (typeof CALL_VERDICTS)[number];
  action?: Action;
  /** The `eventId` of a call that was repaired or refused. */
  event?: number;
  schemaId?: string;
  /** Of a shell's call in a run without texts: equal for commands that end in the same program. */
  programDigest?: string;

  /** Of a result: its call's step. */
  call?: number;
  result?: Result;
  inferred?: boolean;
  stopped?: boolean;

  /** Of an error: the HTTP status. */
  status?: number;
  /** Of a truncation: how many tokens the server's context holds. */
  contextSize?: number;
  /** A secret in its texts was masked. */
  masked?: boolean;
}

/** `message` is what the model was told of a refusal, and `detail` names a call's faults or repairs. */
export const TEXT_KEYS = [
  "text",
  "reasoning",
  "arguments",
  "repaired",
  "message",
  "detail",
] as const;

export type Texts = Partial<Record<(typeof TEXT_KEYS)[number], string>>;

/** One line of steps.jsonl. */
export type StepRecord = Outline & Texts;

const NUMBER_KEYS = [
  "time",
  "length",
  "parent",
  "reward",
  "tokens",
  "event",
  "call",
  "status",
  "contextSize",
];
const NAME_KEYS = [
  "digest",
  "origin",
  "agent",
  "name",
  "model",
  "tool",
  "id",
  "namespace",
  "schemaId",
  "programDigest",
];
const FLAG_KEYS = ["history", "passed", "inferred", "stopped", "masked"];
const STRING_KEYS = [...NAME_KEYS, ...TEXT_KEYS, "relation", "action"];

const KEY_TYPES = new Map([
  ...NUMBER_KEYS.map((key) => [key, "number"] as const),
  ...STRING_KEYS.map((key) => [key, "string"] as const),
  ...FLAG_KEYS.map((key) => [key, "boolean"] as const),
]);

/** Why a parsed line is no step. A type that a later release may add is `unknown`, and no fault. */
export function readStep(line: unknown): StepRecord | "unknown" | { cause: string } {
  if (!isObject(line)) return { cause: "it is not a JSON object" };
  const { conversation, step, type, verdict, result, cutOff } = line;
  if (!Number.isSafeInteger(conversation) || !Number.isSafeInteger(step))
    return { cause: "it names no conversation and step" };
  if (!STEP_TYPES.some((known) => known === type)) return "unknown";
  for (const key in line) {
    const wanted = KEY_TYPES.get(key);
    if (wanted && line[key] === null) line[key] = undefined;
    else if (wanted && typeof line[key] !== wanted) return { cause: `its ${key} is no ${wanted}` };
  }
  if (type === "call" && !CALL_VERDICTS.some((known) => known === verdict))
    line.verdict = "unchecked";
  if (type === "result" && !RESULTS.some((known) => known === result)) line.result = "answered";
  if (cutOff !== undefined && !isCutOff(cutOff)) line.cutOff = "unknown";
  return line as unknown as StepRecord;
}
