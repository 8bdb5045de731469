import Anthropic from "@anthropic-ai/sdk";
import { describe, expect, test } from "vitest";
import { anthropic } from "../../src/live";
import { closingFetch } from "../support/fetch";
import { followed } from "../support/followUps";
import { serve, startProxy } from "../support/proxy";
import { scratch } from "../support/scratch";
import { ALL_APIS } from "./apis";

const TOOLS = [
  {
    name: "grep",
    inputSchema: { properties: { pattern: { type: "string" } }, required: ["pattern"] },
  },
];
const GOOD = ["grep", '{"pattern":"a"}'];
const MISSING = ["grep", "{}"];
const EXAMPLE =
  'Like so:\n<tool_call>\n{"name": "grep", "arguments": {"pattern": "a"}}\n</tool_call>';
/** What the first, the second and the third reply each read and wrote. */
const TOKENS = [
  [60_000, 10],
  [60_100, 20],
  [60_200, 30],
];

/** A number among the steps is an error's status. */
const scripted = (api, stream, steps) =>
  serve((response, turn) =>
    typeof steps[turn] === "number"
      ? response.writeHead(steps[turn]).end("{}")
      : response
          .setHeader("content-type", stream ? "text/event-stream" : "application/json")
          .end(ALL_APIS[api].write({ ...steps[turn], tokens: TOKENS[turn] }, turn, stream)),
  );

describe.each(
  Object.keys(ALL_APIS).flatMap((api) => [
    [api, false],
    [api, true],
  ]),
)("%s, streamed: %s", (api, stream) => {
  const { ask } = ALL_APIS[api];
  const refused = { calls: [MISSING] };
  const ONE_RETRY = { count: 1, costed: 1, tokens: 60_120, rejected: 0 };
  const TWO_RETRIES = { count: 2, costed: 2, tokens: 120_350, rejected: 0 };

  test.each([
    ["a retry that works", [{ calls: [GOOD, MISSING, MISSING] }, { calls: [GOOD] }], 1, ONE_RETRY],
    ["no retry that works", [refused, refused, refused], 2, TWO_RETRIES],
    ["a retry that brings only words", [refused, { text: "I cannot." }], 1, ONE_RETRY],
    ["a call that was an example", [{ text: EXAMPLE }, { text: "An example." }], 0, ONE_RETRY],
    ["a second retry that is rejected", [refused, refused, 400], 1, { ...ONE_RETRY, rejected: 1 }],
    // A Chat or Anthropic stream that has begun cannot take in signed reasoning. The retry is paid for anyway.
    [
      "a signed retry",
      [refused, { signed: true, calls: [GOOD] }],
      stream && ["chat", "messages"].includes(api) ? 0 : 1,
      ONE_RETRY,
    ],
    ["no refusal", [{ calls: [GOOD] }], 0, { count: 0, costed: 0, tokens: 0, rejected: 0 }],
  ])(
    "after %s, the agent has the usage of its reply, and the run that of the retries",
    async (_name, steps, received, retries) => {
      const upstream = await scripted(api, stream, steps);
      const runsFolder = scratch().root;
      const fetch = closingFetch({ runsFolder });
      const { tokens } = await ask({ baseURL: upstream.url, fetch }, TOOLS, stream);
      expect(tokens).toEqual(TOKENS[received]);
      expect((await followed(runsFolder)).retries).toEqual(retries);
    },
  );

  test("the command does the same, and it, stats and the report say what the retries cost", async () => {
    const upstream = await scripted(api, stream, [refused, refused, { calls: [GOOD] }]);
    const { url, stop, folder } = await startProxy(upstream.url);
    expect((await ask({ baseURL: url }, TOOLS, stream)).tokens).toEqual(TOKENS[2]);
    const cost = "The proxy's 2 retries cost 120,350 tokens.";
    expect((await stop()).stderr).toContain(cost);
    expect(folder.toolmend("stats", "--html", "report.html").stdout).toContain(cost);
    expect(folder.read("report.html")).toContain("2 retries cost 120,350 tokens.");
  });
});

test("a retry that reports no usage is not shown as free", async () => {
  const upstream = await serve((response, turn) => {
    const { usage, ...reply } = JSON.parse(ALL_APIS.chat.write({ calls: [MISSING] }, turn, false));
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify(turn === 1 ? reply : { ...reply, usage }));
  });
  const proxy = await startProxy(upstream.url);
  await ALL_APIS.chat.ask({ baseURL: proxy.url }, TOOLS, false);
  await proxy.stop();
  expect(proxy.folder.toolmend("stats").stdout).toContain(
    "The proxy's 2 retries cost at least 15 tokens: 1 reported no usage.",
  );
});

test.each([
  ["0", { cache_creation_input_tokens: 0 }],
  ["left out", {}],
])(
  "a streamed prompt is not counted as both written to the cache and read from it, where the retry's count is %s",
  async (_name, written) => {
    const cached = [
      { cache_creation_input_tokens: 60_000, cache_read_input_tokens: 0 },
      { ...written, cache_read_input_tokens: 60_000 },
    ];
    const steps = [{ calls: [MISSING] }, { calls: [GOOD], tokens: [110, 20] }];
    const upstream = await serve((response, turn) =>
      response.end(
        ALL_APIS.messages
          .write(steps[turn], turn, true)
          .replace('"usage":{', `"usage":${JSON.stringify(cached[turn]).slice(0, -1)},`),
      ),
    );
    const baseURL = new URL(upstream.url).origin;
    const client = new Anthropic({ apiKey: "none", baseURL, fetch: closingFetch() });
    const { usage } = await client.messages
      .stream({ model: "glm", max_tokens: 99, messages: [], tools: anthropic.definitions(TOOLS) })
      .finalMessage();
    expect(usage).toEqual({ ...cached[0], input_tokens: 10, output_tokens: 20 });
  },
);
