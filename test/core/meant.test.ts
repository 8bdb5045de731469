import { Script } from "node:vm";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { prepareParsedToolInput, prepareToolInput } from "../../src/core";
import { judge } from "../../src/core/judge";

// The default runs a call only as the model meant it.

const [STRING, INTEGER, BOOLEAN] = ["string", "integer", "boolean"].map((type) => ({ type }));
const listOf = (items) => ({ type: "array", items });
const object = (properties, required = [], more = {}) => ({
  type: "object",
  properties,
  required,
  ...more,
});
const CLOSED = { additionalProperties: false };
const REFUSED = undefined;

/** The input that runs. As text it must be the same, since that is what the proxy hands on. */
function ran(inputSchema, sent, tool = {}) {
  const text = typeof sent === "string" ? sent : JSON.stringify(sent);
  const result = prepareToolInput({ name: "t", inputSchema, ...tool }, text, { asText: true });
  if (result.input) expect(JSON.parse(result.text)).toStrictEqual(result.input);
  return result.input;
}
const told = (inputSchema, sent) =>
  prepareToolInput(
    { name: "t", inputSchema },
    typeof sent === "string" ? sent : JSON.stringify(sent),
  ).message;
const bullets = (...call) => told(...call).match(/(?<=^- ).*/gm);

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

describe("an assertion", () => {
  test.each([
    [{ maximum: 100 }, 500, "be at most 100"],
    [{ type: "integer", maximum: 100 }, "500", "be at most 100"],
    [{ minimum: 0, exclusiveMinimum: true }, 0, "be greater than 0"],
    [{ multipleOf: 0.01 }, 0.075, "be a multiple of 0.01"],
    [{ maxLength: "1", pattern: "^a" }, "bb", "have at most 1 character and match the pattern ^a"],
    [{ pattern: "^[\\w-.]+$" }, "a b", "match the pattern ^[\\w-.]+$"],
    [{ format: "date" }, "2025-02-30", "be a date, as YYYY-MM-DD"],
    [
      { uniqueItems: true },
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ],
      "have no item twice",
    ],
    [{ not: { const: "/" } }, "/", 'not fit {"const":"/"}'],
    [
      { anyOf: [{ type: "integer", maximum: 5 }, { enum: ["all"] }] },
      9,
      'be at most 5, or be one of "all"',
    ],
    [
      { anyOf: [{ type: "integer", maximum: 5 }, listOf(INTEGER)] },
      9,
      "be at most 5, or be a JSON array of integers",
    ],
  ])("%j refuses %j, and says what it asks", (schema, x, words) => {
    const [bullet, ...others] = bullets(object({ x: schema }, ["x"]), { x });
    expect([bullet.split("but it must ")[1], others]).toEqual([`${words}.`, []]);
  });

  test.each([
    [{ multipleOf: 0.01 }, 0.07],
    [{ maxLength: 1 }, "😀"],
    [{ format: "date-time" }, "2025-01-31 10:00"],
    [{ format: "uri" }, "https://例え.jp/a b"],
    [{ pattern: "\\Aabc\\Z" }, "abc"],
    [{ pattern: "(?i)abc" }, "ABC"],
    [{ oneOf: [{ format: "date" }, { format: "date-time" }] }, "2025-01-31"],
    [{ not: { $ref: "https://example.com/a" } }, 1],
  ])("%j lets %j pass, as the tool would", (schema, x) =>
    expect(ran(object({ x: schema }), { x })).toStrictEqual({ x }),
  );

  test("does not take a tab for no value, where it may be the value", () => {
    const schema = object({ delimiter: { enum: [",", "tab"] }, limit: INTEGER });
    expect(ran(schema, { delimiter: "\t" })).toBe(REFUSED);
    expect(ran(schema, { delimiter: "", limit: "\n" })).toStrictEqual({});
  });

  test("that holds on a condition names the field that it then requires", () => {
    const rule = {
      if: object({ op: { const: "add" } }, ["op"]),
      ...JSON.parse('{"then":{"required":["text"]}}'),
    };
    expect(bullets(object({ op: STRING, text: STRING }, [], rule), { op: "add" })).toEqual([
      '"text" is missing. It is required and must be a string.',
    ]);
  });

  test.each([{ pattern: "^\\d+$" }, { format: "date" }, { format: "uuid" }, { enum: ["open"] }])(
    '%j drops a blank or "null" in an optional field, and refuses it in a required one',
    (rule) => {
      const field = { type: "string", ...rule };
      for (const x of ["", "null"]) {
        expect(ran(object({ x: field }), { x })).toStrictEqual({});
        expect(ran(object({ x: { anyOf: [field, { type: "null" }] } }), { x })).toStrictEqual({});
        expect(ran(object({ x: field }, ["x"]), { x })).toBe(REFUSED);
      }
    },
  );
});

