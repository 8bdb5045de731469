import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { LineWriter, MAX_MESSAGE_BYTES } from "../../src/mcp/pipe";
import { McpSession } from "../../src/mcp/session";
import { ROOT } from "../support/cases";
import { CLI, lines, runNames, scratch } from "../support/scratch";

const FILESYSTEM = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
const poll = (read) => expect.poll(read, { timeout: 30_000 });

async function connect(folder, args, options = {}) {
  const client = new Client({ name: "test-client", version: "1" }, options);
  const server = { command: process.execPath, args, cwd: folder.root, stderr: "ignore" };
  await client.connect(new StdioClientTransport(server));
  onTestFinished(() => client.close());
  return client;
}

const through = (server, ...options) => [CLI, "mcp", ...options, "--", process.execPath, ...server];

function runOf(folder) {
  const [name] = runNames(folder.path(".local/runs"));
  const read = (file) => folder.read(`.local/runs/${name}/${file}`);
  const events = read("events.jsonl").trim().split("\n").map(JSON.parse);
  return { ...JSON.parse(read("run.json")), actions: events.flatMap(({ action }) => action ?? []) };
}

test("a real client and the filesystem server: a call that fails without it works through it", async () => {
  const folder = scratch({ "a.txt": "one\ntwo\n" });
  const edit = {
    name: "edit_file",
    arguments: {
      path: folder.path("a.txt"),
      edits: JSON.stringify([{ oldText: "one", newText: "uno" }], null, 2),
    },
  };
  const direct = await connect(folder, [FILESYSTEM, folder.root]);
  expect((await direct.callTool(edit)).isError).toBe(true);

  const client = await connect(folder, through([FILESYSTEM, folder.root]));
  expect(await client.listTools()).toEqual(await direct.listTools());
  expect(existsSync(folder.path(".local"))).toBe(false);
  expect((await client.callTool(edit)).isError).toBeUndefined();
  expect(folder.read("a.txt")).toBe("uno\ntwo\n");
  for (const call of [
    { name: "read_text_file", arguments: { path: folder.path("a.txt") } },
    { name: "list_allowed_directories" },
    { name: "Read_Text_File", arguments: { path: folder.path("a.txt") } },
  ]) {
    expect(await client.callTool(call)).toEqual(await direct.callTool(call));
  }
  expect(await client.callTool({ name: "write_file", arguments: { path: "b.txt" } })).toEqual({
    isError: true,
    content: [{ type: "text", text: expect.stringMatching(/"write_file" was not run.*content/s) }],
  });
  await client.close();
  expect(runOf(folder)).toMatchObject({
    finishedAt: expect.anything(),
    actions: ["repaired", "passed-on", "asked-again"],
  });
  expect(JSON.stringify(runOf(folder).steps)).toContain("test-client");
});

test("a client of the protocol's newest revision takes a refusal", async () => {
  const folder = scratch({
    "new.mjs": `import { Server } from "@modelcontextprotocol/server";
      import { serveStdio } from "@modelcontextprotocol/server/stdio";
      serveStdio(() => {
        const server = new Server({ name: "new", version: "1" }, { capabilities: { tools: {} } });
        server.setRequestHandler("tools/list", () => ({ tools: [${JSON.stringify(GREP)}] }));
        server.setRequestHandler("tools/call", ({ params }) => ({ content: [{ type: "text", text: JSON.stringify(params.arguments) }] }));
        return server;
      }, { legacy: "reject" });`,
  });
  folder.link("@modelcontextprotocol/server");
  const client = await connect(folder, through(["new.mjs"]), {
    versionNegotiation: { mode: "auto" },
  });
  await client.listTools();
  const grep = (input) => client.callTool({ name: "grep", arguments: input });
  expect((await grep({ globs: "a" })).content[0].text).toBe('{"globs":["a"]}');
  expect((await grep({})).isError).toBe(true);
});

const GREP = {
  name: "grep",
  inputSchema: {
    type: "object",
    properties: { globs: { type: "array", items: { type: "string" } } },
    required: ["globs"],
  },
};
const ECHO = ["-e", "process.stdin.pipe(process.stdout)"];
const list = (id, result, cursor) =>
  lines({ id, method: "tools/list", params: { cursor } }, { id, result });
const call = (id, input, name = "grep") =>
  `{"id": ${id}, "method":"tools/call","params":{"arguments": ${input},"name":"${name}"}}\n`;

