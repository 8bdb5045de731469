// node session.mjs AGENT FOLDER PATH [proxy], in a new network namespace. Takes one agent through
// the script, with its files in FOLDER and its commands on PATH, and prints the results as JSON.
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, openSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { AGENTS, KEYS } from "./agents.mjs";
import { script, scriptedModel } from "./script.mjs";
import { APIS } from "./wire.mjs";

const CLI = fileURLToPath(new URL("../../dist/cli.mjs", import.meta.url));
const PATIENCE = 150_000;

/** It sends the `opening` turns before the model's, and adds each call to `sent`. */
async function startEndpoint(model, opening, sent) {
  let turns = 0;
  const server = createServer(async (request, response) => {
    const api = APIS[request.url.split("?")[0]];
    if (!api || request.method !== "POST") return response.writeHead(404).end();
    const body = await json(request);
    const { calls = [], ...rest } = body.tools?.length
      ? (opening.shift() ?? model.reply(api.heard(body)))
      : { text: "Notes" };
    const id = `turn${++turns}`;
    const numbered = calls.map((call) => ({
      id: `call_${randomBytes(12).toString("hex")}`,
      ...call,
    }));
    sent.push(
      ...numbered.map((call) => ({ ...call, step: rest.step, cut: rest.cut, time: Date.now() })),
    );
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api.stream({ id, text: "", calls: numbered, ...rest }, body.model)) {
      response.write(event);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}/v1`;
}

async function startProxy(upstream, folder) {
  const args = [CLI, "proxy", "--upstream", upstream, "--port", "0", "--out", "runs", "--json"];
  const child = spawn(process.execPath, args, {
    cwd: folder,
    // Each agent has to keep the path of its base URL.
    env: { TOOLMEND_PROXY_TOKEN: randomBytes(16).toString("hex") },
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => child.kill());
  const ended = once(child, "exit");
  for await (const line of createInterface(child.stdout)) {
    return { ...JSON.parse(line), stop: () => child.kill() && ended };
  }
  throw new Error("The proxy ended before it listened.");
}

/** Runs the agent to its end, and then ends whatever it left running. */
async function runAgent([command, ...args], options) {
  const child = spawn(command, args, { ...options, detached: true, timeout: PATIENCE });
  const [, signal] = await once(child, "exit");
  try {
    process.kill(-child.pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
  if (signal || child.killed) throw new Error(`${command} hung or was killed.`);
}

const [name, folder, PATH, mode] = process.argv.slice(2);
if (Object.keys(networkInterfaces()).length) throw new Error("Run this under `unshare -rn`.");
execFileSync("ip", ["link", "set", "lo", "up"]);

const [HOME, TMPDIR, cwd] = ["home", "tmp", "work"].map((part) => join(folder, part));
for (const path of [HOME, TMPDIR, cwd]) mkdirSync(path, { recursive: true });
const agent = AGENTS[name];
const model = scriptedModel(script(agent.tools, cwd));
const opening = mode === "proxy" ? [] : (agent.opening?.(cwd) ?? []);
const sent = [];
const upstream = await startEndpoint(model, opening, sent);
const proxy = mode === "proxy" ? await startProxy(upstream, folder) : undefined;

const { command, env, files = {} } = agent.setUp(proxy?.url ?? upstream, "Write the notes.");
for (const [file, content] of Object.entries(files)) {
  mkdirSync(dirname(join(HOME, file)), { recursive: true });
  writeFileSync(join(HOME, file), typeof content === "string" ? content : JSON.stringify(content));
}

// An agent that stops early is started again, at the next step.
const log = openSync(join(folder, "agent.log"), "a");
const options = {
  cwd,
  env: { HOME, TMPDIR, PATH, LANG: "C.UTF-8", ...KEYS, ...env },
  stdio: ["ignore", log, log],
};
while (!model.isFinished()) {
  const begun = model.results.length;
  await runAgent(command, options);
  if (model.results.length === begun) throw new Error(`${name} asked the endpoint nothing.`);
  model.agentEnded();
}
if (agent.fork && !proxy) await runAgent([...command, ...agent.fork(HOME)], options);
await proxy?.stop();
process.stdout.write(JSON.stringify({ steps: model.results, sent, run: proxy?.run }), () =>
  process.exit(),
);
