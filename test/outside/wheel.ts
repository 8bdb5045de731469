import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const CACHE = join(homedir(), ".cache", "toolmend");

/** The folder of a wheel from PyPI, downloaded on first use. It is unpacked, and not installed. */
export function unpackedWheel(name: string, version: string, sha256: string): string {
  const folder = join(CACHE, `${name}-${version}`);
  if (existsSync(folder)) return folder;
  mkdirSync(CACHE, { recursive: true });
  const staging = mkdtempSync(`${folder}-`);
  try {
    const python = (...args: string[]) =>
      execFileSync("python3", ["-m", ...args], { cwd: staging });
    writeFileSync(join(staging, "pin.txt"), `${name}==${version} --hash=sha256:${sha256}\n`);
    const options = ["--quiet", "--no-deps", "--only-binary=:all:", "--ignore-requires-python"];
    python("pip", "download", ...options, "-r", "pin.txt");
    python("zipfile", "-e", `${name}-${version}-py3-none-any.whl`, "unpacked");
    renameSync(join(staging, "unpacked"), folder);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
  return folder;
}
