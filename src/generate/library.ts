import { createHash } from "node:crypto";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, sep } from "node:path";
import { gzipSync } from "node:zlib";
import { createTar } from "nanotar";
import {
  bin,
  engines,
  exports as entryPoints,
  license,
  name,
  types,
  version,
} from "../../package.json";
import { isObject } from "../core/json";
import { UserError } from "../io/problem";
import { prettyJson } from "../json/print";
import { foldersUp, pathFrom, type Workspace } from "../project/workspace";
import { changeConfig, type FileChange } from "./configEdits";
import { lockDependency, withEntry } from "./lockFile";
import type { TestProject } from "./testProject";

interface AddedLibrary {
  /** For the caller to apply, since package.json may be open. Undefined if it names the library already. */
  manifest: FileChange | undefined;
  tarball: string | undefined;
  /** The command that brings up to date a lock file that could not be. */
  relock: string | undefined;
}

export function hasLibrary({ root }: TestProject): boolean {
  return foldersUp(root).some((folder) => existsSync(join(folder, "node_modules", name)));
}

/**
 * Does what `npm install --save-dev` would do with a tarball of the running copy's library, with
 * no network and no process. Throws if the disk does.
 */
export function addLibrary(workspace: Workspace, project: TestProject): AddedLibrary {
  const files = libraryFiles();
  const added = project.dependencies.has(name)
    ? { manifest: undefined, tarball: undefined, relock: undefined }
    : declare(workspace, project, tarballOf(files));
  for (const [path, bytes] of files) write(join(project.root, "node_modules", name, path), bytes);
  linkCommand(join(project.root, "node_modules"));
  return added;
}

function declare(workspace: Workspace, { root, folder }: TestProject, bytes: Buffer): AddedLibrary {
  // The usual .gitignore of a Node project leaves out `*.tgz`.
  const tarball = join(folder, `${name}-${version}.tar.gz`);
  const path = join(root, "package.json");
  const spec = `file:${pathFrom(path, tarball).slice("./".length)}`;
  const manifest = changeConfig(workspace, path, "devDependencies", (current) =>
    withEntry(isObject(current) ? current : {}, name, spec),
  );
  if (!manifest) throw new UserError(`Cannot change ${path}, since it cannot be read.`);
  write(tarball, bytes);
  const integrity = `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
  const entry = { version, integrity, dev: true, license, bin, engines: { node: engines.node } };
  return { manifest, tarball, relock: lockDependency(root, { name, spec, tarball, entry }) };
}

/** It names no peer, so it cannot clash with the version of `ai` that a project has. */
function libraryFiles(): Map<string, Buffer> {
  const manifest = {
    name,
    version,
    license,
    engines: { node: engines.node },
    main: entryPoints["."].require.default,
    types,
    bin,
    exports: entryPoints,
  };
  // Every bundle is in dist/.
  const built = readdirSync(__dirname, { recursive: true, encoding: "utf8" })
    .filter((path) => !/^extension\b/.test(path) && statSync(join(__dirname, path)).isFile())
    .sort()
    .map((path): [string, Buffer] => [
      `dist/${path.replaceAll(sep, "/")}`,
      readFileSync(join(__dirname, path)),
    ]);
  // A VSIX holds the licence under another name.
  const licence = ["LICENSE", "LICENSE.txt"]
    .map((file) => join(__dirname, "..", file))
    .filter((path) => existsSync(path))
    .map((path): [string, Buffer] => ["LICENSE", readFileSync(path)]);
  return new Map([["package.json", Buffer.from(prettyJson(manifest))], ...licence, ...built]);
}

/** The same files give the same bytes. */
function tarballOf(files: ReadonlyMap<string, Buffer>): Buffer {
  const entries = [...files].map(([path, data]) => ({ name: `package/${path}`, data }));
  const archive = createTar(entries, { attrs: { mode: "644", mtime: 0 } });
  // nanotar leaves out the two empty blocks that end an archive where the files fill its last record.
  return gzipSync(Buffer.concat([archive, Buffer.alloc(1024)]), { level: 9 });
}

/** Where `npx` looks for it. */
function linkCommand(modules: string): void {
  const [link, target] = [join(modules, ".bin", name), join("..", name, bin.toolmend)];
  chmodSync(join(modules, name, bin.toolmend), 0o755);
  if (process.platform === "win32") {
    write(`${link}.cmd`, Buffer.from(`@node "%~dp0${target}" %*\r\n`));
    write(
      link,
      Buffer.from(`#!/bin/sh\nexec node "$(dirname "$0")/../${name}/${bin.toolmend}" "$@"\n`),
    );
    return;
  }
  mkdirSync(dirname(link), { recursive: true });
  rmSync(link, { force: true });
  symlinkSync(target, link);
}

function write(path: string, bytes: Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes);
}
