import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { judgeCall, toolboxOf } from "../../src/core/judgeCall";
import { Thread } from "../../src/runs/steps/thread";
import { CallRecorder } from "../../src/traffic/callRecorder";
import { RunLog } from "../../src/traffic/runLog";
import { serve, startProxy } from "../support/proxy";
import { CLI, runNames, scratch } from "../support/scratch";
import { chatRequest, RUN_BASH } from "../support/shapes";
import { APIS } from "./apis";

const STRINGLY = { calls: [["run_bash", '{"command":"ls","timeout_ms":null}']] };
const frames = (step) => APIS.chat.write(step, 0, true).split(/(?<=\n\n)/);
const post = ({ url }, init, path = "/chat/completions") =>
  fetch(url + path, { method: "POST", body: JSON.stringify(chatRequest()), ...init });

/** An upstream whose one reply the test writes itself. */
async function byHand(args) {
  let give;
  const replying = new Promise((resolve) => {
    give = resolve;
  });
  const upstream = await serve((response) => {
    response.setHeader("content-type", "text/event-stream").flushHeaders();
    give(response);
  });
  const proxy = await startProxy(upstream.url, args);
  const reader = (await post(proxy)).body.pipeThrough(new TextDecoderStream()).getReader();
  const agent = { got: "" };
  agent.until = async (wanted) => {
    while (!agent.got.includes(wanted)) {
      const { done, value } = await reader.read();
      if (done) return;
      agent.got += value;
    }
  };
  return { response: await replying, agent, reader, proxy };
}

test("text and keep-alives flow while a call is held, and a reset delivers none of the call", async () => {
  const { response, agent, proxy } = await byHand();
  response.write(
    frames({ text: "Hello.", ...STRINGLY })
      .slice(0, -3)
      .join(""),
  );
  await agent.until("Hello.");
  response.write(": still here\n\n");
  await agent.until(": still here");
  response.destroy();
  await expect(agent.until("never")).rejects.toThrow("terminated");
  expect(agent.got).not.toContain("run_bash");
  expect((await proxy.stop()).stderr).toContain("failed: ECONNRESET");
});

test("a stream that ends inside a call ends without it", async () => {
  const { response, agent, proxy } = await byHand();
  response.end(frames(STRINGLY).slice(0, 4).join(""));
  await agent.until("never");
  expect([/run_bash|finish_reason|DONE/.test(agent.got), proxy.events()]).toMatchObject([
    false,
    [{ action: "withheld" }],
  ]);
});

test("a reply is delivered at its last event, though the upstream keeps the connection", async () => {
  const { response, agent } = await byHand();
  response.write(frames(STRINGLY).join(""));
  await agent.until("[DONE]");
  expect(agent.got).toContain('{\\"command\\":\\"ls\\"}');
});

test("an agent that hangs up cancels the upstream, and a slow one slows it", async () => {
  const { response, reader } = await byHand();
  const [, frame] = frames({ text: "1234567" });
  const piece = frame.replace("1234567", "words ".repeat(10_000));
  let written = 0;
  const drains = () =>
    Promise.race([
      once(response, "drain").then(() => true),
      new Promise((resolve) => setTimeout(resolve, 3000)),
    ]);
  while (written < 2e8 && (response.write(piece) || (await drains()))) written += piece.length;
  expect(written).toBeLessThan(1e8);
  await Promise.all([once(response, "close"), reader.cancel()]);
});

test("errors, garbage, redirects and other paths reach the agent as they were sent", async () => {
  const replies = [
    [429, { "retry-after": "7" }, '{"error":"slow down"}'],
    [200, {}, "<html>\n\nno</html>"],
    [200, {}, '{"choices":'],
    [200, {}, `${frames(STRINGLY).slice(0, 3).join("")}data: {oops\n\ndata: [DONE]\n\n`],
    [307, { location: "/elsewhere" }, ""],
    [200, {}, APIS.chat.write(STRINGLY, 0, false), "/embeddings?a=1"],
  ];
  const upstream = await serve((response, turn) =>
    response.writeHead(...replies[turn].slice(0, 2)).end(replies[turn][2]),
  );
  const proxy = await startProxy(upstream.url);
  for (const [status, headers, body, path] of replies) {
    const reply = await post(proxy, { redirect: "manual" }, path);
    expect([reply.status, Object.fromEntries(reply.headers), await reply.text()]).toMatchObject([
      status,
      headers,
      body,
    ]);
  }
  expect(upstream.requests.at(-1)).toMatchObject({
    url: "/v1/embeddings?a=1",
    body: JSON.stringify(chatRequest()),
  });
  upstream.close();
  const down = await post(proxy);
  expect([down.status, (await down.json()).error.message]).toEqual([
    502,
    expect.stringMatching(/got no answer from 127.*: ECONN/),
  ]);
  await proxy.stop();
  expect(proxy.folder.toolmend("stats").stdout).toMatch(/\n1 run: 3 unchecked\n$/);
});

