import { spawnSync } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { ROOT } from "./cases";

export const CLI = join(ROOT, "dist/cli.mjs");

/** A folder with these files, removed after the test. Anything but text or bytes is written as JSON. */
export function scratch(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "toolmend-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  const path = (name = "") => join(root, name);
  const write = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(
      path(name),
      typeof content === "string" || Buffer.isBuffer(content)
        ? content
        : JSON.stringify(content, null, 2),
    );
    return path(name);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);

  const run = (program, args, options) => {
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !/^(VITEST|npm_|FORCE_COLOR)/.test(name)),
    );
    return spawnSync(program, args, {
      cwd: root,
      encoding: "utf8",
      maxBuffer: 2 ** 29,
      timeout: 280_000,
      ...options,
      env: { ...env, NO_COLOR: "1", ...options?.env },
    });
  };
  const node = (args, options) => run(process.execPath, args, options);
  const toolmend = (...args) => node([CLI, ...args]);
  return {
    root,
    path,
    write,
    run,
    node,
    toolmend,
    read: (name) => readFileSync(path(name), "utf8"),
    json: (command, ...args) => {
      const { stdout, status } = toolmend(command, "--json", ...args);
      return { ...JSON.parse(stdout), status };
    },
    /** Installs this library, or one of its development dependencies, as a link. */
    link(name) {
      mkdirSync(dirname(path(`node_modules/${name}`)), { recursive: true });
      symlinkSync(
        name === "toolmend" ? ROOT : join(ROOT, "node_modules", name),
        path(`node_modules/${name}`),
        "junction",
      );
    },
  };
}

export const lines = (...records) =>
  records.map((record) => `${JSON.stringify(record)}\n`).join("");

/** What a folder of runs holds, but for its `.gitignore`. */
export const runNames = (path) => readdirSync(path).filter((name) => name !== ".gitignore");
