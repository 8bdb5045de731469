import { isObject, type JsonObject, nonEmpty, parseJson, writeJson } from "../../core/json";
import type { Result } from "../../formats/results";
import type { Detail } from "../detailLine";
import { EVENT_TYPES } from "../eventFormat";
import type { IndexedEvent, LinePlace } from "../eventGroup";
import type { Run } from "../run";
import type { Cost } from "./followUp";

/** An event with the refusals that led to it and all that followed, read from its run's file. */
export interface Episode {
  run: Run;
  /** The event that was asked for. */
  event: IndexedEvent;
  /** In order, those that are not on the page too. */
  chain: IndexedEvent[];
  /** How many of the chain come before the first step, and after the last. */
  leftOut: [before: number, after: number];
  steps: EpisodeStep[];
}

export type EpisodeStep = { at: LinePlace; call: StepCall } & (
  | { is: "sent"; previous: StepCall | undefined; after: Cost | undefined }
  | {
      is: "told";
      message: string | undefined;
      isRepeated: boolean;
      action: unknown;
      isAgentsOwn: boolean;
    }
  | { is: "repaired" }
  | { is: "result"; result: Result | undefined }
  | { is: "end"; ending: "abandoned" | "unknown" }
);

export interface StepCall {
  tool: string;
  /** Undefined for a valid call. */
  detail: Detail | undefined;
  /** Where an import found it. */
  origin: string | undefined;
  /** Its arguments as text, and a line from which it can be judged again. Undefined if they were not captured. */
  captured: { text: string; line: number; asEvent: string } | undefined;
}

/** A loop may be thousands of calls long. */
const SHOWN_AROUND = 5;

/** Throws if the events can no longer be read. */
export async function readEpisode(run: Run, event: IndexedEvent): Promise<Episode> {
  const before = followLinks(event, ({ place }) => place.sequel?.previous).reverse();
  const after = followLinks(event, ({ place }) => place.sequel?.end?.next);
  const chain = [...before, event, ...after];
  const shown = [...before.slice(-SHOWN_AROUND), event, ...after.slice(0, SHOWN_AROUND)];
  const read = async (at: LinePlace): Promise<JsonObject> => {
    const line = parseJson((await run.log.linesAt([at]))[0] ?? "");
    return isObject(line) ? line : {};
  };

  const steps: EpisodeStep[] = [];
  let previous: StepCall | undefined;
  let cost: Cost | undefined;
  for (const { group, place: at } of shown) {
    const line = await read(at);
    const { end, result, nextResult } = at.sequel ?? {};
    const call = callIn(line, line.call, at, group.detail);
    steps.push({ is: "sent", at, call, previous, after: cost });
    [previous, cost] = [call, end];
    if (group.detail.outcome === "repaired") {
      steps.push({ is: "repaired", at, call });
      steps.push({ is: "result", at: result?.at ?? at, call, result: result?.is });
      continue;
    }
    const isAgentsOwn = isObject(line.call) && line.call.rejection !== undefined;
    const told = { message: nonEmpty(line.message), action: line.action, isAgentsOwn };
    const isRepeated = steps.findLast((step) => step.is === "told")?.message === told.message;
    steps.push({ is: "told", at, call, isRepeated, ...told });
    if (result) steps.push({ is: "result", at: result.at, call, result: result.is });
    if (end?.ending === "recovered" && !end.next) {
      const followUp = await read(end.at);
      const next = callIn(followUp, followUp.next, end.at, undefined);
      steps.push({ is: "sent", at: end.at, call: next, previous, after: cost });
      steps.push({
        is: "result",
        at: nextResult?.at ?? end.at,
        call: next,
        result: nextResult?.is,
      });
    } else if (!end?.next && result?.is !== "succeeded") {
      const ending = end?.ending === "abandoned" ? "abandoned" : "unknown";
      steps.push({ is: "end", at: end?.at ?? at, call, ending });
    }
  }
  const hidden = ({ length }: IndexedEvent[]): number => Math.max(0, length - SHOWN_AROUND);
  return { run, event, chain, leftOut: [hidden(before), hidden(after)], steps };
}

function followLinks(
  from: IndexedEvent,
  step: (event: IndexedEvent) => IndexedEvent | undefined,
): IndexedEvent[] {
  const events: IndexedEvent[] = [];
  for (let event = step(from); event; event = step(event)) events.push(event);
  return events;
}

function callIn(
  line: JsonObject,
  written: unknown,
  at: LinePlace,
  detail: Detail | undefined,
): StepCall {
  const call = isObject(written) ? written : {};
  const text = typeof call.arguments === "string" ? call.arguments : writeJson(call.arguments);
  // Only an event's call is ever checked, so a valid one is put in an event's place.
  const asEvent = writeJson(detail ? line : { type: EVENT_TYPES.repaired, call });
  return {
    tool: nonEmpty(call.tool) ?? detail?.tool ?? "",
    detail,
    origin: nonEmpty(line.origin),
    captured: text !== undefined && asEvent ? { text, line: at.line, asEvent } : undefined,
  };
}
