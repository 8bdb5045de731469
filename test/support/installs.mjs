// Other projects' programs, installed at pinned versions on first use.
import { execFileSync } from "node:child_process";
import { copyFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { condaPrefix, installed } from "../../scripts/cache.mjs";

const PIP = ["--quiet", "--no-deps", "--only-binary=:all:"];
const python3 = (...args) => execFileSync("python3", ["-m", ...args]);

export const pythonIn = (folder) =>
  join(folder, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");

/** The Python of an environment that has just the packages of a requirements file. */
export function pythonWith(name, requirements) {
  const install = (folder) => {
    python3("venv", "--without-pip", folder);
    python3(
      "pip",
      "--python",
      pythonIn(folder),
      "install",
      ...PIP,
      "--no-compile",
      "-r",
      requirements,
    );
  };
  return pythonIn(installed(name, [requirements], install));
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
  // Unoptimised, it builds in two thirds of the time.
  const options = ["-buildvcs=false", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"];
  const env = { ...process.env, CGO_ENABLED: "0" };
  const build = (folder) =>
    execFileSync("go", ["build", ...options, "-o", join(folder, name)], { cwd: source, env });
  return join(installed(name, pins, build), name);
}

/** The folder of a wheel from PyPI. It is unpacked, and not installed. */
export function unpackedWheel(name, version, sha256) {
  const unpack = (folder) => {
    const pin = join(folder, "pin.txt");
    writeFileSync(pin, `${name}==${version} --hash=sha256:${sha256}\n`);
    python3("pip", "download", ...PIP, "--ignore-requires-python", "-d", folder, "-r", pin);
    python3("zipfile", "-e", join(folder, `${name}-${version}-py3-none-any.whl`), folder);
  };
  return installed(`${name}-${version}`, [], unpack);
}

/** The `PATH` of a coding agent: its npm package, Node 22, and ripgrep, which some would download. */
export function agentPath(name, version) {
  const runtime = join(condaPrefix("nodejs=22.22.3", "ripgrep=15.2.0"), "bin");
  const env = { ...process.env, PATH: runtime + delimiter + process.env.PATH };
  const options = ["--no-audit", "--no-fund", "--loglevel=error"];
  const folder = installed(`${name.split("/").at(-1)}-${version}`, [], (prefix) =>
    execFileSync("npm", ["install", "--prefix", prefix, ...options, `${name}@${version}`], { env }),
  );
  return [join(folder, "node_modules", ".bin"), runtime, "/usr/bin", "/bin"].join(delimiter);
}
