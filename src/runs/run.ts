import type { Stats } from "node:fs";
import { readFile, realpath, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { plural } from "../core/json";
import { causeOf, type Problem, UserError } from "../io/problem";
import { decode, MAX_DOCUMENT_BYTES, overLimit } from "../io/text";
import { UNKNOWN } from "./detailLine";
import type { IndexedEvent } from "./eventGroup";
import { EVENTS_FILE, EventLog } from "./eventLog";
import { GrowingLog, type ReadOptions } from "./growingLog";
import { type Matched, matchRows, type Worker } from "./rows";
import { type ParsedRunFile, parseRunFile, type RunFile } from "./runFile";
import { STEPS_FILE } from "./steps/step";
import { type Conversation, StepIndex } from "./steps/stepIndex";

export interface RunEvent extends IndexedEvent {
  run: Run;
}

export const RUN_FILE = "run.json";
export const REQUESTS_FILE = "requests.jsonl";

/** A run whose harness never says that it has finished counts as finished after this long at rest. */
const QUIET_MS = 60_000;

/** A run folder, or a log of detail lines. Its events and steps are read only on request. */
export class Run {
  readonly log: EventLog;
  readonly steps: GrowingLog<StepIndex>;
  private readonly runFilePath: string | undefined;
  private parsed: ParsedRunFile = { file: undefined, problems: [] };
  private runStats: Stats | undefined;
  private eventStats: Stats | undefined;
  private stepStats: Stats | undefined;
  /** The state of the events and steps files when they were last read to their ends. */
  private readStamp: string | undefined;
  private reading: Promise<unknown> = Promise.resolve();
  private matched: Matched | undefined;
  /** Nothing more will be written, as far as can be told. */
  finished = false;
  /** Its path with links followed, as of its last change. */
  realPath: string;

  constructor(
    readonly path: string,
    is: "folder" | "log",
  ) {
    this.realPath = path;
    this.runFilePath = is === "folder" ? join(path, RUN_FILE) : undefined;
    this.log = new EventLog(is === "folder" ? join(path, EVENTS_FILE) : path);
    this.steps = new GrowingLog(join(path, STEPS_FILE), "steps", () => new StepIndex());
  }

  get file(): RunFile | undefined {
    return this.parsed.file;
  }

  get id(): string {
    return this.file?.runId ?? basename(this.path);
  }

  get exists(): boolean {
    return this.runStats !== undefined || this.eventStats !== undefined;
  }

  get time(): number {
    const stats = this.runStats ?? this.eventStats;
    return this.file?.createdAt ?? (stats?.birthtimeMs || stats?.mtimeMs) ?? 0;
  }

  get importedAt(): number {
    return this.file?.importedAt ?? this.time;
  }

  get modified(): number {
    const files = [this.runStats, this.eventStats, this.stepStats];
    return Math.max(...files.map((stats) => stats?.mtimeMs ?? 0));
  }

  get eventBytes(): number {
    return this.eventStats?.size ?? 0;
  }

  /** Of all that `readEvents` reads. */
  get bytes(): number {
    return this.eventBytes + (this.stepStats?.size ?? 0);
  }

  /** Other harnesses write none. */
  get hasSteps(): boolean {
    return this.stepStats !== undefined;
  }

  get conversations(): readonly Conversation[] {
    return this.steps.index.conversations;
  }

  /** Calls can be counted: there is an events file, and it has been read. */
  get hasEvents(): boolean {
    return this.eventStats !== undefined && this.readStamp !== undefined;
  }

  /** The events or the steps hold something that has not been read. */
  get isBehind(): boolean {
    return (this.readStamp ?? "") !== stampOf(this.eventStats, this.stepStats);
  }

  /** A whole file of it could not be read, as opposed to a line or a row. */
  get unreadable(): boolean {
    if (this.runStats && !this.file) return true;
    return (
      this.log.groups.length === 0 &&
      this.problems.some(({ file, line }) => file === this.log.path && line === 1)
    );
  }

  get workers(): Worker[] {
    return this.match().workers;
  }

  get problems(): Problem[] {
    const file = this.runFilePath ?? this.path;
    const problems = [
      ...this.parsed.problems.map((problem) => ({ file, ...problem })),
      ...this.log.problems,
      ...this.steps.problems,
    ];
    if (!this.runFilePath && this.hasEvents && this.log.groups.length === 0) {
      problems.push({
        file,
        line: 1,
        message:
          "It holds no detail line, so it is no run. A log of requests needs importing first.",
      });
    }
    if (!this.file || !this.finished || !this.hasEvents || this.isBehind) return problems;
    const lacking = this.steps.problems.length === 0 ? this.callsWithoutSteps() : 0;
    if (lacking > 0) {
      const message = `${STEPS_FILE} lacks ${plural(lacking, "call")} that ${RUN_FILE} counts.`;
      problems.push({ file, line: 1, message });
    }
    const { differences } = this.match();
    if (differences.length === 0) return problems;
    const listed = differences.slice(0, 5).join("; ") + (differences.length > 5 ? "; …" : "");
    return [
      ...problems,
      { file, line: 1, message: `The counters and the events disagree: ${listed}.` },
    ];
  }

  /** Reads run.json again if it has changed, and says whether anything has. */
  async refresh(): Promise<boolean> {
    const [runStats, eventStats, stepStats] = await Promise.all([
      statOf(this.runFilePath),
      statOf(this.log.path),
      statOf(this.runFilePath && this.steps.path),
    ]);
    const runChanged = stampOf(runStats) !== stampOf(this.runStats);
    const eventsChanged =
      stampOf(eventStats, stepStats) !== stampOf(this.eventStats, this.stepStats);
    if (runChanged) this.parsed = await readRunFile(this.runFilePath, runStats);
    if (runChanged || eventsChanged) {
      this.realPath = await realpath(this.path).catch(() => this.path);
    }
    const wasFinished = this.finished;
    this.runStats = runStats;
    this.eventStats = eventStats;
    this.stepStats = stepStats;
    this.finished = this.file?.finished ?? Date.now() - this.modified > QUIET_MS;
    const changed = runChanged || eventsChanged || this.finished !== wasFinished;
    if (changed) this.matched = undefined;
    return changed;
  }

  /** Takes in the events and steps that `refresh` found to be new. Throws only when aborted. */
  readEvents(options?: ReadOptions): Promise<void> {
    const read = this.reading.then(async () => {
      if (!this.isBehind) return;
      const stamp = stampOf(this.eventStats, this.stepStats);
      // A step may name an event, which was written before it.
      if (this.hasSteps || this.conversations.length > 0) await this.steps.read(options);
      await this.log.read(options);
      this.readStamp = stamp;
      this.matched = undefined;
    });
    this.reading = read.catch(() => undefined);
    return read;
  }

  /** Older runs and other harnesses have neither steps nor `prompts`. */
  private callsWithoutSteps(): number {
    if (!this.hasSteps && !this.file?.prompts) return 0;
    const counted = (this.file?.workers ?? [])
      .flatMap(({ callCounts = [], unchecked }) => [...callCounts, ...unchecked])
      // A reply that could not be read is counted under no tool, and has no step.
      .reduce((sum, { tool, count }) => (tool === UNKNOWN ? sum : sum + count), 0);
    return counted - this.steps.index.calls;
  }

  private match(): Matched {
    this.matched ??= matchRows(
      this.file?.workers ?? [],
      this.hasEvents ? this.log.groups : [],
      !this.finished,
    );
    return this.matched;
  }
}

async function readRunFile(
  path: string | undefined,
  stats: Stats | undefined,
): Promise<ParsedRunFile> {
  if (path === undefined || !stats) return { file: undefined, problems: [] };
  try {
    if (stats.size > MAX_DOCUMENT_BYTES) throw new UserError(overLimit(MAX_DOCUMENT_BYTES));
    return parseRunFile(decode(await readFile(path)));
  } catch (error) {
    return {
      file: undefined,
      problems: [{ line: 1, message: `run.json cannot be read: ${causeOf(error)}.` }],
    };
  }
}

/** Undefined for anything but a regular file: opening a pipe would wait for ever. */
async function statOf(path: string | undefined): Promise<Stats | undefined> {
  const stats = path === undefined ? undefined : await stat(path).catch(() => undefined);
  return stats?.isFile() ? stats : undefined;
}

function stampOf(...files: (Stats | undefined)[]): string {
  return files
    .map((stats) => (stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs};` : ""))
    .join("");
}