test.each([
  ["gzip", gzipSync],
  ["br", brotliCompressSync],
])("a reply in %s is read, and no other encoding is asked for", async (encoding, compress) => {
  const upstream = await serve((response) =>
    response.setHeader("content-encoding", encoding).end(compress(frames(STRINGLY).join(""))),
  );
  const reply = await post(await startProxy(upstream.url), {
    headers: { "accept-encoding": "zstd, gzip, br" },
  });
  expect(await reply.text()).toContain('{\\"command\\":\\"ls\\"}');
  expect(upstream.requests[0].headers["accept-encoding"]).toBe("gzip, br");
});

test("a request over the limit passes unchecked", async () => {
  const sent = APIS.chat.write(STRINGLY, 0, false);
  const upstream = await serve((response) => response.end(sent));
  const body = JSON.stringify(chatRequest({ role: "user", content: "a".repeat(34e6) }));
  expect(await (await post(await startProxy(upstream.url), { body })).text()).toBe(sent);
  expect(upstream.requests[0].body === body).toBe(true);
});

test("a foreign Host, a web page and a WebSocket get no further", async () => {
  const upstream = await serve((response) => response.end());
  const { url } = await startProxy(upstream.url, ["--allow-host", "proxy.test"]);
  const status = async (headers) =>
    (await once(request(`${url}/models`, { headers }).end(), "response"))[0].resume().statusCode;
  expect(await status({ host: "rebound.test" })).toBe(403);
  expect(await status({ origin: "https://page.test" })).toBe(403);
  expect(await status({ connection: "upgrade", upgrade: "websocket" })).toBe(426);
  expect(upstream.requests).toEqual([]);
  expect(await status({ host: "proxy.test:80" })).toBe(200);
});

test.each([[[]], [["--prompts"]]])(
  "credentials pass through and are kept nowhere, and prompts only with %j",
  async (args) => {
    const upstream = await serve((response) => response.end(APIS.chat.write(STRINGLY, 0, false)));
    const proxy = await startProxy(
      `${upstream.url.replace("//", "//secret1:secret2@")}?key=secret3`,
      args,
    );
    const headers = { authorization: "Bearer secret4", "session-id": "secret5" };
    await (
      await post(
        proxy,
        { headers, body: JSON.stringify(chatRequest({ role: "user", content: "my prompt" })) },
        "/chat/completions?t=secret6",
      )
    ).text();
    expect(upstream.requests).toMatchObject([
      { url: "/v1/chat/completions?t=secret6&key=secret3", headers },
    ]);
    const { stderr } = await proxy.stop();
    const kept =
      stderr +
      proxy.url +
      readdirSync(proxy.run)
        .map((name) => readFileSync(join(proxy.run, name)))
        .join();
    expect([
      kept.includes("secret"),
      kept.includes("my prompt"),
      kept.includes("timeout_ms"),
    ]).toEqual([false, args.length > 0, true]);
  },
);

test("a worker is one conversation, with the host that a router names", async () => {
  const upstream = await serve((response) =>
    response.end(APIS.chat.write(STRINGLY, 0, false).replace("{", '{"provider":"Groq",')),
  );
  const proxy = await startProxy(upstream.url);
  const said = (content) => ({ role: "user", content });
  for (const [session, ...messages] of [
    ["", said("a")],
    ["", said([{ type: "text", text: "a" }]), said("more")],
    ["", said("b")],
    ["s", said("c")],
    ["s", said("d")],
  ]) {
    await (
      await post(proxy, {
        headers: { "x-opencode-session-id": session },
        body: JSON.stringify({ ...chatRequest(), messages }),
      })
    ).text();
  }
  const { workerRuns } = (await proxy.stop()).run.steps[0];
  expect(
    workerRuns.map(({ provider, toolCallCounts }) => [
      provider.split(":")[0],
      toolCallCounts[0].count,
    ]),
  ).toEqual([
    ["Groq", 2],
    ["Groq", 1],
    ["Groq", 2],
  ]);
});

