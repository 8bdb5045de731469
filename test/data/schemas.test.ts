import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { prepareToolInput } from "../../src/core";
import { readJson } from "../support/cases";
import { DATA } from "./shared";

const SUITE = join(DATA, "json-schema-suite");
const instances = readdirSync(SUITE)
  .filter((file) => file.endsWith(".json"))
  .flatMap((file) =>
    readJson(SUITE, file).flatMap(({ description, schema, tests }) =>
      tests.map((suiteTest) => ({
        ...suiteTest,
        schema,
        title: `${file}: ${description}: ${suiteTest.description}`,
      })),
    ),
  );

/** The schema as one required property, with its local `$ref`s rebased. */
function wrapped(schema) {
  const rebase = (node, key) => {
    if (key === "enum" || key === "const" || typeof node !== "object" || node === null) return node;
    if (Array.isArray(node)) return node.map((item) => rebase(item));
    if (typeof node.$id === "string") return node;
    return Object.fromEntries(
      Object.entries(node).map(([name, child]) => [
        name,
        name === "$ref" && /^#(\/|$)/.test(child)
          ? `#/properties/value${child.slice(1)}`
          : rebase(child, name),
      ]),
    );
  };
  const inputSchema = {
    type: "object",
    properties: { value: rebase(schema) },
    required: ["value"],
  };
  return { name: "suite", inputSchema };
}

const prepare = ({ schema, data }, profile) =>
  prepareToolInput(wrapped(schema), JSON.stringify({ value: data }), { profile });

describe("the JSON Schema Test Suite", () => {
  test.each(["standard", "default"])("%s leaves every valid instance as it is", (profile) => {
    expect(instances).toHaveLength(449);
    for (const instance of instances.filter(({ valid }) => valid)) {
      expect(prepare(instance, profile), instance.title).toEqual({
        outcome: "valid",
        input: { value: instance.data },
      });
    }
  });

  test("the default calls no invalid instance valid, but for one whose schema is remote", () => {
    const invalid = instances.filter(({ valid }) => !valid);
    expect(invalid.length).toBeGreaterThan(200);
    const passed = invalid.filter((instance) => prepare(instance).outcome === "valid");
    expect(passed.map(({ title }) => title)).toEqual([
      "ref.json: remote ref, containing refs itself: remote ref invalid",
    ]);
  });
});
