import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport } from "@ai-sdk/mcp/mcp-stdio";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { generateText } from "ai";
import { describe, expect, onTestFinished, test } from "vitest";
import { createDispatcher } from "../../src/live";
import { ROOT } from "../support/cases";
import { endpoint, onAiSdk, quiet, step } from "../support/loops";
import { scratch } from "../support/scratch";

const FILESYSTEM = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");

describe("a real MCP server", () => {
  const edit = (folder) => ({
    path: folder.path("a.txt"),
    edits: JSON.stringify([{ oldText: "red", newText: "blue" }]),
    dryRun: null,
  });
  const server = (folder) => ({
    command: process.execPath,
    args: [FILESYSTEM, folder.root],
    stderr: "ignore",
  });

  test("runs a repaired call that it rejects as sent", async () => {
    const folder = scratch({ "a.txt": "red" });
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new StdioClientTransport(server(folder)));
    onTestFinished(() => client.close());
    const call = { name: "edit_file", arguments: edit(folder) };
    expect((await client.callTool(call)).isError).toBe(true);
    const tools = (await client.listTools()).tools.map((tool) => ({
      ...tool,
      run: (input) => client.callTool({ name: tool.name, arguments: input }),
    }));
    await createDispatcher({ tools, recorder: quiet })(call);
    expect(folder.read("a.txt")).toBe("blue");
  });

  test("runs it through @ai-sdk/mcp", async () => {
    const folder = scratch({ "a.txt": "red" });
    const client = await createMCPClient({
      transport: new Experimental_StdioMCPTransport(server(folder)),
    });
    onTestFinished(() => client.close());
    await onAiSdk(
      generateText,
      await endpoint([step("edit_file", edit(folder))]),
      await client.tools(),
      { recorder: quiet },
    );
    expect(folder.read("a.txt")).toBe("blue");
  });

  test("gives `toolmend tools` a tools file", () => {
    const folder = scratch();
    folder.write(
      "tools.json",
      folder.toolmend("tools", "--", process.execPath, FILESYSTEM, folder.root).stdout,
    );
    folder.write("a.toolcall.json", { tool: "edit_file", arguments: edit(folder) });
    expect(folder.json("check").summary.repaired).toBe(1);
  });
});

test("`toolmend tools` follows pages, and names a server that hangs, dies or is missing", () => {
  const folder = scratch({
    "paged.cjs": `require("node:readline").createInterface(process.stdin).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      const page = Number(params?.cursor ?? 0);
      if (page === Number(process.env.DIE_AT)) process.exit(1);
      const result = method === "initialize"
        ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "paged", version: "1" } }
        : { tools: [{ name: "t" + page, inputSchema: { type: "object" } }], nextCursor: page < 99 ? String(page + 1) : undefined };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
    });`,
  });
  const tools = (args, env) => folder.node([join(ROOT, "dist/cli.mjs"), "tools", ...args], { env });
  expect(JSON.parse(tools(["--", "node", "paged.cjs"]).stdout).tools).toHaveLength(100);
  const failed = (says) => ({ status: 2, stdout: "", stderr: expect.stringContaining(says) });
  expect(tools(["--", "node", "paged.cjs"], { DIE_AT: "3" })).toMatchObject(failed("ended before"));
  expect(
    tools(["--timeout", "0.5", "--", "node", "-e", "setInterval(() => {}, 99)"]),
  ).toMatchObject(failed("within 0.5 s"));
  expect(tools(["--", "no-such-program"])).toMatchObject(failed("no such file"));
});

test.each([
  ['{ first: "", "": undefined }', ["first", "empty"]],
  ['{ first: "" }', ["first"]],
  ['{ first: "a", a: "a" }', ["first", "a"]],
])("`toolmend tools` has each tool once, where the cursors are %s", (cursors, names) => {
  const folder = scratch({
    "paged.cjs": `require("node:readline").createInterface(process.stdin).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      const [next, page] = [${cursors}, params?.cursor ?? "first"];
      const result = method === "initialize"
        ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "paged", version: "1" } }
        : { tools: [{ name: page || "empty", inputSchema: { type: "object" } }], nextCursor: next[page] };
      const answer = page in next ? { result } : { error: { code: -32602, message: "Invalid cursor" } };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
    });`,
  });
  const { tools } = JSON.parse(folder.toolmend("tools", "--", "node", "paged.cjs").stdout);
  expect(tools.map(({ name }) => name)).toEqual(names);
});

test("`toolmend tools` reads a server that speaks only the newest version, and leaves out a bad tool", () => {
  const folder = scratch({
    "new.mjs": `import { Server } from "@modelcontextprotocol/server";
      import { serveStdio } from "@modelcontextprotocol/server/stdio";
      const tools = [{ name: "good", inputSchema: { type: "object" } }, { name: "loose", inputSchema: { properties: {} } }, { name: "bad", inputSchema: "x" }];
      serveStdio(() => {
        const server = new Server({ name: "new", version: "1" }, { capabilities: { tools: {} } });
        server.setRequestHandler("tools/list", () => ({ tools }));
        return server;
      }, { legacy: process.argv[2] });`,
  });
  folder.link("@modelcontextprotocol/server");
  for (const legacy of ["reject", "serve"]) {
    const { stdout, stderr } = folder.toolmend("tools", "--", "node", "new.mjs", legacy);
    expect(stderr).toMatch(/^toolmend: Left out "bad".*\n$/);
    expect(JSON.parse(stdout).tools.map(({ name }) => name)).toEqual(["good", "loose"]);
  }
});

test("the example agent says that it is scripted, and records the sample run", () => {
  const folder = scratch();
  const { stdout } = folder.node([join(ROOT, "examples/agent/agent.mjs")], {
    env: { RUNS_FOLDER: folder.root, RUN_ID: "a", OPENAI_BASE_URL: "", TMPDIR: folder.root },
  });
  expect(stdout).toMatch(/scripted.*outside the scratch folder/s);
  const details = (text) => text.replaceAll(/ model=\S+/g, "").match(/tool_input_[^"]+/g);
  expect(details(folder.read("a/events.jsonl"))).toEqual(
    details(readFileSync(join(ROOT, "examples/.local/runs/sample-5/events.jsonl"), "utf8")),
  );
});
