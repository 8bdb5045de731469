import { join } from "node:path";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { anthropic, createFetch, openaiChat, openaiResponses } from "../../src/loop";
import { readJson, readJsonLines } from "../support/cases";
import { serve, startProxy } from "../support/proxy";
import { lines, runNames, scratch } from "../support/scratch";
import { chatChunk, chatRequest, chatTool, RUN_BASH } from "../support/shapes";
import { ALL_APIS, APIS } from "./apis";

const LS = ["run_bash", '{"command":"ls"}'];
const PWD = ["run_bash", '{"command":"pwd"}'];
const bash = (command, more?) => ["run_bash", JSON.stringify({ command, ...more })];
const REFUSED = ["run_bash", "{}"];

/** A proxy before a server that gives these bodies in turn, a number being an error's status. */
async function proxied(bodies, args = []) {
  const upstream = await serve((response, turn) => {
    const body = bodies[turn];
    if (typeof body === "number") return response.writeHead(body).end("{}");
    const type = body.startsWith("{") ? "application/json" : "text/event-stream";
    response.setHeader("content-type", type).end(body);
  });
  const proxy = await startProxy(upstream.url, args);
  const client = new OpenAI({ apiKey: "none", baseURL: proxy.url, maxRetries: 0 });
  return { proxy, client, upstream, sent: (turn) => JSON.parse(upstream.requests[turn].body) };
}
const chat = (...steps) => steps.map((step, turn) => APIS.chat.write(step, turn, false));

test("a retry's history holds only what hosts take back", async () => {
  const deltas = [
    { role: "assistant", content: "", channel: "analysis", reasoning_content: "Li" },
    { channel: "analysis", reasoning_content: "st.", annotations: [] },
    {
      tool_calls: [{ index: 0, id: "c", type: "function", own: 1, function: { name: "run_bash" } }],
    },
  ];
  const chunks = [
    ...deltas.map((delta) => ({ id: "a", choices: [{ index: 0, delta }] })),
    chatChunk(undefined, "tool_calls"),
  ];
  const first = `${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`;
  const { client, sent } = await proxied([first, APIS.chat.write({ calls: [LS] }, 1, true)]);
  await client.chat.completions.stream(chatRequest()).finalChatCompletion();
  expect(sent(1).messages[1]).toEqual({
    role: "assistant",
    content: null,
    reasoning_content: "List.",
    tool_calls: [{ id: "c", type: "function", function: { name: "run_bash", arguments: "{}" } }],
  });
});

describe.each(Object.entries(APIS))("%s", (name, api) => {
  const required = name === "messages" ? { type: "any" } : "required";
  const requiring = (url, init) =>
    fetch(url, {
      ...init,
      body: JSON.stringify({ ...JSON.parse(init.body), tool_choice: required }),
    });

  test.each([false, true])(
    "asks again for a call that is required, streamed: %s",
    async (stream) => {
      const steps = [{ text: "I would list them." }, { calls: [LS] }];
      const { proxy } = await proxied(steps.map((step, turn) => api.write(step, turn, stream)));
      expect(
        await api.ask({ baseURL: proxy.url, fetch: requiring }, [RUN_BASH], stream),
      ).toMatchObject({
        calls: [["run_bash", { command: "ls" }]],
        ending: "calls",
      });
      expect(proxy.events()).toMatchObject([{ detail: expect.stringContaining("missing-call") }]);
    },
  );

  test("takes no stream that makes its required call for one that lacks it, in a log either", () => {
    const tools = { chat: openaiChat, responses: openaiResponses, messages: anthropic }[name];
    const request = {
      ...chatRequest(),
      tools: tools.definitions([RUN_BASH]),
      tool_choice: required,
    };
    const folder = scratch({
      "a.log": lines(request) + api.write({ text: "Now.", calls: [LS] }, 0, true),
    });
    expect(folder.json("check", "a.log").calls).toMatchObject([{ outcome: "valid" }]);
  });

  test("gives a stand-in for a refused call that the agent's own validation would run", async () => {
    const leaked = [
      "run_bash",
      JSON.stringify({ command: "ls</arg_value><arg_key>timeout</arg_key><arg_value>5" }),
    ];
    const { proxy } = await proxied([api.write({ calls: [leaked] }, 0, true)], ["--retries=0"]);
    expect(await api.ask({ baseURL: proxy.url }, [RUN_BASH], true)).toMatchObject({
      calls: [["run_bash", { toolmend_error: expect.stringContaining("as they were sent") }]],
    });
  });

  test("gives a stand-in another name, where its tool would run with no arguments", async () => {
    const purge = { name: "purge", inputSchema: { properties: { dry_run: { type: "boolean" } } } };
    const broken = api.write({ calls: [["purge", '{"dry_run":tr}']] }, 0, true);
    const { proxy } = await proxied([broken], ["--retries=0"]);
    expect(await api.ask({ baseURL: proxy.url }, [purge], true)).toMatchObject({
      calls: [
        ["toolmend_not_run", { toolmend_error: expect.stringContaining('"purge" was not run') }],
      ],
      ending: "calls",
    });
  });
});