function start(server, ...options) {
  const folder = scratch();
  const child = spawn(process.execPath, through(server, ...options), { cwd: folder.root });
  onTestFinished(() => child.kill("SIGKILL"));
  child.stdin.on("error", () => undefined);
  return { folder, child, status: once(child, "close").then(([status]) => status) };
}

/** The server says back what it gets, so a test speaks for both sides and sees what arrived. */
function echoing(...options) {
  const started = start(ECHO, ...options);
  const { stdin, stdout } = started.child;
  let heard = [];
  stdout.on("data", (chunk) => heard.push(chunk));
  const say = async (text) => {
    stdin.write(text);
    stdin.write("over\n");
    while (!Buffer.concat(heard.slice(-5)).subarray(-5).equals(Buffer.from("over\n"))) {
      await once(stdout, "data");
    }
    const all = Buffer.concat(heard).subarray(0, -5);
    heard = [];
    return typeof text === "string" ? all.toString() : all;
  };
  return { ...started, say };
}

test("what needs no repair passes byte for byte", async () => {
  const { say, child, status } = echoing();
  await say(list(1, { tools: [GREP, { name: "bad", inputSchema: { type: "string" } }] }));
  const untouched = Buffer.concat(
    [
      call(2, '{ "globs" : ["\\u00e9é"], "n": 1.10 }').replace("\n", "\r\n"),
      call(3, '{"globs":"a"}', "Grep"),
      call(4, "{}", "bad"),
      call(5, '{},"task":{}'),
      call(6, `{"globs":"a","deep":${"[".repeat(600)}${"]".repeat(600)}}`),
      `[${call(7, "{}").trim()}]\n`,
      '{"method":"tools/call","params":{"name":"grep"}}\n',
      '{"id":8,"method":"tools/call","params":[]}\n',
      "\nnot JSON\nnull\n",
      Buffer.from(call(9, '{"globs":"\xff"}'), "latin1"),
    ].map((line) => Buffer.from(line)),
  );
  expect((await say(untouched)).toString("latin1")).toBe(untouched.toString("latin1"));
  const tail = once(child.stdout, "data");
  child.stdin.end("no newline");
  expect(String(await tail)).toBe("no newline");
  expect(await status).toBe(0);
});

test("a repair and a refusal keep ids and other values as they were written", async () => {
  const { say } = echoing();
  await say(list(1, { tools: [GREP] }));
  const rest = '"n":1.10,"big":12345678901234567890,"s":"\\u00e9é"';
  for (const id of ["12345678901234567891", '"7"', '"\\u0061"', "0"]) {
    expect(await say(call(id, `{"globs":"a",${rest}}`))).toBe(call(id, `{"globs":["a"],${rest}}`));
    const refusal = await say(call(id, "{}"));
    expect(refusal).toContain(`"id":${id},`);
    expect(JSON.parse(refusal).result.isError).toBe(true);
  }
  expect(await say(call(2, '{"globs":"[\\n\\"\\ud83d\\"]"}'))).toBe(
    call(2, '{"globs":[ "\\ud83d"]}'),
  );
});

test("schemas follow pages, changes and new lists, and are asked for where they are missing", async () => {
  const { say, child } = echoing();
  const sent = (name) => call(9, '{"globs":"a"}', name);
  const isChecked = async (name) => (await say(sent(name))).includes('["a"]');
  const checked = async () => [await isChecked("grep"), await isChecked("find")];
  /** Toolmend's own request comes back, and an answer to it passes the call that waits. */
  async function answering(name, ...answers) {
    const cursors = [];
    const next = async () => JSON.parse(await once(child.stdout, "data"));
    child.stdin.write(sent(name));
    for (const answer of answers) {
      const { id, method, params } = await next();
      cursors.push([method, params.cursor]);
      child.stdin.write(lines({ id, ...answer }));
    }
    const { globs } = (await next()).params.arguments;
    await say("");
    return { cursors, globs };
  }
  const find = { ...GREP, name: "find" };
  const changed = lines({ method: "notifications/tools/list_changed" });
  await say(list(1, { tools: [GREP], nextCursor: "" }));
  await say(list(2, { tools: [find] }, ""));
  expect(await checked()).toEqual([true, true]);

  await say(changed);
  const pages = [
    [GREP, ""],
    [find, "2"],
    [find, "2"],
  ];
  expect(
    await answering(
      "find",
      ...pages.map(([tool, nextCursor]) => ({ result: { tools: [tool], nextCursor } })),
    ),
  ).toEqual({
    cursors: [undefined, "", "2"].map((cursor) => ["tools/list", cursor]),
    globs: ["a"],
  });
  expect(await checked()).toEqual([true, true]);

  await say(changed);
  expect((await answering("grep", { error: { message: "No" } })).globs).toBe("a");
  expect(await checked()).toEqual([false, false]);
  // Neither the server's own request nor an answer to "3" is the answer to 3.
  await say(
    lines(
      { id: 3, method: "tools/list" },
      { id: 3, method: "ping" },
      { id: "3", result: { tools: [GREP] } },
      { id: 3, result: { tools: [find] } },
    ),
  );
  expect(await checked()).toEqual([false, true]);
});

