import { createReadStream } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { nonEmpty, parseJson, plural, valueAt } from "../../core/json";
import { inBatches } from "../../io/batches";
import { causeOf, isMissing, UserError } from "../../io/problem";
import type { Source } from "../sources";
import { isInside } from "../workspace";
import { AGENTS, type AgentName } from "./agents";
import { opencodeSessions } from "./opencodeSessions";

export interface Sessions {
  /** Oldest first, so that a call counts in the session that made it and not in a fork of that. */
  sources: Source[];
  /** Where they were looked for, in words that follow "in". */
  place: string;
  /** What was passed over, though it may be this project's. */
  notes: string[];
}

/** Claude Code writes a few records of its own before the first that names a folder. */
const HEAD_LINES = 50;

/** The sessions that an agent ran in `project` or in a folder inside it. */
export async function findSessions(agent: AgentName, project: string): Promise<Sessions> {
  const real = await realpath(project);
  const isOurs = async (folder: string): Promise<boolean> =>
    isInside(real, await realpath(folder).catch(() => folder));
  const folders = AGENTS[agent].folders?.();
  if (!folders) {
    const sources = await opencodeSessions(project, isOurs);
    return { sources, place: "what `opencode session list` shows", notes: [] };
  }

  const files = (await Promise.all(folders.map(filesUnder))).flat();
  const notes: string[] = [];
  // Each agent has its own way to turn a project into a folder's name, and none can be undone.
  const found = await inBatches(
    files.filter((path) => path.endsWith(".jsonl")),
    async (path) => {
      try {
        const folder = await workingFolderOf(path);
        if (folder === undefined || !(await isOurs(folder))) return [];
        return [{ path, born: (await stat(path)).birthtimeMs }];
      } catch (error) {
        notes.push(`Skipped ${path}: ${causeOf(error)}.`);
        return [];
      }
    },
  );
  const packed = files.filter((path) => path.endsWith(".jsonl.zst")).length;
  if (packed > 0) {
    notes.push(
      `Skipped ${plural(packed, "compressed session")}: unpack with \`zstd -d\` to import.`,
    );
  }
  const sources = found
    .flat()
    .sort((a, b) => a.born - b.born || (a.path < b.path ? -1 : 1))
    .map(({ path }): Source => ({ path, discovery: "named" }));
  return { sources, place: folders.join(" or "), notes };
}

async function filesUnder(folder: string): Promise<string[]> {
  try {
    const names = await readdir(folder, { recursive: true });
    return names.map((name) => join(folder, name));
  } catch (error) {
    if (isMissing(error)) return [];
    throw new UserError(`Cannot look for sessions in ${folder}: ${causeOf(error)}.`);
  }
}

/** Of another project's session, no more than this is read. */
async function workingFolderOf(path: string): Promise<string | undefined> {
  const input = createReadStream(path);
  try {
    let count = 0;
    for await (const line of createInterface({ input })) {
      const record = parseJson(line.trim());
      const folder = nonEmpty(valueAt(record, ["cwd"]) ?? valueAt(record, ["payload", "cwd"]));
      if (folder !== undefined || ++count === HEAD_LINES) return folder;
    }
    return undefined;
  } finally {
    input.destroy();
  }
}
