import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createFetch } from "../../src/loop";
import { readEvents } from "../support/cases";
import { serve, startProxy } from "../support/proxy";
import { scratch } from "../support/scratch";
import { ALL_APIS } from "./apis";

const TOOLS = [
  {
    name: "grep",
    inputSchema: {
      properties: {
        pattern: { type: "string" },
        globs: { type: "array", items: { type: "string" } },
      },
      required: ["pattern"],
    },
  },
];
const GOOD = ["grep", '{"pattern":"é"}'];
const RAN = ["grep", { pattern: "é" }];
const MISSING = ["grep", '{"globs":[]}'];
const STRINGLY = ["grep", '{"pattern":"a","id":1234567890123456789,"globs":"*.ts"}'];
const IN_TEXT = '<tool_call>\n{"name": "grep", "arguments": {"pattern": "é"}}\n</tool_call>';

describe.each(
  Object.keys(ALL_APIS).flatMap((api) => [
    [api, false],
    [api, true],
  ]),
)("%s, streamed: %s", (api, stream) => {
  const { write, ask } = ALL_APIS[api];

  /** The model takes these steps, a status among them being an error, and the API's own SDK asks once. */
  async function through(steps, options) {
    const sent = steps.map((step, turn) =>
      typeof step === "number" ? "{}" : write(step, turn, stream),
    );
    const upstream = await serve((response, turn) =>
      response
        .writeHead(typeof steps[turn] === "number" ? steps[turn] : 200, {
          "content-type": stream ? "text/event-stream" : "application/json",
        })
        .end(sent[turn]),
    );
    const folder = scratch();
    const mended = createFetch({ runsFolder: folder.root, ...options });
    let bytes;
    const fetch = async (...args) => {
      const response = await mended(...args);
      bytes = await response.text();
      return new Response(bytes, response);
    };
    const reply = await ask({ baseURL: upstream.url, fetch }, TOOLS, stream);
    mended.close();
    expect([upstream.requests.length, reply.extra]).toEqual([steps.length, "kept"]);
    const events = readEvents(folder.root, readdirSync(folder.root)[0]);
    return {
      ...reply,
      bytes,
      isUntouched: bytes === sent[0],
      actions: events.map(({ action }) => action),
      retries: upstream.requests.slice(1).map(({ body }) => body),
    };
  }

  test.each([
    ["valid calls", { text: "Looking <b>now</b>: `", calls: [GOOD, GOOD] }, []],
    ["a quoted call", { text: `Write ${IN_TEXT} and then wait for its result.` }, []],
    ["a name that is not on offer", { calls: [["deferred", "{}"]] }, ["passed-on"]],
    ...(!["chat", "messages"].includes(api)
      ? []
      : [["a refusal beside signed reasoning", { signed: true, calls: [MISSING] }, ["passed-on"]]]),
  ])("a reply with %s is the upstream's bytes", async (_name, step, actions) => {
    expect(await through([step])).toMatchObject({ isUntouched: true, actions });
  });

  test("watching changes nothing", async () => {
    expect(await through([{ calls: [STRINGLY, MISSING] }], { watch: true })).toMatchObject({
      isUntouched: true,
      actions: ["watched", "watched"],
    });
  });

  test("a repaired call is mended in place, with every digit", async () => {
    const reply = await through([
      { signed: true, text: "Looking.", calls: [GOOD, STRINGLY, ["functions.grep:0", GOOD[1]]] },
    ]);
    expect(reply).toMatchObject({
      text: "Looking.",
      calls: [RAN, ["grep", { globs: ["*.ts"] }], RAN],
      ids: ["c00", "c01", "c02"],
      ending: "calls",
      tokens: [10, 5],
      actions: ["repaired", "repaired"],
    });
    expect(reply.bytes).toMatch(/"s".*1234567890123456789/s);
  });

  test("a call in the text becomes a call", async () => {
    expect(await through([{ text: IN_TEXT }])).toMatchObject({
      text: "",
      calls: [RAN],
      ending: "calls",
    });
    const trailing = await through([{ text: `Looking.\n${IN_TEXT}` }], { textCalls: "trailing" });
    expect([trailing.text.trim(), trailing.calls]).toEqual(["Looking.", [RAN]]);
  });

  const FIRST = ["grep", '{"pattern":"first"}'];
  test.each([
    ["only the refused one", [GOOD], ["c00", "c10"]],
    ["both", [FIRST, GOOD], ["c10", "c11"]],
    ["both, worded anew", [["grep", '{"pattern":"first","globs":[]}'], GOOD], ["c10", "c11"]],
  ])(
    "beside a refusal, a valid call arrives once if the model resends %s",
    async (_what, calls, ids) => {
      const reply = await through([
        { text: "Looking.", calls: [FIRST, MISSING] },
        { text: "Looking.", calls },
      ]);
      expect(reply).toMatchObject({
        text: "Looking.",
        calls: [["grep", { pattern: "first" }], RAN],
        ids,
        ending: "calls",
        actions: ["asked-again"],
      });
      expect(reply.retries[0]).toMatch(/"go".*c00.*will run once.*c01.*pattern\\" is missing/);
    },
  );

  test("a valid call arrives though the model gives up on the other", async () => {
    expect(await through([{ calls: [MISSING, GOOD] }, { text: "I cannot." }])).toMatchObject({
      text: "I cannot.",
      calls: [RAN],
      ending: "calls",
    });
  });

  test.each(["gre<|channel|>p", "tools.search", ""])(
    "the garbled name %j is asked about, in a history that hosts take",
    async (name) => {
      const reply = await through([
        { text: " ", calls: [[name, GOOD[1]], FIRST] },
        { calls: [GOOD] },
      ]);
      expect(reply.calls).toEqual([RAN, ["grep", { pattern: "first" }]]);
      const [retry] = reply.retries;
      expect(retry.match(/(?<="name":").*?(?=")/g).join("")).toMatch(/^[\w-]+$/);
      expect(retry).not.toMatch(/"(text|content)":" ?"/);
      expect(retry).toContain(name ? "no tool with that name" : "your call has no tool name");
    },
  );

  test("a retry that brings only words gives them", async () => {
    expect(await through([{ calls: [MISSING] }, { text: "I cannot." }])).toMatchObject({
      text: "I cannot.",
      calls: [],
      ending: "stop",
    });
  });

  test("with no retries left, or if one is rejected, the refused call goes as sent", async () => {
    const asSent = ["grep", { globs: [] }];
    expect(await through(Array(3).fill({ calls: [GOOD, MISSING] }))).toMatchObject({
      calls: [RAN, asSent],
      ids: ["c20", "c21"],
      actions: ["asked-again", "asked-again", "passed-on"],
    });
    expect(await through([{ calls: [MISSING] }, 400])).toMatchObject({
      isUntouched: true,
      actions: ["passed-on"],
    });
  });

  test("a call that was cut off is asked for again, or else has a stand-in", async () => {
    const cut = {
      text: "Looking.",
      cutOff: true,
      calls: [GOOD, ["grep", stream ? '{"pattern":"ha' : '{"pattern":"ha"}']],
    };
    const again = await through([cut, { calls: [GOOD] }]);
    expect(again).toMatchObject({ calls: [RAN], ending: "calls" });
    expect(again.retries[0]).not.toContain('"arguments":"{\\"pattern\\":\\"ha"');
    expect(await through([cut], { retries: 0 })).toMatchObject({
      text: "Looking.",
      calls: [RAN, ["grep", { toolmend_error: expect.stringContaining("cut off") }]],
      ending: "cut",
      actions: ["withheld"],
    });
  });

  test("a call after prose is asked for, and stays text if it was an example", async () => {
    const text = `Like so:\n${IN_TEXT}`;
    const meant = await through([{ text }, { calls: [GOOD] }]);
    expect([meant.text.includes("<tool_call>"), meant.calls, meant.ending]).toEqual([
      false,
      [RAN],
      "calls",
    ]);
    expect(await through([{ text }, { text: "That was an example." }])).toMatchObject({
      text,
      calls: [],
      ending: "stop",
    });
  });

  test("the command does the same, and its run replays", async () => {
    const steps = [{ calls: [MISSING] }, { calls: [STRINGLY] }];
    const upstream = await serve((response, turn) =>
      response
        .setHeader("content-type", stream ? "text/event-stream" : "application/json")
        .end(write(steps[turn], turn, stream)),
    );
    const proxy = await startProxy(upstream.url);
    expect(await ask({ baseURL: proxy.url }, TOOLS, stream)).toMatchObject({
      calls: [["grep", { globs: ["*.ts"] }]],
    });
    const { stderr, run } = await proxy.stop();
    expect(stderr).toContain("2 calls: 0 valid, 1 repaired, 1 refused");
    expect(run.steps[0].workerRuns).toMatchObject([
      { provider: `${new URL(upstream.url).host}:glm` },
    ]);
    expect(
      proxy.folder.json("check", `${proxy.run}/events.jsonl`).calls.map(({ outcome }) => outcome),
    ).toEqual(["invalid", "repaired"]);
  });
});

test("in a strict definition, a required field that takes null may be absent", async () => {
  const parameters = {
    properties: { a: { type: "string" }, b: { type: ["string", "null"] } },
    required: ["a", "b"],
  };
  const asked = async (strict) => {
    const upstream = await serve((response, turn) =>
      response.end(ALL_APIS.chat.write({ calls: [["t", '{"a":""}']] }, turn, false)),
    );
    const body = JSON.stringify({
      messages: [],
      tools: [{ type: "function", function: { name: "t", strict, parameters } }],
    });
    await (
      await createFetch()(`${upstream.url}/chat/completions`, {
        method: "POST",
        body,
      })
    ).text();
    return upstream.requests.length;
  };
  expect([await asked(true), await asked(false)]).toEqual([1, 3]);
});
