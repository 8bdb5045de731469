import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import { addTo } from "../../core/collections";
import { plural } from "../../core/json";
import { type Problem, UserError } from "../../io/problem";
import type { Project } from "../../project/project";
import type { Source } from "../../project/sources";
import { DraftRun } from "../../runs/draftRun";
import { EarlierCalls, identityOf } from "../../runs/earlierCalls";
import { runsIn } from "../../runs/findRuns";
import { LogDigest } from "../../runs/logDigest";
import type { Run } from "../../runs/run";
import type { StepRecord } from "../../runs/steps/step";
import type { WorkerCounters } from "../../runs/workerCounters";
import { AsLoggedNotes } from "../asLogged";
import { wantsSchema } from "../call";
import { checkFiles } from "../checkFiles";
import { countCall, emptyCounts, type ImportResult, problemsOf } from "../summary";
import { type RecordPlace, timeOf } from "./callTime";
import { type HeldCall, toHeld } from "./follow/heldCall";
import { ImportedConversations } from "./follow/importedConversations";
import { Timeline } from "./follow/timeline";
import { type ImportedRun, ImportedRuns } from "./importedRuns";
import { asOneLog, withRelations } from "./importedSources";
import { takeOwnSpans } from "./ownSpans";

export interface Imported extends ImportResult {
  /** The newest of `folders`. Undefined if no call was found. */
  folder: string | undefined;
  /** The runs that hold the calls, oldest first. */
  folders: string[];
  /** Those of them that are new. */
  written: string[];
  problems: Problem[];
  /** Files in a folder that could not be read, and may be no logs. */
  skipped: Problem[];
}

interface ImportOptions {
  runsFolder: string;
  /** Whose sessions the logs are. */
  agent?: string;
  /** Steps hold their full text. Default: true. */
  prompts?: boolean;
  onBytes?(count: number): void;
  /** Called before the first file is written. */
  onDraft?(draft: DraftRun): void;
}

interface ImportedLog {
  name: string;
  run: ImportedRun;
  /** Of its latest call that had one. */
  time?: number;
  /** By whether their calls are from history. */
  workers: Map<boolean, WorkerCounters>;
}

/** A document's calls all come at once, and Ctrl-C is seen only between turns of the event loop. */
const CALLS_A_TURN = 500;

/** Turns logs into new run folders, each of which appears whole. If it throws, nothing stays. */
export async function importLogs(
  project: Project,
  sources: readonly Source[],
  options: ImportOptions,
): Promise<Imported> {
  const draft = new DraftRun(options.runsFolder);
  try {
    const runs = await runsIn(options.runsFolder);
    return await importInto(project, sources, draft, options, {
      runs,
      calls: new EarlierCalls(runs),
    });
  } finally {
    draft.discard();
  }
}

