import { readdirSync } from "node:fs";
import { constants, gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { MAX_BODY_BYTES } from "../../src/traffic/transport";
import { readJsonLines } from "../support/cases";
import { closingFetch } from "../support/fetch";
import { serve, startProxy } from "../support/proxy";
import { scratch } from "../support/scratch";
import { chatRequest } from "../support/shapes";
import { APIS } from "./apis";

const GREP = {
  name: "grep",
  inputSchema: { properties: { pattern: { type: "string" } }, required: ["pattern"] },
};
const GOOD = ["grep", '{"pattern":"a"}'];
const RAN = ["grep", { pattern: "a" }];

/** The API's own SDK asks once, of a server whose every reply has been through `edit`. */
async function through(api, steps, edit = (sent) => sent) {
  const sent = steps.map((step, turn) => edit(APIS[api].write(step, turn, true)));
  const upstream = await serve((response, turn) =>
    response.setHeader("content-type", "text/event-stream").end(sent[turn] ?? sent.at(-1)),
  );
  const { root } = scratch();
  const mended = closingFetch({ runsFolder: root });
  let bytes;
  const fetch = async (...args) => {
    const response = await mended(...args);
    bytes = await response.text();
    return new Response(bytes, response);
  };
  const reply = await APIS[api].ask({ baseURL: upstream.url, fetch }, [GREP], true);
  mended.close();
  const events = readJsonLines(root, readdirSync(root)[0], "events.jsonl");
  const reasons = events.flatMap(({ detail = "" }) => /(?<=reason=)\S+/.exec(detail) ?? []);
  return { ...reply, bytes, reasons, actions: events.flatMap(({ action }) => action ?? []) };
}

describe.each(Object.keys(APIS))("%s", (api) => {
  test("JSON that stops short has a stand-in, and no token limit is made up", async () => {
    expect(
      await through(api, [{ calls: [GOOD, ["grep", '{"pattern":"a","b":"ha']] }]),
    ).toMatchObject({
      calls: [RAN, ["grep", { toolmend_error: expect.stringContaining("unexpected end") }]],
      ending: "calls",
      reasons: ["truncated", "truncated", "truncated"],
      actions: ["asked-again", "asked-again", "withheld"],
    });
  });

  test("a call that takes long is preceded by events, which its SDK passes over", async () => {
    const frames = APIS[api].write({ calls: [GOOD] }, 0, true).split(/(?<=\n\n)/);
    let now = 0;
    const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
    onTestFinished(() => clock.mockRestore());
    const slowly = async () =>
      new Response(
        new ReadableStream(
          {
            pull(stream) {
              now += 11_000;
              if (frames.length > 0) stream.enqueue(Buffer.from(frames.shift()));
              else stream.close();
            },
          },
          { highWaterMark: 0 },
        ),
      );
    let bytes;
    const fetch = async (...args) => {
      bytes = await (
        await closingFetch({ runsFolder: scratch().root, fetch: slowly })(...args)
      ).text();
      return new Response(bytes);
    };
    const reply = await APIS[api].ask({ baseURL: "http://127.0.0.1/v1", fetch }, [GREP], true);
    expect(reply).toMatchObject({ calls: [RAN], tokens: [10, 5], extra: "kept" });
    // Codex and Qwen Code give up on a stream that brings only comments.
    expect(bytes).toMatch(/data: .*("delta":\{\},"finish_reason":null|"keepalive"|"ping").*"c00"/s);
    expect(bytes).not.toMatch(/^:/m);
  });
});

test.each([
  ["responses", /"output_index":\d/g, '"output_index":0'],
  ["messages", /"index":\d/g, '"index":0'],
])(
  "%s: a refused call that shares its number with the text is not delivered",
  async (api, from, to) => {
    const steps = [{ text: "Looking.", calls: [["grep", '{"refused":1}']] }, { calls: [GOOD] }];
    const { calls, bytes } = await through(api, steps, (sent) => sent.replace(from, to));
    expect([calls, bytes.includes("c00")]).toEqual([[RAN], false]);
  },
);

test("a stream that is done with no finish reason is retried too", async () => {
  const steps = [{ calls: [["grep", '{"refused":1}']] }, { calls: [GOOD] }];
  const upstream = await serve((response, turn) =>
    response.end(
      APIS.chat
        .write(steps[turn], turn, true)
        .replace('"finish_reason":"tool_calls"', '"finish_reason":null'),
    ),
  );
  const body = JSON.stringify({
    messages: [],
    tools: [{ type: "function", function: { name: "grep", parameters: GREP.inputSchema } }],
  });
  const reply = await closingFetch({ runsFolder: scratch().root })(
    `${upstream.url}/chat/completions`,
    { method: "POST", body },
  );
  expect(await reply.text()).toMatch(/c10.*\[DONE\]\n\n$/s);
});

const post = ({ url }, body = JSON.stringify(chatRequest()), init = {}) =>
  fetch(`${url}/chat/completions`, { method: "POST", body, ...init });
const bash = (sent, stream = false) => APIS.chat.write({ calls: [["run_bash", sent]] }, 0, stream);

test("a call whose schema cannot be read is unchecked, and not refused", async () => {
  const sent = bash('{"command":"ls"}');
  const upstream = await serve((response) => response.end(sent));
  const proxy = await startProxy(upstream.url);
  const asking = (parameters) =>
    JSON.stringify({
      messages: [],
      tools: [{ type: "function", function: { name: "run_bash", parameters } }],
    });
  for (const body of [
    asking({ command: { type: "string" } }),
    // As Python's json module writes it, and reads it.
    asking({ properties: { n: { maximum: 1 } } }).replace(":1", ":Infinity"),
    `\ufeff${asking({})}`,
  ])
    expect(await (await post(proxy, body)).text()).toBe(sent);
  expect((await proxy.stop()).stderr).toContain(
    "3 calls: 0 valid, 0 repaired, 0 refused, 3 unchecked",
  );
});

test("gzip that is flushed and never finished is read, as fetch reads it", async () => {
  const sent = bash('{"command":"ls"}');
  const upstream = await serve((response) =>
    response
      .setHeader("content-encoding", "gzip")
      .end(gzipSync(sent, { finishFlush: constants.Z_SYNC_FLUSH })),
  );
  expect(await (await post(upstream)).text()).toBe(sent);
  expect(await (await post(await startProxy(upstream.url))).text()).toBe(sent);
});

test("a redirect within the upstream keeps the agent at the proxy, and so keeps its key", async () => {
  const upstream = await serve((response, _turn, { url, headers }) =>
    url.endsWith("/")
      ? response.end(bash('{"command":"ls","timeout_ms":null}'))
      : response.writeHead(307, { location: `http://${headers.host}${url}/` }).end(),
  );
  const reply = await post(await startProxy(upstream.url), undefined, {
    headers: { authorization: "Bearer key" },
  });
  expect([upstream.requests[1].headers.authorization, await reply.text()]).toEqual([
    "Bearer key",
    bash('{"command":"ls"}'),
  ]);
});

test("--prompts keeps no key that a request carries in its body", async () => {
  const upstream = await serve((response) =>
    response.end(bash('{"command":"ls","timeout_ms":null}')),
  );
  const proxy = await startProxy(upstream.url, ["--prompts"]);
  const request = chatRequest();
  const server = {
    type: "mcp",
    server_url: "https://mcp.test/?key=secret",
    authorization: "secret",
    headers: { "x-key": "secret" },
  };
  const body = {
    ...request,
    tools: [...request.tools, server],
    api_key: "secret",
    extra_headers: { a: "secret" },
    mcp_servers: [{ authorization_token: "secret" }],
  };
  await (await post(proxy, JSON.stringify(body))).text();
  const [kept] = readJsonLines(proxy.run, "requests.jsonl");
  expect(JSON.stringify(kept)).not.toContain("secret");
  expect(kept.request).toMatchObject({
    messages: request.messages,
    tools: expect.arrayContaining(request.tools),
  });
});

test("an agent that hangs up during a retry cancels it, and the run does not say that it got the call", async () => {
  const hangUp = new AbortController();
  let cancelled;
  const closed = new Promise((resolve) => {
    cancelled = resolve;
  });
  const upstream = await serve((response, turn) => {
    if (turn !== 1) return response.end(bash(turn === 0 ? '{"a":1}' : '{"command":"ls"}', true));
    response.on("close", cancelled);
    hangUp.abort();
  });
  const proxy = await startProxy(upstream.url);
  await expect(
    post(proxy, undefined, { signal: hangUp.signal }).then((reply) => reply.text()),
  ).rejects.toThrow();
  await closed;
  await (await post(proxy)).text();
  expect(proxy.events()).toMatchObject([{ action: "asked-again" }]);
});

test("a password in the upstream's URL may hold a percent sign", async () => {
  const upstream = await serve((response) => response.end());
  await post(await startProxy(upstream.url.replace("//", "//me:100%z%40@")));
  expect(upstream.requests[0].headers.authorization).toBe(`Basic ${btoa("me:100%z@")}`);
});

test("a command that cannot start is told apart from an agent that made no call", async () => {
  const { url } = await serve((response) => response.end());
  const { status, stderr } = scratch().toolmend("proxy", "--upstream", url, "--", "./missing");
  expect([status, /Cannot start/.test(stderr), /No tool call/.test(stderr)]).toEqual([
    2,
    true,
    false,
  ]);
});

test("a Responses stream with no output_index, as llama.cpp's, is repaired and retried", async () => {
  const steps = [
    { text: "Looking.", calls: [["grep", "{}"]] },
    { calls: [GOOD, ["grep", '{"pattern":"b",}']] },
  ];
  const sent = steps.map((step, turn) =>
    APIS.responses.write(step, turn, true).replace(/"output_index":\d+,|,"output_index":\d+/g, ""),
  );
  expect(sent.join()).not.toContain("output_index");
  const mended = closingFetch({
    runsFolder: scratch().root,
    fetch: async () => new Response(sent.shift()),
  });
  const tools = [{ type: "function", name: "grep", parameters: GREP.inputSchema }];
  const reply = await mended("http://127.0.0.1/v1/responses", {
    method: "POST",
    body: JSON.stringify({ model: "m", input: "Go.", tools, stream: true }),
  });
  // OpenAI's SDK cannot join such a stream. Codex reads the finished items, as this does.
  const items = [...(await reply.text()).matchAll(/^data: (.*output_item\.done.*)/gm)].map(
    ([, data]) => JSON.parse(data).item,
  );
  expect(items.map((item) => item.arguments ?? item.content[0].text)).toEqual([
    "Looking.",
    '{"pattern":"a"}',
    '{"pattern":"b"}',
  ]);
});

const ASKING = JSON.stringify(chatRequest());

test.each([
  ["compressed", () => ({ body: gzipSync(ASKING), headers: { "content-encoding": "gzip" } })],
  ["over the limit", () => ({ body: ASKING.padEnd(33 * 2 ** 20) })],
  ["a stream", () => ({ body: new Blob([ASKING]).stream(), duplex: "half" })],
])("createFetch passes on a request that is %s, and counts it as unchecked", async (_how, init) => {
  const sent = bash('{"command":"ls",}');
  const folder = scratch();
  const mended = closingFetch({ runsFolder: folder.root, fetch: async () => new Response(sent) });
  const reply = await mended("http://127.0.0.1/v1/chat/completions", { method: "POST", ...init() });
  expect(await reply.text()).toBe(sent);
  await expect
    .poll(() => folder.toolmend("stats", ".").stdout, { timeout: 10_000 })
    .toBe("1 run: 1 unchecked\n");
});

test("a long call in small pieces is checked, though its stream is larger than the limit", async () => {
  const chunk = (delta, finish_reason) =>
    `data: ${JSON.stringify({ id: "x".repeat(80), usage: {}, choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
  const piece = (fields) => chunk({ tool_calls: [{ index: 0, function: fields }] });
  const body = [
    chunk({
      role: "assistant",
      tool_calls: [{ index: 0, id: "c", function: { name: "grep", arguments: '{"globs":"' } }],
    }),
    piece({ arguments: "abcd" }).repeat(200_000),
    piece({ arguments: '"}' }),
    chunk({}, "tool_calls"),
    "data: [DONE]\n\n",
  ].join("");
  expect(body.length).toBeGreaterThan(MAX_BODY_BYTES);
  const upstream = await serve((response) => response.end(body));
  const { url } = await startProxy(upstream.url);
  const grep = {
    name: "grep",
    inputSchema: { properties: { globs: { type: "array", items: { type: "string" } } } },
  };
  const { calls } = await APIS.chat.ask({ baseURL: url }, [grep], true);
  expect(calls[0][1].globs.map(({ length }) => length)).toEqual([800_000]);
});
