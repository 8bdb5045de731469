import { hash } from "node:crypto";
import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import { addTo } from "../../core/collections";
import type { Problem } from "../../io/problem";
import { hashJson } from "../../json/hash";
import type { JsonRecord } from "../../json/record";
import type { Project } from "../../project/project";
import type { Source } from "../../project/sources";
import { type EarlierCalls, identityOf } from "../../runs/earlierCalls";
import { LogDigest } from "../../runs/logDigest";
import type { RunSource } from "../../runs/runFile";
import type { StepRecord } from "../../runs/steps/step";
import type { WorkerCounters } from "../../runs/workerCounters";
import { AsLoggedNotes } from "../asLogged";
import { type CheckedCall, wantsSchema } from "../call";
import { checkFiles } from "../checkFiles";
import { countCall, emptyCounts, problemsOf } from "../summary";
import { type RecordPlace, timeOf } from "./callTime";
import { toHeld } from "./follow/heldCall";
import { ImportedConversations } from "./follow/importedConversations";
import { Timeline } from "./follow/timeline";
import type { ImportedRun, ImportedRuns } from "./importedRuns";
import { asOneLog } from "./importedSources";
import { type OwnSpans, takeOwnSpans } from "./ownSpans";

interface ImportedLog {
  name: string;
  run: ImportedRun;
  /** Of its latest call that had one. */
  time?: number;
  /** While none of its calls has an identity: the sum of their records' digests. */
  content: bigint;
  /** By whether their calls are from history. */
  workers: Map<boolean, WorkerCounters>;
}

/** A document's calls all come at once, and Ctrl-C is seen only between turns of the event loop. */
const CALLS_A_TURN = 500;

interface LogImportOptions {
  runs: ImportedRuns;
  earlierLogs: readonly RunSource[];
  earlierCalls: EarlierCalls;
  /** An agent's sessions hold no spans, and one with no call is no part of a run. */
  areSessions: boolean;
  onBytes?(count: number): void;
  beforeFirstWrite(): void;
}

/** One reading of some logs, which writes their calls and conversations into `runs`. */
export class LogImport {
  readonly summary = emptyCounts();
  readonly problems: Problem[] = [];
  readonly skipped: Problem[] = [];
  readonly notes: string[] = [];
  lacksSchemas = false;
  readonly conversations = new ImportedConversations((file, time) => {
    const { run, name } = this.logOf(file, time);
    return { writer: run.writer, name };
  });
  private readonly timeline = new Timeline((file, place) => this.originOf(file, place));
  private readonly asLogged = new AsLoggedNotes();
  private readonly names = new LogNames();
  private readonly logs = new Map<string, ImportedLog>();
  private readonly digests: Map<string, LogDigest>;
  private readonly recordDigests = new WeakMap<JsonRecord, bigint>();
  private spanFiles: readonly string[] = [];
  private written = 0;

  constructor(
    private readonly sources: readonly Source[],
    private readonly options: LogImportOptions,
  ) {
    this.digests = new Map(sources.map(({ path }) => [path, new LogDigest(options.earlierLogs)]));
  }

  async read(project: Project): Promise<void> {
    const { sources, digests, timeline, options } = this;
    const digested = sources.map((source) => ({
      ...source,
      stream: digests.get(source.path)?.read(source),
    }));
    const { spans, others } = await takeOwnSpans(digested, options.areSessions ? [] : sources);
    this.addSpans(spans);
    for await (const part of checkFiles(project, others, options.onBytes, timeline)) {
      const { path, discovery } = part.source;
      this.problems.push(...problemsOf(path, part.findings));
      for (const { code, message } of part.findings)
        if (code === "skipped" && discovery === "found")
          this.skipped.push({ file: path, line: 1, message });
      for (const call of part.calls) {
        if (this.addCall(path, call) && this.summary.calls % CALLS_A_TURN === 0)
          await setImmediate();
      }
      if (part.isSettled) await this.writeHeld(false);
    }
    await this.writeHeld(true);
    this.identifyByContent();
    this.countUnreadable();
    this.notes.push(...spans.notes, ...this.asLogged.list());
  }

