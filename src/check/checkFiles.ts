import { groupBy } from "../core/collections";
import type { Exchange } from "../formats/exchange";
import { isFixture } from "../project/fixtureName";
import type { Project } from "../project/project";
import type { Source } from "../project/sources";
import { type Checked, skipped } from "./call";
import { checkFile } from "./checkFile";
import { Ledger } from "./logs/ledger";

export interface CheckedPart extends Checked {
  source: Source;
  /** No call that was read so far is yet to come. */
  isSettled?: boolean;
}

export interface ExchangeWatcher {
  /** Sees each exchange before its calls are checked, the copies too. */
  see(exchange: Exchange, file: string): void;
  /** It can hold no more, so calls may wait no longer. */
  readonly isFull?: boolean;
}

/**
 * Checks files a batch at a time, and gives each call once. A call that waits for a better copy comes
 * after its file's other batches, at the latest when all the files are read.
 */
export async function* checkFiles(
  project: Project,
  sources: readonly Source[],
  onBytes?: (count: number) => void,
  watcher?: ExchangeWatcher,
): AsyncGenerator<CheckedPart> {
  const hasSeveralLogs = sources.filter(({ path }) => !isFixture(path)).length > 1;
  const ledger = new Ledger(hasSeveralLogs, watcher?.see.bind(watcher));
  const byPath = new Map(sources.map((source) => [source.path, source]));
  function* take(all: boolean, read?: CheckedPart): Generator<CheckedPart> {
    for (const [path, queued] of groupBy(ledger.take(all), ({ file }) => file)) {
      const source = byPath.get(path);
      const calls = queued.map(({ call }) => call);
      if (read && source === read.source) read.calls = [...read.calls, ...calls];
      else if (source) yield { source, calls, findings: [] };
    }
    if (read) yield read;
  }

  for (const source of sources) {
    // A file that was meant to be checked, and gave nothing, is no pass.
    let isEmpty = source.discovery === "named" || isFixture(source.path);
    for await (const batch of checkFile(project, source, ledger, onBytes)) {
      isEmpty &&=
        !batch.holdsCalls &&
        batch.calls.length === 0 &&
        batch.findings.every(({ severity, code }) => severity !== "error" && code !== "skipped");
      const isSettled = watcher?.isFull === true;
      yield* take(isSettled, { ...batch, source, isSettled });
    }
    if (isEmpty) yield { source, calls: [], findings: [skipped("no tool call was found in it")] };
  }
  yield* take(true);
}
