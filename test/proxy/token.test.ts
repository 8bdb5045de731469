import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { Token } from "../../src/proxy/token";
import { serve, startProxy } from "../support/proxy";
import { CLI, scratch } from "../support/scratch";
import { chatRequest, RUN_BASH } from "../support/shapes";
import { ALL_APIS } from "./apis";

const TOKEN = "given-token_0123456789";
const STARS = "*".repeat(TOKEN.length);
const STRINGLY = { calls: [["run_bash", '{"command":"ls","timeout_ms":null}']] };

const withToken = (upstream, args = []) =>
  startProxy(upstream.url, args, scratch(), { TOOLMEND_PROXY_TOKEN: TOKEN });

async function send({ url }, path, options = {}, pieces = []) {
  const sending = request(new URL(url).origin, { path, agent: false, ...options });
  for (const piece of pieces) sending.write(piece);
  const [reply] = await once(sending.end(), "response");
  return { status: reply.statusCode, body: await text(reply) };
}

test("off loopback each start makes and prints a token, which even this machine needs", async () => {
  const upstream = await serve((response) => response.end());
  const open = () => startProxy(upstream.url, ["--host", "0.0.0.0"]);
  const [proxy, other] = await Promise.all([open(), open()]);
  expect(proxy.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/v1$/);
  expect(await send(proxy, "/v1/models")).toEqual({
    status: 401,
    body: expect.stringContaining("needs its token"),
  });
  expect((await send(proxy, `${new URL(other.url).pathname}/models`)).status).toBe(401);
  expect(upstream.requests).toEqual([]);
  expect((await fetch(`${proxy.env.ANTHROPIC_BASE_URL}/v1/models`)).status).toBe(200);
  expect(upstream.requests).toMatchObject([{ url: "/v1/models" }]);
  expect((await proxy.stop()).stderr).toContain(proxy.url);
});

test("no route or method does without the whole token, in its place", async () => {
  const upstream = await serve((response) => response.end());
  const proxy = await withToken(upstream);
  for (const [path, options] of [
    ["/"],
    ["/v1/chat/completions", { method: "POST" }],
    ["/v1/responses", { headers: { connection: "upgrade", upgrade: "websocket" } }],
    ["/v1/messages", { method: "POST", headers: { "x-api-key": TOKEN } }],
    ["/v1/files/1", { method: "DELETE" }],
    ["*", { method: "OPTIONS" }],
    [`/${TOKEN.slice(0, -1)}/v1/models`],
    [`/${TOKEN}0/v1/models`],
    [`/${TOKEN.toUpperCase()}/v1/models`],
    [`/v1/${TOKEN}/models`],
    [`//${TOKEN}/v1/models`],
  ]) {
    expect((await send(proxy, path, options)).status, path).toBe(401);
  }
  const fromPage = { headers: { origin: "https://page.test" } };
  expect((await send(proxy, `/${TOKEN}/v1/models`, fromPage)).status).toBe(403);
  expect(upstream.requests).toEqual([]);
  for (const rest of ["", "?a=1", "/", "/v1/models?a=1"]) await send(proxy, `/${TOKEN}${rest}`);
  expect(upstream.requests.map(({ url }) => url)).toEqual(["/", "/?a=1", "/", "/v1/models?a=1"]);
});

test.each(Object.keys(ALL_APIS))(
  "%s: its SDK needs only the base URL, and keeps its key",
  async (api) => {
    const steps = [{ calls: [["run_bash", "{}"]] }, STRINGLY];
    const upstream = await serve((response, turn) =>
      response.end(ALL_APIS[api].write(steps[turn], turn, true)),
    );
    const proxy = await withToken(upstream);
    const { calls } = await ALL_APIS[api].ask({ baseURL: proxy.url }, [RUN_BASH], true);
    expect(calls).toEqual([["run_bash", { command: "ls" }]]);
    const [first, retry] = upstream.requests.map((sent) => JSON.stringify(sent));
    expect([first, retry]).toEqual(
      Array(2).fill(expect.stringMatching(/"url":"\/(v1|v1beta|api)\/.*sk-secret/)),
    );
    expect(first + retry).not.toContain(TOKEN);
  },
);

test("wherever an agent repeats it, it reaches neither the upstream nor the run, and is not printed", async () => {
  // The model copies the agent's last words into its call.
  const upstream = await serve((response, _turn, { body }) => {
    const command = JSON.parse(body).messages.at(-1).content;
    const call = ["run_bash", JSON.stringify({ command, timeout_ms: null })];
    response.end(ALL_APIS.chat.write({ calls: [call] }, 0, false));
  });
  const proxy = await withToken(upstream, ["--prompts"]);
  const body = JSON.stringify(chatRequest({ role: "user", content: `${proxy.url} ${TOKEN}` }));
  const middle = body.indexOf(TOKEN) + 5;
  const headers = { referer: proxy.url, authorization: `Bearer ${TOKEN}` };
  for (const path of ["chat/completions", "messages/count_tokens"]) {
    for (const framing of [{ "content-length": Buffer.byteLength(body) }, {}]) {
      const options = { method: "POST", headers: { ...headers, ...framing } };
      const pieces = [body.slice(0, middle), body.slice(middle)];
      await send(proxy, `/${TOKEN}/v1/${path}?token=${TOKEN}`, options, pieces);
    }
  }
  expect(upstream.requests.map((sent) => sent.body)).toEqual(
    Array(4).fill(body.replaceAll(TOKEN, STARS)),
  );
  const { stderr } = await proxy.stop();
  expect(stderr).toContain("/$TOOLMEND_PROXY_TOKEN/v1");
  const run = readdirSync(proxy.run).map((name) => readFileSync(join(proxy.run, name), "utf8"));
  expect(run.join()).toContain(STARS);
  expect(JSON.stringify([upstream.requests, run, stderr])).not.toContain(TOKEN);
});

test("it is hidden however a body is cut into pieces", async () => {
  const body = `${TOKEN}${TOKEN} and ${TOKEN.slice(0, -1)}, ${TOKEN}`;
  for (let size = 1; size <= body.length; size++) {
    const pieces = body.match(new RegExp(`.{1,${size}}`, "g")).map((piece) => Buffer.from(piece));
    expect(await text(new Token(TOKEN).hideInEach(pieces))).toBe(body.replaceAll(TOKEN, STARS));
  }
});

test("a redirect within the upstream keeps it, and one that leaves does not get it", async () => {
  const upstream = await serve((response, turn) =>
    response.writeHead(307, { location: locations[turn] }).end(),
  );
  const locations = [`${upstream.url}/a`, "/v1/a", "//other.invalid/a", "https://other.invalid/a"];
  const { url } = await withToken(upstream);
  const got = [];
  for (const _ of locations)
    got.push((await fetch(url, { redirect: "manual" })).headers.get("location"));
  expect(got).toEqual([`/${TOKEN}/v1/a`, `/${TOKEN}/v1/a`, ...locations.slice(2)]);
});

test.each(["guessable", "long enough, but/not a path's part"])(
  "%j is no token, and is not repeated",
  (token) => {
    const folder = scratch();
    const args = [
      CLI,
      "proxy",
      "--upstream",
      "http://127.0.0.1:1/v1",
      "--",
      process.execPath,
      "-v",
    ];
    const { status, stderr } = folder.node(args, { env: { TOOLMEND_PROXY_TOKEN: token } });
    expect([status, stderr.includes(token), readdirSync(folder.root)]).toEqual([2, false, []]);
    expect(stderr).toContain("TOOLMEND_PROXY_TOKEN takes 16 to 256");
  },
);
