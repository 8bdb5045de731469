import * as vscode from "vscode";
import { Recent } from "../../core/collections";
import { causeOf } from "../../io/problem";
import { stampOf } from "../../io/stamp";
import { Project } from "../../project/project";
import type { EventGroup } from "../../runs/eventGroup";
import type { Run } from "../../runs/run";
import { type Suggested, suggest } from "../../suggest/suggest";
import { workspacePaths } from "../runs/roots";
import type { RunStore } from "../runs/store";
import { buffers } from "./buffers";

interface SuggestionsEntry {
  /** What `result` was worked out from. */
  inputs: unknown[];
  result: Promise<Suggested>;
  /** The last that was finished, which stands until the next is. */
  known: Suggested | undefined;
  isPending: boolean;
}

const POLL_MS = 700;

/** The suggestions for sets of runs, worked out again when their events or the project's files change. */
export class Suggestions implements vscode.Disposable {
  private readonly entries = new Recent<string, SuggestionsEntry>(200);
  /** Each consulted file's stamp. A watcher misses one above the workspace, or in an excluded folder. */
  private readonly polled = new Map<string, string>();
  private readonly timer = setInterval(() => this.noticeChanges(), POLL_MS);
  private version = 0;
  private queue: Promise<unknown> = Promise.resolve();
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly store: RunStore,
    private readonly log: vscode.LogOutputChannel,
  ) {
    const consider = ({ uri }: vscode.TextDocument): void => {
      if (this.polled.has(uri.fsPath)) this.invalidate();
    };
    this.listeners = vscode.Disposable.from(
      vscode.workspace.onDidChangeTextDocument(({ document }) => consider(document)),
      vscode.workspace.onDidCloseTextDocument(consider),
      vscode.workspace.onDidChangeWorkspaceFolders(this.invalidate),
    );
  }

  dispose(): void {
    this.listeners.dispose();
    clearInterval(this.timer);
  }

  /** At once, for drawing. If that is out of date, the store reports a change when a newer one is there. */
  known(runs: readonly Run[]): Suggested | undefined {
    return this.begun(runs).known;
  }

  /** Resolves when `known` has a newer answer, if one is on its way. */
  async settled(runs: readonly Run[]): Promise<void> {
    await this.begun(runs).result.catch(() => undefined);
  }

  current(runs: readonly Run[]): Promise<Suggested> {
    return this.entryFor(runs).result;
  }

  readonly invalidate = (): void => {
    this.version++;
    this.store.touch();
  };

  /** Starts nothing while an answer is pending, or a busy run would pile up work. */
  private begun(runs: readonly Run[]): SuggestionsEntry {
    const entry = this.entries.get(keyOf(runs));
    return entry?.isPending ? entry : this.entryFor(runs);
  }

  private entryFor(runs: readonly Run[]): SuggestionsEntry {
    // A file that is replaced gives a new list of groups.
    const inputs = [this.version, ...runs.flatMap(({ log }) => [log.groups, factsIn(log.groups)])];
    const earlier = this.entries.get(keyOf(runs));
    if (earlier?.inputs.every((input, at) => input === inputs[at])) return earlier;
    // One at a time, so that their samples do not add up.
    const result = this.queue.then(() => {
      // A file that is read now may be gone again before the timer looks.
      this.noticeChanges();
      return suggest(runs, new Project(buffers), workspacePaths());
    });
    const entry: SuggestionsEntry = { inputs, result, known: earlier?.known, isPending: true };
    this.entries.set(keyOf(runs), entry);
    this.queue = result
      .then((suggested) => {
        entry.known = suggested;
        this.noticeChanges();
        for (const path of suggested.consulted) this.polled.set(path, stampOf([path]));
      })
      .catch((error: unknown) => this.log.error(`Cannot suggest changes: ${causeOf(error)}.`))
      .finally(() => {
        entry.isPending = false;
        this.store.touch();
      });
    return entry;
  }

  private noticeChanges(): void {
    for (const [path, before] of this.polled) {
      const now = stampOf([path]);
      this.polled.set(path, now);
      if (now !== before) this.invalidate();
    }
  }
}

/** Rises with each event and each follow-up that matters, and not with a harness's other lines. */
function factsIn(groups: readonly EventGroup[]): number {
  let count = 0;
  for (const { events } of groups) {
    for (const { sequel } of events) count += 1 + (sequel?.end ? 1 : 0) + (sequel?.result ? 1 : 0);
  }
  return count;
}

function keyOf(runs: readonly Run[]): string {
  return runs.map(({ path }) => path).join("\n");
}
