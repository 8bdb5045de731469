import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { replayText } from "../../src/cli/replayResult";
import { Endpoint } from "../../src/replay/endpoint";
import { replay as sendAgain } from "../../src/replay/replay";
import { wholeRequestOf } from "../../src/replay/request";
import { ALL_APIS, APIS } from "../proxy/apis";
import { ROOT } from "../support/cases";
import { serve, startProxy } from "../support/proxy";
import { CLI, lines, runNames, scratch } from "../support/scratch";

const schema = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
const TOOLS = [{ name: "read", description: "Reads.", inputSchema: schema }];
const REWORDED = [{ ...TOOLS[0], description: "Reads the file at path." }];
const GOOD = { calls: [["read", '{"path":"a"}']] };
const BAD = { calls: [["read", '{"where":"a"}']] };
const KEY = "sk-0123456789";

const request = (content, more = {}) => ({
  model: "glm",
  messages: [{ role: "user", content }],
  tools: [
    { type: "function", function: { name: "read", description: "Reads.", parameters: schema } },
  ],
  ...more,
});
const response = (step, turn = 0) => JSON.parse(APIS.chat.write(step, turn));
const exchange = (content, step = BAD, more = {}) => ({
  request: request(content, more),
  response: response(step),
});
const logOf = (...records) => scratch({ "log.jsonl": lines(...records), "new.json": REWORDED });
const failing = (count) =>
  logOf(...Array.from({ length: count }, (_, at) => exchange(`task ${at}`)));

/** An endpoint whose model takes the step that `stepFor` gives for a request's text. */
const model = (stepFor, api = APIS.chat) =>
  serve((reply, turn, { url, body }) => {
    const { stream = url.includes(":stream") } = JSON.parse(body);
    reply.setHeader("content-type", stream ? "text/event-stream" : "application/json");
    reply.end(api.write(stepFor(body, turn), turn, stream));
  });
const sentTo = ({ requests }) => requests.map(({ body }) => JSON.parse(body));
const promptsAt = (upstream) =>
  sentTo(upstream)
    .map(({ messages }) => messages[0].content)
    .sort();

function start(folder, upstream, args) {
  const child = spawn(process.execPath, [CLI, "replay", "--upstream", upstream.url, ...args], {
    cwd: folder.root,
    env: {
      ...process.env,
      MY_KEY: KEY,
      OTHER_KEY: "sk-other",
      TORN_KEY: "sk-01\n23",
      OPENAI_API_KEY: "sk-unnamed",
    },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]).then(
    ([stdout, stderr, [status]]) => ({
      stdout,
      stderr,
      status,
      ...(stdout.startsWith("{") && JSON.parse(stdout)),
    }),
  );
  return { child, ended };
}
const replay = (folder, upstream, ...args) =>
  start(folder, upstream, ["log.jsonl", "--yes", "--json", ...args]).ended;

describe.each(Object.keys(ALL_APIS))("%s", (name) => {
  test.each([false, true])(
    "a proxy's run shows that a rewording helps (streamed: %s)",
    async (stream) => {
      const api = ALL_APIS[name];
      const upstream = await model((body) => (body.includes("at path") ? GOOD : BAD), api);
      const proxy = await startProxy(upstream.url, ["--prompts"]);
      await api.ask({ baseURL: proxy.url }, TOOLS, stream);
      await proxy.stop();
      const [original] = upstream.requests.splice(0);

      const { folder } = proxy;
      folder.write("new.json", REWORDED);
      const args = ["--tools", "new.json", "--compare", "--samples", "6", "--key-env", "MY_KEY"];
      const version = original.headers["anthropic-version"];
      if (version) args.push("--anthropic-version", version);
      const result = await start(folder, upstream, [".local/runs", "--yes", "--json", ...args])
        .ended;
      expect(result).toMatchObject({
        status: 0,
        runs: [{ ends: { refused: 6, valid: 0 } }, { ends: { refused: 0, valid: 6 } }],
        comparison: { verdict: "better" },
      });
      const changed = original.body.replace("Reads.", "Reads the file at path.");
      expect(new Set(upstream.requests.map(({ body }) => body))).toEqual(
        new Set([original.body, changed]),
      );
      const own = {
        messages: { headers: { "x-api-key": KEY, "anthropic-version": version } },
        gemini: { url: "/v1/models/glm:generateContent", headers: { "x-goog-api-key": KEY } },
      };
      const usual = { url: original.url, headers: { authorization: `Bearer ${KEY}` } };
      expect(upstream.requests[0]).toMatchObject({ ...usual, ...own[name] });
      const events = join(result.runs[0].folder, "events.jsonl");
      expect(folder.json("check", events).calls).toMatchObject(
        Array(6).fill({ reason: "schema-mismatch" }),
      );
    },
  );
});