test("a run that cannot be written fails no request", async () => {
  const upstream = await serve((response) => response.end(APIS.chat.write(STRINGLY, 0, false)));
  const proxy = await startProxy(upstream.url, ["--prompts"]);
  rmSync(proxy.run, { recursive: true });
  writeFileSync(proxy.run, "");
  expect(await (await post(proxy)).text()).toContain('{\\"command\\":\\"ls\\"}');
});

test("a run whose folder cannot be made at first is written whole once it can", async () => {
  const upstream = await serve((response) => response.end(APIS.chat.write(STRINGLY, 0, false)));
  const folder = scratch({ ".local": "a file in the way" });
  const proxy = await startProxy(upstream.url, ["--prompts"], folder);
  await (await post(proxy)).text();
  rmSync(folder.path(".local"));
  await (await post(proxy)).text();
  expect((await proxy.stop()).stderr.match(/cannot record/g)).toHaveLength(1);
  expect(folder.json("stats")).toMatchObject({ problems: [], events: { repaired: 2 } });
  const requests = `.local/runs/${runNames(folder.path(".local/runs"))[0]}/requests.jsonl`;
  expect(folder.json("check", requests).summary).toMatchObject({ repaired: 2 });
});

test("a long-lived proxy starts new runs", () => {
  const folder = scratch();
  const log = new RunLog({ runsFolder: folder.root, name: "proxy", watch: false });
  const judged = judgeCall(
    { name: "run_bash", arguments: '{"command":"ls"}' },
    toolboxOf([RUN_BASH]),
    {},
  );
  const thread = new Thread();
  for (let count = 0; count < 50_000; count++) {
    const run = log.current;
    const recorder = new CallRecorder(run, { conversation: "" }, run.conversationOf(thread));
    recorder.record(judged, [RUN_BASH], { settings: {}, action: "passed-on" }, {});
  }
  log.finish();
  const counts = readdirSync(folder.root).map(
    (name) =>
      JSON.parse(folder.read(`${name}/run.json`)).steps[0].workerRuns[0].toolCallCounts[0].count,
  );
  expect(counts.sort()).toEqual([10_000, 20_000, 20_000]);
});

test("with a command, it sets the base URL, says what happened and exits with its status", async () => {
  const upstream = await serve((response) => response.end(APIS.chat.write(STRINGLY, 0, false)));
  const agent = `fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body: process.argv[1] })
    .then((reply) => reply.json()).then(({ choices }) => { console.log(choices[0].message.tool_calls[0].function.arguments); process.exit(3); })`;
  const child = spawn(
    process.execPath,
    [
      CLI,
      "proxy",
      "--upstream",
      upstream.url,
      "--",
      process.execPath,
      "-e",
      agent,
      JSON.stringify(chatRequest()),
    ],
    { cwd: scratch().root },
  );
  expect(await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")])).toEqual([
    '{"command":"ls"}\n',
    expect.stringMatching(/1 call: 0 valid, 1 repaired.*The run is in \.local.runs.proxy-/),
    [3, null],
  ]);
});

test("wrong usage and a taken port say why, and leave no run", async () => {
  const upstream = await serve((response) => response.end());
  const folder = scratch();
  for (const [args, cause] of [
    [[], "--upstream takes"],
    [["--upstream", "localhost:8000"], "--upstream takes"],
    [["--upstream", upstream.url, "--retries", "x"], "--retries takes"],
    [["--upstream", upstream.url, "--", ""], "command after --"],
    [["--upstream", upstream.url, "--port", new URL(upstream.url).port], "that port is taken"],
  ]) {
    expect(folder.toolmend("proxy", ...args)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(cause),
    });
  }
  expect(readdirSync(folder.root)).toEqual([]);
});