test("a pattern that trapped one call does not cut the time of the tool's calls for good", () => {
  const run = vi.spyOn(Script.prototype, "runInContext");
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => {
    vi.useRealTimers();
    run.mockRestore();
  });
  const schema = object({ x: { pattern: "^(b+)+$" } });
  expect(told(schema, { x: `${"b".repeat(60)}!` })).toContain("took too long");
  told(schema, { x: "b" });
  vi.advanceTimersByTime(60_000);
  told(schema, { x: "b" });
  expect(run.mock.calls.map(([, { timeout }]) => timeout)).toEqual([1000, 50, 1000]);
});

describe("a message on a union", () => {
  const add = object({ op: { const: "add" }, text: STRING, n: INTEGER }, ["op", "text"]);
  const del = object({ op: { const: "del" }, n: INTEGER }, ["op"]);
  test.each(["anyOf", "oneOf"])("of %s names every tag", (keyword) => {
    const schema = { [keyword]: [add, del] };
    expect(bullets(schema, { op: "get" })).toEqual([
      '"op": received the string "get", but it must be one of "add", "del".',
    ]);
    expect(bullets(schema, { text: "a", n: "x" })).toEqual([
      '"op" is missing. It is required and must be one of "add", "del".',
      '"n": received the string "x", but it must be an integer.',
    ]);
    expect(bullets(schema, { op: "add" })).toEqual([
      '"text" is missing. It is required and must be a string.',
    ]);
  });

  test("with no tag names every form, until a field picks one", () => {
    const to = {
      anyOf: [
        object({ id: INTEGER }, ["id"]),
        object({ name: STRING, org: STRING }, ["name", "org"]),
      ],
    };
    expect(bullets(object({ to }), { to: {} })).toEqual([
      '"to": received an empty object {}, but it must have one of these forms: {id (an integer, required)} or {name (a string, required); org (a string, required)}.',
    ]);
    expect(bullets(object({ to }), { to: { name: "a" } })).toEqual([
      '"to.org" is missing. It is required and must be a string.',
    ]);
  });
});

