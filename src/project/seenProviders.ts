import { readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { type ProviderName, providersBy } from "../requests/providers";
import { RUNS_FOLDER } from "../runs/findRuns";
import { RUN_FILE } from "../runs/run";
import { parseRunFile } from "../runs/runFile";
import type { FileContext } from "./fileContext";
import { disk, foldersUp } from "./workspace";

/** They are read whenever a tools file changes. */
const MAX_RUNS = 20;

/** The providers of the latest runs, in the nearest folder that has any. */
export function seenProviders({ path, consulted }: FileContext): ProviderName[] {
  for (const folder of foldersUp(dirname(path))) {
    const runsFolder = join(folder, RUNS_FOLDER);
    const files = latestRunFiles(runsFolder);
    for (const read of [runsFolder, ...files]) consulted.add(read);
    const hosts = files.flatMap(hostsIn);
    if (files.length > 0) return [...new Set(hosts.flatMap((host) => providersBy({ host })))];
  }
  return [];
}

function latestRunFiles(runsFolder: string): string[] {
  try {
    return readdirSync(runsFolder, { withFileTypes: true })
      .filter((entry) => entry.isDirectory())
      .map(({ name }) => ({ name, time: statSync(join(runsFolder, name)).mtimeMs }))
      .sort((a, b) => b.time - a.time)
      .slice(0, MAX_RUNS)
      .map(({ name }) => join(runsFolder, name, RUN_FILE));
  } catch {
    return [];
  }
}

/** A harness may write a provider with its model, as in `openai:gpt-5`. */
function hostsIn(runFile: string): string[] {
  const read = disk.read(runFile);
  const workers = "text" in read ? parseRunFile(read.text).file?.workers : [];
  return (workers ?? []).flatMap(({ provider }) => provider?.split(":")[0] ?? []);
}
