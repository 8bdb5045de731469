import { readdir, rm, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { inBatches } from "../io/batches";
import { MIB } from "../io/text";
import { runsIn } from "./findRuns";
import { RUN_FILE } from "./run";

const WARNING_SHARE = 0.8;
const DAY_MS = 24 * 60 * 60 * 1000;
/** A folder that is slow to measure is measured that much less often. */
const REST = { leastMs: 1000, times: 100 };

interface DiskOptions {
  runsFolder: string;
  maxBytes: number;
  /** Without it, nothing is deleted. */
  keepDays: number | undefined;
  /** How the names of the runs begin that may be deleted. */
  name: string;
  warn(message: string): void;
}

/** Watches the size of a folder of runs. */
export class DiskLimit {
  private state: "free" | "nearly full" | "full" = "free";

  constructor(private readonly options: DiskOptions) {}

  get isFull(): boolean {
    return this.state === "full";
  }

  /** Resolves after the first look, and goes on for as long as the process does. */
  async watch(): Promise<void> {
    const start = performance.now();
    // A folder that cannot be read is the run's to report, when it cannot be written.
    await this.look().catch(() => {});
    const rest = Math.max(REST.leastMs, (performance.now() - start) * REST.times);
    setTimeout(() => this.watch(), rest).unref();
  }

  private async look(): Promise<void> {
    const { runsFolder, maxBytes, keepDays, warn } = this.options;
    if (keepDays !== undefined) await this.deleteOlderThan(Date.now() - keepDays * DAY_MS);
    const share = (await sizeOf(runsFolder)) / maxBytes;
    const before = this.state;
    this.state = share >= 1 ? "full" : share >= WARNING_SHARE ? "nearly full" : "free";
    if (this.state === before) return;
    const limit = `limit of ${maxBytes / MIB} MiB`;
    const remedy = "Delete some, or see --max-disk and --keep-days.";
    if (this.isFull)
      warn(
        `The runs in ${runsFolder} have reached their ${limit}. Calls are still judged, but not recorded. ${remedy}`,
      );
    else if (before === "full") warn("There is room again, and calls are recorded.");
    else if (this.state === "nearly full")
      warn(
        `The runs in ${runsFolder} take ${Math.floor(share * 100)}% of their ${limit}. ${remedy}`,
      );
  }

  /** Only runs that have ended, since another proxy may share the folder, and that nobody has renamed to keep. */
  private async deleteOlderThan(time: number): Promise<void> {
    const { runsFolder, name } = this.options;
    for (const { id, finished, modified, path } of await runsIn(runsFolder)) {
      const hasOwnName = id.startsWith(`${name}-`) && basename(path) === id;
      if (hasOwnName && finished && modified < time) await rm(path, { recursive: true });
    }
  }
}

/** Of the files of its runs. The folder may be one of the user's, with much else below it. */
async function sizeOf(runsFolder: string): Promise<number> {
  const sizes = await inBatches(await readdir(runsFolder), async (name) => {
    const run = join(runsFolder, name);
    const files = await readdir(run).catch((): string[] => []);
    if (!files.includes(RUN_FILE)) return [];
    return Promise.all(
      files.map((file) =>
        stat(join(run, file)).then(
          ({ size }) => size,
          () => 0,
        ),
      ),
    );
  });
  return sizes.flat().reduce((sum, size) => sum + size, 0);
}