const GREP_FOR_TEXT = { name: "grep", inputSchema: { properties: { globs: { type: "string" } } } };

test.each([
  ["that has expired", list(1, { tools: [GREP], ttlMs: 0 })],
  [
    "from before a change",
    lines(
      { id: 1, method: "tools/list" },
      { method: "notifications/tools/list_changed" },
      { id: 1, result: { tools: [GREP] } },
    ),
  ],
])(
  "a list %s is asked for again before a call is changed, and only then",
  async (_name, listed) => {
    const { say, child } = echoing();
    await say(listed);
    expect(await say(call(2, '{"globs":["a"]}'))).toBe(call(2, '{"globs":["a"]}'));
    child.stdin.write(call(3, '{"globs":"a"}'));
    const { id, method } = JSON.parse(await once(child.stdout, "data"));
    child.stdin.write(lines({ id, result: { tools: [GREP_FOR_TEXT] } }));
    const sent = String(await once(child.stdout, "data"));
    expect([method, sent]).toEqual(["tools/list", call(3, '{"globs":"a"}')]);
  },
);

test("a call goes on, and what came after it in turn, when the server never lists its tools", async () => {
  const sent = call(2, '{"globs":"a"}') + lines({ method: "notifications/cancelled" });
  const [, ...rest] = (await echoing().say(sent)).split("\n");
  expect(rest.join("\n")).toBe(sent);
});

test("the rounds in which a server asks for more input are one call, repaired each time", async () => {
  const { say, child, status, folder } = echoing();
  await say(list(1, { tools: [GREP] }));
  for (const id of [2, 3, 4]) {
    const more = id > 2 ? ',"inputResponses":{}' : "";
    expect(await say(call(id, `{"globs":"a"}${more}`))).toContain('["a"]');
    const failure = { isError: true, content: [{ type: "text", text: "Declined" }] };
    await say(lines({ id, result: id < 4 ? { resultType: "input_required" } : failure }));
  }
  child.stdin.end();
  await status;
  expect(runOf(folder).steps[0].workerRuns[0].toolResults).toMatchObject([
    { result: "failed", count: 1 },
  ]);
  expect(runOf(folder).actions).toEqual(["repaired"]);
});

test("a client that starts a process for each call, and lists no tools, gets repairs and leaves one run", async () => {
  const folder = scratch({ "a.txt": "one" });
  const once = async (name, input) => {
    const client = await connect(folder, through([FILESYSTEM, folder.root]));
    const result = await client.request({
      method: "tools/call",
      params: { name, arguments: input },
    });
    await client.close();
    return result;
  };
  const paths = JSON.stringify([folder.path("a.txt")]);
  expect((await once("read_multiple_files", { paths })).content[0].text).toContain("one");
  const absent = () => once("read_text_file", { path: folder.path("absent") });
  await Promise.all([absent(), absent(), absent()]);
  expect((await once("write_file", {})).isError).toBe(true);
  expect(runNames(folder.path(".local/runs")).filter((name) => name !== ".shared")).toHaveLength(1);
  const { stdout, stderr } = folder.toolmend("stats");
  expect([stdout, stderr]).toEqual([expect.stringContaining("1 conversation, 5 calls"), ""]);
  expect(folder.json("stats").findings).toEqual(
    expect.arrayContaining(
      [
        ["tool-failed", "read_text_file", 3],
        ["loop", "read_text_file", 1],
        ["malformed", "write_file", 1],
      ].map(([cause, tool, count]) => expect.objectContaining({ cause, tool, count })),
    ),
  );
  expect(folder.toolmend("show").stdout).toMatch(/repaired.*refused/s);
});

