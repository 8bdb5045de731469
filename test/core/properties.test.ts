import Ajv2020 from "ajv/dist/2020";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { prepareParsedToolInput, prepareToolInput } from "../../src/core";
import { jsonError } from "../../src/core/messages/jsonError";
import {
  anyText,
  anyValue,
  assertingSchema,
  plainValue,
  runs,
  toolWithInputs,
} from "../support/generators";

const oracle = (schema) =>
  new Ajv2020({ strict: false, validateSchema: false, ownProperties: true, meta: false }).compile(
    schema,
  );

const withoutLinks = (value) =>
  JSON.parse(JSON.stringify(value).replaceAll("[a.md](http://a.md)", "a.md"));
const shapeRepairs = (result) =>
  (result.repairs ?? []).filter(({ kind }) => kind !== "markdown-autolink-path");

function frozen(value) {
  if (typeof value === "object" && value !== null) {
    Object.values(Object.freeze(value)).forEach(frozen);
  }
  return value;
}

describe.each(["standard", "default"])("the %s profile", (profile) => {
  /** Runs `law` on generated calls. It returns true when it applied, which must happen often. */
  function holds(law) {
    let applied = 0;
    const property = fc.property(toolWithInputs, ({ tool, inputs }) => {
      for (const input of inputs) {
        if (law(tool, input, prepareToolInput(tool, JSON.stringify(input), { profile }))) applied++;
      }
    });
    fc.assert(property, runs(400));
    expect(applied).toBeGreaterThan(50);
  }

  test("returns what ajv accepts untouched, auto-linked paths aside", () => {
    const compiled = new WeakMap();
    holds((tool, input, result) => {
      if (!compiled.has(tool)) compiled.set(tool, oracle(tool.inputSchema));
      if (!compiled.get(tool)(input)) return false;
      // The default also looks at a key that the schema does not declare.
      const isMisnamed = /"(oldText|dry_run|A|arguments|input)":/.test(JSON.stringify(input));
      if (profile === "default" && isMisnamed) return false;
      expect(result.outcome).not.toBe("invalid");
      expect(shapeRepairs(result)).toEqual([]);
      expect(withoutLinks(result.input)).toEqual(withoutLinks(input));
      if (result.outcome === "valid") expect(result.input).toEqual(input);
      return true;
    });
  });

  test("changes no value that was valid", () => {
    holds((tool, input, result) => {
      if (shapeRepairs(result).length === 0) return false;
      // These move values to other keys. The conformance cases cover them.
      if (result.repairs.some(({ kind }) => /field-name-case|(arguments|key)-wrapper/.test(kind))) {
        return false;
      }
      const { $defs } = tool.inputSchema;
      const compare = (schema, sent, got) => {
        if (schema === undefined || oracle({ allOf: [schema], $defs })(sent)) {
          expect(withoutLinks([got])).toEqual(withoutLinks([sent]));
        } else if (schema.properties && sent && typeof sent === "object" && !Array.isArray(sent)) {
          for (const [key, value] of Object.entries(sent)) {
            compare(
              Object.hasOwn(schema.properties, key) ? schema.properties[key] : undefined,
              value,
              got[key],
            );
          }
        } else if (schema.items !== undefined && Array.isArray(sent)) {
          for (const [at, item] of sent.entries()) {
            compare(schema.prefixItems?.[at] ?? schema.items, item, got[at]);
          }
        }
      };
      compare(tool.inputSchema, input, result.input);
      return true;
    });
  });

  test("repairs no shape in an input that it has repaired", () => {
    holds((tool, _input, result) => {
      if (result.outcome !== "repaired") return false;
      const again = prepareParsedToolInput(tool, result.input, { profile });
      expect(again.outcome).not.toBe("invalid");
      expect(shapeRepairs(again)).toEqual([]);
      return true;
    });
  });

  test("gives as text the very input that it gives as a value", () => {
    holds((tool, input, result) => {
      const sent = JSON.stringify(input, null, 1);
      const { text, ...rest } = prepareToolInput(tool, sent, { profile, asText: true });
      expect(rest).toEqual(result);
      if (result.outcome === "valid") expect(text).toBe(sent);
      expect(text && JSON.parse(text)).toEqual(result.input);
      return result.outcome === "repaired";
    });
  });

  test("runs no proper prefix of a valid text", () => {
    holds((tool, input, result) => {
      if (result.outcome !== "valid") return false;
      const text = JSON.stringify(input, null, 1);
      for (let end = 1; end < text.length; end++) {
        expect(prepareToolInput(tool, text.slice(0, end), { profile }).reason).toBe("invalid-json");
      }
      return true;
    });
  });

  test("gives one verdict through both entry points, and mutates and pollutes nothing", () => {
    const inherited = () =>
      [Object.prototype, Array.prototype].map((prototype) => Reflect.ownKeys(prototype).length);
    const before = inherited();
    holds((tool, input, result) => {
      expect(prepareParsedToolInput(frozen(tool), frozen(input), { profile })).toEqual(result);
      if (result.input) expect(Object.getPrototypeOf(result.input)).toBe(Object.prototype);
      return true;
    });
    expect(inherited()).toEqual(before);
  });

  test("never throws, whatever the schema and the arguments", () => {
    const keyword = fc.constantFrom(
      ..."type properties items prefixItems required enum const minItems anyOf allOf $ref $id".split(
        " ",
      ),
    );
    const junk = fc.letrec((tie) => ({
      schema: fc.dictionary(
        keyword,
        fc.oneof(
          { maxDepth: 3 },
          anyValue,
          fc.constantFrom("#", "#/%", "array"),
          tie("schema"),
          fc.array(tie("schema"), { maxLength: 2 }),
        ),
        { maxKeys: 3 },
      ),
    })).schema;
    const property = fc.property(
      junk,
      fc.oneof(anyValue, anyText, fc.anything({ withBigInt: true })),
      (schema, sent) => {
        for (const inputSchema of [schema, { properties: { a: schema } }]) {
          const tool = { name: "t", inputSchema };
          for (const result of [
            prepareToolInput(tool, sent, { profile }),
            prepareParsedToolInput(tool, { a: sent }, { profile }),
          ]) {
            if (result.outcome === "invalid") {
              expect(result.issues.length).toBeGreaterThan(0);
            } else {
              expect(result.input).toBeTypeOf("object");
            }
          }
        }
      },
    );
    fc.assert(property, runs(2000));
  });
});