describe.each(Object.entries(ALL_APIS))("a retry in %s", (_name, api) => {
  const BROKEN = { text: '<tool_call>{"name":"run_bash","arguments":{"command":' };
  const NOTHING = [[{}], [{ cutOff: true }], [BROKEN, BROKEN]];

  test.each([false, true])("shows the model its long id whole, streamed: %s", async (stream) => {
    const steps = [{ calls: [["run_bash", '{"id":1234567890123456789}']] }, { calls: [LS] }];
    const { proxy, upstream } = await proxied(steps.map((step, at) => api.write(step, at, stream)));
    await api.ask({ baseURL: proxy.url }, [RUN_BASH], stream);
    expect(upstream.requests[1].body).toMatch(/"id\\?":1234567890123456789\}/);
  });

  test.each([false, true])(
    "that brings nothing leaves the first reply's calls, streamed: %s",
    async (stream) => {
      const steps = NOTHING.flatMap((retries) => [{ calls: [PWD, REFUSED] }, ...retries]);
      const { proxy } = await proxied(steps.map((step, turn) => api.write(step, turn, stream)));
      for (const _retries of NOTHING) {
        expect(await api.ask({ baseURL: proxy.url }, [RUN_BASH], stream)).toMatchObject({
          text: "",
          calls: [
            ["run_bash", { command: "pwd" }],
            ["run_bash", {}],
          ],
          ending: "calls",
        });
      }
    },
  );
});

test.each([false, true])(
  "an answer follows a reply that announced a call and had none, streamed: %s",
  async (stream) => {
    const [first, answer] = ["Let me see.", "It is 42."].map((text, turn) =>
      APIS.chat.write({ text }, turn, stream),
    );
    const { proxy } = await proxied([first.replace('"stop"', '"tool_calls"'), answer]);
    expect(await APIS.chat.ask({ baseURL: proxy.url }, [RUN_BASH], stream)).toMatchObject({
      text: expect.stringMatching(/It is 42\.$/),
      ending: "stop",
    });
  },
);

test("a reply that announces a call and is empty leaves no empty message in the history", async () => {
  const [empty, good] = chat({}, { calls: [LS] });
  const { client, sent } = await proxied([empty.replace('"stop"', '"tool_calls"'), good]);
  const { choices } = await client.chat.completions.create(chatRequest());
  expect(choices[0].message.tool_calls).toHaveLength(1);
  expect(sent(1).messages.slice(1)).toEqual([
    { role: "user", content: expect.stringContaining("no call arrived") },
  ]);
});

test.each([
  ["corrects the other with the same tool", [PWD, ["run bash?", "{}"]], [LS], "pwd ls"],
  ["adds a call to its correction", [PWD, REFUSED], [LS, bash("date")], "pwd ls date"],
  ["sends it again with more", [PWD, REFUSED], [bash("pwd", { timeout_ms: 5 }), LS], "pwd ls"],
])("a valid call arrives once, where the model %s", async (_name, first, retry, commands) => {
  const { client } = await proxied(chat({ calls: first }, { calls: retry }));
  const { choices } = await client.chat.completions.create(chatRequest());
  const inputs = choices[0].message.tool_calls.map((call) => JSON.parse(call.function.arguments));
  expect(inputs.map(({ command }) => command).join(" ")).toBe(commands);
});

