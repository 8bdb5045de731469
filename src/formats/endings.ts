import { isBlank, isEmptyObject, parseJson } from "../core/json";
import { jsonError } from "../core/messages/jsonError";
import type { CutOff, ToolCall } from "../core/types";

/** How a reply ended. A stream that just stops is "unfinished": many servers send no reason at all. */
export type Ending = CutOff | "finished" | "unfinished";

/** In lower case. One table serves every API, since routers pass on the reasons of others. */
export const STOP_REASONS: Readonly<
  Record<Exclude<Ending, "unfinished" | "unclosed">, readonly string[]>
> = {
  finished: [
    "stop",
    "end_turn",
    "stop_sequence",
    "tool_call",
    "tool_calls",
    "tool-calls",
    "function_call",
    "tool_use",
    "tooluse",
    "pause_turn",
    "compaction",
    "completed",
    "eos",
    "eos_token",
  ],
  "token-limit": ["length", "max_tokens", "max_output_tokens", "incomplete", "continuation"],
  "context-window": ["model_context_window_exceeded", "model_length"],
  "content-filter": [
    "content_filter",
    "content-filter",
    "content_filtered",
    "refusal",
    "guardrail_intervened",
    "sensitive",
    "safety",
    "recitation",
    "language",
    "blocklist",
    "prohibited_content",
    "spii",
    "image_safety",
    "image_prohibited_content",
    "image_recitation",
  ],
  malformed: [
    "malformed_function_call",
    "malformed_tool_use",
    "malformed_model_output",
    "unexpected_tool_call",
    "schema_enforcement_failed",
  ],
  "provider-error": [
    "error",
    "failed",
    "insufficient_system_resource",
    "server_timeout",
    "repetition",
    "too_many_tool_calls",
  ],
  interrupted: ["interrupted", "abort", "aborted", "cancelled", "network_error"],
  unknown: [
    "other",
    "image_other",
    "no_image",
    "finish_reason_unspecified",
    "in_progress",
    "queued",
  ],
};

const ENDINGS = new Map(
  Object.entries(STOP_REASONS).flatMap(([ending, reasons]) =>
    reasons.map((reason) => [reason, ending as Ending]),
  ),
);

/** What a reply's stop reasons say. A bad ending in any of them outweighs a good one in the others. */
export function endingOf(...reasons: unknown[]): Ending {
  let known: Ending | undefined;
  for (const reason of reasons) {
    if (typeof reason !== "string" || reason === "") continue;
    const ending = ENDINGS.get(reason) ?? ENDINGS.get(reason.toLowerCase()) ?? "unknown";
    if (ending !== "finished" && ending !== "unknown") return ending;
    if (known !== "finished") known = ending;
  }
  return known ?? "finished";
}

/** How Node, Bun and the providers' clients word a connection that ended early. Logs keep only the words. */
const DROPPED =
  /^terminated|\b(aborted|ECONNRESET|EPIPE|ETIMEDOUT)\b|socket hang up|premature close|fetch failed|network error|(connection|socket) (error|reset|lost|(was )?closed)|stream (ended|closed) (without|before)/i;

/** What ended a reply that failed with this message. */
export function endingOfError(message: unknown): CutOff {
  return typeof message === "string" && DROPPED.test(message) ? "interrupted" : "provider-error";
}

type Endable = Pick<ToolCall, "arguments" | "truncated" | "cutOff">;

/**
 * Marks what `ending` cut off in a reply whose last thing is the last of `calls`. Servers close a
 * cut-off call's JSON themselves, so after a bad ending that call is cut off however whole it looks.
 */
export function endCalls(calls: readonly Endable[], ending: Ending): void {
  const last = calls.at(-1);
  if (!last) return;
  // Some servers say that a reply with calls has finished, though it met the token limit.
  const stopsShort = ending === "finished" && !last.cutOff && isUnclosed(last.arguments);
  endCall(last, stopsShort ? "unclosed" : ending);
  // Some servers name all the calls before they send any arguments.
  for (let at = calls.length - 1; at > 0 && neverBegan(calls[at]?.arguments); at--) {
    const earlier = calls[at - 1];
    if (earlier && neverBegan(earlier.arguments)) endCall(earlier, ending);
  }
}

/** Where it is not known that the reply ended badly, arguments that are whole stand. */
export function endCall(call: Endable, ending: Ending): void {
  if (ending === "finished") return;
  if ((ending === "unknown" || ending === "unfinished") && !isIncomplete(call.arguments)) return;
  call.truncated = true;
  call.cutOff = ending === "unfinished" ? "interrupted" : ending;
}

function neverBegan(sent: unknown): boolean {
  return sent === undefined || sent === null || isBlank(sent);
}

/** An API that parses the input gives `{}` for arguments that never began. */
export function isIncomplete(sent: unknown): boolean {
  return neverBegan(sent) || isEmptyObject(sent) || isUnclosed(sent);
}

function isUnclosed(sent: unknown): boolean {
  return (
    typeof sent === "string" &&
    !isBlank(sent) &&
    parseJson(sent) === undefined &&
    jsonError(sent).position === sent.length
  );
}
