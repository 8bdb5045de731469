// Other projects' programs, installed at pinned versions on first use.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

/** A folder in the cache, which `install` fills again whenever one of the `pins` files changes. */
export function installed(name, pins, install) {
  const hash = createHash("sha256");
  for (const file of pins) hash.update(readFileSync(file));
  const folder = join(homedir(), ".cache", "toolmend", `${name}-${hash.digest("hex").slice(0, 8)}`);
  const done = join(folder, "installed");
  if (existsSync(done)) return folder;
  mkdirSync(dirname(folder), { recursive: true });
  const lock = `${folder}.lock`;
  while (!takes(lock)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
  try {
    if (existsSync(done)) return folder;
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    install(folder);
    writeFileSync(done, "");
    return folder;
  } finally {
    rmSync(lock, { force: true });
  }
}

/** Two test files may want one folder at the same time. A lock whose process has ended is removed. */
function takes(lock) {
  try {
    writeFileSync(lock, String(process.pid), { flag: "wx" });
    return true;
  } catch (error) {
    if (error.code !== "EEXIST") throw error;
  }
  try {
    process.kill(Number(readFileSync(lock, "utf8")), 0);
  } catch (error) {
    if (error.code === "ESRCH") rmSync(lock, { force: true });
  }
  return false;
}

/** The Python of an environment that has just the packages of a requirements file. */
export function pythonWith(name, requirements) {
  const python = (folder) =>
    join(folder, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
  const install = (folder) => {
    execFileSync("python3", ["-m", "venv", folder]);
    const options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"];
    execFileSync(python(folder), ["-m", "pip", "install", ...options, "-r", requirements]);
  };
  return python(installed(name, [requirements], install));
}

/** The `node_modules` of the package in `source`. */
export function nodeModulesOf(name, source) {
  const files = ["package.json", "package-lock.json"];
  const install = (folder) => {
    for (const file of files) copyFileSync(join(source, file), join(folder, file));
    execFileSync("npm", ["ci", "--ignore-scripts", "--no-audit", "--loglevel=error"], {
      cwd: folder,
      shell: process.platform === "win32",
    });
  };
  const pins = files.map((file) => join(source, file));
  return join(installed(name, pins, install), "node_modules");
}

/** The program built from the Go module in `source`. */
export function goProgram(name, source) {
  const pins = ["main.go", "go.mod", "go.sum"].map((file) => join(source, file));
  const build = (folder) =>
    execFileSync("go", ["build", "-buildvcs=false", "-o", join(folder, name)], { cwd: source });
  return join(installed(name, pins, build), name);
}
