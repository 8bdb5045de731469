import { isOnlyText } from "../apis/history";
import type { Path } from "../core/json";
import { judge } from "../core/judge";
import { type Judged, judgeCall, type Toolbox } from "../core/judgeCall";
import type { Named } from "../core/names";
import { type Profile, profileOf } from "../core/repairs/profiles";
import type { PrepareOptions, Settings, ToolCall } from "../core/types";
import type { Verdict } from "../core/verdict";
import type { FoundCall } from "../formats/format";
import { causeOf } from "../io/problem";
import { rangeInString } from "../json/locate";
import { type JsonRecord, lineRange, type Range } from "../json/record";
import { type Definition, recordOf } from "../project/definition";
import type { Lookup } from "../project/fileContext";
import type { Pin } from "./fixtures/pin";
import { MASK_DECIDES, maskDecides } from "./masked";
import { lacksArguments, refusalOf, withoutTool } from "./rejection";

/** A call in a file, and what would happen to it. */
export interface CheckedCall
  extends ToolCall,
    CallPlace,
    Pick<FoundCall, "written" | "asLogged" | "rejection" | "masked" | "turn" | "result"> {
  record: JsonRecord;
  nameAt: Path;
  /** Undefined where the arguments are not written in one piece. */
  argumentsAt: Path | undefined;
  options: PrepareOptions & { profile: Profile["name"] };
  /** This copy is in a request's conversation or a transcript, and not in the reply that made it. */
  isQuoted: boolean;
  definition: Definition | undefined;
  tools: ToolFinder;
  /** The tools on offer, where the call as sent names none of them. */
  toolNames: readonly string[] | undefined;
  verdict: Verdict | Unchecked;
}

/** What a call's file says of it. */
export interface CallPlace {
  /** In its record. In a fixture, that of the case. */
  path: Path;
  history: boolean;
  /** An agent dealt with it in its own way, so the verdict says what Toolmend would have done. */
  isObserved: boolean;
  /** Of the span that traced it. */
  spanId?: string;
  /** Set in a fixture. */
  case: { name: string | undefined; pin: Pin | undefined } | undefined;
}

interface Unchecked {
  outcome: "unchecked";
  why: string;
}

/** Something to show at a place in a file. */
export interface Finding {
  severity: "error" | "warning" | "info";
  /** Names a row of docs/codes.md. */
  code: string;
  message: string;
  range: Range;
  /** A provider would reject this. It is no problem of the file. */
  isOfRequest?: true;
}

/** What a stretch of a file holds. */
export interface Checked {
  calls: CheckedCall[];
  /** Findings that belong to no call. Its errors are the file's problems. */
  findings: Finding[];
  /** It shows calls, though they may count in another place. */
  holdsCalls?: boolean;
  /** How many requests with no reply were checked. */
  requests?: number;
}

export function problemAt(range: Range, message: string): Finding {
  return { severity: "error", code: "unreadable", message, range };
}

/** A file, or a part of what it asks for, that was passed over. `why` follows a colon. */
export function skipped(why: string): Finding {
  return { severity: "warning", code: "skipped", message: `Skipped: ${why}.`, range: lineRange(0) };
}

/** A fault of Toolmend's own must not leave a file looking clean, or broken. */
export function faultFinding(error: unknown): Finding {
  const message = `This file was not checked to its end: ${causeOf(error)}.`;
  return { severity: "error", code: "toolmend-failed", message, range: lineRange(0) };
}

/** What a call is checked against. */
export type ToolLookup = Lookup | { toolNames: readonly string[] } | { unusable: string };

/** Where the tools of one call are looked for. */
export interface ToolFinder {
  lookUp(call: Named): ToolLookup;
  /** Every tool that is defined for it. */
  names(): readonly string[];
}

export function checkCall(
  found: FoundCall,
  place: CallPlace,
  known: ToolFinder,
  settings: Settings,
): CheckedCall {
  const { site, nameAt = [], argumentsAt, truncated = false, cutOff, rejection } = found;
  const tools = rejection?.reason === "unknown-tool" ? withoutTool(found, known) : known;
  const { stateReplacing, aliases, textCalls } = settings;
  const profile = profileOf(settings).name;
  const options = { profile, stateReplacing, aliases, textCalls, truncated, cutOff };
  const lookup = tools.lookUp(found);
  const { call, tool, verdict } = judgeFound(found, lookup, tools, options);
  const isUnknown =
    verdict.outcome === "invalid" && !tool && ("toolNames" in lookup || call.inText);
  return {
    id: found.id,
    name: call.name,
    sentName: call.sentName,
    namespace: found.namespace,
    arguments: found.arguments,
    truncated,
    cutOff,
    inText: found.inText,
    model: found.model,
    record: recordOf(site),
    path: place.path,
    nameAt: [...site.path, ...nameAt],
    argumentsAt: argumentsAt && [...site.path, ...argumentsAt],
    written: found.written && { ...found.written, at: [...site.path, ...found.written.at] },
    asLogged: found.asLogged,
    rejection,
    masked: found.masked,
    turn: found.turn,
    result: found.result,
    isQuoted: found.message !== undefined,
    history: place.history,
    isObserved: place.isObserved,
    spanId: place.spanId,
    case: place.case,
    options,
    definition: tool,
    tools,
    toolNames: isUnknown || call.sentName !== undefined ? namesOffered(lookup, tools) : undefined,
    verdict,
  };
}