describe("a required field that is left out", () => {
  const due = { anyOf: [{ type: "string", format: "date" }, { type: "null" }] };
  const fields = { limit: { ...INTEGER, default: 10 }, tags: { ...listOf(STRING), default: [] } };
  const ticket = object(fields, ["limit", "tags"]);

  test("gets its default at any depth, as a copy", () => {
    const schema = object({ all: listOf({ $ref: "#/$defs/ticket" }) }, [], { $defs: { ticket } });
    const { all } = ran(schema, { all: [{}, { limit: null }, { Limit: "3" }] });
    expect(all).toEqual([10, 10, 3].map((limit) => ({ limit, tags: [] })));
    expect(all[0].tags).not.toBe(all[1].tags);
  });

  test("gets null only where strict has made it nullable", () => {
    const schema = object({ due }, ["due"], CLOSED);
    for (const sent of [{}, { due: "" }, { due: "null" }]) {
      expect(ran(schema, sent, { strict: true })).toStrictEqual({ due: null });
      expect(ran(schema, sent)).toBe(REFUSED);
    }
  });

  test("is told that it is missing, and not that it was null, where null is ruled out", () => {
    const inputSchema = object({ a: { type: ["string", "null"], not: { const: null } } }, ["a"]);
    expect(prepareToolInput({ name: "t", strict: true, inputSchema }, "{}").message).toContain(
      '"a" is missing',
    );
  });

  test.each([
    ["beside a key that may be meant for it", ticket, { max_results: 3 }],
    ["if its default is rounded", object({ a: { ...INTEGER, default: 2 ** 63 } }, ["a"]), {}],
    ["if its default does not fit", object({ a: { ...STRING, default: null } }, ["a"]), {}],
    [
      "if that wipes a list",
      object({ a: { ...fields.tags, "x-replaces-state": true } }, ["a"]),
      {},
    ],
    [
      "if that chooses the operation",
      {
        anyOf: ["add", "del"].map((op) =>
          object({ op: { const: op, default: op }, [op]: STRING }, ["op", op]),
        ),
      },
      { del: "a" },
    ],
  ])("gets nothing %s", (_why, schema, sent) => expect(ran(schema, sent)).toBe(REFUSED));
});

describe("text that is not JSON", () => {
  const schema = object({
    path: STRING,
    content: STRING,
    limit: INTEGER,
    all: BOOLEAN,
    at: listOf(BOOLEAN),
  });
  test.each([
    [
      String.raw`{"path":"C:\users\me","content":"a\nb"}`,
      { path: "C:\\users\\me", content: "a\nb" },
    ],
    ['<tool_call>{"path":"a<|x|>b"}</tool_call>', { path: "a<|x|>b" }],
    ['{"path":"a"}\n``` كتاب', { path: "a" }],
    ['{path: "a", "limit: 5}', { path: "a", limit: 5 }],
    ['"path":"a"}', { path: "a" }],
    ['{{"path":"a"}}', { path: "a" }],
    ['{"path":"None", "all":False, "limit":None}', { path: "None", all: false }],
    ['{"at":"[True, False]"}', { at: [true, false] }],
  ])("%j has one reading", (sent, meant) => expect(ran(schema, sent)).toStrictEqual(meant));

  test.each([
    String.raw`{"path":"C:\Users\new"}`,
    String.raw`{"content":"C:\Users","path":"src\new.ts"}`,
    String.raw`{"path":"my\_file"}`,
    String.raw`{"content":"caf\u00e"}`,
    String.raw`{"content":"it\'s"}`,
    '{"limit":1<|x|>0}',
    '{"path":"a"<|tool_call_end|>',
    '{"path":"a"} --dry-run',
    '{"path":"a"}<parameter=limit>5</parameter>',
    '{"path":"a"},',
    '{"path":"a", other":5}',
    '"other":"a"',
    '"path":"a","at":[true',
    '{"{"other":"a"}',
  ])("%j has none", (sent) => expect(told(schema, sent)).toContain("are not valid JSON"));

  test("for a bad escape is answered with a word on backslashes, and only then", () => {
    expect(told(schema, String.raw`{"path":"D:\work\new"}`).split("\n")[2]).toBe(
      String.raw`A backslash there starts no JSON escape. Write each backslash that you mean twice, as in "C:\\new\\a.txt", and put none before an apostrophe.`,
    );
    for (const sent of [String.raw`{"path":"a\\" x}`, '{"path":"a\\']) {
      expect(told(schema, sent)).not.toContain("backslash");
    }
  });
});

test.each([{ truncated: true }, { cutOff: "token-limit" }])(
  "%j refuses a call however whole it looks",
  (options) => {
    const tool = { name: "t", inputSchema: {} };
    expect(prepareToolInput(tool, '{"a":1}', options).reason).toBe("truncated");
    for (const profile of ["default", "standard"]) {
      expect(prepareParsedToolInput(tool, { a: 1 }, { ...options, profile }).reason).toBe(
        "truncated",
      );
    }
  },
);
