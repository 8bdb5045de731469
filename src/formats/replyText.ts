import { isCutOff } from "../core/cutOff";
import type { JsonObject } from "../core/json";
import { isBlank, isObject, listOf, nonEmpty, parseJson, valueAt } from "../core/json";
import type { JudgedTool } from "../core/judge";
import type { Toolbox } from "../core/judgeCall";
import { fitsExactly, resolveName } from "../core/judgeCall";
import { signatureOf } from "../core/messages/wording";
import { UNNAMED } from "../core/names";
import { schemaOf } from "../core/schema/schema";
import { settingsOf } from "../core/settings";
import type { InText, Settings } from "../core/types";
import type { ReadCall, ReplyText } from "./format";
import { type LoneCall, readLoneCall } from "./templates/loneCall";
import type { OfferedTools, Span } from "./templates/template";
import { readTextCalls, type TextCalls } from "./templates/textCalls";

/** What a request lets its model call. */
export interface Offer {
  tools: Toolbox<JudgedTool>;
  /** "none" if it forbids calls, or the only names that it allows. */
  choice: ToolChoice;
  requiresCall?: boolean;
  /** It asks for its answer as JSON, so an object that names a tool may be that answer. */
  wantsJson?: boolean;
}

export type ToolChoice = "none" | readonly string[] | undefined;

/** The calls that a reply left in its text, or one that stands for their refusal. */
export interface CallsInText {
  calls: ReadCall[];
  /** Where the calls were recovered: the reply's answer without them. */
  prose: string | undefined;
}

/**
 * Reads the calls that end a reply's text. Undefined if there are none.
 * A model also quotes and drafts calls, so all but the plainest are refused.
 */
export function callsInText(
  reply: ReplyText,
  { tools, choice, requiresCall, wantsJson }: Offer,
  settings: Settings,
): CallsInText | undefined {
  if (choice === "none") return undefined;
  const inReasoning = isBlank(reply.answer);
  const [text, at] = inReasoning
    ? [reply.reasoning, reply.reasoningAt]
    : [reply.answer, reply.answerAt];
  const found = readCalls(text, { tools, choice, wantsJson }, settings);

  const { model, alternative, ending } = reply;
  const cutOff = isCutOff(ending) && ending !== "unknown" ? ending : undefined;
  const refuse = (inText: InText, name: string | undefined, span: Span): CallsInText => {
    const call = {
      name: name || UNNAMED,
      arguments: text.slice(...span),
      inText,
      truncated: cutOff !== undefined,
      cutOff,
      model,
      alternative,
    };
    return { calls: [{ ...call, written: at && { at, inReasoning, span } }], prose: undefined };
  };
  if (found.is === "none") {
    if (reply.isRejected) return refuse("rejected", undefined, [0, text.length]);
    const why = reply.announcesCall ? "announced" : requiresCall ? "required" : undefined;
    if (!why || reply.hasCalls || ending !== "finished") return undefined;
    const call = { name: UNNAMED, arguments: "", inText: why, model, alternative } as const;
    return { calls: [call], prose: undefined };
  }
  if (found.is === "broken") return refuse(found.why, found.name, found.span);

  const whole: Span = [found.start, text.trimEnd().length];
  const stranger = found.calls.find((call) => {
    const tool = tools.find(call) ?? resolveName(call, tools, settings)?.tool;
    return !tool || (choice && !choice.includes(tool.name));
  });
  const first = found.calls[0]?.name;
  if (stranger) return refuse("not-offered", stranger.name, whole);
  // A stream that just stopped may have had more calls to come, or words that made these an example.
  if (cutOff || ending === "unfinished") return refuse("broken", first, whole);
  if (settings.textCalls !== "trailing") {
    if (inReasoning || found.inThinking) return refuse("in-reasoning", first, whole);
    if (found.afterProse) return refuse("after-prose", first, whole);
  }
  const calls = found.calls.map((call) => ({
    name: call.name,
    arguments: call.arguments,
    inText: "recovered" as const,
    model,
    alternative,
    written: at && { at, inReasoning, ...call },
  }));
  return { calls, prose: inReasoning ? reply.answer : text.slice(0, found.start).trimEnd() };
}

