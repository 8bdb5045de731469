import { isCutOff } from "../core/cutOff";
import { isObject, type JsonObject, nonEmpty } from "../core/json";
import type { CutOff } from "../core/types";
import { type Detail, type EventOutcome, parseDetail, UNKNOWN } from "./detailLine";
import { eventOutcome } from "./eventFormat";
import { type EventId, isEventId } from "./follow/followUp";
import { idOf } from "./runFile";

/** A tool-input event, with its detail line still as text. */
export interface EventLine {
  /** Undefined for a bare detail line, which says its own. */
  outcome: EventOutcome | undefined;
  detail: string;
  agentId: string | undefined;
  step: string | undefined;
  /** The worker run's position in its step. */
  workerRun: number | undefined;
  /** What its follow-ups call it. */
  eventId: EventId | undefined;
  time: unknown;
  /** The event holds the call's arguments. */
  captured: boolean;
  /** Why the reply ended in its call, where the event says. */
  cutOff?: CutOff;
}

/** Undefined for any other event. Other harnesses' keys sit at the top or one level down. */
export function readEventLine(line: unknown): EventLine | undefined {
  const outcome = isObject(line) ? eventOutcome(line) : undefined;
  if (!isObject(line) || !outcome) return undefined;
  const detail = find(line, "detail") ?? "";
  const cutOff = cutOffIn(line.call);
  return {
    outcome,
    // Stored events may have one reason for every bad ending, and the cause only on the call.
    detail:
      cutOff === "interrupted" ? detail.replace(" reason=truncated", " reason=aborted") : detail,
    cutOff,
    agentId: find(line, "agentId"),
    step: idOf(line.step),
    workerRun: typeof line.workerRun === "number" ? line.workerRun : undefined,
    eventId: isEventId(line.eventId) ? line.eventId : undefined,
    time: line.ts ?? line.at ?? line.time ?? line.timestamp,
    captured: isObject(line.call) && "arguments" in line.call,
  };
}

export function bareEvent(detail: string): EventLine {
  return {
    outcome: undefined,
    detail,
    agentId: undefined,
    step: undefined,
    workerRun: undefined,
    eventId: undefined,
    time: undefined,
    captured: false,
  };
}

/** An event whose detail cannot be read still counts, under unknown names. */
export function detailOfEvent({ outcome, detail }: EventLine): Detail | undefined {
  const parsed = parseDetail(detail);
  if (!outcome || parsed?.outcome === outcome) return parsed;
  return {
    outcome,
    tool: parsed?.tool ?? UNKNOWN,
    model: parsed?.model ?? UNKNOWN,
    repairs: [],
    reason: undefined,
    fields: [],
  };
}

function cutOffIn(call: unknown): CutOff | undefined {
  if (!isObject(call)) return undefined;
  if (isCutOff(call.cutOff)) return call.cutOff;
  return call.truncated === true ? "token-limit" : undefined;
}

function find(line: JsonObject, key: string): string | undefined {
  const top = idOf(line[key]);
  if (top !== undefined) return top;
  return Object.values(line)
    .map((child) => (isObject(child) ? nonEmpty(child[key]) : undefined))
    .find(Boolean);
}