describe("which requests are sent", () => {
  test("those that failed, each once, or else all", async () => {
    const repaired = { text: '<tool_call>{"name":"read","arguments":{"path":"a"}}</tool_call>' };
    const folder = logOf(
      exchange("refused"),
      exchange("refused"),
      exchange("repaired", repaired),
      exchange("valid", GOOD),
      exchange("prose", { text: "No." }),
      exchange("no tools", { text: "No." }, { tools: undefined }),
    );
    const upstream = await model(() => GOOD);
    const sent = async (...args) => {
      upstream.requests.length = 0;
      await replay(folder, upstream, ...args);
      return promptsAt(upstream);
    };
    expect(await sent()).toEqual(["refused", "repaired"]);
    expect(await sent("--all")).toEqual(["prose", "refused", "repaired", "valid"]);
    expect(await sent("--limit", "1")).toEqual(["refused"]);
    expect(await sent("--only", "read")).toEqual(["refused", "repaired"]);
    expect(await sent("--only", "write")).toEqual([]);
  });

  test("a response on its own line is tied to a request only if no other was under way", async () => {
    const folder = logOf(
      request("alone"),
      response(BAD, 1),
      request("one"),
      request("two"),
      response(BAD, 2),
      response(GOOD, 3),
    );
    const upstream = await model(() => GOOD);
    const { stderr } = await replay(folder, upstream);
    expect(promptsAt(upstream)).toEqual(["alone"]);
    expect(stderr).toContain("Left out: 1 failed call with no whole request");
  });

  test("where the lines have request ids, a response is tied to its own request", async () => {
    const folder = logOf(
      { request_id: "a", body: request("a") },
      { request_id: "b", body: request("b") },
      { request_id: "a", body: response(GOOD, 1) },
      { request_id: "c", body: request("c") },
      { request_id: "b", body: response(BAD, 2) },
      { request_id: "c", body: response(GOOD, 3) },
    );
    const upstream = await model(() => GOOD);
    await replay(folder, upstream);
    expect(promptsAt(upstream)).toEqual(["b"]);
  });

  test("a quoted call is not put down to a like request of another log", async () => {
    const [{ message }] = response(BAD, 1).choices;
    const first = request("go");
    const result = { role: "tool", tool_call_id: message.tool_calls[0].id, content: "No." };
    const later = { ...first, temperature: 1, messages: [...first.messages, message, result] };
    const folder = logOf({ ...first, temperature: 0 });
    folder.write("other.jsonl", lines(later));
    const upstream = await model(() => GOOD);
    await replay(folder, upstream, "other.jsonl");
    expect(sentTo(upstream)).toEqual([{ ...first, temperature: 1 }]);
  });

  test("a call that a later request quotes gives the conversation up to that turn", async () => {
    const call = (call_id, sent) => ({
      type: "function_call",
      call_id,
      name: "read",
      arguments: sent,
    });
    const output = (call_id) => ({ type: "function_call_output", call_id, output: "ok" });
    const before = [{ role: "user", content: "go" }, call("a", '{"path":"a"}'), output("a")];
    const turn = [{ type: "reasoning", summary: [] }, call("b", '{"path":"b"}'), call("c", "{}")];
    const tools = [{ type: "function", name: "read", parameters: schema }];
    const folder = logOf({
      model: "glm",
      tools,
      input: [...before, ...turn, output("b"), output("c")],
    });
    const upstream = await model(() => GOOD, APIS.responses);
    await replay(folder, upstream);
    expect(sentTo(upstream)).toEqual([{ model: "glm", tools, input: before }]);
  });

  test("the example log can be replayed", async () => {
    const upstream = await model(() => ({ text: "No." }));
    const log = join(ROOT, "examples/logs/requests.jsonl");
    expect(await start(scratch(), upstream, [log, "--yes"]).ended).toMatchObject({ status: 0 });
    const last = sentTo(upstream).map(({ messages }) => messages.at(-1).role);
    expect(last.length).toBeGreaterThan(0);
    expect(last).not.toContain("assistant");
  });

  test("no hosted tool, logged key or log's own field goes with them, and no stored conversation is added to", async () => {
    const tools = [...request("").tools, { type: "mcp", server_label: "shop" }];
    const stored = {
      model: "glm",
      input: "go",
      conversation: "conv_1",
      tools: [{ type: "function", name: "read", parameters: schema }],
    };
    const folder = logOf(
      exchange("hosted", BAD, {
        tools,
        web_search_options: {},
        api_key: "sk-logged",
        extra_headers: {},
        min_p: 0.1,
      }),
      { at: "noon", ...request("flat"), response: response(BAD, 1) },
      { request: stored, response: JSON.parse(APIS.responses.write(BAD, 2)) },
    );
    const upstream = await model(() => GOOD);
    const { stderr } = await replay(folder, upstream, "--concurrency", "1");
    expect(sentTo(upstream)).toEqual([request("hosted", { min_p: 0.1 }), request("flat")]);
    expect(stderr).toMatch(/Left out: 1 failed call.*built-in tools are left out of 1/s);
  });

  test("a streamed request keeps all its parameters, and no logged reply goes with one", async () => {
    const own = { stream: true, store: false, provider: { data_collection: "deny" } };
    const events = [{ choices: [{ index: 0, delta: response(BAD).choices[0].message }] }];
    const folder = logOf(
      exchange("own", BAD, own),
      { at: "noon", ...request("events", { store: false }), stream: events },
      { at: "noon", ...request("result"), result: response(BAD, 1) },
    );
    const upstream = await model(() => GOOD);
    await replay(folder, upstream, "--concurrency", "1");
    expect(sentTo(upstream)).toEqual([
      request("own", own),
      request("events", { store: false, stream: true }),
      request("result"),
    ]);
  });

  test("a logged key is left out at any depth, and a schema's field of that name stays", async () => {
    const json_schema = { name: "login", schema: { properties: { token: { type: "string" } } } };
    const response_format = { type: "json_schema", json_schema };
    const logged = {
      response_format,
      fallbacks: [{ model: "kimi", api_key: KEY }],
      providerOptions: { gateway: { byok: { openai: [{ apiKey: KEY }] } } },
      accessToken: KEY,
      "x-api-key": KEY,
    };
    const upstream = await model(() => GOOD);
    await replay(logOf(exchange("go", BAD, logged)), upstream);
    expect(sentTo(upstream)).toMatchObject([{ response_format, fallbacks: [{ model: "kimi" }] }]);
    expect(upstream.requests[0].body).not.toContain(KEY);
  });

  test("each sample has a seed of its own, the same on both sides", async () => {
    const upstream = await model(() => GOOD);
    await replay(
      logOf(exchange("go", BAD, { seed: 7 })),
      upstream,
      "--samples",
      "2",
      "--model",
      "kimi",
      "--compare",
      "--concurrency",
      "1",
    );
    expect(sentTo(upstream).map(({ model, seed }) => `${model} ${seed}`)).toEqual([
      "glm 7",
      "kimi 7",
      "glm 8",
      "kimi 8",
    ]);
  });

  test("runs that kept no requests are counted beside one that did", async () => {
    const [folder, upstream] = [failing(1), await model(() => GOOD)];
    for (const _ of [1, 2]) folder.toolmend("import", "log.jsonl");
    const [first] = runNames(folder.path(".local/runs"));
    folder.write(`.local/runs/${first}/requests.jsonl`, lines(exchange("kept")));
    const { stderr } = await start(folder, upstream, [".local/runs", "--yes"]).ended;
    expect(stderr).toContain("Left out: 1 run that kept no requests.");
    expect(promptsAt(upstream)).toEqual(["kept"]);
  });

  test("a broken line is named, and the rest is sent", async () => {
    const upstream = await model(() => GOOD);
    const folder = scratch({ "log.jsonl": `{"request":\n${lines(exchange("whole"))}` });
    expect(await replay(folder, upstream)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("log.jsonl:1: Cannot read"),
      runs: [{ ends: { valid: 1 } }],
    });
  });
});

