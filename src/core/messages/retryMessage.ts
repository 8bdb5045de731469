import { CUT_OFF_WORDS, SEND_SHORTER } from "../cutOff";
import { cut, isBlank, isEmptyObject, isObject, type JsonObject, writeJson } from "../json";
import { MAX_ARGUMENT_BYTES, MAX_DEPTH, MAX_REPAIRS } from "../limits";
import { UNNAMED } from "../names";
import type { Profile } from "../repairs/profiles";
import type { Scope } from "../repairs/stateReplacing";
import type { Issues } from "../schema/issues";
import type { Schema } from "../schema/schema";
import type { Aliases, CutOff, InText, RefusalReason } from "../types";
import { fieldName, type Refusal, wholeRefusal } from "../verdict";
import { jsonError } from "./jsonError";
import { describeIssue } from "./problems";
import { describeReceived, quote, signatureOf } from "./wording";

/** The call being refused. */
export interface RefusedTool extends Scope {
  profile: Profile;
  keepsText: boolean;
  schema: Schema;
  aliases: Aliases | undefined;
  /** False for a tool whose definition is not known: the message then claims nothing about it. */
  defined: boolean;
}

const MAX_LISTED = 20;
const MAX_LISTED_TOOLS = 200;
const SEND_COMPLETE = "Send the complete arguments as one JSON object and";

/** `sent` is the input before any field was repaired, `repaired` after. */
export function schemaMismatch(
  subject: RefusedTool,
  { kept, count }: Issues,
  sent: JsonObject,
  repaired: JsonObject,
): Refusal {
  const issues = kept.map((issue) => ({
    field: fieldName(issue.path),
    path: issue.path,
    problem: describeIssue(issue, subject, sent),
  }));
  let body = "";
  for (let at = 0; at < issues.length && at < MAX_LISTED; at++) {
    body += `- ${issues[at]?.problem}\n`;
  }
  if (count > MAX_LISTED) body += `- … and ${count - MAX_LISTED} more.\n`;
  const named = kept.slice(0, MAX_LISTED).map(({ path }) => path.length === 1 && path[0]);
  body += unknownFieldsLine(subject.schema, repaired, named);
  const fitsSchema = kept.every(({ is }) => is === "doubt");
  const cause = fitsSchema ? "cannot be used as they were sent" : "do not match its input schema";
  const message = compose(subject, cause, body, "Fix the fields listed above and");
  return {
    outcome: "invalid",
    reason: "schema-mismatch",
    issues,
    message,
    ...(fitsSchema && { fitsSchema }),
  };
}

export function invalidJson(subject: RefusedTool, text: string): Refusal {
  const { position, description, inEscape } = jsonError(text);
  const cause = `are not valid JSON: ${description}`;
  const isBadEscape = subject.profile.name === "default" && inEscape && position < text.length;
  const body = beganLine(text) + (isBadEscape ? BAD_ESCAPE : "");
  return refuseArguments(subject, "invalid-json", cause, body, SEND_COMPLETE, position);
}

const BAD_ESCAPE =
  'A backslash there starts no JSON escape. Write each backslash that you mean twice, as in "C:\\\\new\\\\a.txt", and put none before an apostrophe.\n';

export function truncated(subject: RefusedTool, sent: unknown, cutOff: CutOff): Refusal {
  const text = typeof sent === "string" ? sent : textSoFar(sent);
  const { cause, advice } = CUT_OFF_WORDS[cutOff];
  const reason = cutOff === "interrupted" ? "aborted" : "truncated";
  return refuseArguments(subject, reason, cause, isBlank(text) ? "" : beganLine(text), advice);
}

export function notAnObject(subject: RefusedTool, value: unknown): Refusal {
  const cause = `are not a JSON object: received ${describeReceived(value)}`;
  return refuseArguments(subject, "not-an-object", cause, "", SEND_COMPLETE);
}

export function tooLong(subject: RefusedTool): Refusal {
  const cause = `are larger than the limit of ${MAX_ARGUMENT_BYTES / 2 ** 20} MiB`;
  return refuseArguments(subject, "too-large", cause, "", SEND_SHORTER);
}

export function tooDeep(subject: RefusedTool): Refusal {
  const cause = `are nested deeper than the limit of ${MAX_DEPTH} levels`;
  return refuseArguments(subject, "too-large", cause, "", "Send arguments with less nesting and");
}

export function tooSlow(subject: RefusedTool): Refusal {
  const cause = "took too long to check against the patterns of its input schema";
  return refuseArguments(
    subject,
    "too-large",
    cause,
    "",
    "Send values that match those patterns and",
  );
}

export function tooManyRepairs(subject: RefusedTool): Refusal {
  const cause = `have more faults than the limit of ${MAX_REPAIRS} repairs`;
  return refuseArguments(
    subject,
    "too-large",
    cause,
    "",
    "Send each value in its declared type and",
  );
}

