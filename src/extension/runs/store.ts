import { stat } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import { inBatches } from "../../io/batches";
import { causeOf, isMissing, UserError } from "../../io/problem";
import { MIB } from "../../io/text";
import { isInside } from "../../project/workspace";
import { type CountedRuns, countOnce } from "../../runs/countOnce";
import { EVENTS_FILE } from "../../runs/eventLog";
import { findRuns, newestFirst, RUNS_FOLDER, withoutAliases } from "../../runs/findRuns";
import { RUN_FILE, type Run } from "../../runs/run";
import { sampleFolderOf } from "../ui";
import { readWithProgress } from "./progress";
import { isInWorkspace, nestedRoots, usualRoots, withoutStrangers } from "./roots";

const OPENED_KEY = "openedRunFolders";
const VISIBLE_POLL_MS = 700;
const HIDDEN_POLL_MS = 3000;
/** Each poll looks at the newest runs, and at this many of the others in turn. */
const POLLED = 50;
/** Larger events files are read when their run is opened. */
const EAGER_BYTES = 8 * MIB;

interface Listing {
  stamp: string;
  runs: Run[];
  failure?: string;
}

/**
 * The runs on show, kept current. It polls, since a watcher costs a handle for each of thousands of
 * folders and misses those that are excluded, remote, or deleted and made again.
 */
