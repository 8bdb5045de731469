import { cutOffOf } from "./cutOff";
import { isBlank, isObject, type JsonObject, parseJson } from "./json";
import { exceedsBytes, MAX_ARGUMENT_BYTES } from "./limits";
import * as refuse from "./messages/retryMessage";
import { Repairer } from "./repairer";
import { type IsRounded, mayBeRounded, parseExactly, roundedFrom } from "./repairs/parseExactly";
import { isProfileName, PROFILE_RULE, profileOf } from "./repairs/profiles";
import { mayHoldDamage } from "./repairs/review";
import { hasOnlyDeclaredKeys } from "./repairs/syntaxRepairs";
import { schemaOf } from "./schema/schema";
import { readInputSchema } from "./schema/source";
import { fits, startWalk } from "./schema/validate";
import type { JudgeOptions, ToolDefinition } from "./types";
import { type AppliedRepair, repairAt, type Verdict } from "./verdict";

/** Without `inputSchema`, only what no schema could accept is refused. */
export interface JudgedTool extends Pick<ToolDefinition, "name" | "description" | "strict"> {
  inputSchema?: object;
}

/** A string is the raw text of the arguments. Anything else is input that a provider has parsed. */
export function judge(tool: JudgedTool, sent: unknown, options?: JudgeOptions): Verdict {
  return typeof sent === "string"
    ? judgeText(tool, sent, options)
    : judgeParsed(tool, sent, options);
}

export function judgeParsed(tool: JudgedTool, input: unknown, options?: JudgeOptions): Verdict {
  if (input === undefined) return judgeText(tool, "", options);
  const cutOff = cutOffOf(options);
  if (cutOff) return refuse.truncated(refusalSubject(tool, options), input, cutOff);
  return judgeValue(tool, input, mayBeRounded, options);
}

function judgeText(tool: JudgedTool, text: string, options: JudgeOptions | undefined): Verdict {
  if (exceedsBytes(text, MAX_ARGUMENT_BYTES)) return refuse.tooLong(refusalSubject(tool, options));
  const value = mayBeJson(text) ? parseJson(text) : undefined;
  const cutOff = cutOffOf(options);
  // To the standard profile, `truncated` alone says nothing against text that is whole.
  const stands = value !== undefined && options?.profile === "standard" && !options.cutOff;
  if (cutOff === "unclosed" && value === undefined) {
    // Only the text shows it, so the model is told where that stops.
    const refusal = refuse.invalidJson(refusalSubject(tool, options), text);
    return options?.profile === "standard" ? refusal : { ...refusal, reason: "truncated" };
  }
  if (cutOff && !stands) return refuse.truncated(refusalSubject(tool, options), text, cutOff);
  if (value !== undefined) return judgeValue(tool, value, text, options);
  if (isBlank(text)) return judgeValue(tool, {}, text, options);

  const schema = schemaOf(tool.inputSchema, "full");
  const repairs: AppliedRepair[] = [];
  let before = text;
  let needsDeclaredKeys = false;
  for (const repair of profileOf(options).text) {
    const after = repair.apply(before, schema);
    if (after === before) continue;
    repairs.push(repairAt([], repair.kind, before, after));
    needsDeclaredKeys ||= repair.needsDeclaredKeys === true;
    const repaired = parseExactly(after);
    if (isObject(repaired)) {
      if (needsDeclaredKeys && tool.inputSchema && !hasOnlyDeclaredKeys(schema, repaired)) break;
      return judgeValue(tool, repaired, NEVER_ROUNDED, options, repairs);
    }
    before = after;
  }
  return refuse.invalidJson(refusalSubject(tool, options), text);
}

/** Spares the usual broken calls, blank and cut off, the cost of a thrown `SyntaxError`. */
function mayBeJson(text: string): boolean {
  if (text.charCodeAt(text.length - 1) === CLOSING_BRACE) return true;
  const trimmed = text.trim();
  return trimmed !== "" && (!trimmed.startsWith("{") || trimmed.endsWith("}"));
}

const CLOSING_BRACE = 0x7d;

const NEVER_ROUNDED: IsRounded = () => false;

/** For input that a program has made, whose numbers are what it meant. */
export function judgeMade(tool: JudgedTool, input: unknown, options?: JudgeOptions): Verdict {
  return judgeValue(tool, input, NEVER_ROUNDED, options);
}

/** `source` is the text that the value was parsed from, or else says which of its numbers are rounded. */
function judgeValue(
  tool: JudgedTool,
  value: unknown,
  source: string | IsRounded,
  options: JudgeOptions | undefined,
  repairs?: AppliedRepair[],
): Verdict {
  if (options?.profile != null && !isProfileName(options.profile)) {
    return refuse.misconfigured(tool.name, `the profile ${PROFILE_RULE}`);
  }
  const { timeLimit } = schemaOf(tool.inputSchema, "plain").family;
  if (!timeLimit || !profileOf(options).reviews)
    return decide(tool, value, source, options, repairs);
  return (
    timeLimit.run(() => decide(tool, value, source, options, repairs)) ??
    refuse.tooSlow(refusalSubject(tool, options))
  );
}

function decide(
  tool: JudgedTool,
  value: unknown,
  source: string | IsRounded,
  options: JudgeOptions | undefined,
  repairs: AppliedRepair[] | undefined,
): Verdict {
  const { mode, reviews } = profileOf(options);
  const schema = schemaOf(tool.inputSchema, mode);
  const walk = startWalk();
  if (isObject(value) && fits(schema, value, 0, walk)) {
    const mayBeMisnamed = walk.mayHoldOtherKey && (reviews || options?.aliases);
    const isPlain = !repairs && !walk.mayHoldLink && !mayBeMisnamed;
    if (isPlain && !(reviews && mayHoldDamage(value))) return { outcome: "valid", input: value };
  } else if (schema.rules().only?.types === 0) {
    const read = readInputSchema(tool.inputSchema);
    if ("fault" in read) return refuse.misconfigured(tool.name, `its input schema ${read.fault}`);
  }
  const isRounded = typeof source === "string" ? roundedFrom(source) : source;
  return new Repairer(refusalSubject(tool, options), isRounded, walk, repairs).repair(value);
}

/**
 * For input that the tool's own validator has accepted as sent. Only its linked paths are repaired.
 * Undefined if that validator cannot be trusted with it, since it would lose a key or take damage.
 */
export function judgeAccepted(
  tool: JudgedTool,
  input: JsonObject,
  options?: JudgeOptions,
): Verdict | undefined {
  const subject = refusalSubject(tool, options);
  const work = (): Verdict | undefined =>
    new Repairer(subject, mayBeRounded, startWalk()).acceptIfUndamaged(input);
  const { timeLimit } = subject.schema.family;
  return timeLimit ? timeLimit.run(work) : work();
}

export function refusalSubject(
  { name, description, inputSchema, strict }: JudgedTool,
  options: JudgeOptions | undefined,
): refuse.RefusedTool {
  const profile = profileOf(options);
  return {
    toolName: name,
    description,
    strict: strict === true,
    stateReplacing: options?.stateReplacing,
    aliases: options?.aliases,
    profile,
    keepsText: options?.keepsText === true,
    schema: schemaOf(inputSchema, profile.mode),
    defined: inputSchema !== undefined,
  };
}
