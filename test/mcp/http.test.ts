import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import {
  createMcpHandler,
  Server,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { CLI, lines, scratch } from "../support/scratch";

const GREP = {
  name: "grep",
  inputSchema: {
    type: "object",
    properties: {
      globs: { type: "array", items: { type: "string" } },
      region: { type: "string", "x-mcp-header": "Region" },
    },
    required: ["globs"],
  },
};
const HANDSHAKE = {
  protocolVersion: "2025-06-18",
  capabilities: {},
  clientInfo: { name: "a", version: "1" },
};
const env = { KEY: "private", PATH: process.env.PATH };

/** A call for the glob `wait` lasts until it is cancelled. */
function grepServer(seen) {
  const server = new Server({ name: "grep", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({ tools: [GREP] }));
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    seen.push(params.arguments);
    if (params.arguments.globs[0] === "wait") {
      await once(mcpReq.signal, "abort");
      seen.push("cancelled");
    }
    return { content: [{ type: "text", text: JSON.stringify(params.arguments) }] };
  });
  return server;
}

/** It wants a key, and redirects to a path with a slash, as Python's servers do. */
async function listen(handle) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    if (headers.authorization !== "Bearer private") return response.writeHead(401).end();
    if (url === "/mcp") return response.writeHead(307, { location: "/mcp/" }).end();
    const body = (await text(request)) || undefined;
    requests.push({ method, headers, body });
    const hangUp = new AbortController();
    response.on("close", () => hangUp.abort());
    const reply = await handle(
      new Request(`http://localhost${url}`, { method, headers, body, signal: hangUp.signal }),
    );
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).flushHeaders();
    Readable.from(reply.body ?? [])
      .on("error", () => response.destroy())
      .pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, requests, close };
}

async function withSession(seen, options) {
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: () => "one",
    ...options,
  });
  await grepServer(seen).connect(transport);
  return listen((request) => transport.handleRequest(request));
}

const SERVERS = {
  "with a session and streams": (seen) => withSession(seen),
  "that answers in JSON": (seen) => withSession(seen, { enableJsonResponse: true }),
  "of the newest revision": (seen) =>
    listen(createMcpHandler(() => grepServer(seen), { legacy: "reject" }).fetch),
};

async function connect(folder, url, ...options) {
  const client = new Client(
    { name: "test", version: "1" },
    { versionNegotiation: { mode: "auto" } },
  );
  const args = [CLI, "mcp", "--url", url, ...options];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env, cwd: folder.root }),
  );
  onTestFinished(() => client.close());
  return client;
}

test.each(Object.keys(SERVERS))(
  "a server %s: repairs, refusals, a cancel, and its going down",
  async (kind) => {
    const [seen, folder] = [[], scratch()];
    const { url, requests, close } = await SERVERS[kind](seen);
    const client = await connect(folder, url, "--key-env=KEY", "--header=X-Team: a: b");
    const grep = (input, options) => client.callTool({ name: "grep", arguments: input }, options);
    expect((await client.listTools()).tools).toEqual([GREP]);
    expect((await grep({ globs: "a", region: "Zürich" })).content[0].text).toBe(
      '{"globs":["a"],"region":"Zürich"}',
    );
    expect(requests.findLast(({ body }) => body).headers).toMatchObject({
      "x-team": "a: b",
      "mcp-protocol-version": expect.anything(),
      ...(kind.includes("newest") && {
        "mcp-param-region": `=?base64?${Buffer.from("Zürich").toString("base64")}?=`,
      }),
    });
    expect((await grep({})).isError).toBe(true);

    const cancel = new AbortController();
    const waiting = grep({ globs: ["wait"] }, { signal: cancel.signal });
    await expect.poll(() => seen, { timeout: 30_000 }).toHaveLength(2);
    cancel.abort();
    await expect(waiting).rejects.toThrow();
    await expect.poll(() => seen[2], { timeout: 30_000 }).toBe("cancelled");

    const cutOff = grep({ globs: ["wait"] });
    await expect.poll(() => seen, { timeout: 30_000 }).toHaveLength(4);
    close();
    await expect(cutOff).rejects.toThrow(new URL(url).host);
    await expect(grep({ globs: ["b"] })).rejects.toThrow("failed: ECONNREFUSED");
    await client.close();
    expect(folder.toolmend("stats").stdout).toContain("1 conversation, 5 calls");
  },
);

test.each(Object.keys(SERVERS))("`toolmend tools` reads a server %s", async (kind) => {
  const { url } = await SERVERS[kind]([]);
  const tools = (...args) =>
    promisify(execFile)(process.execPath, [CLI, "tools", "--url", url, ...args], { env });
  await expect(tools()).rejects.toThrow("status 401. Give its key");
  expect(JSON.parse((await tools("--key-env=KEY")).stdout)).toEqual({ tools: [GREP] });
});

test("the session is ended with the client", async () => {
  const { url, requests } = await withSession([]);
  const client = await connect(scratch(), url, "--key-env=KEY");
  // The SDK opens its stream on another socket and does not wait, so that request could arrive last.
  await expect
    .poll(() => requests.map(({ method }) => method), { timeout: 30_000 })
    .toContain("GET");
  await client.close();
  expect(requests.at(-1)).toMatchObject({ method: "DELETE", headers: { "mcp-session-id": "one" } });
});

