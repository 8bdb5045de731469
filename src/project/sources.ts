import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { readBytes } from "../io/logFile";
import { unrotatedName } from "../io/logName";

/** A file to check, which may be too large to hold in memory. */
export interface Source {
  /** Absolute. For standard input, a name in the working folder. */
  path: string;
  discovery: Discovery;
  /** Default: the file at `path`. */
  stream?: AsyncIterable<Buffer>;
  /** Why it is not read, for a file whose name says that it may hold calls. */
  skip?: string;
}

/** A file that the user named is told all its faults. One that was only come across must hold calls first. */
export type Discovery = "named" | "found";

const SKIPPED_NAMES: readonly [RegExp, string][] = [
  [
    /\.(jsonl|ndjson|sse|traj|log)([.-][\d-]+)?\.(zst|bz2|xz|zip)$/i,
    "it is compressed, and not with gzip. Unpack it into `toolmend check -`",
  ],
  [
    /\.toolcalls?\.(jsonc|json5|ya?ml)$/i,
    "only *.toolcall.json and *.toolcall.jsonl are read as fixtures",
  ],
];

const CHECKED_NAME = /\.(json|jsonl|ndjson|sse|traj|txt|log)$/i;

/** The files to check under `paths`, each once. One that cannot be read is kept, to be reported. */
export async function findFiles(paths: readonly string[]): Promise<Source[]> {
  const sources = new Map<string, Source>();
  const visited = new Set<string>();

  async function visit(path: string, discovery: Discovery): Promise<void> {
    const [real, stats] = await Promise.all([
      realpath(path).catch(() => path),
      stat(path).catch(() => undefined),
    ]);
    if (!stats?.isDirectory()) {
      const skip =
        discovery === "found" ? SKIPPED_NAMES.find(([name]) => name.test(path))?.[1] : undefined;
      const wanted =
        discovery === "named" ||
        ((skip || CHECKED_NAME.test(unrotatedName(path))) && stats?.isFile() !== false);
      if (wanted && (discovery === "named" || !sources.has(real))) {
        sources.set(real, { path, discovery, skip });
      }
      return;
    }
    if (visited.has(real)) return;
    visited.add(real);
    const names = await readdir(path).catch(() => undefined);
    if (!names) sources.set(real, { path, discovery: "named" });
    for (const name of names?.sort() ?? []) {
      // Hidden folders hold run folders and tools' state, which are checked only by name.
      if (name !== "node_modules" && !name.startsWith(".")) await visit(join(path, name), "found");
    }
  }

  for (const path of paths) await visit(path, "named");
  return [...sources.values()];
}

/** There are at least `size` bytes. Throws if the file cannot be read. */
export async function openSource({
  path,
  stream,
}: Source): Promise<{ size: number; chunks: AsyncIterator<Buffer> }> {
  const size = stream ? 0 : (await stat(path)).size;
  const bytes = stream ?? readBytes(path);
  return { size, chunks: bytes[Symbol.asyncIterator]() };
}
