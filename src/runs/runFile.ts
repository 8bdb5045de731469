import {
  isObject,
  isTextList,
  type JsonObject,
  listOf,
  nonEmpty,
  parseJson,
  plural,
} from "../core/json";
import { jsonError } from "../core/messages/jsonError";
import { RESULTS, type Result } from "../formats/results";
import { nestsTooDeep, TOO_DEEP } from "../json/nesting";
import { type EventOutcome, UNKNOWN } from "./detailLine";
import { type Resent, readResent } from "./resent";

export const FORMAT_VERSION = 1;

const VERDICTS = ["valid", "repaired", "invalid"] as const;

/** A row of `toolInputStats`. */
export interface StatsRow {
  model: string;
  tool: string;
  outcome: EventOutcome;
  kind?: string;
  count: number;
}

export interface CallCount {
  model: string;
  tool: string;
  count: number;
}

/** A row of `toolResults`: the calls with one verdict whose tool then gave one result. */
export interface ResultCount extends CallCount {
  outcome: EventOutcome | "valid";
  result: Result;
}

export interface WorkerRun {
  step: string;
  /** What an event may call the step: its id or its name. Other steps may share them. */
  stepAliases: string[];
  /** Its position among the step's worker runs. */
  index: number;
  agentId: string;
  provider: string | undefined;
  /** Its calls were imported from requests' history, so they stay out of rates. */
  history: boolean;
  stats: StatsRow[];
  callCounts: CallCount[] | undefined;
  /** Calls with no verdict. They are in no other count. */
  unchecked: CallCount[];
  results: ResultCount[];
}

/** A log that was imported. Its worker runs have its name as their `agentId`. */
export interface RunSource {
  name: string;
  /** Where it was, unless it came through a pipe. */
  path?: string;
  bytes: number;
  sha256: string;
  /** The digests of earlier imports that this log begins with, or has all the calls of. */
  grewFrom: string[];
  /** The digest of one that has all of this log's calls, and more. */
  partOf?: string;
  /** False for a log that holds none, as an agent's session does. */
  hasRequests?: boolean;
}

export interface RunFile {
  runId: string | undefined;
  createdAt: number | undefined;
  /** Where the recorder ran. */
  cwd: string | undefined;
  /** An import's `createdAt` is the time of its logs. */
  importedAt: number | undefined;
  /** Undefined where the harness does not say. */
  finished: boolean | undefined;
  /** run.json calls this `replay`. */
  imported: boolean;
  /** A proxy recorded it, and changed nothing. */
  watched: boolean;
  /** Its steps hold their full text. */
  prompts: boolean;
  resent: Resent | undefined;
  sources: RunSource[];
  steps: string[];
  workers: WorkerRun[];
}

export interface ParsedRunFile {
  file: RunFile | undefined;
  problems: { line: number; message: string }[];
}

/** Everything in run.json is optional, and unknown fields are ignored. */
export function parseRunFile(source: string): ParsedRunFile {
  if (nestsTooDeep(source)) return unreadable(1, `cannot be read: ${TOO_DEEP}`);
  const run = parseJson(source);
  if (run === undefined) {
    const { position, description } = jsonError(source);
    const cause = position === source.length ? "is cut off" : "is not valid JSON";
    return unreadable(source.slice(0, position).split("\n").length, `${cause}: ${description}`);
  }
  if (!isObject(run)) return unreadable(1, "is not a JSON object");

  const problems: ParsedRunFile["problems"] = [];
  const report = (message: string): unknown =>
    problems.push({ line: 1, message: `run.json ${message}.` });
  if (typeof run.formatVersion === "number" && run.formatVersion > FORMAT_VERSION) {
    report(`has format version ${run.formatVersion}, so a newer Toolmend may show more of it`);
  }
  const lost = Object.entries(isObject(run.lost) ? run.lost : {}).flatMap(([file, count]) =>
    typeof count === "number" && count > 0 ? `${plural(count, "line")} of ${file}` : [],
  );
  if (lost.length > 0) {
    const lines = lost.join(" and ");
    report(`says that ${lines} could not be written, so this run shows less than what happened`);
  }
  if (typeof run.unreadable === "number")
    report(`says that ${plural(run.unreadable, "part")} of its logs could not be read`);
  if (run.cutShort === true)
    report("says that recording stopped at the disk limit, so this run lacks the later calls");
  const steps = listOf(run.steps).filter(isObject);
  const names = stepNames(steps);
  const workers = steps.flatMap((step, at) => {
    const name = names[at] ?? UNKNOWN;
    const stepAliases = [name, step.id, step.stepId, step.name].flatMap(
      (alias) => idOf(alias) ?? [],
    );
    return listOf(step.workerRuns)
      .filter(isObject)
      .map((worker, index) => ({ step: name, stepAliases, index, ...readWorker(worker, report) }));
  });
  const file = {
    runId: nonEmpty(run.runId),
    createdAt: readTime(run.createdAt) ?? readTime(run.updatedAt),
    cwd: nonEmpty(run.cwd),
    importedAt: readTime(run.importedAt),
    finished: isFinished(run),
    imported: run.replay === true,
    watched: run.watched === true,
    prompts: run.prompts === true,
    resent: readResent(run.resent),
    sources: listOf(run.sources).filter(isObject).flatMap(readSource),
    steps: names,
    workers,
  };
  return { file, problems };
}