describe("after a retry, the agent gets each call once and in its place", () => {
  const tool = (name, ...required) => chatTool({ name, inputSchema: { required } });
  const tools = [tool("edit", "path", "old", "new"), tool("drop", "id", "why"), chatTool(RUN_BASH)];
  const edit = (old, to?) => ["edit", JSON.stringify({ path: "a.ts", old, new: to })];
  const drop = (id, more = "") => ["drop", `{"id":${id}${more}}`];
  const WHY = ',"why":"old"';
  const [FIRST, NEXT] = ["1234567890123456789", "1234567890123456790"];

  test.each([
    [
      "the correction is of the same file, beside another tool's call",
      [edit("A", "1"), edit("B")],
      [edit("B", "2"), LS],
      [edit("A", "1"), edit("B", "2"), LS],
    ],
    [
      "the model adds a third edit of that file",
      [edit("A", "1"), edit("B")],
      [edit("B", "2"), edit("C", "3")],
      [edit("A", "1"), edit("B", "2"), edit("C", "3")],
    ],
    [
      "two long ids differ in their last digits",
      [drop(FIRST, WHY), drop(NEXT)],
      [drop(NEXT, WHY)],
      [drop(FIRST, WHY), drop(NEXT, WHY)],
    ],
    [
      "a repeat is worded anew, and one of two is corrected",
      [bash("commit", { description: "Save" }), edit("A"), drop(1)],
      [bash("commit", { description: "Commit it" }), edit("A", "1")],
      [bash("commit", { description: "Commit it" }), edit("A", "1")],
    ],
    [
      "a valid call stood between two refused ones",
      [edit("A"), LS, drop(1)],
      [edit("A", "1"), drop(1, WHY)],
      [edit("A", "1"), LS, drop(1, WHY)],
    ],
    [
      "a correction comes in two parts",
      [edit("A"), LS],
      [edit("A", "1"), edit("B", "2")],
      [edit("A", "1"), edit("B", "2"), LS],
    ],
    [
      "the first of two valid calls comes again",
      [PWD, LS, edit("A")],
      [PWD, edit("A", "1")],
      [PWD, LS, edit("A", "1")],
    ],
    [
      "the model puts a new call before its correction",
      [edit("A"), LS],
      [PWD, edit("A", "1")],
      [PWD, edit("A", "1"), LS],
    ],
  ])("where %s", async (_name, first, retry, delivered) => {
    const { client } = await proxied(chat({ calls: first }, { calls: retry }));
    const { choices } = await client.chat.completions.create({ ...chatRequest(), tools });
    expect(choices[0].message.tool_calls.map((call) => Object.values(call.function))).toEqual(
      delivered,
    );
  });
});

describe("a Chat stream gives the official client one call", () => {
  const tools = [chatTool({ name: "list", inputSchema: { properties: { dir: {} } } })];
  const chunk = (delta, finish_reason) => ({
    id: "a",
    choices: [{ index: 0, delta, finish_reason }],
  });
  const piece = (head, sent, end?) =>
    chunk({ tool_calls: [{ ...head, function: { name: "list", arguments: sent } }] }, end);
  const [role, head] = [chunk({ role: "assistant" }), { index: 0, id: "c", type: "function" }];
  const whole = piece(head, '{"dir":"x"}', "tool_calls");
  const stream = (chunks) =>
    `${chunks.map((sent) => `data: ${JSON.stringify(sent)}\n\n`).join("")}data: [DONE]\n\n`;

  test.each([
    ["that it sends again after its end", [role, whole, whole]],
    ["whose name comes again", [role, piece({ id: "c" }, ""), piece({}, '{"dir":"x"}', "stop")]],
    ["whose pieces have two ids", [role, piece({ ...head, id: "b" }, ""), whole]],
    ["that names no role", [whole]],
  ])("%s", async (_name, chunks) => {
    const { client } = await proxied([stream(chunks), stream([role, whole])]);
    const request = { ...chatRequest(), tools };
    const { choices } = await client.chat.completions.stream(request).finalChatCompletion();
    expect(choices[0].message.tool_calls).toMatchObject([
      { function: { name: "list", arguments: '{"dir":"x"}' } },
    ]);
  });

  test("and a log has one for each reply, where a model repeats itself under one call id", () => {
    const chunks = ["a", "b", "c"].flatMap((id) =>
      [role, whole, whole].map((sent) => ({ ...sent, id })),
    );
    const folder = scratch({
      "one.json": { tools, chunks },
      "lines.jsonl": lines({ tools }, ...chunks),
    });
    for (const name of ["one.json", "lines.jsonl"])
      expect(folder.json("check", name).calls, name).toHaveLength(3);
  });

  test("and a log of the exchange has one too, where it is sent again after the end", () => {
    const exchange = {
      request: { ...chatRequest(), tools },
      response: stream([role, whole, whole]),
    };
    const { calls } = scratch({ "log.jsonl": lines(exchange, exchange) }).json(
      "check",
      "log.jsonl",
    );
    expect(calls.map(({ line }) => line)).toEqual([1, 2]);
  });
});

