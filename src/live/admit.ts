import { cutOffOf } from "../core/cutOff";
import type { JsonObject } from "../core/json";
import { cut, isObject } from "../core/json";
import { judgeAccepted, judgeMade } from "../core/judge";
import type { Judged } from "../core/judgeCall";
import { afterRepairs, isOfWholeCall, judgeCall, toolboxOf } from "../core/judgeCall";
import { settingsOf } from "../core/settings";
import type { Settings, ToolCall, ToolDefinition } from "../core/types";
import type { Verdict } from "../core/verdict";
import { messageOf } from "../io/problem";
import { findMisspelt, readSettings, SETTING_KEYS } from "../project/settings";
import type { WorkerRecorder } from "../runs/recorder";
import { copyOf } from "./copy";

/** A call that the core has passed. */
export interface ToolUse {
  name: string;
  /** Repaired, and as the hooks before this one left it. */
  input: Record<string, unknown>;
  /** As the model sent it, but under the tool's real name. */
  call: ToolCall;
  signal: AbortSignal | undefined;
}

type MaybeAsync<Value> = Value | PromiseLike<Value>;

/** Runs before the gate. It may rewrite the input or deny the call. If it throws, the call is denied. */
export type Hook = (
  use: ToolUse,
  // biome-ignore lint/suspicious/noConfusingVoidType: a hook that only observes returns nothing
) => MaybeAsync<void | { input: Record<string, unknown> } | { deny: string }>;

/** The last word on a call. Only `true` lets it run, exactly as it was shown. If it throws, the call is denied. */
export type Gate = (use: ToolUse) => MaybeAsync<boolean | { deny: string }>;

export interface ToolPathOptions extends Settings {
  hooks?: readonly Hook[];
  gate?: Gate;
  /** Default: detail lines go to standard error. */
  recorder?: WorkerRecorder;
}

export type Admission = { input: Record<string, unknown> } | { message: string };

export interface LiveTool extends ToolDefinition {
  /** The tool's own validator, which may take more than its JSON Schema says. */
  accepts?(input: JsonObject): Promise<boolean>;
}

/** Throws a `TypeError` for options that would silently turn a check off. */
export function checkOptions(options: ToolPathOptions): void {
  const guards = Object.entries(options).flatMap(([key, value]) =>
    [value].flat().some((item) => typeof item === "function") ? key : [],
  );
  const read =
    findMisspelt(Object.keys(options), SETTING_KEYS) ??
    findMisspelt(guards, ["gate", "hooks"]) ??
    readSettings({ ...options });
  if ("cause" in read) throw new TypeError(`In Toolmend's options, ${read.cause}.`);
}

export type LiveCall = Judged<LiveTool>;

/** The call is copied first, so nothing that happens to it later reaches the reply that held it. */
export function prepare(
  sent: ToolCall,
  tools: readonly LiveTool[],
  options: ToolPathOptions,
): LiveCall {
  const cutOff = cutOffOf(sent);
  return judgeCall(
    { ...sent, arguments: copyOf(sent.arguments), ...(cutOff && { cutOff }) },
    toolboxOf(tools),
    options,
  );
}

/** Takes a judged call past the hooks and the gate. An abort answers at once. Never rejects. */
export async function admit(
  { call, tool, verdict }: LiveCall,
  options: ToolPathOptions,
  signal: AbortSignal | undefined,
): Promise<Admission> {
  if (verdict.outcome === "invalid") return { message: verdict.message };
  const cancelled = (): Admission => notRun(call, "it was cancelled");
  try {
    const admission = await unlessAborted(
      permit(call, tool ?? { ...call, inputSchema: {} }, verdict.input, options, signal),
      signal,
      cancelled,
    );
    return signal?.aborted ? cancelled() : admission;
  } catch (error) {
    return notRun(call, `a check on it failed: ${messageOf(error)}`);
  }
}

/** Each hook and the gate get a copy of their own, so no edit, however late, changes what runs unseen. */
async function permit(
  call: ToolCall,
  tool: LiveTool,
  prepared: JsonObject,
  options: ToolPathOptions,
  signal: AbortSignal | undefined,
): Promise<Admission> {
  const { hooks = [], gate } = options;
  let input = copyOf(prepared);
  const show = (): ToolUse => ({
    name: tool.name,
    input: copyOf(input),
    call: copyOf(call),
    signal,
  });
  for (const hook of hooks) {
    if (signal?.aborted) return notRun(call, "it was cancelled");
    const use = show();
    const answer: unknown = await hook(use);
    if (isObject(answer) && "deny" in answer) return denied(call, answer);
    // A hook may also have changed its copy in place.
    const left = copyOf(isObject(answer) && "input" in answer ? (answer.input ?? null) : use.input);
    const again = await withOwnValidator(
      tool,
      left,
      judgeMade(tool, left, settingsOf(options)),
      options,
    );
    if (again.outcome === "invalid") {
      return notRun(
        call,
        `a hook changed its arguments so that they no longer match its input schema: ${again.issues[0]?.problem}`,
      );
    }
    input = again.input;
  }
  if (signal?.aborted) return notRun(call, "it was cancelled");
  const answer = gate ? await gate(show()) : true;
  return answer === true ? { input } : denied(call, answer);
}

/** Input that the tool's own validator takes as sent needs no repair, and deserves no refusal. */
export async function withOwnValidator(
  tool: LiveTool,
  input: unknown,
  verdict: Verdict,
  options: ToolPathOptions,
): Promise<Verdict> {
  const settled =
    verdict.outcome === "valid" ||
    (verdict.outcome === "invalid" && verdict.reason !== "schema-mismatch");
  if (settled || !isObject(input) || !(await tool.accepts?.(copyOf(input)))) return verdict;
  const earlier = verdict.outcome === "repaired" ? verdict.repairs.filter(isOfWholeCall) : [];
  const accepted = judgeAccepted(tool, input, settingsOf(options));
  return accepted ? afterRepairs(earlier, accepted) : verdict;
}

/** Settles as `work` does, or with `onAbort` as soon as the signal fires. */
export function unlessAborted<Result>(
  work: Promise<Result>,
  signal: AbortSignal | undefined,
  onAbort: () => Result,
): Promise<Result> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => resolve(onAbort());
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

function denied(call: ToolCall, answer: unknown): Admission {
  const reason = isObject(answer) && typeof answer.deny === "string" ? answer.deny : "";
  return notRun(call, reason ? `it was denied: ${reason}` : "it was denied");
}

export function notRun({ name }: ToolCall, cause: string): { message: string } {
  return {
    message: `Error: tool "${cut(name, 200)}" was not run because ${cause}${/[.!?]$/.test(cause) ? "" : "."}`,
  };
}
