import { basename, dirname, sep } from "node:path";
import { setImmediate } from "node:timers/promises";
import { equalJson } from "../../core/json";
import { unrotatedName } from "../../io/logName";
import { fileNameFor } from "../../io/printable";
import type { Source } from "../../project/sources";
import type { DraftRun } from "../../runs/draftRun";
import { writeIdentities } from "../../runs/earlierCalls";
import { Run } from "../../runs/run";
import type { RunSource } from "../../runs/runFile";
import { RunWriter } from "../../runs/runWriter";

/** A run that an import is writing. Its times are its logs' own, and absent if they have none. */
export class ImportedRun {
  readonly logs: RunSource[] = [];
  /** Of its calls, by their logs. */
  readonly identities = new Map<string, number[]>();
  /** How many records and files of its logs could not be read. */
  unreadable = 0;
  /** A run with no call and no provider's error is not kept. */
  hasCalls = false;
  first: number | undefined;
  last: number | undefined;

  constructor(readonly writer: RunWriter) {}

  addCall(time: number | undefined): void {
    this.hasCalls = true;
    if (time === undefined) return;
    this.first = Math.min(time, this.first ?? time);
    this.last = Math.max(time, this.last ?? time);
  }
}

/** The runs of one import: one, or for an agent's sessions one a day, which gives the report a trend. */
export class ImportedRuns {
  private readonly byDay = new Map<string, ImportedRun>();

  constructor(
    private readonly draft: DraftRun,
    private readonly earlier: readonly Run[],
    private readonly agent: string | undefined,
    private readonly prompts: boolean,
  ) {}

  get isEmpty(): boolean {
    return this.byDay.size === 0;
  }

  /** For a log whose first call was made at `time`. */
  runFor(time: number | undefined): ImportedRun {
    const day = this.agent === undefined ? "" : dayOf(time);
    const options = { capture: true, imported: true, prompts: this.prompts };
    const run = this.byDay.get(day) ?? new ImportedRun(new RunWriter(this.draft.folder, options));
    // A disk that fails is told before the log is read.
    run.writer.folder.make();
    this.byDay.set(day, run);
    return run;
  }

  /** Their folders, oldest first. */
  async publish(sources: readonly Source[]): Promise<string[]> {
    const runs = [...this.byDay]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, run]) => run)
      .filter(({ hasCalls, writer }) => hasCalls || writer.hasProviderError);
    for (const { writer, identities } of runs) {
      writer.save(true);
      writeIdentities(writer.folder.make(), Object.fromEntries(identities));
    }
    const kept = this.agent ? await Promise.all(runs.map((run) => this.sameAs(run))) : [];
    // The last moment at which Ctrl-C is seen.
    await setImmediate();
    return runs.map((run, at) => {
      const { writer, logs, first, last, unreadable } = run;
      const name = ["import", this.agent ?? this.subjectOf(run, sources), dayOf(first)];
      const runId = name.filter(Boolean).join("-");
      return (
        kept[at] ??
        this.draft.publish(writer.folder.make(), { runId, sources: logs, first, last, unreadable })
      );
    });
  }

  /** Sessions are imported again and again, and most days have not changed since the last time. */
  private async sameAs({ writer, logs }: ImportedRun): Promise<string | undefined> {
    const written = new Run(writer.folder.make(), "folder");
    await written.refresh();
    const digestsOf = (all: readonly RunSource[]): string[] => all.map(({ sha256 }) => sha256);
    const latest = this.earlier
      .filter(({ file }) => file && equalJson(digestsOf(file.sources), digestsOf(logs)))
      .sort((a, b) => b.importedAt - a.importedAt)[0];
    const isSame =
      latest?.hasSteps &&
      latest.file?.prompts === this.prompts &&
      equalJson(latest.file.workers, written.file?.workers);
    return isSame ? latest.path : undefined;
  }

  /** The log's name, or the logs' folder. The folder also tells apart two logs of one name. */
  private subjectOf({ logs, first }: ImportedRun, sources: readonly Source[]): string {
    const [{ path } = { path: "" }, another] = sources;
    const folder = basename(commonFolder(sources));
    if (another) return shortened(folder);
    const stem = shortened(unrotatedName(basename(path)).replace(/\.\w+$/, ""));
    const id = ["import", stem, dayOf(first)].filter(Boolean).join("-");
    const namesakes = this.earlier.find((run) => run.id === id)?.file?.sources ?? [];
    const known = logs.flatMap(({ sha256, grewFrom }) => [sha256, ...grewFrom]);
    const isNameTaken = namesakes.some(({ sha256 }) => !known.includes(sha256));
    return isNameTaken ? `${shortened(folder)}-${stem}` : stem;
  }
}

function commonFolder(sources: readonly Source[]): string {
  let folder = dirname(sources[0]?.path ?? "");
  for (const { path } of sources) {
    while (!path.startsWith(folder + sep) && folder !== dirname(folder)) folder = dirname(folder);
  }
  return folder;
}

function shortened(name: string): string {
  return fileNameFor(name, "logs");
}

/** In UTC, as the report's times are. */
function dayOf(time: number | undefined): string {
  return time === undefined ? "" : new Date(time).toISOString().slice(0, 10);
}
