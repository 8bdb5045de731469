import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listOf, parseJson, valueAt } from "../core/json";
import type { ToolCall } from "../core/types";
import { digestOfCall, hashJson, hasRandomId } from "../json/hash";
import { countOnce } from "./countOnce";
import type { Run } from "./run";
import type { RunSource } from "./runFile";
import { PRIVATE } from "./summaryFile";

/** In an imported run: for each log, the identities of the calls that it brought. */
const CALLS_FILE = "calls.json";

interface EarlierLog extends RunSource {
  run: Run;
  calls: number;
}

/** `place` is its span's id or its time. Undefined for a call that nothing tells from an equal one in another conversation. */
export function identityOf(call: ToolCall, place: string | number | undefined): number | undefined {
  const isRandom = hasRandomId(call);
  if (!isRandom && place === undefined) return undefined;
  // Too little of the arguments to confirm a guess at them.
  return hashJson(call.id, call.name, isRandom || place, digestOfCall(call) % 256);
}

export function writeIdentities(folder: string, byLog: Record<string, number[]>): void {
  writeFileSync(join(folder, CALLS_FILE), JSON.stringify(byLog), { mode: PRIVATE });
}

/**
 * Compares an import's logs with those that were imported before, by their calls. So a log is known
 * again though its bytes have changed, and a fork is known to share calls with its session.
 */
export class EarlierCalls {
  private readonly owners = new Map<number, EarlierLog>();
  /** For each earlier log, those of its calls that this import has too, and in which files. */
  private readonly met = new Map<EarlierLog, { files: Set<string>; calls: Set<number> }>();
  /** For each file, the one earlier log that all its calls are in, while there is one. */
  private readonly holders = new Map<string, EarlierLog | undefined>();
  private shared = new Set<EarlierLog>();
  /** How many calls are left to the logs that brought them first. */
  readonly leftTo = new Map<Run, number>();

  constructor(runs: readonly Run[]) {
    const { includes } = countOnce(runs);
    for (const run of runs) {
      const logs = run.file?.sources.filter(({ name }) => includes(run, name)) ?? [];
      const file = logs.length > 0 ? readIdentities(run.path) : undefined;
      for (const source of logs) {
        const identities = new Set(listOf(valueAt(file, [source.name])).map(Number));
        const log = { ...source, run, calls: identities.size };
        for (const identity of identities) this.owners.set(identity, log);
      }
    }
  }

  /** Whether this import should have the call. */
  admits(file: string, identity: number | undefined): boolean {
    const owner = identity === undefined ? undefined : this.owners.get(identity);
    if (owner && this.shared.has(owner)) {
      this.leftTo.set(owner.run, (this.leftTo.get(owner.run) ?? 0) + 1);
      return false;
    }
    this.holders.set(
      file,
      !this.holders.has(file) || this.holders.get(file) === owner ? owner : undefined,
    );
    if (!owner || identity === undefined) return true;
    const met = this.met.get(owner) ?? { files: new Set(), calls: new Set() };
    this.met.set(owner, met);
    met.files.add(file);
    met.calls.add(identity);
    return true;
  }

  /** The digests of the earlier logs whose place this file takes, with others if need be, and of one that it is only a part of. */
  relationsOf(file: string): { replaces: string[]; partOf: string | undefined } {
    const whole = [...this.met].filter(
      ([log, met]) => met.files.has(file) && met.calls.size === log.calls,
    );
    const holder = this.holders.get(file);
    const isPart = holder && this.met.get(holder)?.calls.size !== holder.calls;
    return {
      replaces: whole.map(([{ sha256 }]) => sha256),
      partOf: isPart ? holder.sha256 : undefined,
    };
  }

  /** The earlier logs that neither hold a file of this import nor are held by it, and yet share calls with it. */
  overlaps(sameBytes: ReadonlySet<string>): EarlierLog[] {
    return [...this.met]
      .filter(
        ([log, { files, calls }]) =>
          calls.size < log.calls && [...files].some((file) => this.holders.get(file) !== log),
      )
      .flatMap(([log]) => (sameBytes.has(log.sha256) ? [] : [log]));
  }

  /** For a second reading of the same files, which leaves those logs their calls. */
  restartWithout(logs: readonly EarlierLog[]): void {
    this.shared = new Set(logs);
    this.met.clear();
    this.holders.clear();
  }
}

/** A run without them is known by its logs' bytes alone. */
function readIdentities(folder: string): unknown {
  try {
    return parseJson(readFileSync(join(folder, CALLS_FILE), "utf8"));
  } catch {
    return undefined;
  }
}
