import { version } from "../../../package.json";
import { isObject, isWritable, type JsonObject, parseJson } from "../../core/json";
import type { ToolDefinition } from "../../core/types";
import type { StepRecord } from "../steps/step";
import type { Transcript } from "./transcript";

interface AtifStep extends JsonObject {
  tool_calls?: JsonObject[];
  observation?: { results: JsonObject[] };
}

const FINISH_REASONS: Partial<Record<string, string>> = {
  "token-limit": "length",
  "context-window": "model_context_window_exceeded",
  "content-filter": "content_filter",
  "provider-error": "error",
  interrupted: "interrupted",
};

/** A conversation in the Agent Trajectory Interchange Format. What that has no field for is under `extra`. */
export async function toAtif(
  transcript: Transcript,
  tools: readonly ToolDefinition[],
): Promise<object> {
  const { run, conversation, note } = transcript;
  const { id, head, replies } = conversation;
  const steps: AtifStep[] = [];
  const calls = new Map<number | undefined, { holder: AtifStep; call: JsonObject }>();
  const observe = (holder: AtifStep, result: JsonObject): void => {
    holder.observation ??= { results: [] };
    holder.observation.results.push(result);
  };
  const lastReply = (record: StepRecord): AtifStep => {
    if (steps.at(-1)?.source !== "agent")
      steps.push(stepOf({ ...record, type: "assistant", text: "" }));
    return steps.at(-1) as AtifStep;
  };
  for (const record of await transcript.read(conversation.steps)) {
    if (record.type === "call") {
      const holder = lastReply(record);
      // Logged ids repeat, and the format pairs by id alone.
      const call = {
        tool_call_id: `call_${id}_${record.step}`,
        function_name: record.tool ?? "",
        ...argumentsOf(record),
      };
      holder.tool_calls = [...(holder.tool_calls ?? []), call];
      calls.set(record.step, { holder, call });
      const reason = FINISH_REASONS[record.cutOff ?? ""];
      if (reason) holder.extra = { finish_reason: reason };
      if (record.action === "asked-again" && record.message)
        observe(holder, {
          source_call_id: call.tool_call_id,
          content: record.message,
          extra: { is_error: true },
        });
    } else if (record.type === "result") {
      const { holder = lastReply(record), call } = calls.get(record.call) ?? {};
      if (call && record.arguments) Object.assign(call, argumentsOf(record, call.extra));
      observe(holder, resultOf(record, call?.tool_call_id));
    } else {
      steps.push(stepOf(record));
    }
  }
  const definitions = tools.map(({ name, description, inputSchema }) => ({
    type: "function",
    function: { name, description, parameters: inputSchema },
  }));
  return {
    schema_version: "ATIF-v1.7",
    session_id: run.id,
    trajectory_id: `${run.id}-${id}`,
    agent: {
      name: head.agent ?? "unknown",
      version: "unknown",
      model_name: replies.find(({ model }) => model)?.model,
      tool_definitions: definitions.length > 0 ? definitions : undefined,
    },
    steps: (steps.length > 0 ? steps : [{ source: "system", message: "" }]).map((step, at) => ({
      step_id: at + 1,
      ...step,
    })),
    notes: [`Exported by Toolmend ${version}.`, note].filter(Boolean).join(" "),
    extra: { task_name: head.name, passed: head.passed, reward: head.reward },
  };
}

function stepOf({ type, text = "", time, history, status, ...reply }: StepRecord): AtifStep {
  const step = {
    timestamp: time === undefined ? undefined : new Date(time).toISOString(),
    source: type === "assistant" ? "agent" : type === "user" ? "user" : "system",
    message: text,
    is_copied_context: history,
  };
  if (type === "system" || type === "user") return step;
  if (type === "compaction")
    return { ...step, extra: { context_management: { type, boundary: "replace" } } };
  if (type !== "assistant") return { ...step, extra: { event: type, status } };
  const reason = FINISH_REASONS[reply.cutOff ?? ""];
  return {
    ...step,
    model_name: reply.model,
    reasoning_content: reply.reasoning,
    metrics: reply.tokens === undefined ? undefined : { extra: { total_tokens: reply.tokens } },
    extra: reason && { finish_reason: reason },
  };
}

/** Text that is no object, or holds a number that parsing would round, is kept as it was sent. */
function argumentsOf(
  { arguments: sent, id, verdict }: StepRecord,
  extra: unknown = { id, verdict },
): JsonObject {
  const input = sent === undefined ? undefined : parseJson(sent);
  const isPlain = isObject(input) && isWritable(input);
  return {
    arguments: isPlain ? input : {},
    extra: { ...(extra as object), raw_arguments: isPlain ? undefined : sent },
  };
}

function resultOf({ result, text, inferred, stopped }: StepRecord, callId: unknown): JsonObject {
  const extra =
    result === "answered" ? undefined : { is_error: result === "failed", inferred, stopped };
  return { source_call_id: callId, content: text, extra };
}