test("a log's copy of a call is cut off if the stream after it was", () => {
  const exchange = {
    request: { input: "go", tools: openaiResponses.definitions([RUN_BASH]) },
    output: [{ type: "function_call", call_id: "c00", name: LS[0], arguments: LS[1] }],
    response: APIS.responses.write({ calls: [LS], cutOff: true }, 0, true),
  };
  const { calls } = scratch({ "log.jsonl": lines(exchange) }).json("check", "log.jsonl");
  expect(calls).toMatchObject([{ outcome: "invalid", reason: "truncated" }]);
});

test("a retry that is rejected is said, and recorded", async () => {
  const { proxy, client } = await proxied([...chat({ calls: [REFUSED] }), 400]);
  await client.chat.completions.create(chatRequest());
  expect((await proxy.stop()).stderr).toContain("did not take a retry: status 400");
  expect(readJsonLines(proxy.run, "events.jsonl")[1].retry).toEqual({ rejected: 400 });
  expect(proxy.folder.toolmend("stats").stdout).toContain("rejected 1 of the proxy's retries");
});

test("--prompts keeps each reply beside the request that it answered", async () => {
  const { proxy, client } = await proxied(
    chat({ calls: [REFUSED] }, { calls: [REFUSED] }, { calls: [LS] }),
    ["--prompts"],
  );
  await client.chat.completions.create(chatRequest());
  const kept = readJsonLines(proxy.run, "requests.jsonl");
  expect(kept.map(({ request, response }) => [request.messages.length, response.id])).toEqual([
    [1, "r0"],
    [3, "r1"],
  ]);
});

test("a recovery counts though the system prompt holds the time of day", async () => {
  const { proxy, client } = await proxied(chat({ calls: [REFUSED] }, { calls: [LS] }), [
    "--retries=0",
  ]);
  const ask = (time, ...more) => {
    const { messages, ...request } = chatRequest(...more);
    const system = { role: "system", content: `It is ${time}.` };
    return client.chat.completions.create({ ...request, messages: [system, ...messages] });
  };
  const { message } = (await ask("11:59 AM")).choices[0];
  await ask("12:00 PM", message, {
    role: "tool",
    tool_call_id: "c00",
    content: "Error: no command",
  });
  await proxy.stop();
  expect(proxy.folder.json("stats").followUps).toMatchObject([{ recovered: 1 }]);
});

