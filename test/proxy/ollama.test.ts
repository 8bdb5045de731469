import { Ollama } from "ollama";
import { expect, test } from "vitest";
import { serve, startProxy } from "../support/proxy";
import { fail } from "../support/rejections";
import { briefly, outlineOf } from "../support/steps";
import { ALL_APIS } from "./apis";

const globs = { type: "array", items: { type: "string" } };
const parameters = { type: "object", properties: { globs }, required: ["globs"] };
const tools = [{ type: "function", function: { name: "grep", parameters } }];
const user = (content) => ({ role: "user", content });
const GOOD = { calls: [["grep", '{"globs":["a"]}']] };

/** A server of a version that gives no ids. An answer is a step, an error, or a stream's text. */
async function through(answers, contextLength) {
  const upstream = await serve((response, _turn, { url, body }) => {
    const models = [{ name: "glm:latest", context_length: contextLength }];
    if (url === "/api/ps") return response.end(JSON.stringify({ models }));
    const answer = answers.shift();
    if (answer.status) return fail(response, answer);
    const text = answer.length ? answer : ALL_APIS.ollama.write(answer, 0, JSON.parse(body).stream);
    response.end(text.replace(/"id":"c\d+",/g, ""));
  });
  const proxy = await startProxy(new URL(upstream.url).origin);
  const client = new Ollama({ host: proxy.url });
  return {
    proxy,
    sent: (turn) => JSON.parse(upstream.requests[turn].body),
    /** Gives the reply's calls. */
    async ask(messages, more) {
      const reply = await client.chat({ model: "glm", messages, tools, stream: true, ...more });
      const calls = [];
      for await (const { message } of more?.stream === false ? [reply] : reply)
        calls.push(...(message.tool_calls ?? []));
      return calls;
    },
  };
}

test("a retry has parsed arguments and names the tool, and results are paired with no ids", async () => {
  const { ask, sent, proxy } = await through([{ calls: [["grep", "{}"]] }, GOOD, { text: "No." }]);
  const calls = await ask([user("go")]);
  expect(calls).toMatchObject([{ function: { name: "grep", arguments: { globs: ["a"] } } }]);
  expect(sent(1).messages.slice(1)).toMatchObject([
    { role: "assistant", tool_calls: [{ function: { name: "grep", arguments: {} } }] },
    { role: "tool", tool_name: "grep", content: expect.stringContaining("globs") },
  ]);
  const made = {
    role: "assistant",
    tool_calls: calls.map((call) => ({ function: call.function })),
  };
  await ask([user("go"), made, { role: "tool", tool_name: "grep", content: "Error: gone" }]);
  await proxy.stop();
  expect(outlineOf(proxy.run)).toEqual(["user grep grep grep:failed assistant"]);
});

const UNREAD = {
  error: "error parsing tool call: raw='{\"globs\":', err=unexpected end of JSON input",
};

test.each([
  ["as a status", { status: 500, body: UNREAD }, true],
  ["as a status, to a request for a whole reply", { status: 500, body: UNREAD }, false],
  ["inside its stream", `${JSON.stringify(UNREAD)}\n`, true],
])(
  "a call that the server could not parse, told %s, is asked for again",
  async (_how, error, stream) => {
    const { ask } = await through([error, GOOD]);
    expect(await ask([user("go")], { stream })).toMatchObject([{ function: { name: "grep" } }]);
  },
);

test("any other error in a stream reaches the client, and the run", async () => {
  const { ask, proxy } = await through(['{"error":"model runner has unexpectedly stopped"}\n']);
  await expect(ask([user("go")])).rejects.toThrow("unexpectedly stopped");
  await proxy.stop();
  expect(briefly(proxy.folder.json("stats").findings)).toEqual([
    "provider-error -: model runner has unexpectedly stopped ×1",
  ]);
});

const words = (count) => "word ".repeat(count);

test.each([
  ["earlier messages are dropped", [words(5000), "go"], 20, true],
  ["the one message is cut to the limit", [words(3500)], 4096, true],
  ["it fits", [words(3500)], 3600, false],
  ["it fits, and has a round number of tokens", [words(900)], 1024, false],
  ["the template leaves out a short message", [words(50), "go"], 20, false],
])("a cut prompt is a cause or not, where %s", async (_case, texts, read, isCut) => {
  const { ask, proxy } = await through([{ text: "Hm.", tokens: [read, 1] }], 4096);
  await ask(texts.map(user));
  await proxy.stop();
  expect(briefly(proxy.folder.json("stats").findings)).toEqual(
    isCut ? ["prompt-cut -: the server cut the prompt to fit 4,096 tokens ×1"] : [],
  );
});