export class RunStore implements vscode.Disposable {
  /** Newest first. */
  runs: readonly Run[] = [];
  /** Without the sample's, unless there are no others. */
  ownRuns: readonly Run[] = [];
  /** What figures across runs take of `ownRuns`. */
  counted: CountedRuns = countOnce([]);
  /** Resolves once the first list is there. */
  readonly ready: Promise<void>;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChanged = this.changed.event;
  /** Why the list may lack runs. */
  failure: string | undefined;
  private found: string[] = [];
  private listings = new Map<string, Listing>();
  /** Runs whose events are kept up to date, whatever their size. */
  private readonly followed = new WeakSet<Run>();
  /** Runs whose read the user has cancelled, and which only `resume` reads again. */
  private readonly cancelled = new WeakSet<Run>();
  private background: Promise<void> = Promise.resolve();
  private readonly reading = new Map<Run, Promise<void>>();
  private polling: Promise<void> = Promise.resolve();
  private turn = 0;
  private timer: NodeJS.Timeout | undefined;
  private visible = false;
  private searched = false;
  private disposed = false;
  private readonly subscription = vscode.workspace.onDidChangeWorkspaceFolders(() => this.rescan());

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.ready = this.rescan();
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.timer);
    this.subscription.dispose();
  }

  /** What is remembered for this workspace. */
  get state(): vscode.Memento {
    return this.context.workspaceState;
  }

  /** Why figures across runs leave out this run, or some of it. */
  markOf(run: Run): string | undefined {
    if (this.isSample(run)) return "sample";
    if (run.file?.resent) return "asked again";
    const repeat = this.counted.repeats.find((found) => found.run === run);
    if (!repeat) return undefined;
    if (repeat.log === undefined) return "copy";
    return `${this.counted.runs.includes(run) ? "partly " : ""}counted in ${repeat.countedIn.id}`;
  }

  /** The folders that the user opened by hand. */
  get opened(): string[] {
    return this.state.get(OPENED_KEY, []);
  }

  setVisible(visible: boolean): void {
    this.visible = visible;
    if (visible) void (this.searched ? this.poll() : this.rescan());
  }

  /** Adds a run or a folder of runs, and remembers it. Throws if it holds none. */
  async open(path: string): Promise<void> {
    const runs = await findRuns(path).catch((error: unknown) => {
      throw new UserError(`Cannot open ${path}: ${causeOf(error)}.`);
    });
    if (runs.length === 0) {
      throw new UserError(
        `${path} holds no run: there is no ${RUN_FILE} or ${EVENTS_FILE} in it or in its folders.`,
      );
    }
    await this.state.update(OPENED_KEY, [...new Set([...this.opened, path])]);
    this.listings.delete(path);
    await this.poll();
  }

  async close(path: string): Promise<void> {
    this.listings.clear();
    await this.state.update(
      OPENED_KEY,
      this.opened.filter((opened) => opened !== path),
    );
    await this.poll();
  }

  /** Looks for run folders afresh. Those of nested projects take a search, which waits for the view. */
  async rescan(search = this.visible): Promise<void> {
    this.found = [
      ...new Set([
        ...(await usualRoots()),
        ...(this.searched ? this.found.filter(isInWorkspace) : []),
      ]),
    ];
    this.listings.clear();
    // What could not be read is tried afresh.
    this.runs = this.runs.filter((run) => !run.unreadable);
    await this.poll();
    if (search) {
      this.searched = true;
      this.found = [...new Set([...this.found, ...(await nestedRoots())])];
      await this.poll();
    }
    this.log.info(
      `Runs were looked for in:${[...this.found, ...this.opened].map((path) => `\n  ${path}`).join("")}`,
    );
  }

  /** Reads a run's events, however many, and from now on what is appended to them. */
  follow(run: Run): Promise<void> {
    if (this.cancelled.has(run)) return Promise.resolve();
    this.followed.add(run);
    if (!run.isBehind) return Promise.resolve();
    const reading = this.reading.get(run) ?? this.read(run).finally(() => this.reading.delete(run));
    this.reading.set(run, reading);
    return reading;
  }

  resume(run: Run): void {
    if (this.cancelled.delete(run)) void this.follow(run);
  }

  /** Reads all the events of `runs` behind a progress bar. Rejects if the user cancels. */
  readAll(runs: readonly Run[]): Promise<void> {
    return readWithProgress(runs).finally(() => this.touch());
  }

  /** Tells the view that something else has read events. */
  touch(): void {
    this.changed.fire();
  }

  private async read(run: Run): Promise<void> {
    if (run.hasEvents || run.bytes <= EAGER_BYTES) {
      await run.readEvents();
    } else {
      await readWithProgress([run]).catch(
        () => this.followed.delete(run) && this.cancelled.add(run),
      );
    }
    if (this.followed.has(run)) this.changed.fire();
  }

  private poll(): Promise<void> {
    clearTimeout(this.timer);
    this.polling = this.polling
      .then(() => this.update())
      .catch((error: unknown) => this.setFailure(`Cannot update the runs: ${causeOf(error)}.`))
      .finally(() => {
        clearTimeout(this.timer);
        if (!this.disposed) {
          this.timer = setTimeout(
            () => this.poll(),
            this.visible ? VISIBLE_POLL_MS : HIDDEN_POLL_MS,
          );
        }
      });
    return this.polling;
  }

  private async update(): Promise<void> {
    const known = new Map(this.runs.map((run) => [run.path, run]));
    const lists = await Promise.all(
      [...new Set([...this.found, ...this.opened])].map((root) => this.list(root, known)),
    );
    const runs = withoutAliases(lists.flatMap((listing) => listing.runs)).sort(newestFirst);
    this.setFailure(lists.find(({ failure }) => failure)?.failure);
    const start = (this.turn++ * POLLED) % Math.max(1, runs.length);
    const polled = runs.filter(
      (run, at) => at < POLLED || (at >= start && at < start + POLLED) || this.followed.has(run),
    );
    const refreshed = await inBatches(polled, (run) => run.refresh());
    const behind = polled.filter(
      (run, at) =>
        run.isBehind && (this.followed.has(run) || (at < POLLED && run.bytes <= EAGER_BYTES)),
    );
    await this.readSmall(behind);

    // A page may still show a run that has left the list.
    const listed = new Set(runs);
    await inBatches(
      this.runs.filter((run) => !listed.has(run) && this.followed.has(run)),
      (run) => run.refresh(),
    );

    const existing = runs.filter((run) => run.exists);
    const relisted =
      existing.length !== this.runs.length || existing.some((run, at) => run !== this.runs[at]);
    this.runs = existing;
    if (relisted || refreshed.includes(true) || behind.some((run) => !run.isBehind)) {
      const own = existing.filter((run) => !this.isSample(run));
      this.ownRuns = own.length > 0 ? own : existing;
      this.counted = countOnce(this.ownRuns);
      this.changed.fire();
    }
    for (const run of behind) if (run.isBehind) this.readInBackground(run);
  }

  /** What is quick to read is read before the change is told, so that it is drawn only once. */
  private async readSmall(runs: readonly Run[]): Promise<void> {
    let left = EAGER_BYTES;
    for (const run of runs) {
      if (run.bytes > left || this.cancelled.has(run)) continue;
      left -= run.bytes;
      this.followed.add(run);
      await run.readEvents();
    }
  }

  private isSample(run: Run): boolean {
    return isInside(sampleFolderOf(this.context), run.path);
  }

  /** One at a time, so that their buffers do not add up. */
  private readInBackground(run: Run): void {
    this.background = this.background.then(() => this.follow(run));
  }

  /** A folder is listed again when it changes, and for a while after, since a new run starts empty. */
  private async list(root: string, known: ReadonlyMap<string, Run>): Promise<Listing> {
    const stats = await Promise.all(
      [root, join(root, RUNS_FOLDER)].map((path) => stat(path).catch(() => undefined)),
    );
    const stamp = stats.map((folder) => `${folder?.ino} ${folder?.mtimeMs}`).join();
    const settling = stats.some(
      (folder) => folder && Math.abs(Date.now() - folder.mtimeMs) < 10_000,
    );
    const listing = this.listings.get(root);
    if (stats[0] && listing?.stamp === stamp && !settling && this.turn % 20 !== 0) return listing;
    const fresh = await findRuns(root, known).then(
      async (runs): Promise<Listing> => ({
        stamp,
        runs: this.opened.includes(root) ? runs : await withoutStrangers(root, runs),
      }),
      (error: unknown): Listing => ({
        stamp,
        runs: [],
        failure: isMissing(error) ? undefined : `Cannot list ${root}: ${causeOf(error)}.`,
      }),
    );
    this.listings.set(root, fresh);
    return fresh;
  }

  private setFailure(failure: string | undefined): void {
    if (failure === this.failure) return;
    this.failure = failure;
    this.changed.fire();
  }
}
