import type { Stats } from "node:fs";
import { readFile, realpath, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { causeOf, type Problem, UserError } from "../io/problem";
import { decode, MAX_DOCUMENT_BYTES, overLimit } from "../io/text";
import type { IndexedEvent } from "./eventGroup";
import { EVENTS_FILE, EventLog, type ReadOptions } from "./eventLog";
import { type Matched, matchRows, type Worker } from "./rows";
import { type ParsedRunFile, parseRunFile, type RunFile } from "./runFile";

export interface RunEvent extends IndexedEvent {
  run: Run;
}

export const RUN_FILE = "run.json";

/** A run whose harness never says that it has finished counts as finished after this long at rest. */
const QUIET_MS = 60_000;

/** A run folder, or a log of detail lines. Its events are read only on request. */
export class Run {
  readonly log: EventLog;
  private readonly runFilePath: string | undefined;
  private parsed: ParsedRunFile = { file: undefined, problems: [] };
  private runStats: Stats | undefined;
  private eventStats: Stats | undefined;
  /** The state of the events file when it was last read to its end. */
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
    return Math.max(this.runStats?.mtimeMs ?? 0, this.eventStats?.mtimeMs ?? 0);
  }

  get eventBytes(): number {
    return this.eventStats?.size ?? 0;
  }

  /** Calls can be counted: there is an events file, and it has been read. */
  get hasEvents(): boolean {
    return this.eventStats !== undefined && this.readStamp !== undefined;
  }

  /** The events file holds something that has not been read. */
  get isBehind(): boolean {
    return (this.readStamp ?? "") !== stampOf(this.eventStats);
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
    const [runStats, eventStats] = await Promise.all([
      statOf(this.runFilePath),
      statOf(this.log.path),
    ]);
    const runChanged = stampOf(runStats) !== stampOf(this.runStats);
    const eventsChanged = stampOf(eventStats) !== stampOf(this.eventStats);
    if (runChanged) this.parsed = await readRunFile(this.runFilePath, runStats);
    if (runChanged || eventsChanged) {
      this.realPath = await realpath(this.path).catch(() => this.path);
    }
    const wasFinished = this.finished;
    this.runStats = runStats;
    this.eventStats = eventStats;
    this.finished = this.file?.finished ?? Date.now() - this.modified > QUIET_MS;
    const changed = runChanged || eventsChanged || this.finished !== wasFinished;
    if (changed) this.matched = undefined;
    return changed;
  }

  /** Takes in the events that `refresh` found to be new. Throws only when aborted. */
  readEvents(options?: ReadOptions): Promise<void> {
    const read = this.reading.then(async () => {
      if (!this.isBehind) return;
      const stamp = stampOf(this.eventStats);
      await this.log.read(options);
      this.readStamp = stamp;
      this.matched = undefined;
    });
    this.reading = read.catch(() => undefined);
    return read;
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

function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : "";
}