/** The model can do nothing about this one, so it is worded for whoever reads the transcript. */
export function misconfigured(name: string, cause: string): Refusal {
  const problem = `The call cannot be checked: ${cause}.`;
  const message = `Error: tool ${quote(name)} was not run because it is set up wrongly: ${cause}.\nDo not call it again. Tell the user.`;
  return wholeRefusal("misconfigured", problem, message);
}

const MISSING_CAUSES = {
  announced: "says that it calls a tool, but no call arrived",
  required: "has no tool call, and one is required here",
  rejected: "has no tool call that the server could read",
};

const IN_TEXT_CAUSES: Record<Exclude<InText, "recovered" | keyof typeof MISSING_CAUSES>, string> = {
  "after-prose": "stands after other text",
  "in-reasoning": "stands in your reasoning",
  broken: "is incomplete or malformed",
  "other-syntax": "is not in the syntax of a tool call",
  fenced: "stands in a code fence",
  "not-offered": "names a tool that is not on offer",
};

export function isInText(value: unknown): value is InText {
  return (
    value === "recovered" ||
    (typeof value === "string" && Object.hasOwn({ ...IN_TEXT_CAUSES, ...MISSING_CAUSES }, value))
  );
}

/** This goes back as a user's message, since there is no call for a tool's result to answer. */
export function callInText(why: Exclude<InText, "recovered">, known: readonly string[]): Refusal {
  if (why === "announced" || why === "required" || why === "rejected") {
    const cause = MISSING_CAUSES[why];
    const advice =
      why === "rejected"
        ? "Send the call again, alone, with its complete arguments. If you meant no call, answer in words."
        : "Send the call as a tool call, and not as text.";
    const message = `Error: no tool was run. Your last reply ${cause}.\n${availableLine(known)}\n${advice}`;
    return wholeRefusal("missing-call", `The reply ${cause}.`, message);
  }
  const cause = `ends in a tool call that was written as text, and ${IN_TEXT_CAUSES[why]}`;
  const advice =
    why === "not-offered"
      ? `${availableLine(known)}\nIf you meant to call a tool, call one of these by its exact name, and send the call alone.`
      : "If you meant to call a tool, send the call alone, as a tool call, with no other text and no code fence.";
  const message = `Error: no tool was run. Your last reply ${cause}.\n${advice}`;
  return wholeRefusal("call-in-text", `The reply ${cause}.`, message);
}

function availableLine(known: readonly string[]): string {
  const listed = known.slice(0, MAX_LISTED_TOOLS).join(", ");
  return `Available tools: ${listed || "none"}${known.length > MAX_LISTED_TOOLS ? ", …" : "."}`;
}

export function unknownTool(name: string, known: readonly string[]): Refusal {
  const isUnnamed = isBlank(name) || name === UNNAMED;
  const message = [
    isUnnamed
      ? "Error: no tool was run, because your call has no tool name."
      : `Error: tool ${quote(name)} was not run because there is no tool with that name.`,
    availableLine(known),
    known.length > 0 ? "Call one of these tools by its exact name." : "Answer without a tool.",
  ].join("\n");
  const problem = isUnnamed
    ? "The call has no tool name."
    : `There is no tool named ${quote(name)}.`;
  return wholeRefusal("unknown-tool", problem, message);
}

function refuseArguments(
  subject: RefusedTool,
  reason: RefusalReason,
  cause: string,
  body: string,
  advice: string,
  position?: number,
): Refusal {
  const message = compose(subject, cause, body, advice);
  return wholeRefusal(reason, `The arguments ${cause}.`, message, position);
}

function compose(
  { toolName, schema, defined }: RefusedTool,
  cause: string,
  body: string,
  advice: string,
): string {
  const expected = defined ? `Expected arguments: ${signatureOf(schema).text}.\n` : "";
  return `Error: tool "${toolName}" was not run because its arguments ${cause}.\n${body}${expected}${advice} call ${toolName} again.`;
}

/** An API that parses the input has closed it, so its last brace is not the model's. */
function textSoFar(input: unknown): string {
  return isObject(input) && !isEmptyObject(input) ? (writeJson(input)?.slice(0, -1) ?? "") : "";
}

function beganLine(text: string): string {
  return `The arguments began: ${cut(text, 120)}\n`;
}

/** `named` are the keys that have a line of their own. */
function unknownFieldsLine(schema: Schema, input: JsonObject, named: readonly unknown[]): string {
  const { names, open } = signatureOf(schema);
  if (open) return "";
  let listed = "";
  let count = 0;
  for (const key of Object.keys(input)) {
    if (names.has(key) || named.includes(key)) continue;
    listed += count === 0 ? quote(key) : count < MAX_LISTED ? `, ${quote(key)}` : ", …";
    if (count++ === MAX_LISTED) break;
  }
  return count === 0 ? "" : `Fields this tool does not accept: ${listed}.\n`;
}
