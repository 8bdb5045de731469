import type { Detail } from "../detailLine";
import { CUT_OFF_CAUSES } from "../findings/endings";
import type { Cause } from "../findings/occurrence";
import type { StepRecord } from "../steps/step";
import type { SpanAttributes } from "./tracer";

// By OpenTelemetry's GenAI conventions. What they have no name for is under `toolmend`.

/** Of the steps of one request: what was new in it, and then its reply or its error. */
export function requestAttributes(steps: readonly StepRecord[]): SpanAttributes {
  const last = (...types: StepRecord["type"][]): StepRecord | undefined =>
    steps.findLast(({ type }) => types.includes(type));
  const [reply, failure, cut] = [last("assistant"), last("error", "aborted"), last("truncation")];
  const ending = reply?.cutOff && CUT_OFF_CAUSES[reply.cutOff]?.cause;
  const failed: Cause | undefined =
    failure && (failure.type === "aborted" ? "aborted" : "provider-error");
  return {
    "gen_ai.operation.name": "chat",
    "gen_ai.input.messages": messagesOf(
      steps.filter(({ type }) => type === "system" || type === "user"),
    ),
    "gen_ai.output.messages": messagesOf(reply ? [reply] : []),
    "error.type": failure && String(failure.status ?? failed),
    "toolmend.cause": failed ?? ending ?? (cut && "prompt-cut"),
    "toolmend.context_size": cut?.contextSize,
  };
}

export function callAttributes(
  call: StepRecord,
  detail: Detail | undefined,
  result: StepRecord | undefined,
): SpanAttributes {
  const isRefused = call.verdict === "invalid" && result?.result !== "succeeded";
  const refusal = isRefused
    ? ((call.cutOff && CUT_OFF_CAUSES[call.cutOff]?.cause) ?? "malformed")
    : undefined;
  const cause: Cause | undefined =
    refusal ?? (result?.result === "failed" ? "tool-failed" : undefined);
  return {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": call.tool,
    "gen_ai.tool.type": "function",
    "gen_ai.tool.call.id": call.id,
    "gen_ai.tool.call.arguments": call.repaired ?? call.arguments ?? result?.arguments,
    "gen_ai.tool.call.result": result?.text,
    "error.type": cause,
    "toolmend.cause": cause,
    "toolmend.outcome": call.verdict,
    "toolmend.action": call.action,
    "toolmend.repairs": detail?.repairs.length ? detail.repairs.map(({ kind }) => kind) : undefined,
    "toolmend.reason": detail?.reason,
  };
}

function messagesOf(steps: readonly StepRecord[]): string | undefined {
  const messages = steps
    .filter(({ text }) => text)
    .map(({ type: role, text: content, cutOff }) => ({
      role,
      parts: [{ type: "text", content }],
      finish_reason: role === "assistant" ? (cutOff ?? "stop") : undefined,
    }));
  return messages.length > 0 ? JSON.stringify(messages) : undefined;
}
