import { describe, expect, test } from "vitest";
import { prepareParsedToolInput, prepareToolInput } from "../../src/core";
import { CASES, readJson, readJsonLines, toolNamed } from "../support/cases";

describe.each([
  ["standard", 63],
  ["extended", 39],
])("the %s profile", (profile, count) => {
  const { cases } = readJson(CASES, `${profile}.toolcall.json`);

  test("has all its cases", () => expect(cases).toHaveLength(count));

  test.each(cases)("$name", ({ tool, arguments: sent, expect: pin, stateReplacing, truncated }) => {
    const prepare = typeof sent === "string" ? prepareToolInput : prepareParsedToolInput;
    const result = prepare(toolNamed(tool), sent, { profile, stateReplacing, truncated });
    const actual = {
      ...result,
      repairs: result.repairs?.map(({ kind, field }) => (field ? `${kind}@${field}` : kind)),
      message: result.message?.split("\n"),
    };
    for (const key of Object.keys(pin)) expect(actual[key], key).toStrictEqual(pin[key]);
  });
});

describe("faults from public bug reports", () => {
  const faults = readJsonLines(CASES, "field.jsonl");
  const run = (fault, profile) => prepareToolInput(fault.tool, fault.arguments, { profile });

  test.each(faults)("$id runs as its intent or not at all", (fault) => {
    const result = run(fault, "extended");
    if (fault.valid) expect(result.outcome).toBe("valid");
    if (result.outcome === "invalid") {
      expect(result.message).toContain("was not run");
    } else {
      expect(result.input).toStrictEqual(fault.intent);
    }
  });

  test.each([
    ["standard", 9],
    ["extended", 38],
  ])("the %s profile rescues %i of the 54", (profile, rescued) => {
    const repairable = faults.filter((fault) => !fault.valid && fault.intent !== null);
    expect(repairable).toHaveLength(54);
    expect(repairable.filter((one) => run(one, profile).outcome === "repaired")).toHaveLength(
      rescued,
    );
  });
});