/** A call in no known template is taken only if it would then run, with no key that its tool lacks. */
function readCalls(text: string, { tools, wantsJson }: Offer, settings: Settings): TextCalls {
  if (wantsJson && parseJson(text) !== undefined) return { is: "none" };
  const inTemplate = readTextCalls(text, toolsForText(tools, settings));
  if (inTemplate.is === "calls" || wantsJson) return inTemplate;
  const lone = readLoneCall(text, tools.names());
  if (!lone) return inTemplate;
  const { name, span, call } = lone;
  const tool = tools.find({ name });
  const options = { ...settingsOf(settings), keepsText: true };
  if (call && tool && !mayLoseField(lone, tool) && fitsExactly(tool, call, options)) {
    return { is: "calls", calls: [call], afterProse: false, inThinking: false, start: span[0] };
  }
  return inTemplate.is === "none" ? { is: "broken", why: "other-syntax", name, span } : inTemplate;
}

/** In `{"tool": "drop", "id": "7", "args": {}}`, the id may be the call's or the tool's. */
function mayLoseField({ call, around }: LoneCall, { inputSchema }: JudgedTool): boolean {
  const { names } = signatureOf(schemaOf(inputSchema, "full"));
  const sent = parseJson(call?.arguments ?? "");
  return around.some((key) => names.has(key) && valueAt(sent, [key]) === undefined);
}

export function toolsForText(tools: Toolbox<JudgedTool>, settings: Settings): OfferedTools {
  return {
    get names() {
      return tools.names();
    },
    schemaFor: (name) =>
      (tools.find({ name }) ?? resolveName({ name }, tools, settings, "name")?.tool)?.inputSchema,
  };
}

/** A request's `tool_choice` and `response_format`, in any API's dialect. */
export function offerOf(request: JsonObject | undefined): Omit<Offer, "tools"> {
  const choice = CHOICE_PATHS.map((path) => valueAt(request, path)).find(Boolean);
  const mode = isObject(choice)
    ? (valueAt(choice, ["allowed_tools", "mode"]) ??
      choice.mode ??
      choice.type ??
      Object.keys(choice)[0])
    : choice;
  const requiresCall = /^(?:required|any|function|tool)$/i.test(String(mode));
  // Ollama takes a schema as its `format`.
  const wantsJson =
    isObject(request?.format) ||
    FORMAT_PATHS.some((path) => /json/.test(nonEmpty(valueAt(request, path)) ?? ""));
  return { choice: namesAllowed(choice, mode), requiresCall, wantsJson };
}

function namesAllowed(choice: unknown, mode: unknown): ToolChoice {
  if (mode === "none" || mode === "NONE") return "none";
  if (!isObject(choice)) return undefined;
  const allowed = valueAt(choice, ["allowed_tools", "tools"]) ??
    choice.tools ??
    choice.allowedFunctionNames ?? [choice];
  const names = listOf(allowed).flatMap(
    (entry) =>
      nonEmpty(entry) ??
      NAME_PATHS.map((path) => nonEmpty(valueAt(entry, path))).find(Boolean) ??
      [],
  );
  return names.length > 0 ? names : undefined;
}

const CHOICE_PATHS = [
  ["tool_choice"],
  ["toolChoice"],
  ["function_call"],
  ["toolConfig", "toolChoice"],
  ["toolConfig", "functionCallingConfig"],
  ["config", "toolConfig", "functionCallingConfig"],
  ["tool_config", "function_calling_config"],
];
const FORMAT_PATHS = [
  ["response_format", "type"],
  ["responseFormat", "type"],
  ["text", "format", "type"],
  ["output_config", "format", "type"],
  ["output_format", "type"],
  ["generationConfig", "responseMimeType"],
  ["config", "responseMimeType"],
  ["format"],
];
const NAME_PATHS = [["name"], ["toolName"], ["function", "name"], ["tool", "name"]];

/** Nine letters and digits, which is the one form that Mistral's API takes. */
export function newCallId(): string {
  return crypto.randomUUID().replaceAll("-", "").slice(0, 9);
}
