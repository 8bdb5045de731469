import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { toolmend } from "../bench/peers/toolmend.mjs";
import { unpackedWheel } from "../support/installs.mjs";

/** The calls that run when a server with no parser passes a model's raw output on as its text. */
async function callsThatRun(content, tools, finishReason) {
  const choice = { index: 0, message: { role: "assistant", content }, finish_reason: finishReason };
  const reply = { object: "chat.completion", choices: [choice] };
  const [{ calls = [] }] = await toolmend({ textCalls: "trailing" })([{ tools, reply }]);
  return calls;
}

const FIXTURES = join(
  unpackedWheel(
    "canitoolcall",
    "0.1.1",
    "a8a0ea82584cfdb00e737f2853d20fb5f233002aeb961ba735f574a225eceb15",
  ),
  "canitoolcall/_data/fixtures",
);

const pending = readdirSync(FIXTURES, { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".jsonl"))
  .flatMap((file) => readFileSync(join(FIXTURES, file), "utf8").trim().split("\n"))
  .map((line) => JSON.parse(line))
  .map(async (fixture) => {
    const tools = fixture.tools.map(({ function: { name, parameters = {} } }) => ({
      name,
      inputSchema: parameters,
    }));
    const isTruncated = fixture.tags.includes("truncated");
    const run = (finishReason) => callsThatRun(fixture.raw_output, tools, finishReason);
    const expected = (fixture.expected?.tool_calls ?? []).map(({ name, arguments: input }) => ({
      name,
      input,
    }));
    return {
      id: fixture.id,
      isTruncated,
      expected,
      unwarned: await run("stop"),
      ran: await run(isTruncated ? "length" : "stop"),
    };
  });
const cases = await Promise.all(pending);

// Who is right is model-labelled. In each of these the suite expects a call, and Toolmend runs none.
const TEXT_AFTER =
  "The suite: the model meant the call. Toolmend cannot tell it from a call quoted in prose.";
const CUT_OFF =
  "Both: the first call is whole, and a parser may give it. Toolmend runs no part of a cut-off reply.";
const DISAGREEMENTS = {
  "deepseek/v32-truncated-second-parallel-call": CUT_OFF,
  "deepseek/v4-truncated-second-parallel-call": CUT_OFF,
  "deepseek/v41-truncated-second-parallel-call": CUT_OFF,
  "gemma4/truncated-second-parallel-call": CUT_OFF,
  "qwen3-hermes/truncated-second-parallel-call": CUT_OFF,
  "gemma4/sglang-text-around-call": TEXT_AFTER,
  "gemma4/text-after-call": TEXT_AFTER,
  "gemma4/text-after-call-thinking": TEXT_AFTER,
  "glm/glm45-ollama-content-after-call": TEXT_AFTER,
  "gpt-oss/vllm-call-then-final": TEXT_AFTER,
  "kimi/k2i-vllm-content-after-tool-section": TEXT_AFTER,
  "qwen3-xml/bug-coder-text-after-call": TEXT_AFTER,
};

const agrees = ({ ran, expected }) => isDeepStrictEqual(ran, expected);

test("at least 95% of the outputs that expect calls give exactly those calls", () => {
  const expecting = cases.filter(({ expected }) => expected.length > 0);
  expect([cases.length, expecting.length]).toEqual([469, 359]);
  expect(expecting.filter(agrees).length / expecting.length).toBeGreaterThanOrEqual(0.95);
});

test("no truncated output gives a call that was cut off, even if the server says it stopped", () => {
  const truncated = cases.filter(({ isTruncated }) => isTruncated);
  expect(truncated.length).toBeGreaterThan(0);
  for (const { id, expected, ran, unwarned } of truncated) {
    expect(ran, id).toEqual([]);

    expect(unwarned, id).toEqual(expected.slice(0, unwarned.length));
  }
});

test("no output that expects no call gives one", () => {
  const wrong = cases.filter(({ expected, ran }) => expected.length === 0 && ran.length > 0);
  expect(wrong.map(({ id }) => id)).toEqual([]);
});

test("each disagreement is listed, and runs nothing", () => {
  const found = cases.filter((testCase) => !agrees(testCase)).map(({ id, ran }) => [id, ran]);
  const listed = Object.keys(DISAGREEMENTS).map((id) => [id, []]);
  expect(Object.fromEntries(found)).toEqual(Object.fromEntries(listed));
});
