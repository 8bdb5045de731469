import { isCutOff } from "../core/cutOff";
import type { JsonObject } from "../core/json";
import { isObject, nonEmpty } from "../core/json";
import { isInText } from "../core/messages/retryMessage";
import type { AgentRefusal, Format, Match } from "../formats/format";
import { call, OPAQUE, REJECTION_REASONS } from "../formats/format";
import { isFollowUp } from "./follow/followUp";

export const EVENT_TYPES = {
  repaired: "worker:tool-input-repaired",
  invalid: "worker:tool-input-invalid",
} as const;

/** Stands for each character of a secret. It is a letter, so that to a repair a word stays a word. */
export const MASK = "x";

/** What the proxy did about a call. */
export type Action = "repaired" | "asked-again" | "passed-on" | "withheld" | "watched";

/** Other harnesses do not publish their keys, so any top-level value may name the type. */
export function eventOutcome(line: JsonObject): keyof typeof EVENT_TYPES | undefined {
  for (const key in line) {
    if (line[key] === EVENT_TYPES.repaired) return "repaired";
    if (line[key] === EVENT_TYPES.invalid) return "invalid";
  }
  return undefined;
}

/** Whether an event's call was only watched, or found in a log. */
export function isObservedEvent(line: unknown): boolean {
  return isObject(line) && (line.action === "watched" || "origin" in line);
}

function readCapturedEvent(line: JsonObject): Match | undefined {
  const captured = line.call;
  if (!isObject(captured) || !eventOutcome(line)) return undefined;
  // Without its arguments the call cannot be judged again, and they are never made up.
  const rejection = readRejection(captured.rejection);
  if (!("arguments" in captured) && !rejection) return OPAQUE;
  return call(captured.id, captured.tool, {
    arguments: captured.arguments,
    argumentsAt: ["call", "arguments"],
    nameAt: ["call", "tool"],
    truncated: captured.truncated === true,
    cutOff: isCutOff(captured.cutOff) ? captured.cutOff : undefined,
    namespace: nonEmpty(captured.namespace),
    inText: isInText(captured.inText) ? captured.inText : undefined,
    model: nonEmpty(captured.model),
    asLogged: nonEmpty(line.asLogged),
    rejection,
    captured,
  });
}

function readRejection(value: unknown): AgentRefusal | undefined {
  if (!isObject(value) || typeof value.error !== "string") return undefined;
  const reason = REJECTION_REASONS.find((known) => known === value.reason);
  return reason && { reason, error: value.error };
}

/** A run's events file, read as a log of the calls that it captured. */
export const eventsLog: Format = {
  detect: /worker:tool-input-/,
  read: [
    { on: ["call"], read: readCapturedEvent },
    // The call in a follow-up was valid, and a run's events are only those that were not.
    { on: ["follows"], read: (line) => (isFollowUp(line) ? OPAQUE : undefined) },
  ],
};
