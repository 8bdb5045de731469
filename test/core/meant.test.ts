import { describe, expect, test } from "vitest";
import { prepareParsedToolInput, prepareToolInput } from "../../src/core";
import { judge } from "../../src/core/judge";

import { BOOLEAN, CLOSED, INTEGER, listOf, object, REFUSED, ran, STRING, told } from "./calls";

// The default runs a call only as the model meant it.

describe("a list", () => {
  const labels = object({ labels: listOf(STRING) });
  test.each([{}, "", " ", "{}", { item: [] }, { item: "" }, { labels: {} }])(
    "is never emptied by the placeholder %j",
    (placeholder) => expect(ran(labels, { labels: placeholder })).toBe(REFUSED),
  );

  test.each(["bug, ui", "bug; ui", "bug，ui", "None", "none", "NULL", "nil", "N/A", "undefined"])(
    "never gets %j as its one item",
    (words) => expect(ran(labels, { labels: words })).toBe(REFUSED),
  );

  test.each(["bug and ui", "a.txt b.txt", "*.ts *.js", "a@x.de b@x.de"])(
    "never gets %j, which may be two, as its one item",
    (words) => expect(ran(labels, { labels: words })).toBe(REFUSED),
  );

  test.each(['"bug"', "('bug' 'ui')", "<item>bug</item><item>ui</item>", "bug|ui", "bug\tui"])(
    "never gets %j, which is written in some syntax, as its one item",
    (words) => expect(ran(labels, { labels: words })).toBe(REFUSED),
  );

  test.each(["command", "args", "extraFlags"])(
    "called %s never gets a whole line as one word",
    (key) => {
      const schema = object({ [key]: listOf(STRING) });
      expect(ran(schema, { [key]: "status --short" })).toBe(REFUSED);
      expect(ran(schema, { [key]: "status" })).toEqual({ [key]: ["status"] });
      expect(ran(labels, { labels: "help wanted" })).toEqual({ labels: ["help wanted"] });
    },
  );

  test.each([
    { name: "edit_issue" },
    { name: "patchIssue" },
    { name: "modify_issue" },
    { name: "label", description: "Labels an issue, replacing any that it has." },
  ])("of the tool %j is not replaced by one item", (tool) =>
    expect(ran(labels, { labels: "bug" }, tool)).toBe(REFUSED),
  );

  const rows = object({ rows: listOf(object({ a: STRING })), labels: listOf(STRING) });
  test.each(["TodoWrite", "todowrite", "write_todos", "update_plan", "mcp__gh__issues.setLabels"])(
    "of %s is not replaced by one item, but is parsed",
    (name) => {
      for (const sent of [{ rows: { a: "x" } }, { rows: '{"a":"x"}' }, { labels: "bug" }]) {
        expect(ran(rows, sent, { name })).toBe(REFUSED);
        expect(ran(rows, sent, { name: "add_rows" })).toBeDefined();
      }
      expect(ran(rows, { labels: "['bug']" }, { name })).toEqual({ labels: ["bug"] });
    },
  );

  test.each([
    ["todoList", listOf(STRING)],
    ["tags", { ...listOf(STRING), description: "Replaces the existing tags." }],
  ])("called %s says by itself that it replaces state", (key, schema) =>
    expect(ran(object({ [key]: schema }), { [key]: "a" })).toBe(REFUSED),
  );
});

