import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { EXPLANATIONS } from "../../src/check/catalog";
import { CASES, ROOT, readJsonLines } from "../support/cases";
import { scratch } from "../support/scratch";

function advise(properties, texts, rest = {}) {
  const tools = [{ name: "t", inputSchema: { type: "object", properties, ...rest.schema } }];
  const cases = texts.map((text) => ({ tool: "t", arguments: text }));
  const { calls, status } = scratch({
    "a.toolcall.json": { tools, cases, profile: rest.profile ?? "standard" },
  }).json("check");
  expect(status).toBe(0);
  return calls.map(({ advisories }) =>
    advisories.map(({ code, field }) => `${code} ${field}`.trim()),
  );
}

const string = { type: "string" };

test.each([
  ["a bound", { a: { type: "integer", maximum: 1 } }, '{"a":2}', ["schema-keyword a"]],
  [
    "a pattern in a list",
    { a: { items: { pattern: "^x" } } },
    '{"a":["x","y"]}',
    ["schema-keyword a[1]"],
  ],
  ["an unknown field", { a: string }, '{"b":1}', ["unknown-field b"]],
  [
    "a forbidden field, once",
    { a: string },
    '{"b":1}',
    ["schema-keyword b"],
    { schema: { additionalProperties: false } },
  ],
  ["nothing for an open object", { a: { type: "object" } }, '{"a":{"b":1}}', []],
  ["a union", { a: { anyOf: [string, { type: "null" }] } }, '{"a":"x"}', ["unchecked-field a"]],
  [
    "a bound in a union",
    { a: { anyOf: [{ maxLength: 1, ...string }, { type: "null" }] } },
    '{"a":"xx"}',
    ["schema-keyword a", "unchecked-field a"],
  ],
  [
    "a remote $ref",
    { a: { $ref: "other.json" } },
    '{"a":1}',
    ["unchecked-field a"],
    { profile: "default" },
  ],
  [
    "a pattern in Python's syntax",
    { a: { pattern: "(?P<x>a)" } },
    '{"a":"b"}',
    ["unchecked-field a"],
    { profile: "default" },
  ],
  [
    "a draft-7 tuple",
    { a: { items: [{ maximum: 1 }], additionalItems: { maximum: 2 } } },
    '{"a":[2,2,3]}',
    ["schema-keyword a[0]", "schema-keyword a[2]"],
  ],
  [
    "a draft-4 bound",
    { a: { minimum: 1, exclusiveMinimum: true }, b: { minimum: 1, exclusiveMinimum: false } },
    '{"a":1,"b":1}',
    ["schema-keyword a"],
  ],
  [
    "Gemini's dialect",
    { a: { type: "ARRAY", maxItems: "1" }, b: { type: "INTEGER", enum: ["1"], nullable: true } },
    '{"a":[1,2],"b":1}',
    ["schema-keyword a"],
  ],
  [
    "a pattern that Unicode mode rejects",
    { a: { pattern: "^[\\w-.]+$" }, type: { pattern: "^\\p{L}$" } },
    '{"a":"a b","type":"é"}',
    ["schema-keyword a"],
  ],
  ["a placeholder", { a: { type: "array" } }, '{"a":""}', ["placeholder-list a"]],
  [
    "an integer that rounds",
    { a: {} },
    '{"a":[9007199254740991,9007199254740993]}',
    ["unsafe-integer a[1]"],
  ],
  ["a repeated key", { a: {} }, '{"a":{"b":":","b":2}}', ["repeated-key a.b"]],
  [
    "nothing for markup inside a value",
    { a: string },
    '{"a":"</parameter> is a tag, as is <b>"}',
    [],
  ],
])("advises on %s", (_name, properties, text, expected, rest) => {
  expect(advise(properties, [text], rest)).toEqual([expected]);
});

test("advises on each kind of leaked markup", () => {
  const tails = [
    "</parameter>\n",
    "<|im_end|>",
    "<｜tool▁call▁end｜>",
    "</｜DSML｜parameter>",
    "</arg_value>",
  ];
  expect(
    advise(
      { a: string },
      tails.map((tail) => JSON.stringify({ a: `ls${tail}` })),
    ),
  ).toEqual(tails.map(() => ["leaked-markup a"]));
});

test("a pattern that would backtrack for years is given up", () => {
  const texts = Array(20).fill(JSON.stringify({ a: `${"a".repeat(60)}!` }));
  expect(advise({ a: { pattern: "^(a+)+$" } }, texts)).toEqual(
    texts.map(() => ["unchecked-field"]),
  );
});

test("every code has an entry in the docs, and every repair and refusal an example fixture", () => {
  const page = readFileSync(join(ROOT, "docs/codes.md"), "utf8");
  const { calls } = scratch().json("check", join(ROOT, "examples/fixtures"));
  const shown = new Set(
    calls.flatMap((call) => [
      call.reason,
      ...(call.repairs ?? []).map(({ kind }) => kind),
      ...call.advisories.map(({ code }) => code),
    ]),
  );
  shown.delete(undefined);
  expect([...EXPLANATIONS.keys()].filter((code) => !shown.has(code))).toEqual([
    // In a file, a call to such a tool is unchecked.
    "misconfigured",
  ]);
  const others = [
    "pin-drifted",
    "unchecked",
    "unreadable",
    "skipped",
    "unknown-setting",
    "toolmend-failed",
    "too-many",
  ];
  expect([...shown, ...others].filter((code) => !page.includes(`\n| \`${code}\``))).toEqual([]);
  expect(calls.filter(({ pin }) => pin === "drifted")).toEqual([]);
});

test("each public fault that the standard profile passes gets an advisory", () => {
  const cases = ["field", "arguments"]
    .flatMap((name) => readJsonLines(CASES, `${name}.jsonl`))
    .filter(({ passesSchema }) => passesSchema);
  const fixture = cases.map(({ tool, arguments: sent }) => ({
    tool,
    arguments: sent,
    profile: "standard",
  }));
  const { calls } = scratch({ "a.toolcall.json": fixture }).json("check");
  expect(calls.map(({ advisories }) => advisories.length > 0)).toEqual([true, true, true]);
});
