import { readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf, isForeseen } from "../io/problem";

const FILE = ".gitignore";
const TEXT = "# Toolmend's runs hold what models sent to tools, so git ignores them.\n*\n";

/**
 * Makes git ignore a new run. `isNew` says that the folder above it was made for this run. Any other
 * folder but `.local/runs` may hold the user's own files, so there the run ignores only itself.
 */
export function keepOutOfGit(runFolder: string, isNew: boolean): void {
  const runs = dirname(runFolder);
  const isUsual = basename(runs) === "runs" && basename(dirname(runs)) === ".local";
  const folder = isNew || isUsual || isIgnored(runs) ? runs : runFolder;
  try {
    writeFileSync(join(folder, FILE), TEXT, { flag: "wx" });
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

function isIgnored(folder: string): boolean {
  try {
    return readFileSync(join(folder, FILE), "utf8") === TEXT;
  } catch (error) {
    if (isForeseen(error)) return false;
    throw error;
  }
}
