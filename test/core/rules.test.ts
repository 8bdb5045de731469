import { zodSchema } from "ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { prepareParsedToolInput, prepareToolInput } from "../../src/core";
import { schemaOf } from "../../src/core/schema/schema";
import { openaiChat } from "../../src/live";

const toolOf = (properties, rest = {}) => ({
  name: "t",
  inputSchema: { type: "object", properties, ...rest },
});
const list = (items) => ({ type: "array", items });
const [string, integer, boolean] = ["string", "integer", "boolean"].map((type) => ({ type }));
const record = (properties) => ({ type: "object", properties });
const REFUSED = Symbol("refused");

/** What a tool with one field gets for `sent`. */
function fieldFor(profile, schema, sent, name = "x") {
  const tool = toolOf(
    { [name]: schema },
    { required: [name], $defs: { guarded: { "x-replaces-state": true } } },
  );
  const result = prepareToolInput(tool, JSON.stringify({ [name]: sent }), { profile });
  return result.outcome === "invalid" ? REFUSED : result.input[name];
}

test.each([
  ["a guard behind $ref", { ...list(string), $ref: "#/$defs/guarded" }, {}, REFUSED],
  ["minItems behind allOf", { ...list(string), allOf: [{ minItems: 1 }] }, "", REFUSED],
  ["a blank placeholder", list(string), " \n", []],
  ["a bare string is not trimmed", list(string), " a ", [" a "]],
  ["items that are numbers by enum", list({ enum: [1, 2] }), "a", REFUSED],
  ["an item of a list", list(list(integer)), ["[1]"], [[1]]],
  ["an unknown type", { type: ["string", "dict"] }, 5, 5],
  ["a dangling $ref", { $ref: "#/nowhere" }, 5, 5],
  ["a false schema", false, 5, 5],
  ["a nullable enum", { type: "STRING", enum: ["a"], nullable: true }, null, null],
])("standard: %s", (_name, schema, sent, expected) => {
  expect(fieldFor("standard", schema, sent)).toEqual(expected);
});

test.each([
  ["a number or a list of strings", { type: ["integer", "array"], items: string }, "5", REFUSED],
  [
    "an object or a list of objects",
    { anyOf: [{ type: "object" }, list({ type: "object" })] },
    '{"a":1}',
    REFUSED,
  ],
  ["branches that agree", { anyOf: [integer, { type: "number" }] }, "5", 5],
  [
    "two members that differ in case",
    { anyOf: [{ const: "ab" }, { enum: ["AB"] }] },
    "Ab",
    REFUSED,
  ],
  [
    "None beside an enum of strings",
    { anyOf: [{ enum: ["a"] }, { type: "null" }] },
    "None",
    REFUSED,
  ],
  ...["1e-7", "1234567890123456", "007", " 5"].map((sent) => [
    `${sent} for a number or a list`,
    { type: ["number", "array"] },
    sent,
    REFUSED,
  ]),
  ["a word for a number or a list", { type: ["number", "array"] }, "five", ["five"]],
  ["a padded boolean or a list", { type: ["boolean", "array"] }, "true ", REFUSED],
  ["None as null or as a member", { enum: ["none", null] }, "None", REFUSED],
  [
    "a member that two spell, or a list",
    { anyOf: [{ enum: ["ab", "AB"] }, list(string)] },
    "Ab",
    REFUSED,
  ],
  ...[{ n: "x" }, '{"n":"x"}'].map((sent) => [
    "an object with a bad field, or any list",
    { anyOf: [{ type: "object", properties: { n: integer } }, { type: "array" }] },
    sent,
    REFUSED,
  ]),
  [
    "a good field beside a bad one",
    { anyOf: [record({ cmd: string, timeout: integer }), record({ cmd: list(string) })] },
    { cmd: "ls -l", timeout: "30s" },
    REFUSED,
  ],
  [
    "the same, deeper",
    {
      anyOf: [
        record({ a: record({ cmd: string }), n: integer }),
        record({ a: record({ cmd: list(string) }) }),
      ],
    },
    { a: { cmd: "ls" }, n: "x" },
    REFUSED,
  ],
  [
    "a branch that its discriminator rules out",
    {
      anyOf: [
        record({ op: { const: "a" }, cmd: string }),
        record({ op: { const: "b" }, cmd: list(string) }),
      ],
    },
    { op: "b", cmd: "ls" },
    { op: "b", cmd: ["ls"] },
  ],
  [
    "a branch that knows fewer of the fields",
    {
      anyOf: [{ ...record({ id: string }), required: ["b"] }, record({ id: integer, a: integer })],
    },
    { id: "5", a: 1 },
    { id: 5, a: 1 },
  ],
  ["a fraction for an integer", integer, "2.5", REFUSED],
  ["sixteen digits", { type: "number" }, "1234567890.123456", REFUSED],
  ["a padded number", integer, " 5", REFUSED],
  ["a tuple", { type: "array", prefixItems: [integer, boolean] }, ["1", "true"], [1, true]],
  ["allOf", { allOf: [{ type: "number" }, integer] }, "3", 3],
  [
    "an object as a string for a list",
    list({ properties: { a: integer } }),
    '{"a":"1"}',
    [{ a: 1 }],
  ],
  ["a list written as an object", list({ type: "object" }), { 0: {}, 1: {} }, REFUSED],
  ["a wrapped placeholder", list(string), { item: "" }, REFUSED],
  ["a declared item field", list({ properties: { item: integer } }), { item: 1 }, [{ item: 1 }]],
  ["a Python string with a quote", list(string), "['a', \"b\"]", REFUSED],
  ["a raw newline in a list sent as a string", list(string), '["a\nb"]', ["a\nb"]],
  [
    "a Python list for a whole state",
    { ...list(string), "x-replaces-state": true },
    "['a']",
    REFUSED,
  ],
])("extended: %s", (_name, schema, sent, expected) => {
  expect(fieldFor("default", schema, sent)).toEqual(expected);
});

