// Other projects' programs are installed on first use. It may import nothing but Node's own modules.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "toolmend");

/** A folder in the cache, which `install` fills again whenever one of the `pins` files changes. */
export function installed(name, pins, install) {
  const hash = createHash("sha256");
  for (const file of pins) hash.update(readFileSync(file));
  const folder = join(CACHE, pins.length > 0 ? `${name}-${hash.digest("hex").slice(0, 8)}` : name);
  const done = join(folder, "installed");
  if (existsSync(done)) return folder;
  mkdirSync(CACHE, { recursive: true });
  const lock = `${folder}.lock`;
  while (!takes(lock)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
  try {
    if (existsSync(done)) return folder;
    console.error(`Installing ${folder}`);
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

/** An environment with these packages of conda-forge, each as `name=version`. */
export function condaPrefix(...packages) {
  const options = ["-q", "-y", "-c", "conda-forge", ...packages];
  const create = (folder) =>
    execFileSync("micromamba", ["create", "-p", join(folder, "env"), ...options]);
  return join(installed(packages.join("-").replaceAll("=", "-"), [], create), "env");
}
