import { deepStrictEqual } from "node:assert";
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { freePort } from "../support/servers.mjs";
import { CLI, duration, interleaved, median, printRatio, printRow } from "./measure.mjs";
import { forgeProxy } from "./peers/forge.mjs";
import { litellmProxy } from "./peers/litellm.mjs";
import { meantFor, readStream, requestFor, tools } from "./wire/conversation.mjs";
import { gemini, ollama } from "./wire/otherApis.mjs";

const CHAT = {
  path: "/v1/chat/completions",
  request: (mark) => JSON.parse(requestFor(mark)),
  inputIn: (stream) => readStream(stream).input,
};
/** LiteLLM does not start without a key. Every proxy is sent it. */
const KEY = `sk-${randomBytes(32).toString("hex")}`;
/** It says how much memory it has at each SIGUSR2, and its peak as it ends. */
const REPORT_MEMORY = `data:text/javascript,
  process.on("SIGUSR2", () => console.error("resident", process.memoryUsage.rss()));
  process.on("exit", () => console.error("peak", process.resourceUsage().maxRSS));`;

const script = (name, ...args) => ({
  command: [process.execPath, fileURLToPath(new URL(`wire/${name}.mjs`, import.meta.url)), ...args],
});
const pipe = (upstream, port) => script("pipe", upstream, port);
const toolmendProxy = (upstream, port) => ({
  command: [process.execPath, "--import", REPORT_MEMORY, CLI, "proxy"].concat([
    "--upstream",
    upstream,
    "--port",
    port,
  ]),
});

async function listens(port) {
  const socket = connect(port, "127.0.0.1");
  return await once(socket, "connect").then(
    () => Boolean(socket.destroy()),
    () => false,
  );
}

/** Gives `work` a way to start servers, each a process in a scratch folder, and ends them after it. */
async function withServers(work) {
  const cwd = mkdtempSync(join(tmpdir(), "toolmend-bench-"));
  const stops = [];
  const start = async (launch) => {
    const port = await freePort();
    const { command, env } = launch(port);
    const child = spawn(command[0], command.slice(1), {
      cwd,
      env: { PATH: process.env.PATH, HOME: cwd, ...env },
      stdio: ["ignore", "ignore", "pipe"],
    });
    let stderr = "";
    child.stderr.on("data", (data) => {
      stderr += data;
    });
    const closed = once(child, "close");
    const stop = async () => {
      child.kill();
      await closed;
      return stderr;
    };
    stops.push(stop);
    while (!(await listens(port))) {
      if (child.exitCode !== null || child.signalCode) {
        throw new Error(`${command.join(" ")} ended: ${stderr}`);
      }
      await setTimeout(50);
    }
    return { url: `http://127.0.0.1:${port}/v1`, stop, signal: (name) => child.kill(name) };
  };
  try {
    await work(start, () =>
      JSON.parse(
        execFileSync(process.execPath, [CLI, "stats", "--json"], { cwd, maxBuffer: 2 ** 30 }),
      ),
    );
  } finally {
    await Promise.all(stops.map((stop) => stop()));
    rmSync(cwd, { recursive: true, force: true });
  }
}

function post({ url, agent }, body, { path } = CHAT) {
  return new Promise((resolve, reject) => {
    const headers = {
      "content-type": "application/json",
      "content-length": body.length,
      authorization: `Bearer ${KEY}`,
    };
    request(new URL(path, url), { method: "POST", headers, agent }, (reply) => {
      const pieces = [];
      reply.on("data", (piece) => pieces.push(piece)).on("error", reject);
      reply.on("end", () => {
        if (reply.statusCode === 200) resolve(Buffer.concat(pieces));
        else reject(new Error(`${url} gave ${reply.statusCode}: ${Buffer.concat(pieces)}`));
      });
    })
      .on("error", reject)
      .end(body);
  });
}

/** Times some requests, one after another, from the first byte sent to the last received. */
function turnsAt(server, times, api = CHAT) {
  const mark = "word";
  const body = Buffer.from(JSON.stringify(api.request(mark)));
  return async () => {
    const replies = [];
    const start = performance.now();
    while (replies.length < times) replies.push(await post(server, body, api));
    const ms = (performance.now() - start) / times;
    const last = String(replies.at(-1));
    deepStrictEqual(api.inputIn(last), meantFor(mark).input, `The call was lost: ${last}`);
    return ms;
  };
}