test.each([
  ["app/[[id].tsx](http://[id].tsx)", "app/[id].tsx"],
  ["[a(1).md](https://a(1).md)", "a(1).md"],
  ["[a](http://a/)", "[a](http://a/)"],
  ["[](http://)", "[](http://)"],
])("the path %s runs as %s", (sent, expected) => {
  expect(fieldFor("standard", { anyOf: [string, { type: "null" }] }, sent, "path")).toBe(expected);
});

describe("no repair loses a digit", () => {
  const tool = toolOf({ x: { type: "array" } }, { required: ["x"] });
  test.each([
    ["standard", '{"x":"[1234567890123456789]"}'],
    ["standard", '{"x":"[0.12345678901234567890]"}'],
    ["default", `{"x":"[{'a': 1e999}]"}`],
    ["default", JSON.stringify('{"x":[1234567890123456789]}')],
    ["default", '{"x":[1234567890123456789],}'],
  ])("%s refuses %s", (profile, sent) => {
    expect(prepareToolInput(tool, sent, { profile }).outcome).toBe("invalid");
  });

  test("numbers that survive, and digits in strings, are repaired", () => {
    const list = '[1.10, 1e21, 9007199254740991, 0.000000000000000001, "1234567890123456789"]';
    expect(prepareParsedToolInput(tool, { x: list }).input).toEqual({ x: JSON.parse(list) });
  });
});

describe("a schema of another kind", () => {
  const schema = z.object({ globs: z.array(z.string()), limit: z.number().default(10) });
  const prepare = (inputSchema, sent, options) =>
    prepareToolInput({ name: "t", inputSchema }, sent, options);

  test.each([
    ["zod", schema],
    ["the AI SDK", zodSchema(schema)],
    ["zod's own JSON Schema", z.toJSONSchema(schema, { io: "input" })],
  ])("from %s is read by its input side", (_name, inputSchema) => {
    expect(prepare(inputSchema, '{"globs":"a"}').input).toEqual({ globs: ["a"] });
    expect(prepare(inputSchema, "{}").issues).toMatchObject([{ field: "globs" }]);
    expect(
      openaiChat.definitions([{ name: "t", inputSchema }])[0].function.parameters.required,
    ).toEqual(["globs"]);
  });

  test.each([
    ["zod 3", z3.object({ a: z3.string() })],
    ["a zod shape", schema.shape],
    ["zod inside JSON Schema", { type: "object", properties: schema.shape }],
    ["zod through JSON", JSON.parse(JSON.stringify({ def: schema.def, type: "object" }))],
    ["a whole definition", { name: "t", parameters: toolOf({}).inputSchema }],
    ["a table of fields", { path: string }],
    ["misspelt properties", { type: "object", propertys: { path: string } }],
    ["JSON text", '{"type":"object"}'],
    ["a promise", Promise.resolve({})],
  ])("%s is refused as no schema", (_name, inputSchema) => {
    expect(prepare(inputSchema, "{}")).toMatchObject({
      reason: "misconfigured",
      message: expect.stringContaining("its input schema"),
    });
  });

  test("a profile that does not exist runs nothing", () => {
    expect(prepare({}, "{}", { profile: "extnded" }).reason).toBe("misconfigured");
  });
});