  /** The logs that a run took something from, as its run.json names them. */
  finish(): { path: string; run: ImportedRun; log: RunSource }[] {
    const { sources, digests, options } = this;
    const [spansFile, ...moreSpans] = this.spanFiles;
    return sources.flatMap(({ path, stream }) => {
      // A log of requests may have a file for each, and some of those hold only messages.
      const isPart = !options.areSessions && !options.runs.isEmpty && this.names.has(path);
      const { name, run } = this.logs.get(path) ?? (isPart ? this.logOf(path, undefined) : {});
      const own = name === undefined ? undefined : digests.get(path)?.finish(name);
      if (!run || !own) return [];
      const more =
        path === spansFile
          ? moreSpans.flatMap((file) => digests.get(file)?.finish(file) ?? [])
          : [];
      const hasRequests = this.timeline.filesWithRequests.has(path);
      const log = { ...asOneLog([own, ...more]), hasRequests, path: stream ? undefined : path };
      return [{ path, run, log }];
    });
  }

  private addSpans(spans: OwnSpans): void {
    this.spanFiles = spans.files;
    const [file] = spans.files;
    if (file === undefined) return;
    const log = this.logOf(file, undefined);
    const admits = ({ id, tool: name = "", time, verdict = "unchecked" }: StepRecord): boolean => {
      if (!this.admit(file, identityOf({ id, name }, time), time)) return false;
      this.summary.calls++;
      this.summary[verdict]++;
      return true;
    };
    spans.write(log.run.writer, workerOf(log, false), admits);
    this.problems.push(...spans.problems);
  }

  /** False if an earlier import has the call. */
  private addCall(path: string, call: CheckedCall): boolean {
    const time = timeOf(call);
    const identity = call.isQuoted ? undefined : identityOf(call, call.spanId ?? time);
    const log = this.admit(path, identity, time);
    if (!log) return false;
    if (!log.run.identities.has(log.name)) log.content += this.digestOf(call.record);
    countCall(this.summary, call);
    this.lacksSchemas ||= wantsSchema(call);
    this.asLogged.add(call);
    log.time = time ?? log.time;
    const { held, length } = toHeld(
      call,
      { writer: log.run.writer, worker: workerOf(log, call.history) },
      { origin: this.originOf(path, call), time: log.time, isOwnTime: time !== undefined },
    );
    this.timeline.hold(held, call.turn, path, length);
    return true;
  }

  /** Notes a call in its log, and gives that. Undefined if an earlier import has the call. */
  private admit(
    path: string,
    identity: number | undefined,
    time: number | undefined,
  ): ImportedLog | undefined {
    if (!this.options.earlierCalls.admits(path, identity)) return undefined;
    const log = this.logOf(path, time);
    if (identity !== undefined) addTo(log.run.identities, log.name, identity);
    log.run.addCall(time);
    return log;
  }

  /** A log whose calls have no identities gets one of its own, which a copy with other line ends shares. */
  private identifyByContent(): void {
    for (const [path, { run, name, content }] of this.logs)
      if (content && !run.identities.has(name)) this.admit(path, hashJson(`${content}`), undefined);
  }

  /** A file that gave no run counts against the import's one run. A session would belong to a day that is not known. */
  private countUnreadable(): void {
    const [first] = this.options.areSessions ? [] : this.logs.values();
    for (const { file } of this.problems) {
      const log = this.logs.get(file) ?? first;
      if (log) log.run.unreadable++;
    }
  }

  private digestOf(record: JsonRecord): bigint {
    const text = (): string => record.text.replaceAll("\r", "").trim();
    const digest = this.recordDigests.get(record) ?? BigInt(`0x${hash("sha1", text())}`);
    this.recordDigests.set(record, digest);
    return digest;
  }

  private async writeHeld(all: boolean): Promise<void> {
    for (const part of this.timeline.take(all)) {
      for (const _reply of this.conversations.write(part)) {
        if (++this.written % CALLS_A_TURN === 0) await setImmediate();
      }
    }
  }

  private logOf(path: string, time: number | undefined): ImportedLog {
    const { runs, beforeFirstWrite } = this.options;
    if (runs.isEmpty) beforeFirstWrite();
    const log: ImportedLog = this.logs.get(path) ?? {
      run: runs.runFor(time),
      name: this.names.of(path),
      content: 0n,
      workers: new Map(),
    };
    this.logs.set(path, log);
    return log;
  }

  private originOf(file: string, { record, path }: RecordPlace): string {
    return `${this.names.of(file)}:${record.lineAt(path) + 1}`;
  }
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
