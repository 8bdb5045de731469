import { describe, expect, test } from "vitest";
import { prepareToolInput } from "../../src/core";
import { CASES, readJson, readJsonLines, toolNamed } from "../support/cases";

const string = { type: "string" };
const list = (items) => ({ type: "array", items });
const object = (properties, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
});
const run = (inputSchema, sent, options) =>
  prepareToolInput({ name: "note", inputSchema }, sent, options);

const UUID = "3f2b8c1e-0a4d-4e6f-9b7a-1c2d3e4f5a6b";
const ONE = object({ a: string });
const MODE = object({ a: { enum: ["edit", "both", "None"] } });
const TWO = object({ summary: string, outcome: string, count: { type: "integer" } }, [
  "summary",
  "outcome",
]);
const swallowed = (tail) => JSON.stringify({ summary: `Done.</summary>\n${tail}` });

test.each([
  ["surplus-closer", ONE, '{"a":"}"}}', { a: "}" }],
  ["surplus-closer", ONE, '{"a":"x"} ]\n}\n', { a: "x" }],
  ["bare-token", MODE, '{"a": both }', { a: "both" }],
  ["bare-token", ONE, `{"a":${UUID}}`, { a: UUID }],
  [
    "bare-token",
    object({ a: list(object({ b: string })) }),
    '{"a":[{"b":"x"},{"b":/srv/é.txt}]}',
    { a: [{ b: "x" }, { b: "/srv/é.txt" }] },
  ],
  ["quoted-enum", MODE, String.raw`{"a":"\"edit\""}`, { a: "edit" }],
  ["key-wrapper", ONE, '{"_":{"a":"x"}}', { a: "x" }],
  ["key-wrapper", ONE, '{"note":{"a":"x"}}', { a: "x" }],
  ["key-wrapper", object({ k: ONE }), '{"k":{"k":{"a":"x"}}}', { k: { a: "x" } }],
  [
    "nested-item-wrapper",
    object({ a: list(list(string)) }),
    '{"a":{"item":{"item":["x","y"]}}}',
    { a: [["x", "y"]] },
  ],
  [
    "swallowed-parameters",
    TWO,
    swallowed('<parameter name="outcome"><b>ok</b>'),
    { summary: "Done.", outcome: "<b>ok</b>" },
  ],
  [
    "swallowed-parameters",
    TWO,
    swallowed('<parameter name="outcome">ok'),
    { summary: "Done.", outcome: "ok" },
  ],
  [
    "swallowed-parameters",
    TWO,
    swallowed(
      '<parameter name="outcome">ok</parameter>\n<parameter name="count">2</parameter>\n</invoke>',
    ),
    { summary: "Done.", outcome: "ok", count: 2 },
  ],
])("%s repairs case %#, which the standard profile refuses", (kind, schema, sent, input) => {
  const result = run(schema, sent, { asText: true });
  expect([result.repairs?.[0].kind, result.input]).toEqual([kind, input]);
  expect(JSON.parse(result.text)).toEqual(input);
  expect(run(schema, sent, { profile: "standard" }).outcome).toBe("invalid");
});