describe("nothing is sent", () => {
  test.each([
    [
      "without leave",
      ["log.jsonl", "--samples", "3"],
      /^6 requests to http:\/\/127.0.0.1:\d+\/v1 for glm, unchanged, with no key.*Add --yes/s,
    ],
    [
      "with nothing to compare",
      ["log.jsonl", "--yes", "--compare", "--model", "glm"],
      /Nothing changes/,
    ],
    [
      "with tools that change nothing",
      ["log.jsonl", "--yes", "--tools", "same.json"],
      /change no request/,
    ],
    [
      "with a broken tools file",
      ["log.jsonl", "--yes", "--tools", "gone.json"],
      /Cannot read the tools file/,
    ],
    [
      "with a key in place of its variable",
      ["log.jsonl", "--yes", "--key-env", KEY],
      /^(?!.*sk-).*is not set/s,
    ],
    [
      "with a key that was copied badly",
      ["log.jsonl", "--yes", "--key-env", "TORN_KEY"],
      /^(?!.*sk-).*line break/s,
    ],
    [
      "for a tool that never failed",
      ["log.jsonl", "--yes", "--only", "reed"],
      /failed call of reed/,
    ],
    ["with no samples", ["log.jsonl", "--yes", "--samples", "0"], /--samples takes/],
    [
      "where no run can be written",
      ["log.jsonl", "--yes", "--out", "log.jsonl"],
      /Cannot write a run folder/,
    ],
    [
      "from a run that kept no request",
      [join(ROOT, "examples/.local/runs/sample-1"), "--yes"],
      /--prompts/,
    ],
  ])("%s", async (_name, args, said) => {
    const [folder, upstream] = [failing(2), await model(() => GOOD)];
    folder.write("same.json", TOOLS);
    expect(await start(folder, upstream, args).ended).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(said),
    });
    expect([upstream.requests, existsSync(folder.path(".local"))]).toEqual([[], false]);
  });
});

