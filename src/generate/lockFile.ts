import { existsSync, readFileSync } from "node:fs";
import { join, posix, relative, sep } from "node:path";
import { isObject, type JsonObject, own, parseJson } from "../core/json";
import { replaceFile } from "../io/replaceFile";
import { foldersUp } from "../project/workspace";

interface Dependency {
  name: string;
  /** As package.json names it. */
  spec: string;
  tarball: string;
  entry: { version: string };
}

const INSTALLERS = new Map([
  ["package-lock.json", "npm install"],
  ["npm-shrinkwrap.json", "npm install"],
  ["pnpm-lock.yaml", "pnpm install"],
  ["yarn.lock", "yarn install"],
  ["bun.lock", "bun install"],
  ["bun.lockb", "bun install"],
]);

/**
 * Adds a development dependency of the package at `root` to npm's lock file, without which `npm ci`
 * would refuse to run. For any other lock file, returns the command that updates it.
 */
export function lockDependency(root: string, dependency: Dependency): string | undefined {
  for (const folder of foldersUp(root)) {
    const [file, install] =
      [...INSTALLERS].find(([lockName]) => existsSync(join(folder, lockName))) ?? [];
    if (!file) continue;
    const path = join(folder, file);
    const text = file.endsWith(".json") ? readFileSync(path, "utf8") : "";
    const lock = parseJson(text);
    if (!isObject(lock) || !isObject(lock.packages)) return install;
    const fromLock = (target: string): string => relative(folder, target).replaceAll(sep, "/");
    const owner = own(lock.packages, fromLock(root));
    // A lock file further up may belong to a project that this one is no part of.
    if (!isObject(owner)) return undefined;

    const { name, spec, tarball, entry } = dependency;
    const { version, ...rest } = entry;
    const declared = isObject(owner.devDependencies) ? owner.devDependencies : {};
    owner.devDependencies = withEntry(declared, name, spec);
    lock.packages = withEntry(lock.packages, posix.join(fromLock(root), "node_modules", name), {
      version,
      resolved: `file:${fromLock(tarball)}`,
      ...rest,
    });
    const json = `${JSON.stringify(lock, null, /^[ \t]+/m.exec(text)?.[0] ?? "  ")}\n`;
    replaceFile(path, text.includes("\r\n") ? json.replaceAll("\n", "\r\n") : json);
    return undefined;
  }
  return undefined;
}

/** Adds a key where npm would sort it, and moves no other. */
export function withEntry(table: JsonObject, key: string, value: unknown): JsonObject {
  const entries = Object.entries(table).filter(([other]) => other !== key);
  const at = entries.findLastIndex(([other]) => other.localeCompare(key, "en") < 0) + 1;
  return Object.fromEntries(entries.toSpliced(at, 0, [key, value]));
}
