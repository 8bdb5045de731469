import {
  asSchema,
  gateway,
  InvalidToolInputError,
  type LanguageModel,
  wrapLanguageModel,
} from "ai";
import { isOnlyText, nameFor } from "../../apis/history";
import { isBlank, isObject, parseJson } from "../../core/json";
import { toolboxOf } from "../../core/judgeCall";
import { findTool } from "../../core/names";
import { profileOf } from "../../core/repairs/profiles";
import type { ToolCall } from "../../core/types";
import { endCall, endCalls } from "../../formats/endings";
import type { ReadCall, ReplyText } from "../../formats/format";
import type { CallsInText } from "../../formats/replyText";
import { callsInText, newCallId, offerOf, toolsForText } from "../../formats/replyText";
import type { OfferedTools } from "../../formats/templates/template";
import type { LiveCall, LiveTool, ToolPathOptions } from "../admit";
import { admit, notRun, prepare, withOwnValidator } from "../admit";
import { type ReportResult, record, recordAnswer } from "../record";
import { awaitingApproval, guardApprovals, rememberAdmitted } from "./approvals";
import { type MadeCall, textOf, withOwnIds } from "./callParts";
import type { ReplyHandler } from "./middleware";
import { callMiddleware } from "./middleware";
import { withResults } from "./results";
import type { CallPart, LoopSettings, RepairHook, SdkRequest } from "./types";

/** A call that the SDK may not run as it is. */
type Withheld = { sent: CallPart } & (
  | { is: "refused"; message: string }
  /** The SDK would have asked the loop's own repair hook about it, so that has the first word. */
  | { is: "for-own-hook"; judged: LiveCall; cause: unknown }
);

/**
 * The tool path of one `generateText` or `streamText`. The SDK's repair hook never fires for a call
 * that it finds valid, and knows no finish reason, so the work is done in middleware. A withheld call
 * leaves it with a token in place of its input. That is no JSON, so the SDK cannot run it and asks
 * the repair hook, which puts our message on the error.
 */
export class ToolPath implements ReplyHandler {
  private readonly withheld = new Map<string, Withheld>();
  /** For each call of the last reply, by its id. */
  private readonly resultRecorders = new Map<string, ReportResult>();
  private readonly ownHook: RepairHook | undefined;
  /** Undefined until the model has replied. */
  private request: SdkRequest | undefined;

  constructor(
    private readonly options: ToolPathOptions,
    private readonly given: LoopSettings,
  ) {
    this.ownHook = given.repairToolCall ?? given.experimental_repairToolCall;
  }

  settings(): LoopSettings {
    const { given, options } = this;
    const prepareStep = given.prepareStep ?? given.experimental_prepareStep;
    const middleware = callMiddleware(this);
    const tools =
      given.tools &&
      withResults(given.tools, (id) =>
        this.request ? this.resultRecorders.get(id) : awaitingApproval(options).get(id),
      );
    return {
      ...given,
      tools: tools && guardApprovals(tools, options, () => this.request === undefined),
      // A step may choose a model of its own, so each step's is wrapped.
      prepareStep: async (step) => {
        const prepared = await prepareStep?.(step);
        const model = resolveModel(prepared?.model ?? step.model, step.model);
        return { ...prepared, model: wrapLanguageModel({ model, middleware }) };
      },
      ...(given.repairToolCall && { repairToolCall: this.repair }),
      experimental_repairToolCall: this.repair,
    };
  }

  begin(request: SdkRequest): OfferedTools | undefined {
    this.request = request;
    const tools = this.offered();
    const readsText = profileOf(this.options).readsText && tools.length > 0;
    return readsText ? toolsForText(toolboxOf(tools), this.options) : undefined;
  }

