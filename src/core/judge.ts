import { cutOffOf } from "./cutOff";
import { isBlank, isObject, type JsonObject, parseJson } from "./json";
import { exceedsArgumentLimit } from "./limits";
import * as refuse from "./messages/retryMessage";
import { applyAliases } from "./repairs/fieldAliases";
import { parseExactly } from "./repairs/parseExactly";
import { unwrapPaths } from "./repairs/pathLinks";
import { isProfileName, PROFILE_RULE, type Profile, profileOf } from "./repairs/profiles";
import { exceedsRepairLimit, listRepairs } from "./repairs/repaired";
import { repairFields } from "./repairs/repairFields";
import { findIssues } from "./schema/issues";
import { schemaOf } from "./schema/schema";
import { readInputSchema } from "./schema/source";
import { fits, startWalk, type Walk } from "./schema/validate";
import type { PrepareOptions } from "./types";
import { type AppliedRepair, repairAt, type Verdict } from "./verdict";

/** Without `inputSchema`, only what no schema could accept is refused. */
export interface JudgedTool {
  name: string;
  inputSchema?: object;
}

/** A string is the raw text of the arguments. Anything else is input that a provider has parsed. */
export function judge(tool: JudgedTool, sent: unknown, options?: PrepareOptions): Verdict {
  return typeof sent === "string"
    ? judgeText(tool, sent, options)
    : judgeParsed(tool, sent, options);
}

export function judgeParsed(tool: JudgedTool, input: unknown, options?: PrepareOptions): Verdict {
  if (input === undefined) return judgeText(tool, "", options);
  const cutOff = cutOffOf(options);
  if (cutOff) return refuse.truncated(refusalSubject(tool, options), input, cutOff);
  return judgeValue(tool, input, undefined, options);
}