describe("the default, on the whole arguments", () => {
  const tool = toolOf(
    {
      old_text: string,
      dry_run: boolean,
      env: { properties: { path: string }, additionalProperties: string },
      labels: { ...list(string), "x-replaces-state": true },
    },
    { required: ["old_text"] },
  );
  const prepare = (text, options) =>
    prepareToolInput(tool, text, { profile: "default", ...options });

  test.each([
    ["two keys for one required field", '{"oldText":"a","OldText":"b"}'],
    ["two keys for one optional field", '{"oldText":"a","dryRun":true,"DryRun":false}'],
    ["an optional field and its twin that differ", '{"oldText":"a","dryRun":true,"dry_run":false}'],
    ["a backslash before a raw newline", '{"old_text":"a\\\nb"}'],
    ["text after the object", '{"old_text":"a"} done'],
    ["a wrapper beside another key", '{"input":{"old_text":"a"},"dry_run":true}'],
  ])("refuses %s", (_name, text) => expect(prepare(text).outcome).toBe("invalid"));

  test("chains repairs and lists them in order", () => {
    const { input, repairs } = prepare('```\n{"args":{"oldText":"a\tb","dryRun":"true",},}\n```');
    expect(input).toEqual({ old_text: "a\tb", dry_run: true });
    expect(repairs.map(({ kind }) => kind)).toEqual([
      "code-fence",
      "raw-control-character",
      "trailing-comma",
      "arguments-wrapper",
      "field-name-case",
      "field-name-case",
      "boolean-string",
    ]);
  });

  test("reads a Python dict, and leaves its strings as they are", () => {
    expect(prepare("{'old_text': 'cp f{.bak,} [a,]',}").input).toEqual({
      old_text: "cp f{.bak,} [a,]",
    });
  });

  test("repairs no text at the token limit", () => {
    expect(prepare('{"old_text":"a",}', { truncated: true }).reason).toBe("truncated");
    expect(prepare("null", { truncated: true }).reason).toBe("truncated");
  });
});

describe("messages", () => {
  const bullets = (tool, input, profile) =>
    prepareParsedToolInput(tool, input, { profile }).issues.map((issue) => issue.problem);

  test("name the field inside the branch that the discriminator picks", () => {
    const branch = (kind, field) => ({
      properties: { kind: { const: kind }, [field]: integer },
      required: ["kind", field],
    });
    const tool = toolOf({ x: { oneOf: [branch("a", "one"), branch("b", "two")] } });
    expect(bullets(tool, { x: { kind: "b", one: 1 } }, "default")).toEqual([
      '"x.two" is missing. It is required and must be an integer.',
    ]);
  });

  test("describe a renamed field as it was sent", () => {
    const tool = toolOf({ my_list: { type: "array", minItems: 1 } }, { required: ["my_list"] });
    expect(bullets(tool, { myList: "[]" }, "default")[0]).toContain('received the string "[]"');
  });

  test("never ask for the very value that was refused", () => {
    expect(
      bullets(toolOf({ x: { type: "INTEGER", enum: ["1", "2"] } }), { x: "2" }, "standard"),
    ).toEqual(['"x": received the string "2", but it must be one of 1, 2.']);
  });

  test("list twenty unknown fields, cut, and none for an open schema", () => {
    const input = Object.fromEntries(
      Array.from({ length: 30 }, (_, at) => [`${at}`.padEnd(70, "k"), 1]),
    );
    const message = (rest) =>
      prepareParsedToolInput(toolOf({ x: string }, { required: ["x"], ...rest }), input).message;
    expect(message()).toMatch(/^Fields this tool does not accept: ("\w{60}…", ){20}…\.$/m);
    expect(message({ additionalProperties: string })).not.toContain("does not accept");
  });
});

test("equal schemas share what is compiled, and a change to one reaches no other", () => {
  const fresh = () => toolOf({ shared: { properties: { n: { type: "integer" } } } });
  const [first, second] = [fresh(), fresh()];
  expect(schemaOf(first.inputSchema, "plain")).toBe(schemaOf(second.inputSchema, "plain"));
  first.inputSchema.properties.shared.properties.n.type = "string";
  expect(prepareToolInput(second, '{"shared":{"n":1}}').outcome).toBe("valid");
});

test("a schema that holds itself is followed", () => {
  const tool = toolOf({ n: integer });
  tool.inputSchema.properties.child = tool.inputSchema;
  expect(prepareToolInput(tool, '{"child":{"n":"x"}}').issues[0].field).toBe("child.n");
});

test("__proto__ is a field like any other", () => {
  const tool = JSON.parse(
    '{"name":"t","inputSchema":{"properties":{"__proto__":{"type":"array"}}}}',
  );
  const { input } = prepareToolInput(tool, '{"__proto__":"[1]"}');
  expect(JSON.stringify(input)).toBe('{"__proto__":[1]}');
  expect(Object.getPrototypeOf(input)).toBe(Object.prototype);
});

test("undefined is no arguments, unless the reply was cut off", () => {
  expect(prepareParsedToolInput(toolOf({}), undefined)).toEqual({ outcome: "valid", input: {} });
  expect(prepareParsedToolInput(toolOf({}), undefined, { truncated: true }).reason).toBe(
    "truncated",
  );
});

test("equal strings become separate lists, inside a union too", () => {
  const pair = { properties: { to: list(string), cc: list(string) } };
  const { to, cc } = fieldFor(
    "default",
    { anyOf: [{ type: "null" }, pair] },
    { to: "[]", cc: "[]" },
  );
  expect([to, cc, to === cc]).toEqual([[], [], false]);
});

test("a linked path is unwrapped whichever branch of a union declares it", () => {
  const schema = {
    anyOf: [list({ properties: { a: string } }), list({ properties: { path: string } })],
  };
  expect(fieldFor("default", schema, [{ path: "[a](http://a)" }])).toEqual([{ path: "a" }]);
});