function judgeFound(
  call: FoundCall,
  lookup: ToolLookup,
  tools: ToolFinder,
  options: PrepareOptions,
): Omit<Judged<Definition>, "verdict"> & Pick<CheckedCall, "verdict"> {
  const unchecked = (why: string): Unchecked => ({ outcome: "unchecked", why });
  const tool = definitionIn(lookup);
  if ("unusable" in lookup) return { call, tool, verdict: unchecked(lookup.unusable) };
  if (call.hasGap) return { call, tool, verdict: unchecked(GAP) };
  if (call.freeText && !call.cutOff) return { call, tool, verdict: unchecked(FREE_TEXT) };
  const toolbox: Toolbox<Definition> = {
    names: () => namesOffered(lookup, tools),
    find: (named) => (named === call ? tool : definitionIn(tools.lookUp(named))),
  };
  const judged = judgeCall(call, toolbox, { keepsText: true, ...options });
  const { rejection } = call;
  // A tool that the agent lacked may be one whose name Toolmend repairs.
  const stands =
    rejection?.reason === "unknown-tool" ? !judged.tool || lacksArguments(call) : !call.cutOff;
  if (rejection && stands) return { call, tool, verdict: refusalOf(call, rejection) };
  if (isOnlyText(call)) return judged;
  if (call.masked && judged.tool && maskDecides(judged.tool, call.arguments, options)) {
    return { ...judged, verdict: unchecked(MASK_DECIDES) };
  }
  if (judged.tool)
    return judged.tool.inputSchema ? judged : { ...judged, verdict: unchecked(NO_SCHEMA) };
  if (!("unchecked" in lookup)) return judged;
  // Nothing says that the tool was not on offer, so only what no schema could accept is refused.
  const verdict = judge({ name: call.name }, call.arguments, options);
  return {
    ...judged,
    verdict: verdict.outcome === "invalid" ? verdict : unchecked(lookup.unchecked),
  };
}

const GAP = "An event of its stream cannot be read, so a piece of it may be missing.";
const FREE_TEXT = "Its tool takes free text, which no schema describes.";
const NO_SCHEMA =
  "Its definition has no schema: it is a free-text or built-in tool, or what stands there is not JSON Schema.";

function namesOffered(lookup: ToolLookup, tools: ToolFinder): readonly string[] {
  return "toolNames" in lookup ? lookup.toolNames : tools.names();
}

function definitionIn(lookup: ToolLookup): Definition | undefined {
  return "definition" in lookup ? lookup.definition : undefined;
}

export function toolboxFor(tools: ToolFinder): Toolbox<Definition> {
  return { names: () => tools.names(), find: (named) => definitionIn(tools.lookUp(named)) };
}

/** The repairs' distinct kinds, or the refusal's reason. */
export function causesOf(verdict: CheckedCall["verdict"]): string[] {
  if (verdict.outcome === "repaired") return [...new Set(verdict.repairs.map(({ kind }) => kind))];
  return verdict.outcome === "invalid" ? [verdict.reason] : [];
}

export const OUTCOME_WORDS = {
  valid: "Valid",
  repaired: "Repaired",
  invalid: "Refused",
  unchecked: "Not checked",
};

/** `refused: schema-mismatch` */
export function describeVerdict(verdict: CheckedCall["verdict"]): string {
  const outcome = OUTCOME_WORDS[verdict.outcome].toLowerCase();
  return [outcome, causesOf(verdict).join(", ")].filter(Boolean).join(": ");
}

const UNREADABLE = /cannot (be )?read/i;

/** Whether a tools file could give an unchecked call a verdict. */
export function wantsSchema({ definition, verdict }: CheckedCall): boolean {
  if (definition || verdict.outcome !== "unchecked") return false;
  return verdict.why !== FREE_TEXT && !UNREADABLE.test(verdict.why);
}

export function titleOf(call: CheckedCall): string {
  return call.case?.name ?? call.name;
}

/** Where a call is written. In a log, one in a reply's text is only a part of that string. */
export function rangeOf({ record, path, written, case: inFixture }: CheckedCall): Range {
  return written && !inFixture
    ? rangeInString(record, written.at, written.span)
    : record.rangeAt(path);
}