test.each([
  ["a missing closer", ONE, '{"a":"x"'],
  ["a field after the closer", ONE, '{"a":"x"},"b":1}'],
  ["a number for a string", ONE, '{"a":7}'],
  ["a bare word that is no member", ONE, '{"a":both}'],
  ["two bare words", ONE, '{"a":/srv/my files}'],
  ["a bare relative path", ONE, '{"a":src/a.ts}'],
  ["a bare regular expression", object({ pattern: string }), '{"pattern":/foo/g}'],
  ["single backslashes", ONE, String.raw`{"a":"d:\Code\notes"}`],
  ["a key that only resembles one", object({ path: string }), '{"file_path":"a"}'],
  ["a quoted word that is no member", MODE, String.raw`{"a":"\"view\""}`],
  ["another tool's name as a wrapper", ONE, '{"view":{"a":"x"}}'],
  ["a wrapper beside another key", ONE, '{"_":{"a":"x"},"b":1}'],
  ["a wrapper whose inside fails", ONE, '{"_":{"b":"x"}}'],
  [
    "a swallowed parameter that is not declared",
    TWO,
    swallowed('<parameter name="outcome">ok</parameter><parameter name="x">1'),
  ],
  [
    "prose after a swallowed parameter",
    TWO,
    swallowed('<parameter name="outcome">ok</parameter> is how to write it'),
  ],
  ...["", "ok</param", "ok</summary>", 'ok<parameter name="cou'].map((value) => [
    `a swallowed parameter that ends as "${value}"`,
    TWO,
    swallowed(`<parameter name="outcome">${value}`),
  ]),
  [
    "a swallowed parameter twice",
    TWO,
    swallowed('<parameter name="outcome">a</parameter><parameter name="outcome">b'),
  ],
])("%s is refused", (_name, schema, sent) => {
  expect(run(schema, sent).outcome).toBe("invalid");
});

test("a surplus closer is not removed from a reply that was cut off", () => {
  expect(run(ONE, '{"a":"x"}}', { truncated: true }).reason).toBe("truncated");
});

describe.each(["standard", "default"])("field aliases under %s", (profile) => {
  const aliases = { fields: { note: { file_path: "path", file: "path" }, "*": { old: "before" } } };
  const aliased = (schema, input) => run(schema, JSON.stringify(input), { profile, aliases });
  const PATH = object({ path: string });

  test("rename at any depth, required or not, and count as repairs", () => {
    const schema = object({ path: string, edits: list(object({ before: string }, [])) });
    expect(aliased(schema, { file_path: "a", edits: [{ old: "b" }] })).toMatchObject({
      input: { path: "a", edits: [{ before: "b" }] },
      repairs: [
        { kind: "field-alias", field: "path" },
        { kind: "field-alias", field: "edits[0].before" },
      ],
    });
  });

  test("do not apply beside the target, to a declared key, or where two compete", () => {
    expect(aliased(PATH, { path: "a", file: "b" })).toMatchObject({ outcome: "valid" });
    expect(aliased(object({ path: string, file: string }, ["path"]), { file: "b" }).outcome).toBe(
      "invalid",
    );
    expect(aliased(PATH, { file_path: "a", file: "b" }).outcome).toBe("invalid");
  });

  test("do not lift the wipe guard", () => {
    const options = { profile, aliases: { fields: { todo_write: { items: "todos" } } } };
    expect(prepareToolInput(toolNamed("todo_write"), '{"items":{}}', options).outcome).toBe(
      "invalid",
    );
  });
});

describe("a repair as text", () => {
  test("keeps each untouched value byte for byte", () => {
    const schema = object(
      { id: { type: "integer" }, price: {}, tags: list(string), note: string },
      ["tags"],
    );
    const sent = String.raw`{"id": 1000000000000000000.0, "price": [1.10, 1e3], "tags": "\u00e9", "note": null}`;
    expect(run(schema, `{"_":${sent}}`, { asText: true }).text).toBe(
      String.raw`{"id":1000000000000000000.0,"price":[1.10, 1e3],"tags":["\u00e9"]}`,
    );
  });

  test("is the input, for every case that runs", () => {
    const cases = [
      ...["field", "arguments"].flatMap((name) => readJsonLines(CASES, `${name}.jsonl`)),
      ...["standard", "extended"].flatMap((name) =>
        readJson(CASES, `${name}.toolcall.json`).cases.map((testCase) => ({
          ...testCase,
          tool: toolNamed(testCase.tool),
        })),
      ),
    ];
    const results = ["standard", "default"]
      .flatMap((profile) =>
        cases.map((testCase) =>
          prepareToolInput(testCase.tool, testCase.arguments, { profile, asText: true }),
        ),
      )
      .filter(({ outcome }) => outcome === "repaired");
    expect(results.length).toBeGreaterThan(100);
    for (const { text, input } of results) expect(JSON.parse(text)).toEqual(input);
  });
});