describe.each([false, true])("the Responses API, streamed: %s", (stream) => {
  const tools = [{ type: "function", ...chatTool(RUN_BASH).function }];
  async function ask(steps, more, edit = (body) => body) {
    const bodies = steps.map((step, turn) =>
      APIS.responses
        .write(step, turn, stream)
        .replaceAll('"rs"', `"rs${turn}"`)
        .replaceAll('"extra":"kept"', `"store":${more.store}`),
    );
    const { proxy, client, sent } = await proxied(bodies.map(edit));
    const request = { model: "m", input: "go", tools, ...more };
    const reply = await (stream
      ? client.responses.stream(request).finalResponse()
      : client.responses.create(request));
    return { proxy, reply, sent, ids: reply.output.map(({ id }) => id) };
  }

  test("is retried with encrypted reasoning, which goes back unaltered", async () => {
    const steps = [REFUSED, LS].map((call) => ({ signed: true, calls: [call] }));
    const { ids, sent } = await ask(steps, { store: false });
    expect(sent(1).input[1]).toEqual({
      type: "reasoning",
      id: "rs0",
      summary: [],
      encrypted_content: "s",
    });
    expect(ids.slice(-2)).toEqual(["rs1", "f10"]);
  });

  test.each([
    ["a correction", [REFUSED], [LS]],
    ["a correction and a repeat", [PWD, REFUSED], [PWD, LS]],
  ])(
    "where it is stored, %s come under the id that the reply opens with",
    async (_name, ...all) => {
      const more = { store: true, previous_response_id: "before" };
      const { reply, ids, sent } = await ask(
        all.map((calls) => ({ calls })),
        more,
      );
      const turn = stream ? 0 : 1;
      expect([reply.id, ids]).toEqual([`r${turn}`, all[1].map((_call, at) => `f${turn}${at}`)]);
      expect(reply.output.map((call) => [call.name, call.arguments])).toEqual(all[1]);
      expect(sent(1).previous_response_id).toBe("before");
    },
  );

  test("where it is stored, the agent goes on from a retry that has more calls", async () => {
    const { reply, ids } = await ask([{ calls: [REFUSED] }, { calls: [LS, PWD] }], { store: true });
    expect([reply.id, ids]).toEqual(["r1", ["f10", "f11"]]);
  });

  test.each([
    [
      "that the server cannot look up",
      { calls: [REFUSED] },
      (body) => body.replaceAll(',"encrypted_content":"s"', ""),
    ],
    ["that nothing follows", {}, undefined],
  ])("sends back no reasoning %s", async (_name, first, edit) => {
    const steps = [{ signed: true, ...first }, { calls: [LS] }];
    const { sent } = await ask(steps, { store: false, tool_choice: "required" }, edit);
    expect(sent(1).input.filter(({ type }) => type === "reasoning")).toEqual([]);
  });

  test("keeps the reasoning of a valid call that the model did not send again", async () => {
    const steps = [[PWD, REFUSED], [LS]].map((calls) => ({ signed: true, calls }));
    const { ids } = await ask(steps, { store: false });
    expect(ids).toEqual(["rs0", "rs1", "f00", "f10"]);
  });

  test("where it is stored, a correction that comes alone takes its refused call's id", async () => {
    const steps = [[PWD, REFUSED], [LS]].map((calls) => ({ signed: true, calls }));
    const { proxy, reply, ids } = await ask(steps, { store: true });
    expect([reply.id, ids]).toEqual(["r0", ["rs0", "f00", "f01"]]);
    expect(reply.output.slice(1).map((call) => [call.call_id, call.arguments])).toEqual([
      ["c00", PWD[1]],
      ["c01", LS[1]],
    ]);
    await proxy.stop();
    expect(proxy.events()).toMatchObject([{ action: "asked-again" }]);
    expect(proxy.folder.json("stats").followUps).toMatchObject([{ recovered: 1 }]);
  });

  test("where it is stored, a reply that was cut off ends as its correction did", async () => {
    const steps = [{ calls: [PWD, ["run_bash", '{"comm']], cutOff: true }, { calls: [LS] }];
    const { reply, ids } = await ask(steps, { store: true });
    expect([ids, reply.output[1].arguments]).toEqual([["f00", "f01"], LS[1]]);
    expect(reply).toMatchObject({ id: "r0", status: "completed", incomplete_details: null });
  });

  test("where it is stored, a correction keeps its own namespace", async () => {
    const steps = [{ calls: [PWD, ["shell ls?", "{}"]] }, { calls: [LS] }];
    const grouped = [...tools, { type: "namespace", name: "shell", tools }];
    const { reply } = await ask(steps, { store: true, tools: grouped }, (body) =>
      body.replaceAll('"call_id":"c10"', '"call_id":"c10","namespace":"shell"'),
    );
    expect(reply.output[1]).toMatchObject({ call_id: "c01", namespace: "shell", name: LS[0] });
  });

  test.each([
    ["by what they act on", ["b", "a"], undefined],
    ["or else not at all", ["c", "d"], "soon"],
  ])("where it is stored, pairs several corrections %s", async (_name, again, timeout_ms) => {
    const refused = ["a", "b"].map((command) => bash(command, { timeout_ms: "soon" }));
    const steps = [{ calls: [PWD, ...refused] }, { calls: again.map((command) => bash(command)) }];
    const { reply } = await ask(steps, { store: true });
    const inputs = reply.output.slice(1).map((call) => [call.call_id, JSON.parse(call.arguments)]);
    expect(Object.fromEntries(inputs)).toEqual({
      c01: { command: "a", timeout_ms },
      c02: { command: "b", timeout_ms },
    });
  });

  test("where it is stored, counts the retries whose calls it cannot use", async () => {
    const steps = [[PWD, REFUSED], [LS, REFUSED], [bash("date")]].map((calls) => ({ calls }));
    const { proxy, ids } = await ask(steps, { store: true });
    expect(ids).toEqual(["f00", "f01"]);
    await proxy.stop();
    expect(proxy.folder.json("stats").retries).toMatchObject({ count: 2, tokens: 30 });
  });

  test("where it is stored, never adds the ids of another reply", async () => {
    const steps = [{ calls: [PWD, REFUSED] }, { calls: [LS, bash("date")] }];
    const { proxy, reply, ids } = await ask(steps, { store: true });
    expect([reply.id, ids]).toEqual(["r0", ["f00", "f01"]]);
    await proxy.stop();
    expect(proxy.folder.json("stats").followUps).toMatchObject([{ recovered: 0 }]);
  });

  test.each([
    ["is repaired", [[PWD, bash("ls", { timeout_ms: "5" })]], ["f00", "f01"]],
    ["gets a stand-in", [[PWD, ["run_bash", '{"comm']]], ["f00", "f01"]],
    ...(stream ? [] : [["was refused before it", [[REFUSED], [PWD]], ["f10"]]]),
  ])("keeps a free-text call where another %s", async (_name, replies, expected) => {
    const asFreeText = (body) =>
      body.replace(
        new RegExp(
          `"function_call"(,"id":"f${replies.length - 1}0".*?)"run_bash","arguments"`,
          "g",
        ),
        '"custom_tool_call"$1"apply_patch","input"',
      );
    const steps = replies.map((calls) => ({ calls }));
    const { reply, ids } = await ask(steps, { store: false }, asFreeText);
    expect([ids, reply.output[0].input]).toEqual([expected, PWD[1]]);
  });

  test("is retried where an error that is not set is written with empty fields", async () => {
    const steps = [{ calls: [REFUSED] }, { calls: [LS] }];
    const withEmptyError = (body) =>
      body.replaceAll('"store"', '"error":{"code":"","message":""},"store"');
    expect((await ask(steps, { store: false }, withEmptyError)).ids).toEqual(["f10"]);
  });

  test("is not retried in a conversation that the server adds to", async () => {
    const { ids } = await ask([{ calls: [REFUSED] }], { store: true, conversation: "c" });
    expect(ids).toEqual(["f00"]);
  });
});

