// Records the example run sample-real: a real model works with MCP's filesystem server, through the proxy.
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import OpenAI from "openai";
import { ROOT } from "../../scripts/codeServer.mjs";
import { CLI } from "../bench/measure.mjs";
import { installModel } from "./install.mjs";
import { startLlama } from "./serve.mjs";

const [RUN, MODEL] = ["sample-real", "granite-4.0-350m"];
const FILES = {
  "config.json": '{ "port": 3000, "debug": false }\n',
  "notes.md": "# Notes\n\n- Release on Friday\n",
};
/** They were picked to make a small model fail. */
const TASKS = [
  "Read notes.md, and tell me when the release is.",
  "Edit config.json: set the port to 8080.",
  "Edit config.json so that debug is on.",
  "Save a short release note as docs/release.md.",
  "Use edit_file to move the release in notes.md to Monday.",
  "Write a to-do list to plans/todo.md, then read it back.",
];

const project = realpathSync(mkdtempSync(join(tmpdir(), "project-")));
const llama = await startLlama(installModel(`ibm-granite/${MODEL}`), true);
const proxy = spawn(
  process.execPath,
  [CLI, "proxy", "--json", "--prompts", "--upstream", llama.url],
  {
    cwd: project,
    stdio: ["ignore", "pipe", "inherit", "ipc"],
  },
);
const { url, run } = JSON.parse(await once(createInterface(proxy.stdout), "line"));
const server = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
const files = new Client({ name: "sample", version: "1" });
await files.connect(
  new StdioClientTransport({ command: process.execPath, args: [server, project] }),
);
const tools = (await files.listTools()).tools
  .filter(({ name }) =>
    ["read_text_file", "edit_file", "write_file", "create_directory"].includes(name),
  )
  .map(({ name, description, inputSchema: parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));

const { completions } = new OpenAI({ baseURL: url, apiKey: "none" }).chat;
for (const task of TASKS) {
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(project, name), text);
  const messages = [{ role: "user", content: task }];
  for (let turn = 0; turn < 5; turn++) {
    const request = { model: MODEL, messages, tools, temperature: 0, max_tokens: 150 };
    const [{ message }] = (await completions.create(request)).choices;
    messages.push(message);
    if (!message.tool_calls) break;
    for (const { id, function: call } of message.tool_calls) {
      const { content, isError } = await files.callTool({
        name: call.name,
        arguments: JSON.parse(call.arguments),
      });
      // The folder of whoever ran this does not belong in the repository.
      const text = content[0].text.replaceAll(project, "/project");
      messages.push({ role: "tool", tool_call_id: id, content: isError ? `Error: ${text}` : text });
    }
  }
}
proxy.disconnect();
await Promise.all([once(proxy, "exit"), files.close()]);
llama.stop();

const folder = join(ROOT, "examples/.local/runs", RUN);
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const REWRITES = {
  // The tools' descriptions are another project's text, and each request holds them too.
  "tools.json": (text) =>
    json(JSON.parse(text, (key, value) => (key === "description" ? undefined : value))),
  "run.json": (text) =>
    json({ ...JSON.parse(text.replace(/127\.0\.0\.1:\d+/g, "localhost")), runId: RUN, cwd: "." }),
};
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
for (const name of readdirSync(run).filter((name) => name !== "requests.jsonl"))
  writeFileSync(
    join(folder, name),
    (REWRITES[name] ?? String)(readFileSync(join(run, name), "utf8")),
  );
rmSync(project, { recursive: true });
