import { isObject, type JsonObject, nonEmpty, parseJson, valueAt } from "../../core/json";
import { valueText } from "../../formats/content";
import { describeDetail } from "../detailLine";
import type { Action } from "../eventFormat";
import type { IndexedEvent, LinePlace } from "../eventGroup";
import type { Sequel } from "../follow/sequel";
import type { Run } from "../run";
import type { StepRecord } from "../steps/step";
import { type Conversation, StepIndex } from "../steps/stepIndex";
import type { Transcript } from "./transcript";

/** A loop may be thousands of calls long. */
const SHOWN_AROUND = 50;

/**
 * All that a run with no steps shows of an event's conversation: the refusals that led to it, and the
 * calls that followed. Each step stands at its line in the events file. `repair` judges a line again.
 */
export async function episodeOf(
  run: Run,
  event: IndexedEvent,
  repair: (line: string, at: LinePlace) => Promise<string | undefined>,
): Promise<Transcript> {
  const before = followLinks(event, ({ place }) => place.sequel?.previous).reverse();
  const chain = [...before, event, ...followLinks(event, ({ place }) => place.sequel?.end?.next)];
  const index = new StepIndex();
  const records: StepRecord[] = [];
  const add = (step: Omit<StepRecord, "conversation" | "step">, at: LinePlace): number => {
    const record = { conversation: 1, step: records.length, ...step };
    index.add(record, at);
    return records.push(record) - 1;
  };
  const addCall = (call: Partial<StepRecord>, at: LinePlace, result: Sequel["result"]): void => {
    add({ type: "assistant" }, at);
    const step = add({ ...call, type: "call" }, at);
    if (result) add({ type: "result", call: step, result: result.is }, result.at);
  };
  const read = async (at: LinePlace): Promise<[string, JsonObject]> => {
    const [text = ""] = await run.log.linesAt([at]);
    const line = parseJson(text);
    return [text, isObject(line) ? line : {}];
  };

  add({ type: "conversation", name: `${event.group.agentId ?? "An agent"}'s calls` }, event.place);
  for (const { group, place } of chain) {
    const [text, line] = await read(place);
    const { tool, outcome } = group.detail;
    const { end, result, nextResult } = place.sequel ?? {};
    const call = {
      ...{ ...sentIn(line.call), tool, verdict: outcome, time: place.time, cutOff: place.cutOff },
      detail: describeDetail(group.detail),
      origin: nonEmpty(line.origin),
      message: nonEmpty(line.message),
      action: nonEmpty(line.action) as Action | undefined,
      repaired: outcome === "repaired" && place.captured ? await repair(text, place) : undefined,
    };
    addCall(call, place, result);
    if (end?.ending !== "recovered" || end.next) continue;
    const [, { next }] = await read(end.at);
    addCall({ tool, ...sentIn(next), verdict: "valid" }, end.at, nextResult);
  }
  return {
    run,
    conversation: index.get(1) as Conversation,
    note: `${endOf(chain.at(-1) ?? event)}This run holds no steps, so only this call and its retries are shown.`,
    read: async (steps) => steps.map((step) => records[step.step] ?? step),
  };
}

function sentIn(call: unknown): Partial<StepRecord> {
  const [sent, tool] = [valueAt(call, ["arguments"]), nonEmpty(valueAt(call, ["tool"]))];
  const text = sent === undefined ? undefined : valueText(sent);
  return { ...(tool && { tool }), arguments: text, digest: text };
}

function endOf({ place: { sequel } }: IndexedEvent): string {
  return sequel?.end?.ending === "abandoned" ? "The model never called this tool again. " : "";
}

function followLinks(
  from: IndexedEvent,
  step: (event: IndexedEvent) => IndexedEvent | undefined,
): IndexedEvent[] {
  const events: IndexedEvent[] = [];
  for (let event = step(from); event && events.length < SHOWN_AROUND; event = step(event))
    events.push(event);
  return events;
}