/** Milliseconds, from a date string, seconds or milliseconds. */
export function readTime(value: unknown): number | undefined {
  const given = typeof value === "string" && /^\d+(\.\d+)?$/.test(value) ? Number(value) : value;
  let time = Number.NaN;
  if (typeof given === "string") time = Date.parse(given);
  // 1e11 is the year 5138 in seconds, and 1973 in milliseconds.
  if (typeof given === "number") time = new Date(given < 1e11 ? given * 1000 : given).getTime();
  return Number.isNaN(time) ? undefined : time;
}

export function idOf(value: unknown): string | undefined {
  return typeof value === "number" ? String(value) : nonEmpty(value);
}

function unreadable(line: number, cause: string): ParsedRunFile {
  return { file: undefined, problems: [{ line, message: `run.json ${cause}.` }] };
}

function isFinished(run: JsonObject): boolean | undefined {
  if (run.finishedAt) return true;
  if (run.formatVersion !== undefined) return false;
  const status = nonEmpty(run.status) ?? "";
  if (/^(completed?|done|finished|succeeded|success|failed|cancell?ed)$/i.test(status)) return true;
  return /^(running|pending|in.progress)$/i.test(status) ? false : undefined;
}

/** A step that runs twice keeps a name of its own each time. */
function stepNames(steps: JsonObject[]): string[] {
  const seen = new Map<string, number>();
  return steps.map((step, index) => {
    const name = idOf(step.id) ?? idOf(step.stepId) ?? nonEmpty(step.name) ?? `step ${index + 1}`;
    const times = (seen.get(name) ?? 0) + 1;
    seen.set(name, times);
    return times === 1 ? name : `${name} (${times})`;
  });
}

function readSource(source: JsonObject): RunSource[] {
  const { name, path, bytes, sha256, grewFrom, partOf, hasRequests } = source;
  return typeof name === "string" && typeof bytes === "number" && typeof sha256 === "string"
    ? [
        {
          name,
          path: nonEmpty(path),
          bytes,
          sha256,
          grewFrom: isTextList(grewFrom) ? grewFrom : [],
          partOf: nonEmpty(partOf),
          hasRequests: hasRequests !== false,
        },
      ]
    : [];
}

function readWorker(
  worker: JsonObject,
  report: (message: string) => void,
): Omit<WorkerRun, "step" | "stepAliases" | "index"> {
  const agentId = idOf(worker.agentId) ?? UNKNOWN;
  const provider = nonEmpty(worker.provider);
  const readCount = (row: unknown): CallCount | undefined => {
    if (!isObject(row) || !/^\d{1,15}$/.test(idOf(row.count ?? 1) ?? "")) return undefined;
    const model = nonEmpty(row.model) ?? provider?.slice(provider.indexOf(":") + 1) ?? UNKNOWN;
    return { model, tool: nonEmpty(row.tool) ?? UNKNOWN, count: Number(row.count ?? 1) };
  };
  const stats = listOf(worker.toolInputStats).flatMap((row): StatsRow[] => {
    const counted = readCount(row);
    const { outcome, kind } = isObject(row) ? row : ({} as JsonObject);
    if (counted && (outcome === "repaired" || outcome === "invalid")) {
      const { model, tool, count } = counted;
      return [
        { model, tool, outcome, kind: outcome === "repaired" ? nonEmpty(kind) : undefined, count },
      ];
    }
    report(
      `has a toolInputStats row of "${agentId}" with no count, or an outcome other than repaired or invalid`,
    );
    return [];
  });
  const callCounts = Array.isArray(worker.toolCallCounts)
    ? worker.toolCallCounts.flatMap((row) => readCount(row) ?? [])
    : undefined;
  const unchecked = listOf(worker.uncheckedCalls).flatMap((row) => readCount(row) ?? []);
  const results = listOf(worker.toolResults)
    .filter(isObject)
    .flatMap((row) => {
      const counted = readCount(row);
      const outcome = VERDICTS.find((verdict) => verdict === row.outcome);
      const result = RESULTS.find((known) => known === row.result);
      return counted && outcome && result ? [{ ...counted, outcome, result }] : [];
    });
  return {
    agentId,
    provider,
    history: worker.history === true,
    stats,
    callCounts,
    unchecked,
    results,
  };
}
