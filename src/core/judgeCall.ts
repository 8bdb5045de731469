import { type JudgedTool, judge, refusalSubject } from "./judge";
import * as refuse from "./messages/retryMessage";
import { signatureOf } from "./messages/wording";
import { findTool, type Named, qualifiedName } from "./names";
import { DEFAULT, profileOf } from "./repairs/profiles";
import { textCall } from "./repairs/textCall";
import { schemaOf } from "./schema/schema";
import type { InText, JudgeOptions, RepairKind, Settings, ToolCall } from "./types";
import { type AppliedRepair, repairAt, type Verdict } from "./verdict";

/** The tools that a call could name. */
export interface Toolbox<Tool extends JudgedTool> {
  /** Those on offer or, where that is not known, all that are defined. */
  names(): readonly string[];
  /** Undefined for a name that is not among them. */
  find(call: Named): Tool | undefined;
}

/** A call under its real name, its tool, and what happens to it. */
export interface Judged<Tool extends JudgedTool> {
  call: ToolCall;
  tool: Tool | undefined;
  verdict: Verdict;
}

/** Judges all of a call: where it stood, its name and its arguments. Every face of Toolmend ends here. */
export function judgeCall<Tool extends JudgedTool>(
  sent: ToolCall,
  tools: Toolbox<Tool>,
  settings: Settings & Pick<JudgeOptions, "keepsText">,
): Judged<Tool> {
  const { truncated, cutOff, inText } = sent;
  const { profile, stateReplacing, aliases, keepsText } = settings;
  const options = { profile, stateReplacing, aliases, keepsText, truncated, cutOff };
  const named = tools.find(sent);
  if (inText && inText !== "recovered") {
    return { call: sent, tool: named, verdict: refuseText(sent, inText, named, tools, options) };
  }
  const resolved = named ? undefined : resolveName(sent, tools, options);
  const tool = named ?? resolved?.tool;
  if (!tool) return { call: sent, tool, verdict: refuseUnknown(sent, tools) };

  const verdict = judge(tool, sent.arguments, options);
  if (!resolved && !inText) return { call: sent, tool, verdict };
  const earlier = [
    ...(inText ? [repairAt([], textCall.kind, undefined, undefined)] : []),
    ...(resolved ? [repairAt([], resolved.kind, sent.name, tool.name)] : []),
  ];
  const call = resolved ? { ...sent, name: tool.name, sentName: sent.name } : sent;
  return { call, tool, verdict: afterRepairs(earlier, verdict) };
}

/** A verdict on the arguments of a call that has already had these repairs. */
export function afterRepairs(earlier: readonly AppliedRepair[], verdict: Verdict): Verdict {
  if (verdict.outcome === "invalid" || earlier.length === 0) return verdict;
  const later = verdict.outcome === "repaired" ? verdict.repairs : [];
  return { outcome: "repaired", input: verdict.input, repairs: [...earlier, ...later] };
}

/** Whether a repair is of the call's name or place, and not of its arguments. */
export function isOfWholeCall({ kind }: { kind: RepairKind }): boolean {
  return kind === textCall.kind || DEFAULT.names.some((repair) => repair.kind === kind);
}

/** The one tool that a name, which is not on offer, stands for. */
export function resolveName<Tool extends JudgedTool>(
  call: ToolCall,
  tools: Toolbox<Tool>,
  options: JudgeOptions,
  evidence: "name" | "arguments" = "arguments",
): { tool: Tool; kind: RepairKind } | undefined {
  const { names: repairs } = profileOf(options);
  if (!options.aliases?.tools && repairs.length === 1) return undefined;
  const prefix = call.namespace === undefined ? "" : `${call.namespace}.`;
  const offered = [...new Set(tools.names())].flatMap((name) =>
    name.startsWith(prefix) ? name.slice(prefix.length) : [],
  );
  for (const { kind, find, needsFit } of repairs) {
    const [name, rival] = find(call.name, offered, options.aliases);
    if (name === undefined) continue;
    const tool = rival === undefined ? tools.find({ name, namespace: call.namespace }) : undefined;
    const proven = tool && (!needsFit || evidence === "name" || fitsExactly(tool, call, options));
    return proven ? { tool, kind } : undefined;
  }
  return undefined;
}

/** The call would run, and has no key that the tool does not declare. */
export function fitsExactly(tool: JudgedTool, call: ToolCall, options: JudgeOptions): boolean {
  const verdict = judge(tool, call.arguments, options);
  if (verdict.outcome === "invalid" || !tool.inputSchema) return false;
  const { names } = signatureOf(schemaOf(tool.inputSchema, "full"));
  return Object.keys(verdict.input).every((key) => names.has(key));
}

function refuseText(
  call: ToolCall,
  why: Exclude<InText, "recovered">,
  tool: JudgedTool | undefined,
  tools: Toolbox<JudgedTool>,
  options: JudgeOptions,
): Verdict {
  if (!call.cutOff) return refuse.callInText(why, tools.names());
  return refuse.truncated(refusalSubject(tool ?? { name: call.name }, options), "", call.cutOff);
}

/** The name of a call that the provider could not parse may be lost, or a guess. */
function refuseUnknown(call: ToolCall, tools: Toolbox<JudgedTool>): Verdict {
  if (call.cutOff !== "malformed") return refuse.unknownTool(qualifiedName(call), tools.names());
  return refuse.truncated(
    refusalSubject({ name: call.name }, undefined),
    call.arguments,
    call.cutOff,
  );
}

export function toolboxOf<Tool extends JudgedTool & Named>(tools: readonly Tool[]): Toolbox<Tool> {
  return { names: () => tools.map(qualifiedName), find: (call) => findTool(tools, call) };
}
