import { hash } from "node:crypto";
import type { EarlierCalls } from "../../runs/earlierCalls";
import type { RunSource } from "../../runs/runFile";

/** Files that were read as one log, as a collector's are, whose conversations run across them. */
export function asOneLog([first, ...rest]: readonly [RunSource, ...RunSource[]]): RunSource {
  if (rest.length === 0) return first;
  const all = [first, ...rest];
  const bytes = all.reduce((sum, log) => sum + log.bytes, 0);
  return {
    name: first.name,
    bytes,
    sha256: hash("sha256", all.map(({ sha256 }) => sha256).join()),
    grewFrom: [],
  };
}

/** Adds how a log stands to earlier ones by its calls. Those in `sameBytes` are known by their bytes already. */
export function withRelations(
  log: RunSource,
  { replaces, partOf }: ReturnType<EarlierCalls["relationsOf"]>,
  sameBytes: ReadonlySet<string>,
): RunSource {
  const isOther = (digest: string): boolean => !sameBytes.has(digest);
  return {
    ...log,
    grewFrom: [...log.grewFrom, ...replaces.filter(isOther)],
    partOf: [partOf ?? []].flat().find(isOther),
  };
}
