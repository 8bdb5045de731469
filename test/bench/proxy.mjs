import { deepStrictEqual } from "node:assert";
import { spawn } from "node:child_process";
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
import { meantFor, readStream, requestFor } from "./wire/conversation.mjs";

const STREAMS = 500;
/** LiteLLM does not start without a key. Every proxy is sent it. */
const KEY = `sk-${randomBytes(32).toString("hex")}`;
const REPORT_PEAK =
  "data:text/javascript,process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS))";

const script = (name, ...args) => ({
  command: [process.execPath, fileURLToPath(new URL(`wire/${name}.mjs`, import.meta.url)), ...args],
});
const pipe = (upstream, port) => script("pipe", upstream, port);
const toolmendProxy = (upstream, port) => ({
  command: [process.execPath, "--import", REPORT_PEAK, CLI, "proxy"].concat([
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
    return { url: `http://127.0.0.1:${port}/v1`, stop };
  };
  try {
    await work(start);
  } finally {
    await Promise.all(stops.map((stop) => stop()));
    rmSync(cwd, { recursive: true, force: true });
  }
}

function post({ url, agent }, body) {
  return new Promise((resolve, reject) => {
    const headers = {
      "content-type": "application/json",
      "content-length": body.length,
      authorization: `Bearer ${KEY}`,
    };
    request(`${url}/chat/completions`, { method: "POST", headers, agent }, (reply) => {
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
function turnsAt(server, times) {
  const mark = "word";
  const body = requestFor(mark);
  return async () => {
    const replies = [];
    const start = performance.now();
    while (replies.length < times) replies.push(await post(server, body));
    const ms = (performance.now() - start) / times;
    const last = String(replies.at(-1));
    deepStrictEqual(readStream(last).input, meantFor(mark).input, `The call was lost: ${last}`);
    return ms;
  };
}

export const proxy = () =>
  withServers(async (start) => {
    const { url } = await start((port) => script("upstream", port));
    const ours = await start((port) => toolmendProxy(url, port));
    const parsing = await start((port) => pipe(url, port));
    for (const server of [ours, parsing]) await turnsAt(server, 200)();
    printRatio(
      "Proxy, 200 KB and 200 events / a pipe that parses",
      await interleaved(60, turnsAt(ours, 10), turnsAt(parsing, 10)),
      1.5,
    );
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

export const proxyStreams = () =>
  withServers(async (start) => {
    const { url } = await start((port) => script("upstream", port, String(STREAMS)));
    const ours = await start((port) => toolmendProxy(url, port));
    const marks = Array.from({ length: STREAMS }, (_, n) => `${n % 2 ? "sloppy" : "word"}${n}`);
    const began = performance.now();
    const replies = await Promise.all(marks.map((mark) => post(ours, requestFor(mark))));
    const took = duration(performance.now() - began);
    deepStrictEqual(
      replies.map((reply) => readStream(String(reply))),
      marks.map((mark) => meantFor(mark)),
    );
    const peak = (Number(/^peak (\d+)/m.exec(await ours.stop())[1]) * 1024) / 1e6;
    const work = `Proxy, ${STREAMS} such streams at once`;
    printRow(`${work}: peak memory`, `${peak.toFixed(0)} MB`, "300 MB", peak <= 300, took);
  });
