import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Ollama } from "ollama";
import OpenAI from "openai";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { installed } from "../../scripts/cache.mjs";
import { installModel } from "../eval/install.mjs";
import { startProxy } from "../support/proxy";
import { freePort } from "../support/servers.mjs";
import { briefly, stepsOf } from "../support/steps";

const ENVIRONMENT = join(import.meta.dirname, "ollama.yml");
const prefix = installed("ollama", [ENVIRONMENT], (folder) =>
  execFileSync("micromamba", ["create", "-q", "-y", "-p", join(folder, "env"), "-f", ENVIRONMENT]),
);
const host = `http://127.0.0.1:${await freePort()}`;
const home = mkdtempSync(join(tmpdir(), "toolmend-ollama-"));
const env = { HOME: home, OLLAMA_HOST: host, OLLAMA_CONTEXT_LENGTH: "256", OLLAMA_NO_CLOUD: "1" };
const program = join(prefix, "env/bin/ollama");
const server = spawn(program, ["serve"], { env, stdio: "ignore" });

/** Ollama's form of the model's own template, with the words about tools that it was trained on. */
function templateFor(weights) {
  const own = readFileSync(join(weights, "../source/chat_template.jinja"), "utf8");
  const [before, after] = ["prefix", "suffix"].map((part) =>
    new RegExp(`tools_system_message_${part} = '(.*)'`)
      .exec(own)[1]
      .replaceAll("\\n", "\n")
      .replaceAll('\\"', '"'),
  );
  const turn = (role, text) => `<|start_of_role|>${role}<|end_of_role|>${text}<|end_of_text|>\n`;
  const call =
    '<tool_call>\n{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}\n</tool_call>';
  return [
    `{{ if .Tools }}${turn("system", `${before}{{ range .Tools }}\n{{ . }}{{ end }}${after}`)}{{ end }}`,
    `{{ range .Messages }}${turn("{{ .Role }}", `{{ .Content }}{{ range .ToolCalls }}${call}{{ end }}`)}{{ end }}`,
    "<|start_of_role|>assistant<|end_of_role|>",
  ].join("");
}

beforeAll(async () => {
  await vi.waitFor(() => new Ollama({ host }).list(), 30_000);
  const { weights } = installModel("ibm-granite/granite-4.0-350m");
  writeFileSync(join(home, "Modelfile"), `FROM ${weights}\nTEMPLATE """${templateFor(weights)}"""`);
  execFileSync(program, ["create", "granite"], { env, cwd: home, stdio: "ignore" });
});
afterAll(() => {
  server.kill();
  rmSync(home, { recursive: true });
});

const user = (content) => ({ role: "user", content });
const grep = (pattern) => [
  {
    type: "function",
    function: {
      name: "grep",
      description: "Search the files for a pattern",
      parameters: { type: "object", properties: { pattern }, required: ["pattern"] },
    },
  },
];
const chat = (url, request) =>
  new Ollama({ host: url }).chat({
    model: "granite",
    options: { num_predict: 1, temperature: 0 },
    ...request,
  });

test.each([
  [
    "arguments in a string",
    {
      tools: grep({ type: "string" }),
      messages: [
        user("go"),
        {
          role: "assistant",
          tool_calls: [{ function: { name: "grep", arguments: '{"pattern":"a"}' } }],
        },
        { role: "tool", content: "none" },
      ],
    },
  ],
  ["a field whose schema is true", { tools: grep(true), messages: [user("go")] }],
])("Ollama rejects %s, and takes it through the proxy", async (_what, request) => {
  await expect(chat(host, request)).rejects.toMatchObject({ status_code: 400 });
  const proxy = await startProxy(host);
  expect(await chat(proxy.url, request)).toMatchObject({ done: true });
  await proxy.stop();
  expect(
    stepsOf(proxy.run).filter(({ type }) => type === "error" || type === "mend"),
  ).toMatchObject([
    { type: "error", status: 400, detail: expect.stringContaining("(grep)") },
    { type: "mend" },
  ]);
});

test("a prompt that Ollama cuts is a cause, in both its APIs, and one that it has cached is none", async () => {
  const proxy = await startProxy(host);
  const text = (count) => user("the quick brown fox ".repeat(count));
  for (const messages of [[text(40)], [text(40)], [text(100)], [text(100), user("go")]])
    await chat(proxy.url, { messages });
  const { completions } = new OpenAI({ baseURL: `${proxy.url}/v1`, apiKey: "none" }).chat;
  await completions.create({ model: "granite", max_tokens: 1, messages: [text(99)] });
  await proxy.stop();
  expect(briefly(proxy.folder.json("stats").findings)).toContain(
    "prompt-cut -: the server cut the prompt to fit 256 tokens ×3",
  );
});

test("the model's call is read from Ollama's stream", async () => {
  const proxy = await startProxy(host);
  const stream = await chat(proxy.url, {
    tools: grep({ type: "string" }),
    messages: [user('Search the files for "TODO".')],
    options: { num_predict: 60, temperature: 0, num_ctx: 1024 },
    stream: true,
  });
  const calls = [];
  for await (const { message } of stream) calls.push(...(message.tool_calls ?? []));
  expect(calls).toMatchObject([{ function: { name: "grep", arguments: { pattern: "TODO" } } }]);
  expect((await proxy.stop()).stderr).toMatch(/0 unchecked/);
});
