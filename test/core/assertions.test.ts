import { Script } from "node:vm";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { prepareToolInput } from "../../src/core";

import { bullets, CLOSED, INTEGER, listOf, object, REFUSED, ran, STRING, told } from "./calls";

// The default holds a call to its whole schema, and says what that asks.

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