export const proxy = () =>
  withServers(async (start) => {
    const { url } = await start((port) => script("upstream", port));
    const ours = await start((port) => toolmendProxy(url, port));
    const parsing = await start((port) => pipe(url, port));
    for (const [name, api] of Object.entries({ Chat: CHAT, Ollama: ollama, Gemini: gemini })) {
      for (const server of [ours, parsing]) await turnsAt(server, 200, api)();
      printRatio(
        `Proxy, a turn of 200 KB in ${name} / a pipe that parses`,
        await interleaved(60, turnsAt(ours, 10, api), turnsAt(parsing, 10, api)),
        1.5,
      );
    }
  });

export const proxyPeers = () =>
  withServers(async (start) => {
    const upstream = await start((port) => script("upstream", port));
    const proxies = [];
    for (const [name, launch] of [
      ["Toolmend", toolmendProxy],
      ["forge", forgeProxy],
      ["LiteLLM", litellmProxy],
    ]) {
      // forge closes each connection unannounced, so here every request opens its own.
      const server = { ...(await start((port) => launch(upstream.url, port, KEY))), agent: false };
      await turnsAt(server, 20)();
      proxies.push({ name, turn: turnsAt(server, 3), added: [] });
    }
    const direct = turnsAt({ ...upstream, agent: false }, 3);
    for (let round = 0; round < 21; round++) {
      for (const { turn, added } of proxies) added.push((await turn()) - (await direct()));
    }
    const [ours, ...peers] = proxies;
    for (const { name, added } of peers) {
      const ratio = median(ours.added.map((ms, round) => ms / added[round]));
      printRatio(
        `Time that the proxy adds / that ${name}'s adds`,
        { ratio, ours: median(ours.added), baseline: median(added) },
        1,
      );
    }
  });

const streamsAtOnce = (count, target) =>
  withServers(async (start, stats) => {
    const { url } = await start((port) => script("upstream", port, String(count)));
    const ours = await start((port) => toolmendProxy(url, port));
    const marks = Array.from({ length: count }, (_, n) => `${n % 2 ? "sloppy" : "word"}${n}`);
    const began = performance.now();
    const replies = await Promise.all(marks.map((mark) => post(ours, requestFor(mark))));
    const took = duration(performance.now() - began);
    deepStrictEqual(
      replies.map((reply) => readStream(String(reply))),
      marks.map((mark) => meantFor(mark)),
    );
    const peak = (Number(/^peak (\d+)/m.exec(await ours.stop())[1]) * 1024) / 1e6;
    deepStrictEqual(stats().steps.calls, count);
    const work = `Proxy, ${count} such streams at once: peak memory`;
    printRow(work, `${peak.toFixed(0)} MB`, `${target} MB`, peak <= target, took);
  });

export async function proxyStreams() {
  await streamsAtOnce(500, 300);
  await streamsAtOnce(1000, 600);
}

/** Conversations of ten short turns, in every other of which the calls need a repair. */
export const proxyEndurance = () =>
  withServers(async (start, stats) => {
    const [requests, turns] = [100_000, 10];
    const { url } = await start((port) => script("upstream", port));
    const ours = await start((port) => toolmendProxy(url, port));
    let begun = 0;
    async function converse() {
      while (begun < requests / turns) {
        if (++begun % 100 === 0) ours.signal("SIGUSR2");
        const [messages, name] = [[], `${begun % 2 ? "sloppy" : "word"}${begun}`];
        for (let turn = 0; turn < turns; turn++) {
          messages.push({ role: "user", content: `Go on, <${name}-${turn}>.` });
          const body = Buffer.from(JSON.stringify({ model: "bench", tools: [tools[7]], messages }));
          const [call] = JSON.parse(await post(ours, body)).choices[0].message.tool_calls;
          deepStrictEqual(JSON.parse(call.function.arguments), meantFor(`${name}-${turn}`).input);
          messages.push(
            { role: "assistant", tool_calls: [call] },
            { role: "tool", tool_call_id: call.id, content: "ok" },
          );
        }
      }
    }
    await Promise.all(Array.from({ length: 8 }, converse));
    const sizes = (await ours.stop()).match(/(?<=^resident )\d+/gm).map((bytes) => bytes / 1e6);
    deepStrictEqual(stats().steps.calls, requests);
    const [early, late] = [sizes.slice(20, 60), sizes.slice(60)].map((part) => Math.max(...part));
    const both = `${late.toFixed(0)} MB against ${early.toFixed(0)} MB`;
    const work = "Proxy, memory in requests 60,000 to 100,000 / in the 40,000 before";
    printRow(work, `${(late / early).toFixed(2)}×`, "1.1×", late / early <= 1.1, both);
  });
