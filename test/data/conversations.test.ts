import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { prepareToolInput } from "../../src/core";
import { readToolsFile } from "../../src/live";
import { readJson } from "../support/cases";
import { scratch } from "../support/scratch";
import { DATA } from "./shared";

const CONVERSATIONS = join(DATA, "conversations");
const counts = readJson(DATA, "counts.json");
const check = (name, ...args) => scratch().json("check", join(CONVERSATIONS, name), ...args);

test("all 209 real tools load and give a message", () => {
  const tools = readdirSync(join(DATA, "tools")).flatMap((name) =>
    readToolsFile(join(DATA, "tools", name)),
  );
  expect(tools).toHaveLength(209);
  for (const tool of tools) {
    for (const profile of ["standard", "default"]) {
      const { message } = prepareToolInput(tool, "{", { profile });
      for (const name of Object.keys(tool.inputSchema.properties ?? {})) {
        expect(message).toContain(`${name} (`);
      }
      expect(message).not.toMatch(/undefined|\(,|no value/);
    }
  }
  expect(scratch().json("check", join(DATA, "tools"))).toMatchObject({ calls: [], problems: [] });
});

// The independent count used all of ajv. Each line on which the verdicts differ has its reason here.
const PASSED_HERE_ONLY = {
  "pydantic-ai-other-models.jsonl": [14, 16, 35], // additional_tools; no arguments key.
};
// That count leaves out the calls that a reply wrote as text.
const IN_TEXT = { "llama-stack-open-models.jsonl": [21, 23, 38, 57, 61] };
const REFUSED_HERE_ONLY = {
  "pydantic-ai-open-models.jsonl": [12, 15, 18, 19], // Replies that Groq rejected, which that count leaves out.
  "rig-open-models.jsonl": [51, 53], // Blank at the token limit, for a tool with no required field.
};

test.each(Object.keys(counts).filter((name) => name.endsWith(".jsonl")))(
  "%s agrees with the independent count",
  (name) => {
    const { calls, problems } = check(name);
    const made = calls.filter(({ history }) => !history);
    const groq = name.startsWith("pydantic-ai-open") ? 4 : 0;
    const inText = IN_TEXT[name] ?? [];
    expect([problems, made.length]).toEqual([[], counts[name].output.calls + groq + inText.length]);
    const theirs = counts[name].failures
      .filter(({ where }) => where === "output")
      .map(({ line }) => line);
    const expected = [
      ...theirs.filter((line) => !PASSED_HERE_ONLY[name]?.includes(line)),
      ...(REFUSED_HERE_ONLY[name] ?? []),
      ...inText,
    ];
    expect(made.filter(({ outcome }) => outcome !== "valid").map(({ line }) => line)).toEqual(
      expected.sort((a, b) => a - b),
    );
  },
);

test("13 blank arguments at the token limit are truncated", () => {
  const { calls } = check("rig-open-models.jsonl");
  expect(
    calls.filter(({ reason, message }) => reason === "truncated" && !message.includes("began")),
  ).toHaveLength(13);
});

test("under standard, call text in a reply is advised on, on the lines that the sources list", () => {
  const lines = (name) => check(name, "--profile=standard").advisories.map(({ line }) => line);
  expect([lines("llama-stack-open-models.jsonl"), lines("rig-open-models.jsonl")]).toEqual([
    [21, 23, 38, 57, 61],
    [156, 248],
  ]);
});

test("the trajectory's 11 calls are unchecked, and each stream has one whole call", () => {
  expect(check("swe-agent-function-calling.traj")).toMatchObject({
    status: 2,
    summary: { calls: 11, unchecked: 11 },
  });
  expect(check("streams")).toMatchObject({
    problems: [],
    summary: { files: 6, calls: 6, invalid: 0 },
  });
});

test("the whole folder imports into a run that checks to the same verdicts", () => {
  const folder = scratch();
  const imported = folder.json("import", CONVERSATIONS);
  const failing = (calls) =>
    calls
      .filter(({ outcome }) => outcome === "repaired" || outcome === "invalid")
      .map(({ input, message }) => JSON.stringify(input ?? message))
      // A run has the calls of each conversation together.
      .sort();
  expect(failing(folder.json("check", join(imported.folder, "events.jsonl")).calls)).toEqual(
    failing(check(".").calls),
  );
  expect(folder.json("stats")).toMatchObject({
    problems: [],
    events: { repaired: imported.summary.repaired, invalid: imported.summary.invalid },
  });
});
