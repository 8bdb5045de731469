import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { readEvents, readJson } from "./cases";
import { CLI, scratch } from "./scratch";

/** A server on loopback that keeps each request's body as text. */
export async function serve(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const turn =
      requests.push({ url: request.url, headers: request.headers, body: await text(request) }) - 1;
    await answer(response, turn, requests[turn]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, close };
}

/** The real command, in a folder of its own. */
export async function startProxy(upstream, args = [], folder = scratch(), variables = {}) {
  const child = spawn(process.execPath, [CLI, "proxy", "--json", "--upstream", upstream, ...args], {
    cwd: folder.root,
    env: { ...process.env, ...variables },
  });
  onTestFinished(() => child.kill("SIGKILL"));
  let said = "";
  child.stderr.setEncoding("utf8").on("data", (piece) => {
    said += piece;
  });
  const silent = once(child.stderr, "end");
  const [line] = await once(createInterface(child.stdout), "line");
  const { url, run, env } = JSON.parse(line);
  return {
    url,
    run,
    env,
    folder,
    events: () => readEvents(run),
    said: () => said,
    async stop(signal = "SIGINT") {
      child.kill(signal);
      await silent;
      return { stderr: said, run: existsSync(run) ? readJson(run, "run.json") : undefined };
    },
  };
}