test.each(["application/json", "text/event-stream"])(
  "no long number is rounded, either way, in %s",
  async (type) => {
    const answer =
      '{"jsonrpc":"2.0","id":12345678901234567891,"result":{"n":12345678901234567893}}';
    const body = type.includes("json") ? answer : `data: ${answer}\r\n\r\n`;
    const { url, requests } = await listen(
      () => new Response(body, { headers: { "content-type": type } }),
    );
    const child = spawn(process.execPath, [CLI, "mcp", "--url", url, "--key-env=KEY"], {
      env,
      cwd: scratch().root,
    });
    const request =
      '{"jsonrpc":"2.0","id":12345678901234567891,"method":"x","params":{"n":12345678901234567892,"x":[-1234567890.123456789012,"1e400"]}}';
    child.stdin.write(`${request}\n`);
    expect(
      JSON.parse(String(await once(child.stdout, "data")).replace(/\d{20}/g, '"$&"')),
    ).toMatchObject({
      id: "12345678901234567891",
      result: { n: "12345678901234567893" },
    });
    expect(requests[0].body).toBe(request);
    child.stdin.end();
    expect(await once(child, "close")).toEqual([0, null]);
  },
);

test("a long number in a header keeps its digits, and nothing more", async () => {
  const inputSchema = { type: "object", properties: { id: { "x-mcp-header": "Id" } } };
  const { url, requests } = await listen(async (request) => {
    const { id } = await request.json();
    return Response.json({ jsonrpc: "2.0", id, result: { tools: [{ name: "get", inputSchema }] } });
  });
  const _meta = { "io.modelcontextprotocol/protocolVersion": "2026-07-28" };
  const params = { name: "get", arguments: { id: 1e20 }, _meta };
  await piped(url, { id: 1, method: "tools/call", params });
  expect(requests.at(-1).headers["mcp-param-id"]).toBe("100000000000000000000");
});

test("it ends once the server has forgotten the session, so that its client starts it again", async () => {
  const { url } = await listen(async (request) => {
    if (request.headers.has("mcp-session-id")) return new Response("Unknown", { status: 404 });
    const answer = { jsonrpc: "2.0", id: (await request.json()).id, result: {} };
    return Response.json(answer, { headers: { "mcp-session-id": "one" } });
  });
  const child = spawn(process.execPath, [CLI, "mcp", "--url", url, "--key-env=KEY"], {
    env,
    cwd: scratch().root,
  });
  child.stdin.write(
    lines(
      ...["initialize", "ping"].map((method, id) => ({
        jsonrpc: "2.0",
        id,
        method,
        params: HANDSHAKE,
      })),
    ),
  );
  const [said, [status]] = await Promise.all([text(child.stdout), once(child, "close")]);
  expect([status, said]).toEqual([1, expect.stringContaining("status 404")]);
});

test("it goes on where that status is only for a method that the server lacks", async () => {
  const { url } = await listen(async (request) => {
    const { id, method } = await request.json().catch(() => ({}));
    const lacks = method === "resources/list";
    const answer = lacks ? { error: { code: -32601, message: "No" } } : { result: {} };
    const head = { status: lacks ? 404 : 200, headers: { "mcp-session-id": "one" } };
    return Response.json({ jsonrpc: "2.0", id, ...answer }, head);
  });
  const child = spawn(process.execPath, [CLI, "mcp", "--url", url, "--key-env=KEY"], {
    env,
    cwd: scratch().root,
  });
  for (const [id, method] of ["initialize", "resources/list", "ping"].entries()) {
    child.stdin.write(lines({ jsonrpc: "2.0", id, method, params: HANDSHAKE }));
    expect(JSON.parse(await once(child.stdout, "data")).id).toBe(id);
  }
  child.stdin.end();
  expect(await once(child, "close")).toEqual([0, null]);
});

test("wrong options are named, and no key is quoted", () => {
  const mcp = (...args) => scratch().toolmend("mcp", ...args).stderr;
  expect(mcp("--url=http://127.0.0.1:9", "--", "node")).toContain("not both");
  expect(mcp("--header=a: b", "--", "node")).toContain("go with --url");
  expect(mcp("--url=http://127.0.0.1:9", "--header=Bearer private")).toMatch(
    /^(?!.*private).*"Name: value"/,
  );
});

async function piped(url, ...messages) {
  const child = spawn(
    process.execPath,
    [CLI, "mcp", "--url", url, "--key-env=KEY", "--header=X-Key: long-and-private"],
    { env, cwd: scratch().root },
  );
  child.stdin.end(lines(...messages.map((message) => ({ jsonrpc: "2.0", ...message }))));
  return (await text(child.stdout)).trim().split("\n").map(JSON.parse);
}

test("a client that sends all at once, and closes its output, gets every answer", async () => {
  const answers = await piped(
    (await withSession([])).url,
    { id: 1, method: "initialize", params: HANDSHAKE },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/call", params: { name: "grep", arguments: { globs: "a" } } },
  );
  expect(answers).toMatchObject([
    { id: 1 },
    { id: 2, result: { content: [{ text: '{"globs":["a"]}' }] } },
  ]);
});

test("a server's error keeps its code, and loses the key that it quotes", async () => {
  const { url } = await listen(({ headers }) =>
    Response.json(
      { error: { code: -32602, message: `No ${headers.get("x-key")}`, data: 1 } },
      { status: 400 },
    ),
  );
  expect(await piped(url, { id: 1, method: "ping" })).toMatchObject([
    { error: { code: -32602, message: expect.stringMatching(/400: No …$/), data: 1 } },
  ]);
});

test("a result with a line separator in its text arrives whole", async () => {
  const client = await connect(scratch(), (await withSession([])).url, "--key-env=KEY");
  const input = { globs: ["a\u2028b"] };
  const { content } = await client.callTool({ name: "grep", arguments: input });
  expect(JSON.parse(content[0].text)).toEqual(input);
});
