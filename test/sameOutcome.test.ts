import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { anthropic, createFetch, gemini, openaiChat, openaiResponses } from "../src/loop";
import { gradeOf, responseTo } from "./bench/peers/replies.mjs";
import { ALL_APIS } from "./proxy/apis";
import { CASES, readEvents, readJsonLines } from "./support/cases";
import { serve, startProxy } from "./support/proxy";
import { CLI, lines, runNames, scratch } from "./support/scratch";

// Every case, in each API that can carry it, whole and streamed. Its `model` names it in each run.

const read = (...names) => names.flatMap((name) => readJsonLines(CASES, `${name}.jsonl`));
const REPLIES = ["replies", "streams"].flatMap((name) =>
  read(name).map((given) => ({ ...given, id: `${name}-${given.id}` })),
);
const user = (content) => [{ role: "user", content }];
const REQUESTS = {
  chat: [
    "chat/completions",
    (tools, id) => ({ messages: user(id), tools: openaiChat.definitions(tools) }),
  ],
  responses: [
    "responses",
    (tools, id) => ({ input: user(id), tools: openaiResponses.definitions(tools) }),
  ],
  messages: [
    "messages",
    (tools, id) => ({ messages: user(id), tools: anthropic.definitions(tools) }),
  ],
  ollama: [
    "api/chat",
    (tools, id) => ({ messages: user(id), tools: openaiChat.definitions(tools), options: {} }),
  ],
  gemini: [
    "models/MODEL:generateContent",
    (tools, id) => ({ contents: [{ parts: [{ text: id }] }], tools: gemini.definitions(tools) }),
  ],
};

function exchange(id, api, tools, body, more) {
  const [path, requestFor] = REQUESTS[api];
  const stream = api === "ollama" ? body.endsWith("\n") : !body.startsWith("{");
  return {
    path: path.replace("MODEL", id),
    body,
    request: { ...requestFor(tools, id), ...more, model: id, stream },
  };
}

function isObjectText(text) {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}

const SENDS_TEXT = ["chat", "responses"];

const EXCHANGES = [
  ...REPLIES.map((given) =>
    exchange(given.id, "chat", given.tools, responseTo(given).body, given.request),
  ),
  ...read("requests")
    .filter(({ kind }) => kind === "generation")
    .flatMap(({ id, request, error }) =>
      [false, true].map((stream) => ({
        path: "chat/completions",
        status: error.status,
        body: JSON.stringify(error.body),
        request: { ...request, model: `${id}-${stream}`, stream },
      })),
    ),
  ...read("field", "arguments", "defaults").flatMap(({ tool, arguments: sent }, at) =>
    Object.keys(ALL_APIS).flatMap((api) =>
      [false, true]
        .filter(
          (stream) =>
            isObjectText(sent) || SENDS_TEXT.includes(api) || (stream && api === "messages"),
        )
        .map((stream) => {
          const id = `${at}-${api}-${stream}`;
          return exchange(
            id,
            api,
            [tool],
            ALL_APIS[api].write({ calls: [[tool.name, sent]] }, id, stream),
          );
        }),
    ),
  ),
];

const BY_MODEL = new Map(EXCHANGES.map((given) => [given.request.model, given]));
const upstream = () =>
  serve((response, _turn, { url, body }) => {
    const given = BY_MODEL.get(JSON.parse(body).model ?? /models\/(.*):/.exec(url)[1]);
    response.writeHead(given.status ?? 200).end(given.body);
  });

async function sendAll(send, url) {
  for (const { path, request } of EXCHANGES) {
    await (await send(`${url}/${path}`, { method: "POST", body: JSON.stringify(request) })).text();
  }
}

/** Each call that was not valid, with its repairs or its very message. */
function outcomesOf(calls) {
  return calls
    .filter(({ outcome }) => outcome !== "valid")
    .map(({ model, tool, reason, repairs, message }) =>
      JSON.stringify([model, tool, reason, repairs, message]),
    )
    .sort();
}

test("the proxy, createFetch, check, import and replay give every case the same outcome", async () => {
  const logged = EXCHANGES.map(({ request, body }) => ({ request, response: body }));
  const folder = scratch({ "log.jsonl": lines(...logged) });
  const checked = folder.json("check", "log.jsonl").calls;
  const expected = outcomesOf(checked);
  expect(expected.length).toBeGreaterThan(700);
  const details = [];
  // A proxy starts a new run after a thousand conversations.
  const expectSame = (name) => {
    const runs = runNames(folder.path(name)).map((run) => folder.path(`${name}/${run}`));
    const events = runs.map((run) => join(run, "events.jsonl"));
    expect(outcomesOf(folder.json("check", ...events).calls), name).toEqual(expected);
    details.push(runs.flatMap((run) => readEvents(run).map(({ detail }) => detail)).sort());
    expect(details.at(-1), name).toEqual(details[0]);
  };
  folder.json("import", "log.jsonl", "--out=import");
  expectSame("import");

  const { url } = await upstream();
  const proxy = await startProxy(url, ["--retries=0", "--out", folder.path("proxy")]);
  await sendAll(fetch, proxy.url);
  await proxy.stop();
  expectSame("proxy");

  const relayed = createFetch({ retries: 0, runsFolder: folder.path("fetch") });
  await sendAll(relayed, url);
  relayed.close();
  expectSame("fetch");

  const args = ["replay", "log.jsonl", "--all", "--yes", "--upstream", url, "--out=replay"];
  await promisify(execFile)(process.execPath, [CLI, ...args], { cwd: folder.root });
  expectSame("replay");
});

describe("OpenAI's SDK", () => {
  test.each(REPLIES)("gets $id as it was meant, or the model is asked again", async (given) => {
    const { type, body } = responseTo(given);
    let asked = 0;
    const answer = async () =>
      asked++ === 0 ? new Response(body, { headers: { "content-type": type } }) : Response.error();
    const relayed = createFetch({ fetch: answer, runsFolder: scratch().root });
    const { completions } = new OpenAI({
      apiKey: "none",
      baseURL: "http://127.0.0.1/v1",
      fetch: relayed,
    }).chat;
    const { stream, ...request } = BY_MODEL.get(given.id).request;
    const reply = await (stream
      ? completions.stream(request).finalChatCompletion()
      : completions.create(request));
    relayed.close();
    const calls = (reply.choices[0].message.tool_calls ?? []).map(({ function: sent }) => ({
      name: sent.name,
      input: JSON.parse(sent.arguments || "{}"),
    }));
    const isPassedOn = calls.some(({ name }) => !given.tools.some((tool) => tool.name === name));
    if (given.rescue) expect(asked).toBe(1);
    if (asked > 1 || (isPassedOn && !given.rescue)) return;
    const grade = gradeOf(given, calls.length > 0 ? { is: "calls", calls } : { is: "silence" });
    expect(grade).toBe(given.intended ? "right" : "held");
  });
});
