import { describe, expect, test } from "vitest";
import { anthropic, openaiChat, openaiResponses } from "../../src/live";
import { says, turn, user } from "../support/histories";
import { serve, startProxy } from "../support/proxy";
import { briefly, outlineOf, stepsOf } from "../support/steps";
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
const grep = (sent) => ({ calls: [["grep", JSON.stringify(sent)]] });
const post = (url, request, more = {}) =>
  fetch(url, { method: "POST", body: JSON.stringify(request), ...more });

describe.each([
  ["chat", openaiChat, "chat/completions", "messages", "answered"],
  ["responses", openaiResponses, "responses", "input", "answered"],
  ["messages", anthropic, "messages", "messages", "succeeded"],
])("%s", (api, provider, path, historyKey, worked) => {
  const replies = [
    { text: "I will look.", ...grep({ pattern: "private" }) },
    grep({}),
    grep({ pattern: "gone", globs: "[]" }),
    { text: "Found it." },
  ];

  async function converse(...flags) {
    const upstream = await serve((response, at) =>
      response.end(APIS[api].write(replies[at], at, false)),
    );
    const proxy = await startProxy(upstream.url, flags);
    const history = [user("A private task.")];
    for (const content of ["private output", "Error: no such file", undefined]) {
      const request = { model: "glm", tools: provider.definitions(TOOLS), [historyKey]: history };
      const { calls, turn } = provider.read(
        request,
        await (await post(`${proxy.url}/${path}`, request)).json(),
      );
      const results = calls.map(({ id, name }) => ({
        id,
        name,
        content,
        isError: content.startsWith("Error"),
      }));
      history.push(...turn, ...provider.answers(results));
    }
    await proxy.stop();
    expect(outlineOf(proxy.run)).toEqual([
      `user grep grep:${worked} grep grep grep:failed assistant`,
    ]);
    return proxy;
  }

  test("a run has the outline, and of the text only what failed", async () => {
    const { run, folder } = await converse();
    expect(JSON.stringify(stepsOf(run))).not.toMatch(/private|look|Found/);
    expect(briefly(folder.json("stats").findings)).toEqual([
      "malformed grep: schema-mismatch: pattern ×1",
      "tool-failed grep: no such file ×1",
      "never-recovered grep: no such file ×1",
    ]);
  });

  test("with --prompts it has every message, the retry as it was sent, and the repair", async () => {
    const { folder } = await converse("--prompts");
    expect(folder.toolmend("show").stdout).toMatch(
      /A private task.*I will look.*private output.*The model was told.*"pattern" is missing.*repaired to: \{"pattern":"gone","globs":\[\]\}.*no such file.*Found it/s,
    );
  });
});

