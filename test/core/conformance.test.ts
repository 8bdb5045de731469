import { isDeepStrictEqual } from "node:util";
import { describe, expect, test } from "vitest";
import { prepareParsedToolInput, prepareToolInput } from "../../src/core";
import { CASES, readJson, readJsonLines, toolNamed } from "../support/cases";

describe.each([
  ["standard", 63],
  ["extended", 39],
])("the cases of %s.toolcall.json", (name, count) => {
  const { cases, profile } = readJson(CASES, `${name}.toolcall.json`);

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

describe.each([
  ["field.jsonl", 54, { standard: 9, default: 39 }],
  ["arguments.jsonl", 26, { standard: 4, default: 17 }],
  ["defaults.jsonl", 22, { standard: 0, default: 20 }],
])("faults from public bug reports: %s", (file, count, rescued) => {
  const faults = readJsonLines(CASES, file);
  const run = (fault, profile) => prepareToolInput(fault.tool, fault.arguments, { profile });

  test.each(faults)("$id runs as its intent or not at all", (fault) => {
    const result = run(fault);
    if (fault.valid) {
      expect(result).toStrictEqual({ outcome: "valid", input: fault.intent });
    } else if (result.outcome === "invalid" && !fault.rescue) {
      expect(result.message).toContain("was not run");
    } else {
      expect(result.input).toStrictEqual(fault.intent);
    }
    for (const name of ["default", "extended", "latest"]) expect(run(fault, name)).toEqual(result);
  });

  test.each(Object.entries(rescued))("the %s profile rescues %i", (profile, expected) => {
    const repairable = faults.filter((fault) => !fault.valid && fault.intent !== null);
    const repaired = repairable.filter((fault) =>
      isDeepStrictEqual(run(fault, profile).input, fault.intent),
    );
    expect([repaired.length, repairable.length]).toEqual([expected, count]);
  });
});