test("by default, whatever runs is valid to ajv", () => {
  let ran = 0;
  const property = fc.property(toolWithInputs, ({ tool, inputs }) => {
    const accepts = oracle(tool.inputSchema);
    for (const sent of inputs) {
      const { input, repairs } = prepareParsedToolInput(tool, sent);
      if (input && repairs) ran++;
      if (input) expect(accepts(input), JSON.stringify(accepts.errors)).toBe(true);
    }
  });
  fc.assert(property, runs(400));
  expect(ran).toBeGreaterThan(50);
});

test("by default, a value is valid just where ajv says so, whatever the keywords", () => {
  const agreed = { true: 0, false: 0 };
  const values = fc.array(plainValue, { minLength: 12, maxLength: 12 });
  const property = fc.property(assertingSchema, values, (schema, all) => {
    const tool = { name: "t", inputSchema: { properties: { x: schema }, required: ["x"] } };
    const accepts = oracle(tool.inputSchema);
    for (const x of all) {
      const { outcome, issues } = prepareParsedToolInput(tool, { x });
      expect(outcome === "valid").toBe(accepts({ x }));
      if (issues) expect(issues.length).toBeGreaterThan(0);
      agreed[outcome === "valid"]++;
    }
  });
  fc.assert(property, runs(600));
  expect(Math.min(agreed.true, agreed.false)).toBeGreaterThan(1000);
});

test("a parser error is at the first character that JSON cannot go on with", () => {
  const property = fc.property(fc.json(), fc.nat(), (json, seed) => {
    const at = seed % json.length;
    expect(jsonError(json.slice(0, at)).position).toBe(at);
    expect(jsonError(`${json.slice(0, at)}\u0001${json.slice(at)}`).position).toBe(at);
  });
  fc.assert(property, runs(2000));
});
