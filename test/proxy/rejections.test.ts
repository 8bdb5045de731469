import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { closingFetch } from "../support/fetch";
import { serve, startProxy } from "../support/proxy";
import { answer, ask, fail, provider, REQUEST_CASES, requestCase } from "../support/rejections";
import { runNames, scratch } from "../support/scratch";
import { chatRequest, chatTool, RUN_BASH } from "../support/shapes";
import { briefly, outlineOf, stepsOf } from "../support/steps";
import { APIS } from "./apis";

const DONE = { text: "Done.", calls: [], endsInCalls: false };
const ENTRIES = {
  async proxy(url) {
    const proxy = await startProxy(url);
    return { options: { baseURL: proxy.url }, steps: () => stepsOf(proxy.run), end: proxy.stop };
  },
  async fetch(url, more = {}) {
    const runsFolder = scratch().path("runs");
    const fetch = closingFetch({ runsFolder, ...more });
    const run = () => join(runsFolder, runNames(runsFolder)[0]);
    const steps = () => {
      fetch.close();
      return stepsOf(run());
    };
    return { options: { baseURL: url, fetch }, run, steps, end: fetch.close };
  },
};
const own = (steps) => steps.filter(({ type }) => type === "error" || type === "mend");

describe.each(Object.keys(ENTRIES))("through the %s", (entry) => {
  test.each(REQUEST_CASES)("$id ends as it says, whole and streamed", async (rejected) => {
    const { kind, api, request, error, keeps, intended } = rejected;
    for (const stream of [false, true]) {
      // A model that is asked again answers in words.
      const accepts = kind === "generation" ? (_sent, turn) => turn > 0 : rejected.accepts;
      const upstream = await provider({ ...rejected, accepts });
      const { options, steps, end } = await ENTRIES[entry](upstream.url);
      const got = await ask(api, options, request, stream).catch((thrown) => thrown);
      await end();

      const sent = upstream.sent();
      expect(sent[0]).toEqual({ ...request, ...(stream && { stream }) });
      for (const text of keeps) expect(JSON.stringify(sent.at(-1))).toContain(text);
      expect(own(steps())[0]).toMatchObject({ type: "error", status: error.status });
      if (kind === "control") {
        expect([sent.length, got.status, got.error]).toEqual([1, error.status, error.body.error]);
        expect(got.headers.get("retry-after")).toBe("7");
        expect(own(steps()).map(({ detail }) => detail)).toEqual([undefined]);
      } else if (intended) {
        expect([sent.length, got]).toEqual([1, { text: "", calls: [intended], endsInCalls: true }]);
      } else {
        expect([sent.length, got]).toEqual([2, DONE]);
      }
      if (kind === "history" || kind === "schema") {
        const place = expect.stringMatching(
          kind === "schema" ? /^tools\[\d\].* \(\w+/ : /^(messages|input)\[\d\]/,
        );
        expect(own(steps())).toMatchObject([{ detail: place }, { type: "mend", text: place }]);
      }
    }
  });
});

const MENDED = REQUEST_CASES.filter(({ kind }) => kind === "history" || kind === "schema");

test.each(MENDED)("$id is mended whatever the error's words", async (rejected) => {
  const error = {
    status: rejected.error.status,
    body: { error: { message: "Could not process the JSON." } },
  };
  const upstream = await provider({ ...rejected, error });
  const { options } = await ENTRIES.fetch(upstream.url);
  expect(await ask(rejected.api, options, rejected.request)).toEqual(DONE);
});

test.each(MENDED)("$id is never changed for a provider that takes it", async ({ api, request }) => {
  const upstream = await provider({ api, accepts: () => true });
  const body = JSON.stringify(request, null, "\t");
  const path = api === "chat" ? "chat/completions" : api;
  await (
    await closingFetch({ runsFolder: scratch().root })(`${upstream.url}/${path}`, {
      method: "POST",
      body,
    })
  ).text();
  expect(upstream.requests.map((sent) => sent.body)).toEqual([body]);
});

test.each(MENDED)("after $id, later turns cost one request and begin alike", async (rejected) => {
  const upstream = await provider(rejected);
  const { options, steps } = await ENTRIES.fetch(upstream.url);
  const key = rejected.api === "responses" ? "input" : "messages";
  await ask(rejected.api, options, rejected.request);
  const more = [
    { role: "assistant", content: "Done." },
    { role: "user", content: "Go on." },
  ];
  await ask(rejected.api, options, {
    ...rejected.request,
    [key]: [...rejected.request[key], ...more],
  });

  const [, mended, next, extra] = upstream.sent();
  expect([next, extra]).toEqual([{ ...mended, [key]: [...mended[key], ...more] }, undefined]);
  expect(own(steps()).map(({ type }) => type)).toEqual(["error", "mend"]);
});

test("another conversation's request goes untouched, and so does one to another model", async () => {
  const rejected = requestCase("openai-array-without-items");
  const upstream = await provider(rejected);
  const { options } = await ENTRIES.fetch(upstream.url);
  const others = [{ messages: [{ role: "user", content: "Hello." }] }, { model: "glm" }];
  for (const other of [{}, ...others])
    await ask("chat", options, { ...rejected.request, ...other });
  expect([upstream.sent()[2], upstream.sent()[4]]).toEqual(
    others.map((other) => ({ ...rejected.request, ...other })),
  );
});

test("if the mended request fails too, the agent gets the first error, and its next try profits from the second", async () => {
  const rejected = requestCase("openai-parallel-call-without-result");
  const schema = requestCase("llamacpp-unanchored-pattern");
  const request = { ...rejected.request, model: "local", tools: schema.request.tools };
  const upstream = await serve((response, turn, { body }) => {
    const sent = JSON.parse(body);
    const rejecting = [rejected, schema].find(({ accepts }) => !accepts(sent));
    if (rejecting) return fail(response, rejecting.error);
    answer(response, APIS.chat.write({ text: "Done." }, turn));
  });
  const { options, run, steps } = await ENTRIES.fetch(upstream.url);
  await expect(ask("chat", options, request)).rejects.toMatchObject({
    error: rejected.error.body.error,
  });
  expect(upstream.requests.length).toBe(2);
  expect(await ask("chat", options, request)).toEqual(DONE);
  expect(own(steps())[1]).toMatchObject({
    result: "failed",
    text: expect.stringContaining("Pattern must start"),
  });
  expect(outlineOf(run()).length).toBe(1);
});

test.each([
  [400, [{ error: { message: "API key not valid. Please pass a valid API key." } }]],
  [400, { error: { message: "Unsupported value: 'temperature' must be 1." } }],
  [401, { error: { message: "No tool for you." } }],
  [404, { error: { message: "No such model." } }],
  [413, "<html>Too large</html>"],
  [429, { error: { message: "Too many tool calls.", failed_generation: "{}" } }],
  [500, { error: { message: "Internal error." } }],
  [503, { error: { message: "Overloaded." } }],
])(
  "status %i with %j is recorded and passed on, though the request has a fault",
  async (status, body) => {
    const rejected = requestCase("openai-parallel-call-without-result");
    const upstream = await provider({ ...rejected, error: { status, body } });
    const { options, steps } = await ENTRIES.fetch(upstream.url);
    const request = JSON.stringify({ ...rejected.request, temperature: 0 });
    const reply = await options.fetch(`${upstream.url}/chat/completions`, {
      method: "POST",
      body: request,
    });
    expect([reply.status, await reply.json(), upstream.requests.length]).toEqual([status, body, 1]);
    expect(own(steps())).toMatchObject([{ status }]);
  },
);

test.each(["anthropic-id-reused-across-turns", "groq-opening-tag-lost"])(
  "under watch, %s is explained and passed on",
  async (id) => {
    const rejected = requestCase(id);
    const upstream = await provider(rejected);
    const { options, steps } = await ENTRIES.fetch(upstream.url, { watch: true });
    await expect(ask(rejected.api, options, rejected.request)).rejects.toMatchObject({
      status: 400,
    });
    expect(upstream.requests.length).toBe(1);
    expect(steps().filter(({ detail, action }) => detail || action).length).toBe(1);
  },
);

test("the report has the rejection as a cause, and `show` has the place and the mend", async () => {
  const rejected = requestCase("openai-parallel-call-without-result");
  const proxy = await startProxy((await provider(rejected)).url);
  await ask("chat", { baseURL: proxy.url }, rejected.request);
  expect((await proxy.stop()).stderr).toContain("rejected a request, and took it with 1 change.");
  const { findings } = proxy.folder.json("stats");
  expect(briefly(findings)).toEqual([
    expect.stringMatching(/^provider-error -: status 400: An assistant message/),
  ]);
  expect(findings[0].recovered).toBe(1);
  const { stdout } = proxy.folder.toolmend("show", proxy.run);
  expect(stdout).toContain(
    "most likely at fault: messages[1].tool_calls[1] (get_stock): This call has no result.",
  );
  expect(stdout).toMatch(
    /Toolmend mended the request.*\n.*Added a result that says that none was recorded/,
  );
  expect(JSON.stringify(stepsOf(proxy.run))).not.toMatch(/lamps|rugs/);
});

describe.each([false, true])("with stream %s", (stream) => {
  test("a shortened name is taken off the call, kept in a retry, and put into the next history", async () => {
    const rejected = requestCase("openai-tool-names-too-long");
    const { name } = rejected.request.tools[1].function;
    const upstream = await provider(rejected, ({ tools }, turn) => ({
      calls: [[tools[1].function.name, turn === 1 ? "{}" : '{"size":"big"}']],
    }));
    const { options, steps } = await ENTRIES.fetch(upstream.url);
    const request = { ...rejected.request, tool_choice: { type: "function", function: { name } } };
    expect((await ask("chat", options, request, stream)).calls).toEqual([
      { name, input: { size: "big" } },
    ]);
    const made = { id: "c20", type: "function", function: { name, arguments: '{"size":"big"}' } };
    const messages = [
      ...request.messages,
      { role: "assistant", tool_calls: [made] },
      { role: "tool", tool_call_id: "c20", name, content: "3" },
    ];
    await ask("chat", options, { ...request, messages }, stream);

    const [, mended, retry, next] = upstream.sent();
    const short = mended.tools[1].function.name;
    expect([retry, next].map((sent) => sent.messages[1].tool_calls[0].function.name)).toEqual([
      short,
      short,
    ]);
    expect([next.tool_choice.function.name, next.messages[2].name]).toEqual([short, short]);
    expect(new Set(steps().flatMap(({ tool }) => tool ?? []))).toEqual(new Set([name]));
  });

  test("a wrapper is taken off the call, and put around the stored one", async () => {
    const rejected = requestCase("openai-root-is-array");
    const sent = [undefined, '{"input":[{}]}', '{"input":"[\\"red\\"]"}', '{"input":[]}'];
    const upstream = await provider(rejected, (_request, turn) => ({
      calls: [["set_labels", sent[turn]]],
    }));
    const { options } = await ENTRIES.fetch(upstream.url);
    expect((await ask("chat", options, rejected.request, stream)).calls).toEqual([
      { name: "set_labels", input: ["red"] },
    ]);
    const made = {
      id: "c20",
      type: "function",
      function: { name: "set_labels", arguments: '["red"]' },
    };
    const messages = [
      ...rejected.request.messages,
      { role: "assistant", tool_calls: [made] },
      { role: "tool", tool_call_id: "c20", content: "ok" },
    ];
    await ask("chat", options, { ...rejected.request, messages }, stream);
    expect(upstream.sent()[3].messages[1].tool_calls[0].function.arguments).toBe(
      '{"input":["red"]}',
    );
  });

  test("a call is judged against the agent's schema, and not the looser one that was sent", async () => {
    const rejected = requestCase("anthropic-root-oneof");
    const upstream = await provider(rejected, (_request, turn) => ({
      calls: [["find_shelf", turn === 1 ? '{"code":"K12","name":"lamp"}' : '{"code":"K12"}']],
    }));
    const { options } = await ENTRIES.fetch(upstream.url);
    expect((await ask("messages", options, rejected.request, stream)).calls).toEqual([
      { name: "find_shelf", input: { code: "K12" } },
    ]);
  });
});

test("a long number, signed reasoning and cache marks come through a mend as they were", async () => {
  const rejected = requestCase("anthropic-empty-text-beside-call");
  const signed = { type: "thinking", thinking: "", signature: "c2ln" };
  rejected.request.messages[1].content.unshift(signed);
  rejected.request.messages[2].content[0].cache_control = { type: "ephemeral" };
  const upstream = await provider(rejected);
  const body = JSON.stringify(rejected.request).replace('"bowl"}', "12345678901234567891}");
  await (
    await closingFetch({ runsFolder: scratch().root })(`${upstream.url}/messages`, {
      method: "POST",
      body,
    })
  ).text();
  expect(upstream.requests[1].body).toBe(body.replace('{"type":"text","text":""},', ""));
});

test("a key beside the wrapper is never dropped, and its call never runs", async () => {
  const input_schema = {
    type: "object",
    properties: { "filter[id]": { type: "string" }, dry_run: { type: "boolean" } },
  };
  const rejected = requestCase("anthropic-root-oneof");
  const accepts = ({ tools }) => tools[0].input_schema.properties.input;
  const upstream = await provider({ ...rejected, accepts }, () => ({
    calls: [["remove", '{"input":{},"dry_run":true}']],
  }));
  const { options } = await ENTRIES.fetch(upstream.url);
  const { calls } = await ask("messages", options, {
    ...rejected.request,
    tools: [{ name: "remove", input_schema }],
  });
  expect(calls.map(({ name }) => name)).toEqual(["toolmend_not_run"]);
});

test.each([
  ["with a token after it", (short) => `${short}<|channel|>commentary`],
  ["without its digest", (short) => short.replace(/_\w{6}$/, "")],
])("a short name %s is still the agent's tool", async (_name, garble) => {
  const rejected = requestCase("openai-tool-names-too-long");
  const { name } = rejected.request.tools[1].function;
  const upstream = await provider(rejected, ({ tools }) => ({
    calls: [[garble(tools[1].function.name), '{"size":"big"}']],
  }));
  const { options } = await ENTRIES.fetch(upstream.url);
  const request = { ...rejected.request, tools: [chatTool(RUN_BASH), rejected.request.tools[1]] };
  expect((await ask("chat", options, request)).calls).toEqual([{ name, input: { size: "big" } }]);
});

test("dropping an empty reply leaves no user's message after a result, for Mistral's models", async () => {
  const accepts = ({ messages }) =>
    messages.every(
      ({ role, content }, at) =>
        content !== "" && (role !== "user" || messages[at - 1]?.role !== "tool"),
    );
  const message = "Assistant message must have either content or tool_calls, but not none.";
  const error = { status: 400, body: { error: { message } } };
  const { options } = await ENTRIES.fetch((await provider({ api: "chat", accepts, error })).url);
  const made = { id: "abcdefghi", type: "function", function: { name: "ls", arguments: "{}" } };
  const request = chatRequest(
    { role: "assistant", tool_calls: [made] },
    { role: "tool", tool_call_id: made.id, content: "a" },
    { role: "assistant", content: "" },
    { role: "user", content: "Go on." },
  );
  expect((await ask("chat", options, { ...request, model: "mistral-large" })).text).toBe("Done.");
});

test.each([
  ["the request's short key", 403, { message: "Key token-abc is suspended." }],
  ["a model's prose", 400, { code: "tool_use_failed", failed_generation: "Dear token-abc, no." }],
])("%s in an error is not recorded", async (_name, status, said) => {
  const error = { status, body: { error: { message: "Failed.", ...said } } };
  const proxy = await startProxy((await provider({ accepts: () => false, error })).url);
  const asked = ask("chat", { baseURL: proxy.url, apiKey: "token-abc" }, chatRequest());
  await expect(asked).rejects.toMatchObject({ status });
  await proxy.stop();
  const written = JSON.stringify([stepsOf(proxy.run), proxy.events()]);
  expect(written).toMatch(/suspended|Failed/);
  expect(written).not.toContain("token-abc");
});

test("the model hears only the short name, and the agent only its own", async () => {
  const rejected = requestCase("openai-tool-names-too-long");
  const { name } = rejected.request.tools[1].function;
  const upstream = await provider(rejected, ({ tools }, turn) => ({
    calls: [
      [`functions.${tools[1].function.name.toUpperCase()}`, turn === 1 ? "{}" : '{"size":"big"}'],
    ],
  }));
  const { options } = await ENTRIES.fetch(upstream.url);
  expect((await ask("chat", options, rejected.request)).calls).toEqual([
    { name, input: { size: "big" } },
  ]);
  expect(upstream.requests[2].body).not.toContain(name);
});

test.each([
  [{ type: "text", text: "Keep this." }],
  [["Keep this.", { type: "text", text: "Go." }]],
])("a mend keeps the content %j", async (content) => {
  const rejected = requestCase("anthropic-empty-text-beside-call");
  rejected.request.messages[0].content = content;
  const upstream = await provider(rejected);
  await ask("messages", (await ENTRIES.fetch(upstream.url)).options, rejected.request);
  expect(upstream.sent()[1].messages[0].content[0]).toEqual({ type: "text", text: "Keep this." });
});

test("an error about something else is not put down to what most requests have", async () => {
  const rejected = requestCase("gemini-unknown-schema-keywords");
  const error = { status: 400, body: { error: { message: "User location is not supported." } } };
  const upstream = await provider({ ...rejected, error });
  const { options, steps } = await ENTRIES.fetch(upstream.url);
  await expect(ask("chat", options, rejected.request)).rejects.toMatchObject({ status: 400 });
  expect([upstream.requests.length, own(steps()).map(({ detail }) => detail)]).toEqual([
    1,
    [undefined],
  ]);
});

test("a model's name alone brings no change that the error does not call for", async () => {
  const rejected = requestCase("vllm-bare-quotes-in-stored-arguments");
  const upstream = await provider(rejected);
  await ask("chat", (await ENTRIES.fetch(upstream.url)).options, {
    ...rejected.request,
    model: "devstral",
  });
  expect(upstream.sent()[1].messages.slice(2)).toEqual(rejected.request.messages.slice(2));
});

test.each([
  ["私のパスワードは山田太郎一二三です", "Bad input: 私のパスワードは山田太郎一二三です", "山田"],
  ["alice@x.org,4111111111111111,1980", "Bad input: alice@x.org,4111111111111111,1980", "alice"],
  ["I think that I am leaving Acme soon", "Bad input_value='I think...leaving Acme soon'", "Acme"],
])("without prompts, an error's echo of %j is not kept", async (content, message, secret) => {
  const upstream = await provider({
    api: "chat",
    accepts: () => false,
    error: { status: 400, body: { error: { message } } },
  });
  const { options, steps } = await ENTRIES.fetch(upstream.url);
  await ask("chat", options, { model: "glm", messages: [{ role: "user", content }] }).catch(
    () => {},
  );
  expect(own(steps())[0].text).toMatch(/^Bad input.*…/);
  expect(JSON.stringify(steps())).not.toContain(secret);
});