function judgeText(tool: JudgedTool, text: string, options: PrepareOptions | undefined): Verdict {
  if (exceedsArgumentLimit(text)) return refuse.tooLong(refusalSubject(tool, options));
  const value = mayBeJson(text) ? parseJson(text) : undefined;
  const cutOff = cutOffOf(options);
  // To the standard profile, `truncated` alone says nothing against text that is whole.
  const stands = value !== undefined && options?.profile === "standard" && !options.cutOff;
  if (cutOff && !stands) return refuse.truncated(refusalSubject(tool, options), text, cutOff);
  if (value !== undefined) return judgeValue(tool, value, undefined, options);
  if (isBlank(text)) return judgeValue(tool, {}, undefined, options);

  const repairs: AppliedRepair[] = [];
  let before = text;
  for (const { kind, apply } of profileOf(options).text) {
    const after = apply(before, schemaOf(tool.inputSchema, "full"));
    if (after === before) continue;
    repairs.push(repairAt([], kind, before, after));
    const repaired = parseExactly(after);
    if (isObject(repaired)) return judgeValue(tool, repaired, repairs, options);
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

function judgeValue(
  tool: JudgedTool,
  value: unknown,
  repairs: AppliedRepair[] | undefined,
  options: PrepareOptions | undefined,
): Verdict {
  if (options?.profile != null && !isProfileName(options.profile)) {
    return refuse.misconfigured(tool.name, `the profile ${PROFILE_RULE}`);
  }
  const profile = profileOf(options);
  const walk = startWalk();
  if (options?.aliases && isObject(value)) {
    const all = repairs ?? [];
    const renamed = withAliases(refusalSubject(tool, options), value, all);
    if (renamed) return judgeValue(tool, renamed, all, options);
  }
  if (!isObject(value) || !fits(schemaOf(tool.inputSchema, profile.mode), value, 0, walk)) {
    return (
      checkSchema(tool, profile) ??
      repair(refusalSubject(tool, options), profile, value, repairs ?? [], walk)
    );
  }
  if (!repairs && !walk.mayHoldLink) return { outcome: "valid", input: value };
  return accept(refusalSubject(tool, options), value, repairs ?? [], walk);
}

function checkSchema({ name, inputSchema }: JudgedTool, { mode }: Profile): Verdict | undefined {
  if (schemaOf(inputSchema, mode).rules().only?.types !== 0) return undefined;
  const source = readInputSchema(inputSchema);
  return "fault" in source
    ? refuse.misconfigured(name, `its input schema ${source.fault}`)
    : undefined;
}

/** For input that the tool's own validator has accepted as sent. Only its linked paths are repaired. */
export function judgeAccepted(
  tool: JudgedTool,
  input: JsonObject,
  options?: PrepareOptions,
): Verdict {
  return accept(refusalSubject(tool, options), input, [], { ...startWalk(), mayHoldLink: true });
}

const MAX_WRAPPERS = 4;

function repair(
  subject: refuse.Subject,
  profile: Profile,
  value: unknown,
  repairs: AppliedRepair[],
  walk: Walk,
): Verdict {
  const { schema } = subject;
  let sent = value;
  for (let round = 0; round < MAX_WRAPPERS && !walk.tooDeep; round++) {
    const unwrapped = unwrapOnce(subject, profile, sent, repairs);
    if (!unwrapped) break;
    const renamed = withAliases(subject, unwrapped, repairs) ?? unwrapped;
    if (fits(schema, renamed, 0, walk)) return accept(subject, renamed, repairs, walk);
    sent = renamed;
  }
  if (!isObject(sent)) return refuse.notAnObject(subject, value);

  let input = sent;
  // A repair may open a string that holds aliases, whose values may need repairs in turn.
  for (let pending: JsonObject | undefined = sent; pending && !walk.tooDeep; ) {
    const repaired = repairFields(schema, pending, profile, subject, walk);
    if (!repaired) break;
    if (exceedsRepairLimit(repaired.repairs)) return refuse.tooManyRepairs(subject);
    listRepairs(repaired.repairs, [], repairs);
    pending = withAliases(subject, repaired.value as JsonObject, repairs);
    input = pending ?? (repaired.value as JsonObject);
  }
  if (input !== sent && fits(schema, input, 0, walk)) return accept(subject, input, repairs, walk);
  const issues = walk.tooDeep ? undefined : findIssues(schema, input, walk);
  if (!issues || walk.tooDeep) return refuse.tooDeep(subject);
  return refuse.schemaMismatch(subject, issues, sent, input);
}

function withAliases(
  { schema, toolName, aliases }: refuse.Subject,
  input: JsonObject,
  repairs: AppliedRepair[],
): JsonObject | undefined {
  const renamed = aliases && applyAliases(schema, input, toolName, aliases);
  if (!renamed || exceedsRepairLimit(renamed.repairs)) return undefined;
  listRepairs(renamed.repairs, [], repairs);
  return renamed.value as JsonObject;
}

function unwrapOnce(
  { schema, toolName }: refuse.Subject,
  profile: Profile,
  value: unknown,
  repairs: AppliedRepair[],
): JsonObject | undefined {
  for (const { kind, apply } of profile.whole) {
    const after = apply(value, schema, toolName);
    if (!after) continue;
    repairs.push(repairAt([], kind, value, after));
    return after;
  }
  return undefined;
}

function accept(
  subject: refuse.Subject,
  fitting: JsonObject,
  repairs: AppliedRepair[],
  walk: Walk,
): Verdict {
  const unwrapped = walk.mayHoldLink ? unwrapPaths([subject.schema], fitting, 0, walk) : undefined;
  if (unwrapped && exceedsRepairLimit(unwrapped.repairs)) return refuse.tooManyRepairs(subject);
  if (unwrapped) listRepairs(unwrapped.repairs, [], repairs);
  const input = (unwrapped?.value ?? fitting) as JsonObject;
  return repairs.length > 0 ? { outcome: "repaired", input, repairs } : { outcome: "valid", input };
}

export function refusalSubject(
  { name, inputSchema }: JudgedTool,
  options: PrepareOptions | undefined,
): refuse.Subject {
  return {
    toolName: name,
    stateReplacing: options?.stateReplacing,
    aliases: options?.aliases,
    schema: schemaOf(inputSchema, profileOf(options).mode),
    defined: inputSchema !== undefined,
  };
}