describe("a key", () => {
  const purge = object({ dir: STRING, dry_run: BOOLEAN });
  test.each([
    "dryRun",
    "DRY-RUN",
    "dry run",
    "--dry-run",
    " dry_run\n",
    "<dry_run>",
    "dry_run</arg_key>",
    '<parameter name="dry_run">',
  ])("spelt %j is renamed, and its value repaired", (key) => {
    for (const schema of [
      purge,
      { ...purge, ...CLOSED },
      { ...purge, additionalProperties: true },
    ]) {
      expect(ran(schema, { [key]: "true" })).toStrictEqual({ dry_run: true });
    }
  });

  test("is renamed at any depth: in a union, a map, and a list that was sent as a string", () => {
    const schema = object({
      jobs: { anyOf: [listOf({ $ref: "#/$defs/purge" }), { type: "null" }] },
      byName: { additionalProperties: { $ref: "#/$defs/purge" } },
    });
    expect(
      ran(
        { ...schema, $defs: { purge } },
        { jobs: '[{"dryRun":true}]', byName: { a: { DryRun: true } } },
      ),
    ).toStrictEqual({ jobs: [{ dry_run: true }], byName: { a: { dry_run: true } } });
  });

  test.each([
    [purge, { dry_run: false, dryRun: true }],
    [purge, { DryRun: false, dryRun: true }],
    [purge, { dryRun: "yes" }],
    [object({ dry_run: BOOLEAN, dryrun: BOOLEAN }), { dryRun: true }],
  ])("that has two readings, or a bad value, is refused: case %#", (schema, sent) =>
    expect(ran(schema, sent)).toBe(REFUSED),
  );

  test.each([
    [purge, { dry_run: true, dryRun: true }],
    [object({ path: STRING }, [], { additionalProperties: STRING }), { PATH: "/bin" }],
    [object({ "-C": INTEGER }), { "-c": 1 }],
  ])("that loses nothing stays as it is: case %#", (schema, sent) =>
    expect(prepareParsedToolInput({ name: "t", inputSchema: schema }, sent).outcome).toBe("valid"),
  );

  test("that wraps all the fields is removed, though each of them is optional", () => {
    expect(ran(purge, { arguments: { dry_run: true } })).toStrictEqual({ dry_run: true });
    expect(ran(purge, { input: { other: 1 } })).toStrictEqual({ input: { other: 1 } });
  });

  test("that a closed schema lacks is named by its path, unless it is null or blank", () => {
    const schema = object({ edits: listOf(object({ old: STRING }, [], CLOSED)) }, [], CLOSED);
    expect(ran(schema, { edits: [{ old: "a", all: null }], x: " " })).toEqual({
      edits: [{ old: "a" }],
    });
    expect(told(schema, { edits: [{ all: false }], x: 0 })).toBe(
      [
        'Error: tool "t" was not run because its arguments do not match its input schema.',
        '- "edits[0].all" is not a field of this tool. Leave it out, or send its value in the field that is meant for it. The fields there are: old.',
        '- "x" is not a field of this tool. Leave it out, or send its value in the field that is meant for it.',
        "Expected arguments: edits (a JSON array of objects, optional).",
        "Fix the fields listed above and call t again.",
      ].join("\n"),
    );
  });
});

