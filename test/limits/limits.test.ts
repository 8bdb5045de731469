import { closeSync, ftruncateSync, openSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../support/cases";
import { startClient } from "../support/languageClient";
import { CLI, lines, scratch } from "../support/scratch";
import { chatReply, chatRequest, event, RUN_BASH } from "../support/shapes";

// Each case runs in a process of its own. The caps only stop a runaway: speed is for the benchmarks.
const HEAP = "--max-old-space-size=400";
const CAPS = { timeout: 60_000 };
const MIB = 2 ** 20;

describe.each(["standard", "default"])("the library, %s", (profile) => {
  const list = (items) => `{ properties: { a: { type: "array", items: ${items} } } }`;
  const nested = (open, core, close, levels) =>
    `${JSON.stringify(open)}.repeat(${levels}) + ${JSON.stringify(core)} + ${JSON.stringify(close)}.repeat(${levels})`;
  const deepSchema = 'Array(200).fill().reduce((a) => ({ type: "object", properties: { a } }), {})';
  const union =
    '{ anyOf: ["x", "y", "z"].map((key) => ({ type: "object", properties: { a: { $ref: "#" }, n: { type: "integer" } }, required: [key] })) }';
  const follows = (outcome) => (profile === "default" ? outcome : "valid");

  test.each([
    ["16 MiB exactly", "{}", `JSON.stringify({ a: "x".repeat(${16 * MIB - 8}) })`, "valid"],
    [
      "a byte more",
      "{}",
      `JSON.stringify({ a: "é".repeat(${8 * MIB - 4}) + "x" })`,
      "too-large.*limit of 16 MiB",
    ],
    ["128 levels", deepSchema, nested('{"a":', "{}", "}", 127), "valid"],
    ["129 levels", deepSchema, nested('{"a":', "{}", "}", 128), "too-large.*limit of 128 levels"],
    ["depth that no schema follows", "{}", nested('{"a":', "1", "}", 100_000), "valid"],
    [
      "a million bad items",
      list('{ type: "string" }'),
      "JSON.stringify({ a: Array(1e6).fill({}) })",
      "schema-mismatch.*and 999980 more",
    ],
    [
      "10,000 repairs",
      list('{ type: "array" }'),
      'JSON.stringify({ a: Array(1e4).fill("[]") })',
      "repaired",
    ],
    [
      "one more",
      list('{ type: "array" }'),
      'JSON.stringify({ a: Array(1e4 + 1).fill("[]") })',
      "too-large.*limit of 10000 repairs",
    ],
    [
      "8 MB of quoted numbers",
      list('{ type: "integer" }'),
      'JSON.stringify({ a: Array(2e6).fill("1") })',
      profile === "standard" ? "schema-mismatch" : "too-large",
    ],
    [
      "8 MB of linked paths",
      list("{ properties: { dir: {} } }"),
      'JSON.stringify({ a: Array(35e4).fill({ dir: "[a](http://a)" }) })',
      "too-large",
    ],
    ...[
      ["quoted numbers", '"1"', "too-large"],
      ["words", '"x"', "schema-mismatch"],
    ].map(([name, item, outcome]) => [
      `800 KB of ${name} under 120 unions`,
      '{ anyOf: ["x", "y", "z"].map((key) => ({ type: "object", properties: { a: { $ref: "#" }, n: { items: { type: "integer" } } }, required: [key] })) }',
      `'{"x":1,"y":1,"z":1,"a":'.repeat(120) + JSON.stringify({ x: 1, n: Array(2e5).fill(${item}) }) + "}".repeat(120)`,
      follows(outcome),
      // Each of the twenty lines names its field in full, 120 levels down.
      7000,
    ]),
    [
      "a million brackets in a path",
      '{ properties: { path: { type: "string" } } }',
      'JSON.stringify({ path: "[".repeat(1e6) + "](http://".repeat(1e5) })',
      "valid",
    ],
    ["a million brackets as arguments", "{}", '"[".repeat(1e6)', "invalid-json.*position 1000000"],
    [
      "a million spaces and commas",
      "{}",
      `'{"a":[1' + " ".repeat(1e6) + ",".repeat(1e6) + "]}"`,
      "invalid-json",
    ],
    ["a million backslashes", "{}", `'{"a":"' + "\\\\".repeat(1e6) + '\\n'`, "invalid-json"],
    ...[
      ["unquoted keys", `"{" + "a:1,".repeat(1e6)`, "invalid-json"],
      ["template tokens", `'{"a":' + "<|x|><|".repeat(1e6)`, "invalid-json"],
      ["bad escapes", `'{"a":"' + "\\\\d".repeat(1e6) + '"'`, "invalid-json"],
      [
        "closing tags",
        'JSON.stringify({ a: "</parameter>".repeat(1e6) })',
        follows("schema-mismatch"),
      ],
      ["opening tags", `JSON.stringify({ a: '<parameter name="x">'.repeat(5e5) })`, "valid"],
    ].map(([name, ...rest]) => [`a flood of ${name}`, "{ properties: { a: {}, b: {} } }", ...rest]),
    [
      "many misnamed keys",
      list("{ properties: { a_b: {} } }"),
      "JSON.stringify({ a: Array(3e5).fill({ aB: 1 }) })",
      follows("too-large.*limit of 10000 repairs"),
    ],
    [
      "many items that must differ",
      "{ properties: { a: { uniqueItems: true } } }",
      "JSON.stringify({ a: Array.from({ length: 3e5 }, (_, at) => ({ at })) })",
      "valid",
    ],
    [
      "a pattern that backtracks on each of many strings",
      list('{ pattern: "^(a+)+$" }'),
      'JSON.stringify({ a: Array(1e4).fill("a".repeat(60) + "!") })',
      follows("too-large.*took too long"),
    ],
    [
      "a oneOf in itself, 120 levels down",
      '{ properties: { a: { $ref: "#/$defs/a" } }, $defs: { a: { oneOf: [{ type: "integer" }, { type: "array", items: { $ref: "#/$defs/a" } }] } } }',
      `'{"a":' + ${nested("[", '"x"', "]", 120)} + "}"`,
      follows("schema-mismatch"),
    ],
    [
      "conditions that lead back to themselves",
      '{ if: { $ref: "#" }, else: { $ref: "#" }, dependentSchemas: { a: { $ref: "#" } }, required: ["b"] }',
      `'{"a":1}'`,
      "schema-mismatch",
    ],
    [
      "many unknown fields",
      '{ properties: { a: {} }, required: ["a"] }',
      'JSON.stringify(Object.fromEntries(Array.from({ length: 3e5 }, (_, at) => ["k" + at, 1])))',
      "schema-mismatch",
    ],
    [
      "a recursive union that fails at the bottom",
      union,
      nested('{"x":1,"y":1,"z":1,"a":', "5", "}", 120),
      follows("schema-mismatch"),
    ],
    [
      "a recursive union with a repair at each level",
      union,
      nested('{"x":1,"y":1,"z":1,"n":"5","a":', '{"x":1}', "}", 120),
      follows("repaired"),
    ],
    [
      "a recursive union sent as strings in strings",
      '{ anyOf: [0, 1, 2, 3, 4].map((op) => ({ type: "object", properties: { op: { const: op }, a: { $ref: "#" } } })) }',
      "Array(16).fill().reduce((a) => JSON.stringify({ op: 4, a }), '{}')",
      follows("repaired"),
    ],
    [
      "a $ref loop",
      '{ properties: { a: { $ref: "#/$defs/a" } }, $defs: { a: { allOf: [{ $ref: "#/$defs/b" }] }, b: { anyOf: [{ $ref: "#/$defs/a" }, { $ref: "#/$defs/a" }] } } }',
      `'{"a":1}'`,
      "valid",
    ],
    [
      "unions that multiply",
      "{ allOf: Array.from({ length: 60 }, () => ({ anyOf: [{ required: [] }, { required: [] }] })) }",
      '"{}"',
      "valid",
    ],
  ])("%s", (_name, schema, text, outcome, longest = 3000) => {
    const program = `const { prepareToolInput } = require(${JSON.stringify(join(ROOT, "dist/index.cjs"))});
      const { outcome, reason, message = "" } = prepareToolInput({ name: "t", inputSchema: ${schema} }, ${text}, { profile: "${profile}" });
      console.log(reason ?? outcome, message);`;
    const { stdout, stderr } = scratch().node([HEAP, "-e", program], CAPS);
    expect(stdout + stderr).toMatch(new RegExp(`^${outcome}`, "s"));
    expect(stdout.length).toBeLessThan(longest);
  });
});

const GOOD = { request: chatRequest(), response: chatReply('{"command":"ls"}') };
const bash = (sent) => JSON.stringify({ tool: RUN_BASH, arguments: sent });
const deepArguments = `{"command":"ls","a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`;

const FILES = [
  ["a fixture over 32 MiB", "a.toolcall.json", () => " ".repeat(32 * MIB + 1), "limit of 32 MiB"],
  ["513 levels", "a.toolcall.json", () => "[".repeat(513) + "]".repeat(513), "limit of 512 levels"],
  [
    "a line of brackets",
    "a.jsonl",
    () => `${lines(GOOD)}${"[".repeat(20 * MIB)}\n`,
    "limit of 512 levels",
  ],
  [
    "nesting hidden by wrong closers",
    "a.toolcall.json",
    () => "[}".repeat(MIB),
    "Cannot read this part",
  ],
  [
    "arguments over 16 MiB",
    "a.toolcall.json",
    () => bash(`{"command":"${"x".repeat(16 * MIB)}"}`),
    "limit of 16 MiB",
  ],
  ...[
    ["of the wrong type", { type: "string" }, '"a[49]"'],
    ["past a bound", { maximum: 0 }, "must be at most 0"],
  ].map(([name, items, says]) => [
    `16 MB of items ${name}`,
    "a.toolcall.json",
    () =>
      JSON.stringify({
        tool: { name: "t", inputSchema: { properties: { a: { items } } } },
        arguments: JSON.stringify({ a: Array(8e6).fill(1) }),
      }),
    says,
  ]),
  [
    "deep arguments in a string",
    "a.toolcall.json",
    () => bash(deepArguments),
    "is not in the schema",
  ],
  [
    "a slow pattern",
    "a.toolcall.json",
    () =>
      JSON.stringify({
        tool: { name: "t", inputSchema: { properties: { a: { pattern: "^(a+)+$" } } } },
        arguments: { a: `${"a".repeat(80)}!` },
      }),
    "took too long",
  ],
];

test.each(FILES)("the command and the server, given %s", async (_name, name, content, says) => {
  const folder = scratch({ [name]: content(), "good.toolcall.json": bash("{}") });
  expect(folder.node([HEAP, CLI, "check", name], CAPS).stdout).toContain(says);
  expect(
    JSON.parse(folder.node([HEAP, CLI, "check", "--json", "--update", name], CAPS).stdout).summary
      .files,
  ).toBe(1);

  const client = await startClient(folder.root, { nodeArgs: [HEAP] });
  const bad = await client.open(folder.path(name), content());
  expect(
    bad
      .diagnostics()
      .map(({ message }) => message)
      .join(),
  ).toContain(says);
  await bad.ask("hover", { line: 0, character: 3 });
  const good = await client.open(folder.path("good.toolcall.json"));
  expect((await good.ask("hover", { line: 0, character: 3 })).contents.value).toContain("Refused");
});

test("a 60 MB line is read, a line over 64 MiB is refused, and the lines after both are read", () => {
  const padded = (record, bytes) => lines({ padding: "x".repeat(bytes), ...record });
  const refusal = event("tool_input_invalid:t model=m");
  const folder = scratch({
    "log.jsonl": padded(GOOD, 60e6) + padded(GOOD, 64 * MIB) + lines(GOOD),
    "run/events.jsonl": padded(refusal, 60e6) + padded(refusal, 64 * MIB) + lines(refusal),
  });
  const json = (...args) => JSON.parse(folder.node([HEAP, CLI, ...args, "--json"], CAPS).stdout);
  const problems = [{ line: 2, message: expect.stringContaining("limit of 64 MiB") }];
  expect(json("check", "log.jsonl")).toMatchObject({ calls: [{ line: 1 }, { line: 3 }], problems });
  expect(json("stats", "run")).toMatchObject({ events: { invalid: 2 }, problems });
});

test("a document, a tools file or a run.json over 128 MiB is refused unread", () => {
  const folder = scratch({
    "a.json": "{\n",
    "run/run.json": "{\n",
    "b.toolcall.json": { tools: "a.json", cases: [] },
  });
  for (const name of ["a.json", "run/run.json"]) {
    const file = openSync(folder.path(name), "r+");
    ftruncateSync(file, 128 * MIB + 1);
    closeSync(file);
  }
  for (const args of [
    ["check", "a.json"],
    ["check", "b.toolcall.json"],
    ["stats", "run"],
  ]) {
    const { stdout, stderr, status } = folder.node([HEAP, CLI, ...args], CAPS);
    expect([status, stdout + stderr]).toEqual([2, expect.stringContaining("limit of 128 MiB")]);
  }
});

test("the server holds a buffer to the limits of a file", async () => {
  const folder = scratch();
  const client = await startClient(folder.root);
  const padded = JSON.stringify({ padding: "x".repeat(64 * MIB), ...GOOD });
  const { diagnostics } = await client.open(folder.path("a.jsonl"), `${padded}\n${lines(GOOD)}`);
  expect(diagnostics().map(({ message }) => message)).toEqual([
    expect.stringContaining("limit of 64 MiB"),
  ]);
});