  async pass(
    parts: CallPart[],
    text: ReplyText,
    { endsInCall, tokens, damagedFrom }: Parameters<ReplyHandler["pass"]>[2],
  ): ReturnType<ReplyHandler["pass"]> {
    const all = parts.map((part) => ({ part, call: this.callOf(part) }));
    for (const { call } of all.slice(damagedFrom ?? all.length)) endCall(call, "provider-error");
    const made = withOwnIds(all);
    if (endsInCall)
      endCalls(
        made.map(({ call }) => call),
        text.ending,
      );
    const inText = parts.length === 0 ? this.callsInText(text) : undefined;
    const passed: CallPart[] = [];
    let anyRuns = false;
    const calls = inText?.calls.map((call) => this.asPart(call)) ?? made;
    if (calls.length > 0) this.resultRecorders.clear();
    const turn = { calls: calls.length, tokens };
    if (calls.length === 0 && text.ending === "finished") recordAnswer(this.options);
    for (const { part, call } of calls) {
      const judged = await this.judge(call);
      const recordResult = record(judged, this.offered(), this.options, turn);
      const cause =
        this.ownHook && !call.cutOff && !call.inText && (await this.whySdkRejects(part));
      // What the loop's own hook makes of a call says nothing of Toolmend's repair.
      if (!cause) this.resultRecorders.set(part.toolCallId, recordResult);
      if (!cause && this.given.tools?.[judged.call.name]?.needsApproval)
        awaitingApproval(this.options).set(part.toolCallId, recordResult);
      const result = cause
        ? ({ is: "for-own-hook", sent: part, judged, cause } as const)
        : await this.permit(part, judged);
      anyRuns ||= !("is" in result) || result.is === "for-own-hook";
      passed.push("is" in result ? this.withhold(result) : result);
    }
    return { parts: passed, anyRuns, prose: inText?.prose };
  }

  private callsInText(text: ReplyText): CallsInText | undefined {
    const { request, options } = this;
    if (!request || !this.begin(request)) return undefined;
    const offer = { ...offerOf(request.params), tools: toolboxOf(this.offered()) };
    return callsInText({ ...text, model: request.model.modelId }, offer, options);
  }

  /** The SDK's loop goes on only after a call, so even the refusal of mere text needs one. */
  private asPart({ written: _written, ...found }: ReadCall): MadeCall {
    const call = { ...found, id: newCallId() };
    const input = isOnlyText(call) ? "{}" : String(call.arguments);
    // The SDK throws unless a tool that the request forces was called.
    const choice = this.request?.params.toolChoice;
    const toolName = isOnlyText(call) && choice?.type === "tool" ? choice.toolName : nameFor(call);
    return { call, part: { type: "tool-call", toolCallId: call.id, toolName, input } };
  }

  private readonly repair: RepairHook = async (failure) => {
    const { toolCall, error } = failure;
    const withheld = this.withheld.get(toolCall.input);
    toolCall.input = withheld?.sent.input ?? toolCall.input;
    const result = withheld?.is === "refused" ? withheld : await this.askOwnHook(failure, withheld);
    if (!result || !("is" in result)) return result ?? null;
    // Returning nothing sends this error's text to the model. A thrown one would get a prefix.
    Object.assign(error, { message: result.message, toString: () => result.message });
    return null;
  };

  /** Whatever the loop's own hook makes of a call must pass the gate too. */
  private async askOwnHook(
    failure: Parameters<RepairHook>[0],
    withheld: Extract<Withheld, { is: "for-own-hook" }> | undefined,
  ): Promise<CallPart | Extract<Withheld, { is: "refused" }> | undefined> {
    const { toolName, input: toolInput } = failure.toolCall;
    const error =
      withheld && InvalidToolInputError.isInstance(failure.error)
        ? new InvalidToolInputError({ toolName, toolInput, cause: withheld.cause })
        : failure.error;
    const theirs = await this.ownHook?.({ ...failure, error });
    if (theirs) return this.permit(theirs, await this.judge(this.callOf(theirs)));
    return withheld && this.permit(withheld.sent, withheld.judged);
  }