describe("a template's markup", () => {
  const schema = object({ path: STRING, content: STRING, mode: STRING, old_string: STRING });
  test.each([
    "a.txt</parameter>",
    "a.txt\n</parameter>\n</function>\n</tool_call>",
    "a.txt</arg_value>",
    "a.txt</｜DSML｜parameter>",
    "a.txt</path>",
    "a.txt</parameter",
    "a.txt<|tool_call_end|>",
  ])("is taken off %j", (path) => expect(ran(schema, { path })).toEqual({ path: "a.txt" }));

  test.each(['</path>\n<parameter name="mode">w', "\n</parameter>\n<parameter=mode>\nw\n"])(
    "gives back the optional field in %j",
    (tail) => expect(ran(schema, { path: `a${tail}` })).toEqual({ path: "a", mode: "w" }),
  );

  test.each([
    { content: "line\nline\n</parameter>" },
    { old_string: "10</parameter>" },
    { path: "</parameter>" },
    { path: 'a<parameter name="mode">w' },
    { path: "a</arg_value><arg_key>mode</arg_key><arg_value>w" },
    { path: 'a</parameter><parameter name="mode">w', mode: "r" },
    { path: 'a</parameter><parameter name="other">w' },
    { path: 'a</parameter>\n</invoke>\n<invoke name="t">\n<parameter name="path">b' },
    { path: "a</path>\n<mode>w</mode>" },
    { path: "a</path>\n<mode>w" },
    { path: "a < b</path>" },
    { path: 'a <parameter name="mode">w</parameter>' },
    { path: '"a"<parameter name="mode">w' },
    { content: 'a</parameter><parameter name="oldString">w' },
    { content: "a</content>\n<path>b</path>" },
  ])("with no one reading is refused: %j", (sent) => {
    expect(told(schema, sent)).toMatch(/cannot be used as they were sent.*(ends in|runs on into)/s);
  });

  test.each([
    ["pattern", "main</function>"],
    ["replace", "20</parameter>"],
    ["html", "Bye</html>"],
  ])("that may be meant in a field called %s is not taken off", (key, value) =>
    expect(ran(object({ [key]: STRING }), { [key]: value })).toBe(REFUSED),
  );

  test.each([
    '10</parameter>\n  <parameter name="retries">3</parameter>',
    "It ends with </parameter> and a newline.",
    'Write <parameter name="mode"> to set it.',
    'A call holds <parameter name="mode">w</parameter>',
    'const tag = `<parameter name="mode">`;',
    '<config>\n  <parameter name="mode">w</parameter>\n</config>',
    '<invoke name="t">\n<parameter name="mode">w</parameter>\n</invoke>',
    "<|im_start|>user\nhi<|im_end|>",
    "<|im_end|>",
    "<p>hi</p></content>",
    "</div>",
  ])("that a file only talks of stays valid: %j", (content) =>
    expect(prepareParsedToolInput({ name: "t", inputSchema: schema }, { content }).outcome).toBe(
      "valid",
    ),
  );
});

describe("a number", () => {
  const tool = { name: "t", inputSchema: object({ id: { type: "number" }, name: STRING }) };
  test.each([
    '{"id":9007199254740993}',
    '{"id":-1834567890123456789}',
    '{"id":1e999}',
    '{"name":1834567890123456789}',
    '{"free":{"form":[1834567890123456789]}}',
    `{"deep":${"[".repeat(300)}1834567890123456789${"]".repeat(300)}}`,
  ])("that parsing rounds is refused, and never quoted: case %#", (text) => {
    const result = prepareToolInput(tool, text);
    expect(result.message).toContain("would reach the tool with other digits");
    expect(result.message).not.toMatch(/18345|740992/);
    expect(prepareParsedToolInput(tool, JSON.parse(text))).toEqual(result);
  });

  test.each([9007199254740991, 1e18, 6.02e23, 0.1])("such as %d, which survives, is valid", (id) =>
    expect(prepareToolInput(tool, `{"id":${id}}`)).toEqual({ outcome: "valid", input: { id } }),
  );

  test("that differs from another only in digits that parsing loses is not the same item", () => {
    const ids = { ...listOf(INTEGER), uniqueItems: true };
    const text = '{"ids":[1834567890123456789,1834567890123456790]}';
    const subject = { name: "t", inputSchema: object({ ids }) };
    expect(judge(subject, text, { keepsText: true }).outcome).toBe("valid");
  });

  test.each([
    ["9e4", 90_000],
    ["90000.0", 90_000],
    ["2.5e0", REFUSED],
    ["9e16", REFUSED],
  ])("sent as %j for an integer is %s", (n, meant) =>
    expect(ran(object({ n: INTEGER }), { n })?.n).toBe(meant),
  );
});

describe("an optional field inside a wrapper is never lost", () => {
  const clean = object({ path: STRING, dry_run: BOOLEAN });
  const input = { path: "x", dry_run: true };
  test.each(["params", "kwargs", "properties"])("a lone %s is taken off", (key) =>
    expect(ran(clean, { [key]: input })).toEqual(input),
  );

  test.each([
    { name: "clean", arguments: input },
    { path: "x", arguments: '{"dry_run":true}' },
  ])("%j is refused", (sent) => expect(ran(clean, sent)).toBe(REFUSED));

  test("a key of that name that hides nothing stays", () => {
    const sent = { path: "x", params: { path: "y", other: 1 } };
    expect(ran(clean, sent)).toEqual(sent);
  });
});