describe("a history that is rewritten", () => {
  const tools = openaiChat.definitions(TOOLS);
  const TASK =
    "Find every place where the parser reads a date, and say which of them ignore zones.";

  /** `script` gets a function that sends a history, and gives the reply with a result for its call. */
  async function outline(script) {
    const upstream = await serve((response, at, { body }) => {
      const wantsWords = JSON.parse(body).messages.at(-1).content === "Sum up.";
      response.end(
        APIS.chat.write(
          wantsWords ? { text: TASK } : grep({ pattern: at === 0 ? TASK : `p${at}` }),
          at,
          false,
        ),
      );
    });
    const proxy = await startProxy(upstream.url);
    await script(async (...messages) => {
      const reply = await post(`${proxy.url}/chat/completions`, {
        tools,
        messages: messages.flat(),
      });
      const { message } = (await reply.json()).choices[0];
      const results = (message.tool_calls ?? []).map(({ id }) => ({
        role: "tool",
        tool_call_id: id,
        content: "ok",
      }));
      return [message, ...results];
    });
    await proxy.stop();
    return outlineOf(proxy.run).map((line) => line.replaceAll("grep:answered", "ok"));
  }

  test("by a compaction that keeps the last turn is one conversation", async () => {
    const script = async (send) => {
      const first = await send(user("Go."));
      const second = await send(user("Go."), first);
      const third = await send(user("So far."), second);
      await send(user("So far."), second, third);
    };
    expect(await outline(script)).toEqual(["user grep ok grep compaction ok grep ok grep"]);
  });

  test("by a summary, a subagent or a branch names the conversation that it came from", async () => {
    const script = async (send) => {
      const first = await send(user("Go."));
      await send(user(TASK));
      const second = await send(user("Go."), first);
      await send(user("Go."), first, user("Rather this."));
      await send(user("Go."), first, second, user("Sum up."));
      await send(user(`What happened before: ${TASK}`));
    };
    expect(await outline(script)).toEqual([
      "user grep ok grep ok user assistant",
      "(subagent) user grep",
      "(branch) user grep",
      "(continuation) user grep",
    ]);
  });

  test("only in its system prompt's time and its old results is not", async () => {
    const system = (minute) => ({ role: "system", content: `Be brief.\nIt is 12:0${minute}.` });
    const script = async (send) => {
      const first = await send(system(0), user("Go."));
      const second = await send(system(0), user("Go."), first);
      await send(system(1), user("Go."), first[0], { ...first[1], content: "[trimmed]" }, second);
    };
    expect(await outline(script)).toEqual(["system user grep ok grep system ok grep"]);
  });

  test("and one from before the run is shown, and not counted again", async () => {
    const earlier = [
      user("Go."),
      ...turn("grep", { n: 1 }, "Error: old"),
      says("Hm."),
      user("On."),
      ...turn("grep", { n: 2 }, "ok"),
    ];
    expect(await outline((send) => send(earlier))).toEqual([
      "[user] [grep] [grep:failed] [assistant] [user] [grep] ok grep",
    ]);
  });

  test("while equal conversations that run at once stay apart", async () => {
    const script = async (send) => {
      const firsts = await Promise.all([send(user("Go.")), send(user("Go."))]);
      await Promise.all(firsts.map((first) => send(user("Go."), first)));
    };
    expect(await outline(script)).toEqual(Array(2).fill("user grep ok grep"));
  });
});

test("a provider's error, a broken reply and a hang-up are steps, and quote no prompt or key", async () => {
  const prompt = "Tell me what my neighbour earns in a year";
  const error = (message) => JSON.stringify({ error: { message } });
  const hangUp = new AbortController();
  const answers = [
    (response) => response.writeHead(429).end(error("Rate limit reached, try again in 2s")),
    (response) => response.writeHead(400).end(error(`Invalid input: {'content': '${prompt}'}`)),
    (response) => response.writeHead(401).end(error("Incorrect API key provided: sk-ab***yz")),
    (response) => response.end(`data: ${error("Overloaded")}\n\n`),
    (response) => response.destroy(),
    () => hangUp.abort(),
  ];
  const upstream = await serve((response, at) => answers[at](response));
  const proxy = await startProxy(upstream.url);
  const request = { tools: openaiChat.definitions(TOOLS), messages: [user(prompt)] };
  for (const _answer of answers) {
    await post(`${proxy.url}/chat/completions`, request, { signal: hangUp.signal })
      .then((reply) => reply.text())
      .catch(() => {});
  }
  await expect
    .poll(() => outlineOf(proxy.run))
    .toEqual(["user error error error error error aborted"]);
  expect(
    stepsOf(proxy.run)
      .slice(2)
      .map(({ status, text }) => [status, text]),
  ).toEqual([
    [429, "Rate limit reached, try again in 2s"],
    [400, "Invalid input: {'content': '…'}"],
    [401, "Incorrect API key provided: …"],
    [undefined, "Overloaded"],
    [undefined, "The connection failed: ECONNRESET"],
    [undefined, "The agent hung up."],
  ]);
});
