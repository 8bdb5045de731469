import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { isObject, parseJson } from "../../core/json";
import { causeOf, UserError } from "../../io/problem";
import type { ProxyState } from "../../proxy/server";

/** How long the proxy may take to listen, and to finish its run. */
const START_MS = 30_000;
const STOP_MS = 4000;

export interface ProxyJob {
  /** The path of Toolmend's own command. */
  cli: string;
  upstream: string;
  /** 0 for any that is free. */
  port: number;
  watch: boolean;
  prompts: boolean;
  /** Where toolmend.json is looked for. */
  cwd: string;
  runsFolder: string;
  onOutput(line: string): void;
  onState(state: ProxyState): void;
}

export interface ProxyProcess {
  /** The agent's base URL. */
  url: string;
  /** Undefined if the folder could not be made. */
  run: string | undefined;
  /** Resolves to how it ended. */
  ended: Promise<string>;
  stop(): Promise<void>;
}

/** Runs `toolmend proxy` until it is stopped, or its channel closes because the editor is gone. */
export async function startProxy(job: ProxyJob): Promise<ProxyProcess> {
  const { cli, upstream, port, watch, prompts, cwd, runsFolder, onOutput } = job;
  const options = ["--upstream", upstream, "--port", String(port), "--out", runsFolder, "--json"];
  if (watch) options.push("--watch");
  if (prompts) options.push("--prompts");
  const child = spawn(process.execPath, [cli, "proxy", ...options], {
    cwd,
    env: { ...process.env, ELECTRON_RUN_AS_NODE: "1" },
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  }).on("message", job.onState);
  const { stdout, stderr } = child;
  if (!stdout || !stderr) throw new UserError("The proxy did not start: too many files are open.");
  let said: string | undefined;
  const warnings = createInterface(stderr).on("line", (line) => {
    said = /^toolmend: (.*)/.exec(line)?.[1] ?? said;
    onOutput(line);
  });
  // A child that its parent has disconnected never emits "close".
  const silent = new Promise((resolve) => warnings.on("close", resolve));
  const ended = new Promise<string>((resolve) => {
    child.on("error", (error) => resolve(causeOf(error)));
    child.on("exit", (status, signal) => silent.then(() => resolve(signal ?? `status ${status}`)));
  });
  const killIn = (delay: number): NodeJS.Timeout => setTimeout(() => child.kill("SIGKILL"), delay);

  const starting = killIn(START_MS);
  const first = new Promise<string>((resolve) => createInterface(stdout).once("line", resolve));
  const listening = parseJson(await Promise.race([first, ended.then(() => "")]));
  clearTimeout(starting);
  if (!isObject(listening)) {
    child.kill("SIGKILL");
    const how = await ended;
    throw new UserError(`The proxy did not start: ${said ?? `${how}.`}`);
  }
  const { url, run } = listening as { url: string; run?: string | null };
  return {
    url,
    run: run ?? undefined,
    ended,
    async stop() {
      // A signal would give it no time to finish the run on Windows.
      if (child.connected) child.disconnect();
      const stopping = killIn(STOP_MS);
      await ended;
      clearTimeout(stopping);
    },
  };
}