test("createFetch closes its run, and a later call begins another", async () => {
  const { root } = scratch();
  const [body] = chat({ calls: [LS] });
  const relayed = createFetch({ runsFolder: root, fetch: async () => new Response(body) });
  for (const count of [1, 2]) {
    const init = { method: "POST", body: JSON.stringify(chatRequest()) };
    await (await relayed("http://127.0.0.1/v1/chat/completions", init)).text();
    relayed.close();
    relayed.close();
    const ended = runNames(root).map((name) => readJson(join(root, name), "run.json").finishedAt);
    expect(ended).toEqual(Array(count).fill(expect.any(String)));
  }
});

test("a client's timeout covers the retries of createFetch", async () => {
  const [refused] = chat({ calls: [REFUSED] });
  const { url } = await serve((response, turn) => turn === 0 && response.end(refused));
  const client = new OpenAI({
    ...{ apiKey: "none", baseURL: url, maxRetries: 0, timeout: 500 },
    fetch: createFetch(),
  });
  await expect(client.chat.completions.create(chatRequest())).rejects.toThrow("timed out");
});

test("streams that are open at once do not cross", async () => {
  const count = 100;
  const open = [];
  const upstream = await serve(async (response, _turn, { body }) => {
    const { model } = JSON.parse(body);
    const call = ["run_bash", `{"command":"echo ${model}","timeout_ms":${model % 2 ? null : 1}}`];
    const frames = APIS.chat.write({ text: `I am é${model}.`, calls: [call] }, model, true);
    response.setHeader("content-type", "text/event-stream").flushHeaders();
    if (open.push({ response, bytes: Buffer.from(frames) }) < count) return;
    // In pieces that end anywhere, even inside a character, and by turns.
    for (let at = 0; open.some(({ bytes }) => at < bytes.length); at += 97) {
      for (const stream of open) stream.response.write(stream.bytes.subarray(at, at + 97));
      await new Promise(setImmediate);
    }
    for (const stream of open) stream.response.end();
  });
  const proxy = await startProxy(upstream.url);
  const client = new OpenAI({ apiKey: "none", baseURL: proxy.url, maxRetries: 0 });
  await Promise.all(
    Array.from({ length: count }, async (_, at) => {
      const stream = client.chat.completions.stream({ ...chatRequest(), model: `${at}` });
      const { content, tool_calls: calls } = await stream.finalMessage();
      expect([
        content,
        calls.map((call) => [call.id, JSON.parse(call.function.arguments)]),
      ]).toEqual([
        `I am é${at}.`,
        [[`c${at}0`, { command: `echo ${at}`, ...(at % 2 ? {} : { timeout_ms: 1 }) }]],
      ]);
    }),
  );
});