describe("sending", () => {
  test("a call that the host rejected is no valid reply, and a busy host's error is no reply", async () => {
    const failed_generation = '<function=read>{"path":"a"}</function>';
    const body = JSON.stringify({ error: { message: "Bad call", failed_generation } });
    const upstream = await serve((reply, turn) =>
      reply.writeHead(turn === 0 ? 503 : 400, { "retry-after": 0 }).end(body),
    );
    const folder = failing(1);
    const { runs } = await replay(folder, upstream);
    expect([upstream.requests.length, runs[0].ends]).toMatchObject([2, { valid: 0, repaired: 1 }]);
    expect(folder.json("stats").findings).toMatchObject([{ message: "status 400: Bad call" }]);
  });

  test("a failed request and a reply with no call are never valid calls", async () => {
    const whole = APIS.chat.write(GOOD, 0, true);
    const answers = [
      [200, APIS.chat.write(GOOD, 0)],
      [200, APIS.chat.write({ text: "No." }, 0)],
      [200, APIS.chat.write({ calls: [["delete", "{}"]] }, 0)],
      [400, '{"error":{"code":"tool_use_failed","failed_generation":"read()"}}'],
      [422, `{"error":{"message":"No luck with ${KEY}"}}`],
      [200, '{"error":{"message":"Broken"}}'],
      [200, "<html>"],
      [200, "{}"],
      [200, whole.slice(0, whole.lastIndexOf("data:", whole.indexOf("finish_reason")))],
      [307, ""],
    ];
    const elsewhere = await model(() => GOOD);
    const upstream = await serve((reply, turn) =>
      reply.writeHead(answers[turn][0], { location: elsewhere.url }).end(answers[turn][1]),
    );
    const folder = failing(answers.length);
    const { status, stdout, stderr, runs, failures } = await replay(
      folder,
      upstream,
      "--key-env",
      "MY_KEY",
      "--concurrency",
      "1",
    );
    expect([status, runs[0].ends]).toEqual([
      1,
      { valid: 1, repaired: 0, refused: 2, unchecked: 0, noCall: 1, failed: 6 },
    ]);
    expect(failures).toContainEqual({ cause: "status 422: No luck with …", count: 1 });
    expect(elsewhere.requests).toEqual([]);
    const written = readdirSync(runs[0].folder).map((name) =>
      folder.read(join(".local/runs", runNames(folder.path(".local/runs"))[0], name)),
    );
    expect([stdout, stderr, ...written].join()).not.toContain(KEY);
    expect(written.join()).not.toContain("task ");
    expect(folder.toolmend("stats").stdout).toContain("2 refused · 67% of 3 calls refused");
    expect(folder.json("stats").findings.map(({ message }) => message)).toEqual(
      expect.arrayContaining(["status 422: No luck with …", "Broken"]),
    );
  });

  test("a reply that its host ended or left empty is not laid to the model", async () => {
    const ended = (step, reason) =>
      JSON.stringify({ choices: [{ ...response(step).choices[0], ...reason }] });
    const bodies = [
      ended({ text: "" }, { native_finish_reason: "MALFORMED_FUNCTION_CALL" }),
      ended(GOOD, { finish_reason: "error" }),
      ended({ text: "I" }, { finish_reason: "insufficient_system_resource" }),
      ended({ text: "I" }, { finish_reason: "abort" }),
      '{"choices":[]}',
      "data: [DONE]\n\n",
    ];
    const upstream = await serve((reply, turn) => reply.end(bodies[turn]));
    const { runs } = await replay(failing(bodies.length), upstream, "--concurrency", "1");
    expect(runs[0].ends).toMatchObject({ refused: 1, unchecked: 0, noCall: 0, failed: 5 });
  });

  test("a server's own words are quoted, wherever it puts them", async () => {
    const said = `No model for ${KEY}`;
    const bodies = [{ message: said }, { detail: said }, [{ error: { message: said } }]];
    const upstream = await serve((reply, turn) =>
      reply
        .writeHead(400, { "content-type": "text/plain" })
        .end(JSON.stringify(bodies[turn]) ?? `${said}\n`),
    );
    const { failures } = await replay(failing(4), upstream, "--key-env", "MY_KEY");
    expect(failures).toEqual([{ cause: "status 400: No model for …", count: 4 }]);
  });

  test("each key goes only to its own endpoint", async () => {
    const [old, next] = [await model(() => BAD), await model(() => GOOD)];
    const keysAfter = async (...args) => {
      await replay(failing(1), next, "--baseline", old.url, ...args);
      return [old, next].map(({ requests }) => requests.pop().headers.authorization);
    };
    expect(await keysAfter()).toEqual([undefined, undefined]);
    expect(await keysAfter("--key-env", "MY_KEY")).toEqual([undefined, `Bearer ${KEY}`]);
    expect(await keysAfter("--baseline-key-env", "OTHER_KEY")).toEqual([
      "Bearer sk-other",
      undefined,
    ]);
  });

  test("it waits and asks again on 429, but not for ever", async () => {
    const upstream = await serve((reply, turn, { body }) =>
      turn < 2 || body.includes("task 1")
        ? reply.writeHead(429, turn === 0 ? {} : { "retry-after": "0" }).end()
        : reply.end(APIS.chat.write(GOOD, turn)),
    );
    const { runs, failures } = await replay(failing(2), upstream, "--concurrency", "1");
    expect([runs[0].ends, failures]).toMatchObject([
      { valid: 1, failed: 1 },
      [{ cause: "status 429" }],
    ]);
    expect(upstream.requests).toHaveLength(3 + 6);
  });

  test("it slows down to a rate limit, and loses no sample", async () => {
    let free = 0;
    const upstream = await serve((reply, turn) => {
      if (Date.now() < free)
        return reply
          .writeHead(429, { "retry-after-ms": free - Date.now(), "retry-after": 3600 })
          .end();
      free = Date.now() + 100;
      reply.end(APIS.chat.write(GOOD, turn));
    });
    const { runs, status } = await replay(failing(30), upstream);
    expect([status, runs[0].ends]).toMatchObject([0, { valid: 30, failed: 0 }]);
  });

  test.each([
    [500, ""],
    [502, ""],
    [200, '{"choices":[{"message":{"content":""},"error":{"code":429,"message":"Slow down"}}]}'],
    [200, '{"error":{"code":429,"message":"Slow down"}}'],
    [200, 'data: {"type":"error","error":{"type":"overloaded_error"}}\n\n'],
  ])("status %i with %j gets a second try", async (status, body) => {
    const upstream = await serve((reply, turn) =>
      turn === 0 ? reply.writeHead(status).end(body) : reply.end(APIS.chat.write(GOOD, turn)),
    );
    expect((await replay(failing(1), upstream)).runs[0].ends).toMatchObject({
      valid: 1,
      failed: 0,
    });
  });

  test("a connection that is reset gets a second try", async () => {
    const upstream = await serve((reply, turn) =>
      turn === 0 ? reply.socket.resetAndDestroy() : reply.end(APIS.chat.write(GOOD, turn)),
    );
    const { runs } = await replay(failing(1), upstream);
    expect(runs[0].ends).toMatchObject({ valid: 1, failed: 0 });
  });

  test.each([
    [429, { "retry-after": 3600 }, {}, /takes no more requests.*a wait of 60 min/s],
    [
      429,
      {},
      { code: "insufficient_quota", message: "Check your plan" },
      /run out.*Check your plan/s,
    ],
    [400, {}, { message: "API key not valid" }, /wants a key/],
  ])(
    "it stops at once, and keeps what is done, on %i %j %j",
    async (status, headers, error, said) => {
      const upstream = await serve((reply, turn) =>
        turn < 3
          ? reply.end(APIS.chat.write(GOOD, turn))
          : reply.writeHead(status, headers).end(JSON.stringify({ error })),
      );
      expect(await replay(failing(300), upstream)).toMatchObject({
        status: 2,
        runs: [{ ends: { valid: 3 } }],
        stderr: expect.stringMatching(said),
      });
      expect(upstream.requests.length).toBeLessThanOrEqual(3 + 4);
    },
  );

  test("one request that is too large for the limit fails alone, and a wait of nothing still slows down", async () => {
    let free = 0;
    const upstream = await serve((reply, turn, { body }) => {
      if (body.includes("task 1"))
        return reply.writeHead(429).end('{"error":{"message":"Request too large for TPM"}}');
      if (Date.now() < free) return reply.writeHead(429, { "retry-after": 0 }).end();
      free = Date.now() + 300;
      reply.end(APIS.chat.write(GOOD, turn));
    });
    expect((await replay(failing(8), upstream)).runs[0].ends).toMatchObject({
      valid: 7,
      failed: 1,
    });
  });

  test("progress says how long a busy endpoint is waited for, and a stop says what is left", async () => {
    const upstream = await serve((reply, turn) =>
      turn === 0
        ? reply.end(APIS.chat.write(GOOD, turn))
        : reply.writeHead(429, { "retry-after": "100" }).end(),
    );
    const stop = new AbortController();
    const requests = [wholeRequestOf(request("task"))];
    const endpoint = new Endpoint(new URL(upstream.url), undefined);
    const replayed = await sendAgain(
      { requests, samples: 3, endpoint, change: {} },
      {
        runsFolder: scratch().root,
        settings: { profile: "latest" },
        concurrency: 1,
        signal: stop.signal,
        onProgress: (text) =>
          /^1 of 3 answered.* is busy: waiting \d+ s/.test(text) && stop.abort(),
      },
    );
    expect(replayText(replayed, true)).toContain("stopped with 2 requests not answered");
  });

  test.each([
    [401, 1, /wants a key.*--key-env/s],
    [404, 5, /gave no reply.*status 404 at \/v1\/chat\/completions: No such model/s],
  ])("it gives up on status %i, and leaves no run", async (status, tries, said) => {
    const upstream = await serve((reply) =>
      reply.writeHead(status).end('{"error":"No such model"}'),
    );
    const folder = failing(20);
    expect(await replay(folder, upstream, "--concurrency", "1")).toMatchObject({
      status: 2,
      runs: [],
      stderr: expect.stringMatching(said),
    });
    expect([upstream.requests.length, runNames(folder.path(".local/runs"))]).toEqual([tries, []]);
  });

  test.skipIf(process.platform === "win32")(
    "only so many are under way, and Ctrl+C keeps what has come",
    async () => {
      const upstream = await serve(
        (reply, turn) => turn < 4 && reply.end(APIS.chat.write(BAD, turn)),
      );
      const folder = failing(20);
      const { child, ended } = start(folder, upstream, [
        "log.jsonl",
        "--yes",
        "--json",
        "--concurrency",
        "3",
      ]);
      await expect.poll(() => upstream.requests.length, { timeout: 60_000 }).toBe(4 + 3);
      child.kill("SIGINT");
      expect(await ended).toMatchObject({
        status: 130,
        runs: [{ requests: 20, ends: { refused: 4, failed: 0 } }],
      });
      expect(upstream.requests).toHaveLength(7);
      expect(folder.json("stats")).toMatchObject({ events: { invalid: 4 }, problems: [] });
    },
  );
});

