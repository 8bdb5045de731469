import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, test } from "vitest";
import { anthropic, openaiChat, openaiResponses } from "../../src/live";
import { ROOT } from "../support/cases";
import { followed } from "../support/followUps";
import { serve, startProxy } from "../support/proxy";
import { CLI, scratch } from "../support/scratch";
import { APIS } from "./apis";

const TOOLS = [
  {
    name: "grep",
    inputSchema: {
      properties: { pattern: { type: "string" }, globs: { type: "array" } },
      required: ["pattern"],
    },
  },
];
const [GOOD, BAD, STRINGLY] = ['{"pattern":"a"}', "{}", '{"pattern":"a","globs":"[]"}'].map(
  (sent) => ({ calls: [["grep", sent]] }),
);
const ANSWER = { text: "Done." };

describe.each([
  ["chat", openaiChat, "chat/completions", "messages", "answered"],
  ["responses", openaiResponses, "responses", "input", "answered"],
  ["messages", anthropic, "messages", "messages", "succeeded"],
])("%s", (api, provider, path, historyKey, success) => {
  /** An agent asks once for each of `fails`, which says whether its tools then fail. The proxy is then stopped. */
  async function converse(steps, fails, args = []) {
    const upstream = await serve((response, turn) =>
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(APIS[api].write(steps[turn], turn, false)),
    );
    const proxy = await startProxy(upstream.url, args);
    let history = [];
    for (const isError of fails) {
      if (isError === "anew") history = [];
      if (history.length === 0) history.push({ role: "user", content: "go" });
      const request = { model: "glm", tools: provider.definitions(TOOLS), [historyKey]: history };
      const sent = { method: "POST", body: JSON.stringify(request) };
      const { calls, turn } = provider.read(
        request,
        await (await fetch(`${proxy.url}/${path}`, sent)).json(),
      );
      const content = isError === true ? 'Error: "no" \\' : "a.ts";
      const results = calls.map(({ id, name }) => ({
        id,
        name,
        content,
        isError: isError === true,
      }));
      history.push(...turn, ...provider.answers(results));
      if (calls.length === 0) history.push({ role: "user", content: "go on" });
    }
    await proxy.stop();
    return followed(proxy.run);
  }

  test("the proxy's own retries are followed, and results are read from the next request", async () => {
    const { ends, sequels, toolResults } = await converse(
      [BAD, BAD, GOOD, STRINGLY, ANSWER],
      [false, true, false],
    );
    expect(ends).toEqual(["refused again", "recovered", "then failed"]);
    expect(sequels[1]).toMatchObject({
      end: { turns: 1, tokens: 15 },
      nextResult: { is: success },
    });
    expect(toolResults).toMatchObject([
      { outcome: "valid", asSent: false, [success]: 1 },
      { outcome: "repaired", failed: 1 },
    ]);
  });

  test("only an answer shows that a refusal was abandoned, until the conversation goes on", async () => {
    const steps = [BAD, ANSWER, GOOD];
    const end = async (...fails) => (await converse(steps, fails, ["--retries=0"])).ends;
    expect(
      await Promise.all([
        end(true),
        end(true, true),
        end(true, true, false),
        end(true, true, "anew"),
      ]),
    ).toEqual([
      ["unknown"],
      ["failed in the agent · abandoned"],
      ["failed in the agent · recovered"],
      ["failed in the agent · abandoned"],
    ]);
  });

  test("a watched run says what the agent did", async () => {
    const { ends, causes } = await converse(
      [STRINGLY, BAD, GOOD],
      [true, false, false],
      ["--watch"],
    );
    expect([ends, causes.length]).toEqual(
      success === "succeeded"
        ? [["failed in the agent", "ran in the agent"], 0]
        : [["failed in the agent", "recovered"], 1],
    );
  });
});

test("an agent that exits has ended its conversations", async () => {
  const upstream = await serve((response) => response.end(APIS.chat.write(BAD, 0, false)));
  const body = JSON.stringify({ messages: [], tools: openaiChat.definitions(TOOLS) });
  const agent = `fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body: ${JSON.stringify(body)} }).then((reply) => reply.text())`;
  const { run } = await startProxy(upstream.url, ["--", process.execPath, "-e", agent]);
  await expect
    .poll(async () => (await followed(run)).ends, { timeout: 30_000 })
    .toEqual(["refused again · loop of 3", "refused again · loop of 3", "abandoned · loop of 3"]);
});

test("MCP: a refusal's next call and the server's results are followed", async () => {
  const folder = scratch({ "a.txt": "one" });
  const server = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const args = [CLI, "mcp", "--", process.execPath, server, folder.root];
  const client = new Client({ name: "test-client", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args,
      cwd: folder.root,
      stderr: "ignore",
    }),
  );
  await client.listTools();
  const path = folder.path("a.txt");
  for (const input of [{}, { path }, { path: `${path}.gone`, head: "1" }, {}]) {
    await client.callTool({ name: "read_text_file", arguments: input });
  }
  await client.close();
  const { ends, sequels } = await followed(folder.path(".local/runs"));
  expect(ends).toEqual(["recovered", "then failed", "unknown"]);
  expect(sequels[0]).toMatchObject({ end: { turns: undefined }, nextResult: { is: "succeeded" } });
});
