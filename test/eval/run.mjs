// Asks a real model, without the proxy and with it, and prints their tables for docs/measurements.md.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import Ajv from "ajv";
import { prepareParsedToolInput } from "toolmend";
import { ROOT } from "../../scripts/codeServer.mjs";
import { CLI } from "../bench/measure.mjs";
import { writtenCalls } from "./grade.mjs";
import { installModel } from "./install.mjs";
import { serveModel } from "./serve.mjs";
import { tablesOf } from "./tables.mjs";
import { requestFor, tasksOf } from "./tasks.mjs";

const { values } = parseArgs({
  options: {
    model: { type: "string", default: "ibm-granite/granite-4.0-350m" },
    set: { type: "string", default: "1" },
    part: { type: "string", multiple: true, default: ["recovery", "off", "on"] },
  },
});
const name = values.model.split("/").at(-1);
const out = join(ROOT, "out/eval", name);
mkdirSync(out, { recursive: true });
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

const model = installModel(values.model);
const tools = filesystemTools();
const tasks = tasksOf(Number(values.set));
const results = { calls: {}, refusals: [] };
for (const part of values.part) {
  const parser = part === "on" ? "on" : "off";
  const upstream = await serveModel(model, parser === "on", join(out, `parser-${parser}.jsonl`));
  if (part === "recovery") results.refusals = await measureRecovery(upstream);
  else results.calls[parser] = await measureCalls(upstream, parser);
  upstream.stop();
  writeFileSync(join(out, `results-${values.set}.json`), JSON.stringify(results, null, 2));
}
console.log(tablesOf(results, tools));

async function measureCalls(upstream, parser) {
  const runs = join(out, `runs-${values.set}-parser-${parser}`);
  const proxy = await startProxy(upstream.url, runs);
  const measured = [];
  for (const task of counting(`Parser ${parser}`, tasks)) {
    const request = requestFor(task, tools, name);
    const direct = await ask(upstream.url, request);
    const before = upstream.requestCount();
    const proxied = await ask(proxy.url, request);
    measured.push({ task, direct, proxied, requests: upstream.requestCount() - before });
  }
  await proxy.stop();
  return measured;
}

/** Answers each refused call with each of the messages, and keeps what the model says next. */
async function measureRecovery({ url }) {
  const refusals = await guessedCalls(url);
  for (const { task, input, messages, replies } of counting("Recovery", refusals)) {
    const request = requestFor(task, tools, name);
    const id = "call-1";
    const call = { name: task.tool, arguments: JSON.stringify(input) };
    const turn = { role: "assistant", tool_calls: [{ id, type: "function", function: call }] };
    for (const [arm, content] of Object.entries(messages)) {
      const history = [...request.messages, turn, { role: "tool", tool_call_id: id, content }];
      replies[arm] = await ask(url, { ...request, messages: history });
    }
  }
  return refusals;
}

/** With a schema before it, the model seldom breaks it. So it is shown none, and guesses the fields. */
async function guessedCalls(url) {
  const ajv = new Ajv({ allErrors: true });
  const refusals = [];
  for (const task of counting("Guesses", tasks)) {
    const request = requestFor(task, tools, name);
    for (const offered of request.tools) delete offered.function.parameters;
    const [call] = writtenCalls(await ask(url, request));
    if (call?.name !== task.tool || !call.input) continue;
    const tool = tools.get(task.tool);
    const { reason, message } = prepareParsedToolInput(tool, call.input);
    if (reason !== "schema-mismatch") continue;
    ajv.validate(tool.inputSchema, call.input);
    const generic = "An error occurred. Please try again";
    const messages = { toolmend: message, ajv: ajv.errorsText(), generic };
    refusals.push({ task, input: call.input, messages, replies: {} });
  }
  return refusals;
}

/** The reply's message. It is empty where the server fails, as it does on a call that it cannot parse. */
async function ask(url, request) {
  const reply = await fetch(`${url}/chat/completions`, {
    method: "POST",
    body: JSON.stringify(request),
  });
  return (await reply.json()).choices?.[0].message ?? {};
}

function* counting(title, items) {
  for (const [at, item] of items.entries()) {
    console.error(`${title}: ${at + 1} of ${items.length}`);
    yield item;
  }
}

/** The tools of MCP's filesystem server, as it lists them. */
function filesystemTools() {
  const server = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const command = [CLI, "tools", "--", process.execPath, server, out];
  const listed = execFileSync(process.execPath, command, { stdio: ["ignore", "pipe", "ignore"] });
  const { tools } = JSON.parse(listed, (key, value) => (key === "$schema" ? undefined : value));
  return new Map(tools.map((tool) => [tool.name, tool]));
}

async function startProxy(upstream, runs) {
  rmSync(runs, { recursive: true, force: true });
  const options = ["--upstream", upstream, "--out", runs, "--prompts"];
  const child = spawn(process.execPath, [CLI, "proxy", "--json", ...options], {
    stdio: ["ignore", "pipe", "inherit", "ipc"],
  });
  const [line] = await once(createInterface(child.stdout), "line");
  return {
    url: JSON.parse(line).url,
    stop() {
      child.disconnect();
      return once(child, "exit");
    },
  };
}