describe("the comparison", () => {
  test.each([
    [BAD, GOOD, 10, "Better: more replies with only valid calls, fewer with a refused call."],
    [GOOD, BAD, 10, "Worse: fewer replies with only valid calls, more with a refused call."],
    [BAD, { text: "No." }, 10, "Mixed: fewer replies with a refused call, more with no call."],
    [BAD, GOOD, 2, "Too few replies to tell."],
    [GOOD, GOOD, 30, "No clear change"],
  ])("%#: %j, then %j", async (before, after, samples, said) => {
    const upstream = await model((body) => (body.includes("kimi") ? after : before));
    const folder = failing(1);
    const args = [
      "log.jsonl",
      "--yes",
      "--model",
      "kimi",
      "--compare",
      "--samples",
      String(samples),
    ];
    expect((await start(folder, upstream, args).ended).stdout).toContain(said);
    folder.toolmend("stats", "--html", "report.html");
    expect(folder.read("report.html")).toContain(said);
    expect(folder.read("report.html")).not.toContain("not called");
  });

  test("replies that can no longer be checked are no improvement", async () => {
    const [choice] = response(BAD).choices;
    const several = JSON.stringify({ choices: [choice, { ...choice, index: 1 }] });
    const upstream = await serve((reply, turn, { body }) =>
      reply.end(body.includes("kimi") ? several : APIS.chat.write(BAD, turn)),
    );
    const args = ["log.jsonl", "--yes", "--model", "kimi", "--compare", "--samples", "10"];
    expect((await start(failing(1), upstream, args).ended).stdout).toContain(
      "Mixed: fewer replies with a refused call, more not checked.",
    );
  });

  test("one side alone comes with a warning, and stays out of the figures of real runs", async () => {
    const [folder, upstream] = [failing(1), await model(() => BAD)];
    folder.toolmend("import", "log.jsonl");
    const { stdout } = await start(folder, upstream, [
      "log.jsonl",
      "--yes",
      "--tools",
      "new.json",
      "--samples",
      "5",
    ]).ended;
    expect(stdout).toMatch(/A refused call +5 of 5: 100% \(48–100%\).*by chance alone.*--compare/s);
    expect(folder.json("stats").events.invalid).toBe(1);
    expect(folder.toolmend("stats").stdout).toContain(
      "Left out: 1 run of requests that were sent again",
    );
  });
});

