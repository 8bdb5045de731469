import { execFileSync, spawn } from "node:child_process";
import { accessSync, constants, existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { condaPrefix } from "./cache.mjs";

export const ROOT = join(dirname(fileURLToPath(import.meta.url)), "..");

const VERSION = "4.114.0";

export function findOnPath(name) {
  const endings = process.platform === "win32" ? [".cmd", ".exe"] : [""];
  const candidates = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => endings.map((ending) => join(folder, name + ending)));
  return candidates.find((path) => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/** The path of code-server, installed from conda-forge if need be. Undefined if it cannot be had. */
export function findCodeServer() {
  const found = findOnPath("code-server");
  if (found || !findOnPath("micromamba")) return found;
  try {
    return join(condaPrefix(`code-server=${VERSION}`), "bin", "code-server");
  } catch {
    return undefined;
  }
}

/** The folder of the extensions that come with a code-server, as conda or its own installer lays it out. */
export function builtInExtensionsOf(binary) {
  const prefix = join(dirname(realpathSync(binary)), "..");
  return ["share/code-server", "lib/code-server", ".", ".."]
    .map((folder) => join(prefix, folder, "lib/vscode/extensions"))
    .find(existsSync);
}

/** code-server with all its state in `home`. */
export function codeServer(binary, home, settings = {}) {
  mkdirSync(join(home, "User"), { recursive: true });
  const settingsFile = join(home, "User", "settings.json");
  if (!existsSync(settingsFile)) writeFileSync(settingsFile, JSON.stringify(settings));
  // Without --extensions-dir, conda's wrapper joins all the arguments into one.
  const common = [
    "--user-data-dir",
    home,
    "--extensions-dir",
    join(home, "extensions"),
    "--config",
    join(home, "config.yaml"),
  ];
  const env = {
    ...process.env,
    PATH: dirname(binary) + delimiter + process.env.PATH,
    EXTENSIONS_GALLERY: "{}",
  };
  // In a VS Code terminal this would hand the command to the running editor.
  delete env.VSCODE_IPC_HOOK_CLI;

  return {
    install: (vsix) =>
      execFileSync(binary, [...common, "--install-extension", vsix, "--force"], {
        env,
        stdio: "pipe",
      }),

    /** Listens on loopback. Resolves with the address and a function that ends it. */
    start(args, { port = 0, password, env: extra } = {}) {
      const fixed = [
        "--bind-addr",
        `127.0.0.1:${port}`,
        "--disable-telemetry",
        "--disable-update-check",
      ];
      const child = spawn(binary, [...common, ...fixed, ...args], {
        env: { ...env, ...extra, ...(password && { PASSWORD: password }) },
        detached: true,
        stdio: ["ignore", "pipe", "pipe"],
      });
      const stop = () => {
        process.off("exit", stop);
        if (child.exitCode === null && child.signalCode === null) {
          process.kill(-child.pid, "SIGKILL");
        }
      };
      process.on("exit", stop);
      return new Promise((resolve, reject) => {
        let output = "";
        const read = (chunk) => {
          output = (output + chunk).slice(-10_000);
          const origin = /HTTP server listening on (http:\/\/[\d.:]+)/.exec(output)?.[1];
          if (origin) resolve({ origin, stop });
        };
        child.stdout.on("data", read);
        child.stderr.on("data", read);
        child
          .on("error", reject)
          .on("exit", () => reject(new Error(`code-server ended:\n${output}`)));
      });
    },
  };
}