async function importInto(
  project: Project,
  sources: readonly Source[],
  draft: DraftRun,
  options: ImportOptions,
  before: { runs: readonly Run[]; calls: EarlierCalls },
): Promise<Imported> {
  const { agent, prompts = true, onBytes, onDraft } = options;
  const { runs: earlierRuns, calls: earlierCalls } = before;
  const skipped: Problem[] = [];
  const summary = emptyCounts();
  const problems: Problem[] = [];
  const asLogged = new AsLoggedNotes();
  let lacksSchemas = false;
  const earlier = earlierRuns.flatMap((run) => run.file?.sources ?? []);
  const runs = new ImportedRuns(draft, earlierRuns, agent, prompts);

  const digests = new Map(sources.map(({ path }) => [path, new LogDigest(earlier)]));
  const names = new LogNames();
  const logs = new Map<string, ImportedLog>();
  const logOf = (path: string, time: number | undefined): ImportedLog => {
    if (runs.isEmpty) onDraft?.(draft);
    const log: ImportedLog = logs.get(path) ?? {
      run: runs.runFor(time),
      name: names.of(path),
      workers: new Map(),
    };
    logs.set(path, log);
    return log;
  };
  const originOf = (file: string, { record, path }: RecordPlace): string =>
    `${names.of(file)}:${record.lineAt(path) + 1}`;
  const timeline = new Timeline<HeldCall>(originOf);
  const conversations = new ImportedConversations((file, time) => {
    const { run, name } = logOf(file, time);
    return { writer: run.writer, name };
  });
  let written = 0;
  const writeHeld = async (all: boolean): Promise<void> => {
    for (const part of timeline.take(all)) {
      for (const _reply of conversations.write(part)) {
        if (++written % CALLS_A_TURN === 0) await setImmediate();
      }
    }
  };

  const read = sources.map((source) => ({
    ...source,
    stream: digests.get(source.path)?.read(source),
  }));
  const { spans, others } = await takeOwnSpans(read, agent ? [] : sources);
  const [spansFile, ...moreSpans] = spans.files;
  if (spansFile !== undefined) {
    const log = logOf(spansFile, undefined);
    const admits = ({ id, tool: name = "", time, verdict = "unchecked" }: StepRecord): boolean => {
      const identity = identityOf({ id, name }, time);
      if (!earlierCalls.admits(spansFile, identity)) return false;
      if (identity !== undefined) addTo(log.run.identities, log.name, identity);
      summary.calls++;
      summary[verdict]++;
      log.run.addCall(time);
      return true;
    };
    spans.write(log.run.writer, workerOf(log, false), admits);
    problems.push(...spans.problems);
  }
  for await (const part of checkFiles(project, others, onBytes, timeline)) {
    const { path } = part.source;
    problems.push(...problemsOf(path, part.findings));
    for (const { code, message } of part.findings)
      if (code === "skipped" && part.source.discovery === "found")
        skipped.push({ file: path, line: 1, message });
    for (const call of part.calls) {
      const ownTime = timeOf(call);
      const identity = call.isQuoted ? undefined : identityOf(call, ownTime);
      if (!earlierCalls.admits(path, identity)) continue;
      countCall(summary, call);
      if (summary.calls % CALLS_A_TURN === 0) await setImmediate();
      lacksSchemas ||= wantsSchema(call);
      asLogged.add(call);
      const log = logOf(path, ownTime);
      if (identity !== undefined) addTo(log.run.identities, log.name, identity);
      log.time = ownTime ?? log.time;
      log.run.addCall(ownTime);
      const { held, length } = toHeld(
        call,
        { writer: log.run.writer, worker: workerOf(log, call.history) },
        { origin: originOf(path, call), time: log.time, isOwnTime: ownTime !== undefined },
      );
      timeline.hold(held, call.turn, path, length);
    }
    if (part.isSettled) await writeHeld(false);
  }
  await writeHeld(true);

  const finished = sources.flatMap(({ path, stream }) => {
    // A log of requests may have a file for each, and some of those hold only messages.
    const isPart = !agent && !runs.isEmpty && names.has(path);
    const { name, run } = logs.get(path) ?? (isPart ? logOf(path, undefined) : {});
    const own = name === undefined ? undefined : digests.get(path)?.finish(name);
    if (!run || !own) return [];
    const more =
      path === spansFile ? moreSpans.flatMap((file) => digests.get(file)?.finish(file) ?? []) : [];
    const hasRequests = timeline.filesWithRequests.has(path);
    return [
      {
        path,
        run,
        log: { ...asOneLog([own, ...more]), hasRequests, path: stream ? undefined : path },
      },
    ];
  });
  const sameBytes = new Set(finished.flatMap(({ log }) => [log.sha256, ...log.grewFrom]));
  const importedBefore: string[] = [];
  for (const { path, run, log } of finished) {
    const source = withRelations(log, earlierCalls.relationsOf(path), sameBytes);
    run.logs.push(source);
    const isKnown =
      source.grewFrom.length > 0 ||
      source.partOf ||
      earlier.some(({ sha256 }) => sha256 === log.sha256);
    if (isKnown) importedBefore.push(log.name);
  }
  const overlaps = earlierCalls.overlaps(sameBytes);
  if (overlaps.length > 0 && earlierCalls.leftTo.size === 0) {
    if (sources.some(({ stream }) => stream))
      throw new UserError(
        `some of these calls are in ${overlaps[0]?.run.id} already. Import the log as a file, so that they can be left out`,
      );
    draft.discard();
    earlierCalls.restartWithout(overlaps);
    return importInto(project, sources, draft, options, before);
  }
  const left = [...earlierCalls.leftTo].map(
    ([run, count]) => `Left out: ${plural(count, "call")} that ${run.id} has already.`,
  );
  const folders = await runs.publish(sources);
  return {
    folder: folders.at(-1),
    folders,
    written: folders.filter((folder) => !earlierRuns.some(({ path }) => path === folder)),
    summary,
    ...conversations.savings,
    importedBefore,
    lacksSchemas,
    notes: [...left, ...spans.notes, ...asLogged.list()],
    known: [...earlierCalls.leftTo.values()].reduce((sum, count) => sum + count, 0),
    problems,
    skipped,
  };
}

function workerOf({ run, name, time, workers }: ImportedLog, history: boolean): WorkerCounters {
  const names = {
    step: history ? "history" : "replay",
    agentId: name,
    history: history || undefined,
  };
  const worker = workers.get(history) ?? run.writer.addWorker(names, time);
  workers.set(history, worker);
  return worker;
}

/** A log's name is what ties it to its worker runs, and logs of two folders may share one. */
class LogNames {
  private readonly names = new Map<string, string>();
  private readonly taken = new Set<string>();

  has(path: string): boolean {
    return this.names.has(path);
  }

  of(path: string): string {
    let name = this.names.get(path);
    if (name !== undefined) return name;
    name = basename(path);
    for (let times = 2; this.taken.has(name); times++) name = `${basename(path)} (${times})`;
    this.names.set(path, name);
    this.taken.add(name);
    return name;
  }
}