describe("a request goes out as it was sent", () => {
  const LONG = "1234567890123456789";

  test.each([
    [
      "a log",
      async (text) =>
        scratch({
          "log.jsonl": `{"request":${text},"response":${JSON.stringify(response(BAD))}}\n`,
        }),
    ],
    [
      "a run",
      async (body) => {
        const proxy = await startProxy((await model(() => BAD)).url, ["--prompts", "--retries=0"]);
        await (await fetch(`${proxy.url}/chat/completions`, { method: "POST", body })).text();
        await proxy.stop();
        return scratch({ "log.jsonl": readFileSync(join(proxy.run, "requests.jsonl")) });
      },
    ],
  ])("with every digit of a long number, from %s", async (_name, record) => {
    const folder = await record(
      JSON.stringify(request("go", { seed: 0 })).replace(":0", `:${LONG}`),
    );
    const upstream = await model(() => GOOD);
    await replay(folder, upstream, "--samples", "2");
    const seeds = upstream.requests.map(({ body }) => /"seed":(\d+)/.exec(body)[1]);
    expect(seeds.sort()).toEqual([LONG, "1234567890123456790"]);
  });

  test("to Ollama's own API, where only its reply shows that", async () => {
    const folder = logOf({
      request: request("go"),
      response: JSON.parse(ALL_APIS.ollama.write(BAD, 0)),
    });
    const upstream = await model(() => GOOD, ALL_APIS.ollama);
    await replay(folder, upstream);
    expect(upstream.requests.map(({ url }) => url)).toEqual(["/api/chat"]);
  });

  test("or not at all, where nothing names Gemini's model", async () => {
    const tools = [{ functionDeclarations: [{ name: "read", parameters: schema }] }];
    const folder = logOf({ contents: [{ role: "user", parts: [{ text: "go" }] }], tools });
    const { status, stderr } = await replay(folder, await model(() => GOOD), "--all");
    expect([status, stderr]).toEqual([2, expect.stringContaining("which of Gemini's models")]);
  });

  test("to the model that Gemini's reply names, with the system prompt of a flat record", async () => {
    const folder = logOf({
      contents: [{ role: "user", parts: [{ text: "go" }] }],
      system_instruction: { parts: [{ text: "Be brief." }] },
      tools: [{ functionDeclarations: [{ name: "read", parameters: schema }] }],
      response: JSON.parse(ALL_APIS.gemini.write(BAD, 0)),
    });
    const upstream = await model(() => GOOD, ALL_APIS.gemini);
    await replay(folder, upstream);
    expect(upstream.requests).toMatchObject([
      { url: "/v1/models/kept:generateContent", body: expect.stringContaining("Be brief.") },
    ]);
  });
});