test("it ends with a server that crashed, though a child of that holds the output", async () => {
  const crash = `require("node:child_process").spawn(process.execPath, ["-e", "setTimeout(() => {}, 600000)"], { stdio: ["ignore", 1, "ignore"] })
    .on("spawn", function () { console.log(this.pid); process.exit(3); })`;
  const { child, status } = start(["-e", crash]);
  const pid = Number(await once(child.stdout, "data"));
  onTestFinished(() => process.kill(pid));
  expect(await status).toBe(3);
});

test("--watch changes nothing, and the run says so", async () => {
  const { say, child, status, folder } = echoing("--watch");
  await say(list(1, { tools: [GREP] }));
  const calls = call(2, '{"globs":"a"}') + call(3, "{}");
  expect(await say(calls)).toBe(calls);
  child.stdin.end();
  await status;
  expect(runOf(folder)).toMatchObject({ watched: true, actions: ["watched", "watched"] });
});

test("a line over the limit passes unchecked, and the next is checked", async () => {
  const { say } = echoing();
  await say(list(1, { tools: [GREP] }));
  const long = call(2, `{"globs":"a"},"pad":"${"x".repeat(MAX_MESSAGE_BYTES + 200_000)}"`);
  const heard = await say(long + call(3, '{"globs":"a"}'));
  expect(heard === long + call(3, '{"globs":["a"]}')).toBe(true);
});

test("a refusal waits for the end of a long line", async () => {
  const written = [];
  const outlet = new LineWriter({ write: (bytes, done) => done(written.push(bytes)) });
  await outlet.pass(Buffer.from("lo"));
  const inserted = outlet.insert(Buffer.from("refusal\n"));
  await outlet.pass(Buffer.from("ng\n"));
  await inserted;
  expect(written.join("")).toBe("long\nrefusal\n");
});

test("a fault of Toolmend's own lets the call pass", () => {
  const warnings = [];
  const settings = () => {
    throw Object.assign(new Error("a fault"), { syscall: "quiet" });
  };
  const session = new McpSession({ settings, warn: (text) => warnings.push(text) });
  const [request, answer] = list(1, { tools: [GREP] }).split("\n");
  session.fromClient(Buffer.from(request));
  session.fromServer(Buffer.from(answer));
  const bytes = Buffer.from(call(2, "{}"));
  expect(session.fromClient(bytes)).toEqual({ to: "server", bytes });
  expect(warnings).toEqual(["A message was passed on unchecked: a fault."]);
});

test("a client that does not read is soon not read from, and loses nothing", async () => {
  const { child, status } = start(ECHO);
  const line = `${"x".repeat(99_999)}\n`;
  let taken = 0;
  const writing = (async () => {
    for (; taken < 300; taken++) await new Promise((done) => child.stdin.write(line, done));
    child.stdin.end();
  })();
  await once(child.stdout, "readable");
  await sleep(1500);
  expect(taken).toBeLessThan(50);
  let bytes = 0;
  for await (const chunk of child.stdout) bytes += chunk.length;
  await writing;
  expect([bytes, await status]).toEqual([30_000_000, 0]);
});

test("the server's last words, errors and status reach a client that is still connected", async () => {
  const { child, status } = start([
    "-e",
    'console.log("out"); console.error("err"); process.exitCode = 7',
  ]);
  const said = await Promise.all([child.stdout.toArray(), child.stderr.toArray()]);
  expect([...said.map((chunks) => chunks.join("")), await status]).toEqual(["out\n", "err\n", 7]);
});

test.each([
  ["", 143],
  ['process.on("SIGTERM", () => process.exit(5));', 5],
])("a signal reaches the server: %s", async (handler, expected) => {
  const { child, status } = start(["-e", `${handler} console.log(); setTimeout(() => {}, 20000)`]);
  await once(child.stdout, "data");
  child.kill("SIGTERM");
  expect(await status).toBe(expected);
});

test("a client that hangs up leaves a finished run", async () => {
  const { say, child, folder } = echoing();
  await say(list(1, { tools: [GREP] }));
  await say(call(2, "{}"));
  child.stdout.destroy();
  child.stdin.write(call(3, "{}"));
  await poll(() => runOf(folder).finishedAt).toBeDefined();
});

test("a server that cannot start is named on standard error", () => {
  const folder = scratch();
  expect(folder.toolmend("mcp", "--", "./absent")).toMatchObject({
    status: 2,
    stdout: "",
    stderr: "toolmend: Cannot start ./absent: there is no such file or folder.\n",
  });
  expect(folder.toolmend("mcp").stderr).toContain("after --");
});
