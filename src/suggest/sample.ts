import type { CheckedCall } from "../check/call";
import { checkText } from "../check/checkText";
import { groupBy } from "../core/collections";
import { parseJson, valueAt } from "../core/json";
import type { Toolbox } from "../core/judgeCall";
import { qualifiedName } from "../core/names";
import { settingsOf } from "../core/settings";
import type { Settings, ToolCall } from "../core/types";
import { isForeseen } from "../io/problem";
import { MIB } from "../io/text";
import type { Definition } from "../project/definition";
import type { FileContext } from "../project/fileContext";
import type { Project } from "../project/project";
import { formatDetail } from "../runs/detailLine";
import type { EventPlace, LinePlace } from "../runs/eventGroup";
import { newestFirst } from "../runs/findRuns";
import type { Run, RunEvent } from "../runs/run";
import { type GroupPart, type RunGroup, sizeOf } from "./eventSet";

/** A call as the model sent it, with all that it takes to judge it again. */
export interface CapturedCall {
  event: RunEvent;
  sent: ToolCall;
  tools: Toolbox<Definition>;
  /** Those that were in force for it. */
  settings: Settings;
  /** The input of the model's next call, where that was valid and is in the run. */
  retry: unknown;
  /** The same, whatever the verdict on that call. */
  next: unknown;
}

export interface Sample {
  calls: CapturedCall[];
  /** How many captured calls the limits have left unread. */
  leftOut: number;
}

const LIMITS = { runs: 50, calls: 1000, bytes: 8 * MIB };

/** Reads the captured calls of these events, or an even sample where there are too many. */
export async function readSample(groups: readonly RunGroup[], project: Project): Promise<Sample> {
  const captured = groups
    .map((runGroup) => ({
      ...runGroup,
      places: runGroup.group.events.filter((place) => place.captured),
    }))
    .filter(({ places }) => places.length > 0);
  const chosen = choose(captured);
  const calls: CapturedCall[] = [];
  for (const [run, events] of groupBy(chosen, (event) => event.run)) {
    events.sort((a, b) => a.place.line - b.place.line);
    calls.push(...(await readCalls(run, events, project)));
  }
  return { calls, leftOut: sizeOf(captured) - chosen.length };
}

/** Each kind of event gets its share, and the first of each comes early, so a rare one is not lost. */
function choose(captured: readonly GroupPart[]): RunEvent[] {
  const newest = [...new Set(captured.map(({ run }) => run))].sort(newestFirst);
  const runs = new Set(newest.slice(0, LIMITS.runs));
  const parts = captured.filter(({ run }) => runs.has(run));
  let bytes = 0;
  for (const { places } of parts) for (const place of places) bytes += bytesOf(place);
  const stride = Math.max(1, sizeOf(parts) / LIMITS.calls, bytes / LIMITS.bytes);
  const kinds = [...groupBy(parts, ({ group }) => formatDetail(group.detail)).values()]
    .map((alike) => everyNth(alike, stride))
    .sort((a, b) => b.length - a.length);
  let room = LIMITS.bytes;
  return [...kinds.flatMap((own) => own.slice(0, 1)), ...kinds.flatMap((own) => own.slice(1))]
    .slice(0, LIMITS.calls)
    .filter(({ place }) => {
      const fits = bytesOf(place) <= room;
      if (fits) room -= bytesOf(place);
      return fits;
    });
}

function everyNth(parts: readonly GroupPart[], stride: number): RunEvent[] {
  const events: RunEvent[] = [];
  let at = 0;
  for (const { run, group, places } of parts) {
    for (; at < places.length; at += stride) {
      events.push({ run, group, place: places.at(Math.floor(at)) as EventPlace });
    }
    at -= places.length;
  }
  return events;
}

async function readCalls(
  run: Run,
  events: readonly RunEvent[],
  project: Project,
): Promise<CapturedCall[]> {
  const lines = await linesOf(
    run,
    events.map(({ place }) => place),
  );
  const retried = events.filter(({ place }) => retryLineOf(place));
  const retryLines = await linesOf(
    run,
    retried.flatMap(({ place }) => retryLineOf(place) ?? []),
  );
  const retries = new Map(retried.map((event, at) => [event, parseJson(retryLines[at] ?? "")]));
  const { calls, context } = checkText(project, run.log.path, `${lines.join("\n")}\n`, "named");
  return calls.flatMap((call) => {
    const event = events[call.record.firstLine];
    const hasTools = call.definition !== undefined || call.toolNames !== undefined;
    // A verdict that rests on an agent's own error cannot be worked out again.
    if (!event || !hasTools || call.rejection || call.verdict.outcome === "unchecked") return [];
    const { sentName, namespace, truncated, cutOff, inText } = call;
    const name = sentName ?? call.name;
    const sent = { name, namespace, arguments: call.arguments, truncated, cutOff, inText };
    const line = retries.get(event);
    const retry = inputOf(valueAt(line, ["next", "arguments"]));
    return {
      event,
      sent,
      tools: toolsOf(call, context),
      settings: settingsOf(call.options),
      retry,
      next: retry ?? inputOf(valueAt(line, ["call", "arguments"])),
    };
  });
}

export function inputOf(sent: unknown): unknown {
  return typeof sent === "string" ? parseJson(sent) : sent;
}

function linesOf(run: Run, places: readonly LinePlace[]): Promise<string[]> {
  return run.log.linesAt(places).catch((error: unknown) => {
    // The run was deleted or replaced since its events were listed.
    if (isForeseen(error)) return [];
    throw error;
  });
}

/** The next call's own event, or else the follow-up that holds it. */
function retryLineOf({ sequel }: EventPlace): LinePlace | undefined {
  const end = sequel?.end;
  return end?.next?.place ?? (end?.ending === "recovered" ? end.at : undefined);
}

function bytesOf(place: EventPlace): number {
  return place.length + (retryLineOf(place)?.length ?? 0);
}

/** Under other settings a name may lead to another tool, whose schema is in the run's tools file. */
function toolsOf(
  { definition, toolNames }: CheckedCall,
  context: FileContext,
): Toolbox<Definition> {
  const names = (): readonly string[] =>
    toolNames?.length ? toolNames : context.available([]).map(qualifiedName);
  return {
    names,
    find(named) {
      if (named.name === definition?.name) return definition;
      if (!names().includes(qualifiedName(named))) return undefined;
      const found = context.find(named, []);
      return "definition" in found ? found.definition : undefined;
    },
  };
}
