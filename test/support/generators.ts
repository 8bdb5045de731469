import fc from "fast-check";

/** Seeded and quick by default. `npm run fuzz` sets a fresh seed and more runs. */
export const runs = (count) => ({
  seed: Number(process.env.FUZZ_SEED ?? 20261225),
  numRuns: count * Number(process.env.FUZZ_FACTOR ?? 1),
});

export const HOSTILE = [
  "`` ``` ````\n```",
  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is the hostile text
  "${process.exit(7)}`",
  "</script><img src=x onerror=alert(1)>",
  "[click](command:workbench.action.quit)",
  "\u001b[2J\u001b]0;title\u0007\u009b31m",
  "a\n::error::forged\r\nb\u2028*/",
  "../../escape",
  "$(zap) \"'\\",
];

export const anyText = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.string(),
  fc.constantFrom(...HOSTILE),
);

const name = fc.constantFrom(
  "a",
  "b",
  "old_text",
  "dryRun",
  "item",
  "path",
  "input",
  "constructor",
);
const key = fc.oneof(name, fc.constantFrom("oldText", "dry_run", "A", "arguments", "__proto__"));

const scalar = fc.oneof(
  fc.constantFrom(null, true, false, 0, 5, -2.5, "", " ", "x", "X", "a,b", "5", "true", "None"),
  fc.constantFrom("[]", "{}", '["x"]', "['x']", "[1", '{"a":1}', "[a.md](http://a.md)"),
);

export const { value: anyValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(tie("value"), { maxLength: 3 }),
    fc.array(fc.tuple(key, tie("value")), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));

const objectOf = (child) =>
  fc
    .tuple(fc.array(fc.tuple(name, child), { minLength: 1, maxLength: 4 }), fc.nat(3))
    .map(([entries, required]) => ({
      type: "object",
      properties: Object.fromEntries(entries),
      required: [...new Set(entries.slice(0, required).map(([field]) => field))],
    }));

const { schema } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      ...["string", "integer", "number", "boolean", "null", "array", "object"].map((type) => ({
        type,
      })),
      { type: ["integer", "null"] },
      { type: ["array", "integer"], items: { type: "string" } },
      { type: "string", nullable: true },
      { enum: ["x", "y", 5] },
      { const: "x" },
      { type: "string", maxLength: 0 },
      { $ref: "#/$defs/tree" },
      {},
      true,
      false,
    ),
    fc.record(
      {
        type: fc.constant("array"),
        items: tie("schema"),
        minItems: fc.nat(2),
        prefixItems: fc.array(tie("schema"), { minLength: 1, maxLength: 2 }),
      },
      { requiredKeys: ["type", "items"] },
    ),
    objectOf(tie("schema")),
    fc
      .tuple(
        fc.constantFrom("anyOf", "oneOf", "allOf"),
        fc.array(tie("schema"), { minLength: 1, maxLength: 3 }),
      )
      .map(([keyword, options]) => ({ [keyword]: options })),
  ),
}));

const tree = { anyOf: [{ type: "integer" }, { type: "array", items: { $ref: "#/$defs/tree" } }] };

/** A value that mostly follows `node`, with the mistakes that models make here and there. */
function valueFor(node, depth = 0) {
  const options = node.anyOf ?? node.oneOf ?? node.allOf;
  let right = anyValue;
  if (depth > 4) return scalar;
  if (node.$ref) {
    right = valueFor(tree, depth + 1);
  } else if (options) {
    right = fc.oneof(...options.map((option) => valueFor(option, depth + 1)));
  } else if (node.enum || node.const) {
    right = fc.constantFrom(...(node.enum ?? [node.const]));
  } else if (node.properties) {
    const fields = Object.entries(node.properties).map(([field, child]) => [
      field,
      valueFor(child, depth + 1),
    ]);
    right = fc
      .record(Object.fromEntries(fields), { requiredKeys: node.required })
      .map((fieldValues) => ({ ...fieldValues }));
  } else if (node.items !== undefined) {
    right = fc.array(valueFor(node.items, depth + 1), { maxLength: 3 });
  } else if (node.type === "string") {
    right = fc.constantFrom("", "5", '["x"]', "[a.md](http://a.md)");
  } else if (/integer|number/.test(node.type)) {
    right = fc.nat(9);
  } else if (node.type === "boolean") {
    right = fc.boolean();
  }
  const misnamed = (text) => text.replaceAll("old_text", "oldText").replaceAll("dryRun", "dry_run");
  return fc.oneof(
    { weight: 8, arbitrary: right },
    { weight: depth && 1, arbitrary: anyValue },
    { weight: depth && 1, arbitrary: right.map((value) => JSON.stringify(value)) },
    { weight: 1, arbitrary: right.map((value) => JSON.parse(misnamed(JSON.stringify(value)))) },
  );
}

/** A tool and a few inputs for it, since compiling its schema for ajv is the slow part. */
export const toolWithInputs = objectOf(schema).chain((root) =>
  fc.record({
    tool: fc.constant({ name: "t", inputSchema: { ...root, $defs: { tree } } }),
    inputs: fc.array(valueFor(root), { minLength: 6, maxLength: 6 }),
  }),
);

const plainKey = fc.constantFrom("a", "b", "cc");

/** Values from a small world, so that each keyword is both kept and broken often. */
export const { value: plainValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(null, true, 0, 1, 2, 2.5, "", "a", "ab", "😀"),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.array(fc.tuple(plainKey, tie("value")), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));

/** Schemas of one to three keywords each, of all those that can fail a value. */
export const { schema: assertingSchema } = fc.letrec((tie) => {
  const inner = tie("schema");
  const keyword = (names, value) =>
    fc
      .tuple(fc.constantFrom(...names.split(" ")), value)
      .map(([name, given]) => ({ [name]: given }));
  const plain = fc.oneof(
    keyword("type", fc.constantFrom("string", "integer", "array", "object", ["number", "null"])),
    keyword("minimum maximum exclusiveMinimum exclusiveMaximum multipleOf", fc.constantFrom(1, 2)),
    keyword("minLength maxLength minItems maxItems minProperties maxProperties", fc.nat(2)),
    keyword("pattern", fc.constantFrom("^a", "b$", "^.$")),
    keyword("required", fc.uniqueArray(plainKey, { maxLength: 2 })),
    fc.constantFrom({ uniqueItems: true }, { const: 1 }, { dependentRequired: { a: ["b"] } }),
  );
  const nested = fc.oneof(
    keyword("items additionalProperties propertyNames not", inner),
    keyword("anyOf oneOf allOf prefixItems", fc.array(inner, { minLength: 1, maxLength: 3 })),
    keyword("properties patternProperties dependentSchemas", fc.dictionary(plainKey, inner)),
    fc.record(Object.fromEntries(["if", "then", "else"].map((name) => [name, inner]))),
    // Beside `prefixItems`, ajv 8 forgets `contains` for an empty list.
    fc
      .record({ contains: inner, maxContains: fc.constantFrom(1, 9) })
      .map((rule) => ({ allOf: [rule] })),
  );
  const merged = fc
    .array(fc.oneof(plain, nested), { minLength: 1, maxLength: 3 })
    .map((parts) => Object.assign({}, ...parts));
  return { schema: fc.oneof({ maxDepth: 3 }, plain, fc.boolean(), merged, merged, merged) };
});