  private async judge(call: ToolCall): Promise<LiveCall> {
    const judged = prepare(call, this.offered(), this.options);
    const { tool, verdict } = judged;
    if (!tool || verdict.outcome === "valid" || typeof call.arguments !== "string") return judged;
    const sent = isBlank(call.arguments) ? {} : parseJson(call.arguments);
    return { ...judged, verdict: await withOwnValidator(tool, sent, verdict, this.options) };
  }

  private async permit(
    part: CallPart,
    judged: LiveCall,
  ): Promise<CallPart | Extract<Withheld, { is: "refused" }>> {
    const signal = this.request?.params.abortSignal;
    const admission = await admit(judged, this.options, signal);
    signal?.throwIfAborted();
    if ("message" in admission) return { is: "refused", sent: part, message: admission.message };
    const input = isObject(judged.call.arguments)
      ? admission.input.text
      : textOf(admission.input, part.input);
    if (typeof input !== "string") {
      return {
        is: "refused",
        sent: part,
        ...notRun(judged.call, "its repaired arguments cannot be written as JSON"),
      };
    }
    const passed = { ...part, toolName: judged.call.name, input };
    rememberAdmitted(this.options, passed, admission.input);
    return passed;
  }

  private withhold(withheld: Withheld): CallPart {
    const token = `withheld by Toolmend (${this.withheld.size})`;
    const sent = withheld.is === "refused" ? this.forHistory(withheld.sent) : withheld.sent;
    this.withheld.set(token, { ...withheld, sent });
    return { ...sent, input: token };
  }

  /** Hosts reject a history with a garbled name, or with arguments that are no object. */
  private forHistory(part: CallPart): CallPart {
    const { toolName: name, input } = part;
    const parsed = parseJson(input);
    return {
      ...part,
      toolName: findTool(this.offered(), { name }) ? name : nameFor({ name }),
      input: parsed === undefined || isObject(parsed) ? input : "{}",
    };
  }

  /** A provider's built-in tool has no schema here. Input that is no object reaches the gate as `text`. */
  private callOf({ toolCallId: id, toolName: name, input }: CallPart): ToolCall {
    const builtIn = this.request?.params.tools?.some(
      (tool) => tool.name === name && tool.type !== "function",
    );
    const freeText = builtIn && !isBlank(input) && !isObject(parseJson(input));
    return {
      id,
      name,
      arguments: freeText ? { text: input } : input,
      truncated: false,
      model: this.request?.model.modelId,
    };
  }

  private offered(): LiveTool[] {
    return (this.request?.params.tools ?? []).map((tool) => ({
      ...(tool.type === "function" ? tool : { name: tool.name, inputSchema: {} }),
      accepts: async (input) => (await this.validate(tool.name, input))?.success === true,
    }));
  }

  /** Undefined for a tool that has no validator of its own. */
  private async validate(
    name: string,
    input: unknown,
  ): Promise<{ success: boolean; error?: unknown } | undefined> {
    try {
      return await asSchema(this.given.tools?.[name]?.inputSchema).validate?.(input);
    } catch (error) {
      return { success: false, error };
    }
  }

  private async whySdkRejects({ toolName, input }: CallPart): Promise<unknown> {
    if (!findTool(this.offered(), { name: toolName })) return new Error("There is no such tool.");
    try {
      return (await this.validate(toolName, isBlank(input) ? {} : JSON.parse(input)))?.error;
    } catch (error) {
      return error;
    }
  }
}

function resolveModel(model: LanguageModel, usual: LanguageModel): SdkRequest["model"] {
  const resolved =
    typeof model === "string"
      ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(model)
      : model;
  // Version 7 adapts an older model when it wraps it, and version 6 does not.
  if (
    resolved.specificationVersion === "v2" &&
    typeof usual === "object" &&
    usual.specificationVersion === "v3"
  ) {
    throw new TypeError("withToolmend needs prepareStep to return a model made for AI SDK 6.");
  }
  return resolved as SdkRequest["model"];
}
