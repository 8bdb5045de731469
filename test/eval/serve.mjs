import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { freePort } from "../support/servers.mjs";

/**
 * The model behind a server that keeps each reply in `file`, and gives it again for the same request.
 * So the arms of a comparison start from the very same reply, and a run that was stopped goes on.
 */
export async function serveModel(model, hasParser, file) {
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  const kept = new Map(lines.map((line) => JSON.parse(line)).map((entry) => [entry.key, entry]));
  let requests = 0;
  let llama;

  async function ask(body) {
    // The proxy makes up ids, and the template shows the model none.
    const withoutIds = body.replace(/"(tool_call_)?id":"[^"]*"/g, "");
    const key = createHash("sha256").update(withoutIds).digest("hex");
    if (kept.has(key)) return kept.get(key);
    llama ??= await startLlama(model, hasParser);
    const reply = await fetch(`${llama.url}/chat/completions`, { method: "POST", body });
    const entry = {
      key,
      status: reply.status,
      request: JSON.parse(body),
      response: await reply.json(),
    };
    appendFileSync(file, `${JSON.stringify(entry)}\n`);
    kept.set(key, entry);
    return entry;
  }

  const server = createServer(async (request, reply) => {
    const body = await text(request);
    requests++;
    const { status, response } = await ask(body);
    reply.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(response));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requestCount: () => requests,
    stop() {
      server.close().closeAllConnections();
      llama?.stop();
    },
  };
}

export async function startLlama({ server, weights }, hasParser) {
  const port = await freePort();
  const options = [
    ["--model", weights, "--port", port],
    ["--threads", "1", "--parallel", "1", "--ctx-size", "2048", "--reasoning", "off"],
    // conda-forge's build uses no AVX, and is then fastest with plain 32-bit attention.
    ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32", "--cache-ram", "0"],
    hasParser ? [] : ["--skip-chat-parsing"],
  ];
  const child = spawn(server, options.flat(), {
    env: { ...process.env, MKL_NUM_THREADS: "1" },
    stdio: ["ignore", "ignore", "pipe"],
  });
  process.once("exit", () => child.kill());
  await new Promise((resolve, reject) => {
    let last;
    createInterface(child.stderr).on("line", (line) => {
      last = line;
      if (line.includes("server is listening")) resolve();
    });
    child.on("close", () => reject(new Error(`llama-server did not start: ${last}`)));
  });
  return { url: `http://127.0.0.1:${port}/v1`, stop: () => child.kill() };
}
