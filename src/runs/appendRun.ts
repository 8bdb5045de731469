import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { groupBy } from "../core/collections";
import { isObject, type JsonObject, listOf, parseJson, valueAt } from "../core/json";
import { replaceFile } from "../io/replaceFile";
import { prettyJson } from "../json/print";
import { EVENTS_FILE } from "./eventLog";
import { followUpText, isFollowUp } from "./follow/followUp";
import { RUN_FILE } from "./run";
import { STEPS_FILE } from "./steps/step";
import { PRIVATE } from "./summaryFile";

const WORKER = ["steps", 0, "workerRuns", 0];
const COUNTERS = ["toolInputStats", "toolCallCounts", "uncheckedCalls", "toolResults"];

/** Adds a run of one worker and one conversation to another, as if that had gone on. False if that is damaged. */
export function appendRun(into: string, from: string): boolean {
  const linesOf = (folder: string, file: string): string[] =>
    readFileSync(join(folder, file), "utf8").split("\n").slice(0, -1);
  const recordsOf = (file: string): JsonObject[] =>
    linesOf(from, file).map(parseJson).filter(isObject);
  const both = (file: string): JsonObject[] =>
    [into, from]
      .map((folder) => parseJson(readFileSync(join(folder, file), "utf8")))
      .filter(isObject);
  const [[run, ownRun], tools] = [both(RUN_FILE), both("tools.json")];

  // No id is higher than the number of lines. Step 0 opens the conversation.
  const events = linesOf(into, EVENTS_FILE).length;
  const steps = linesOf(into, STEPS_FILE).length - 1;
  const newEvents = recordsOf(EVENTS_FILE)
    .map((event) => shifted(event, { eventId: events, follows: events, nextEvent: events }))
    .map((event) => (isFollowUp(event) ? followUpText(event) : JSON.stringify(event)));
  const newSteps = recordsOf(STEPS_FILE)
    .slice(1)
    .map((step) => JSON.stringify(shifted(step, { step: steps, call: steps, event: events })));

  const worker = valueAt(run, WORKER);
  if (!run || !isObject(worker)) return false;
  for (const key of COUNTERS) {
    const rows = summed(
      [worker, valueAt(ownRun, WORKER)].flatMap((of) => listOf(valueAt(of, [key]))),
    );
    if (rows.length > 0) worker[key] = rows;
  }
  const { updatedAt, finishedAt } = ownRun ?? {};
  const defined = new Map(
    tools.flatMap((file) => listOf(file.tools)).map((tool) => [JSON.stringify(tool), tool]),
  );

  replaceFile(join(into, "tools.json"), prettyJson({ tools: [...defined.values()] }), PRIVATE);
  appendFileSync(join(into, EVENTS_FILE), newEvents.map((line) => `${line}\n`).join(""));
  appendFileSync(join(into, STEPS_FILE), newSteps.map((line) => `${line}\n`).join(""));
  replaceFile(join(into, RUN_FILE), prettyJson({ ...run, updatedAt, finishedAt }), PRIVATE);
  return true;
}

function shifted(record: JsonObject, by: Record<string, number>): JsonObject {
  for (const [key, more] of Object.entries(by)) {
    const id = record[key];
    if (typeof id === "number") record[key] = id + more;
  }
  return record;
}

function summed(rows: readonly unknown[]): JsonObject[] {
  const alike = groupBy(rows.filter(isObject), (row) => JSON.stringify({ ...row, count: 0 }));
  return [...alike.values()].map((own) => ({
    ...own[0],
    count: own.reduce((sum, { count }) => sum + Number(count), 0),
  }));
}
