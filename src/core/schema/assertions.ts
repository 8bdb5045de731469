import {
  cut,
  isObject,
  isWritable,
  type JsonObject,
  listOf,
  own,
  plural,
  writeJson,
} from "../json";
import { FORMATS } from "./formats";
import { ANY, ARRAY, NUMBER, OBJECT, STRING } from "./jsonTypes";
import { readPattern } from "./patterns";
import type { Schema, SchemaFamily } from "./schema";

/** Whether a value, or one of its items or keys, fits a schema that a keyword holds. */
export type Fits = (schema: Schema, value: unknown) => boolean;

/** A keyword that a value of the right type can still break. */
export interface Assertion {
  /** It says nothing of values of other types. */
  types: number;
  holds(value: never, fits: Fits): boolean;
  /** What the value must do, in words that follow "it must". */
  words: string;
  /** For a condition: the schema that it puts on this value, whose own faults say more. */
  imposes?(value: never, fits: Fits): Schema;
}

/** All of a schema's keywords that its `Branch` has no field for. One of the wrong form is ignored. */
export function readAssertions(source: JsonObject, family: SchemaFamily): Assertion[] {
  return [
    ...onNumbers(source),
    ...onStrings(source),
    ...onArrays(source, family),
    ...onObjects(source, family),
    ...onAnyValue(source, family),
  ].filter((assertion) => assertion !== false);
}

type Read = (Assertion | false)[];

function onNumbers(source: JsonObject): Read {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = source;
  const bound = (limit: unknown, words: string, test: (a: number, b: number) => boolean): Read[0] =>
    typeof limit === "number" && {
      types: NUMBER,
      holds: (value: number) => test(value, limit),
      words: `be ${words} ${limit}`,
    };
  // Draft 4 marks a bound as exclusive with a flag.
  const above = exclusiveMinimum === true ? minimum : exclusiveMinimum;
  const below = exclusiveMaximum === true ? maximum : exclusiveMaximum;
  return [
    bound(above, "greater than", (value, limit) => value > limit),
    bound(below, "less than", (value, limit) => value < limit),
    bound(minimum, "at least", (value, limit) => value >= limit),
    bound(maximum, "at most", (value, limit) => value <= limit),
    multipleOf !== 0 && bound(multipleOf, "a multiple of", isMultiple),
  ];
}

/** In binary, 0.07 is not quite 7 times 0.01. */
function isMultiple(value: number, step: number): boolean {
  if (Number.isInteger(step)) return value % step === 0;
  const times = value / step;
  return Math.abs(times - Math.round(times)) <= 4 * Number.EPSILON * Math.abs(times);
}

function onStrings({ minLength, maxLength, pattern, format }: JsonObject): Read {
  const regExp = readPattern(pattern);
  const known = FORMATS.get(format);
  return [
    ...onSize(STRING, "character", countCodePoints, minLength, maxLength),
    known !== undefined && { types: STRING, holds: known.test, words: `be ${known.words}` },
    regExp !== undefined && {
      types: STRING,
      holds: (text: string) => regExp.test(text),
      words: `match the pattern ${cut(String(pattern), 200)}`,
    },
  ];
}

function countCodePoints(text: string): number {
  return text.replace(/[\u{10000}-\u{10ffff}]/gu, " ").length;
}

function onArrays(source: JsonObject, family: SchemaFamily): Read {
  const { maxItems, uniqueItems, contains } = source;
  const wanted = family.subschema(contains);
  const least = readCount(source.minContains) ?? 1;
  const most = family.isExact(contains) ? readCount(source.maxContains) : undefined;
  return [
    ...onSize(ARRAY, "item", (items: unknown[]) => items.length, undefined, maxItems),
    uniqueItems === true && {
      types: ARRAY,
      holds: (items: unknown[]) =>
        new Set(items.map((item, at) => canonical(item) ?? at)).size === items.length,
      words: "have no item twice",
    },
    isSchema(contains) && {
      types: ARRAY,
      holds(items: unknown[], fits) {
        const { length } = items.filter((item) => fits(wanted, item));
        return length >= least && length <= (most ?? length);
      },
      words: `have ${most === undefined ? `at least ${plural(least, "item")}` : `${least} to ${most} items`} fitting ${shown(contains)}`,
    },
  ];
}

/** The same text for equal values, whatever the order of their keys. None if digits may be lost. */
function canonical(item: unknown): string | undefined {
  if (!isWritable(item)) return undefined;
  return writeJson(item, (_key, value) =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}

function onObjects(source: JsonObject, family: SchemaFamily): Read {
  const { minProperties, maxProperties, propertyNames } = source;
  const names = family.subschema(propertyNames);
  const dependencies = [source.dependencies, source.dependentRequired, source.dependentSchemas]
    .filter(isObject)
    .flatMap(Object.entries);
  const countKeys = (object: JsonObject): number => Object.keys(object).length;
  return [
    ...onSize(OBJECT, "field", countKeys, minProperties, maxProperties),
    isSchema(propertyNames) && {
      types: OBJECT,
      holds: (object: JsonObject, fits) => Object.keys(object).every((key) => fits(names, key)),
      words: `have only keys that fit ${shown(propertyNames)}`,
    },
    ...dependencies.map(([key, needs]) => {
      const needed = family.subschema(Array.isArray(needs) ? { required: needs } : needs);
      const nothing = family.subschema(true);
      return condition(
        OBJECT,
        `fit ${shown(needs)}, since it has "${key}"`,
        (object: JsonObject) => (own(object, key) === undefined ? nothing : needed),
      );
    }),
  ];
}

/** These fail a value for what it does fit, so each needs a schema that is followed to the letter. */
function onAnyValue(source: JsonObject, family: SchemaFamily): Read {
  const isUsable = (schema: unknown): boolean => isSchema(schema) && family.isExact(schema);
  const options = listOf(source.oneOf).map((option) => family.subschema(option));
  const [excluded, premise, ifSo, ifNot] = ["not", "if", "then", "else"].map((keyword) =>
    family.subschema(source[keyword]),
  ) as [Schema, Schema, Schema, Schema];
  const isNullable = (value: unknown): boolean => value === null && source.nullable === true;
  return [
    isUsable(source.not) && {
      types: ANY,
      holds: (value, fits) => !fits(excluded, value),
      words: `not fit ${shown(source.not)}`,
    },
    options.length > 1 &&
      listOf(source.oneOf).every(isUsable) && {
        types: ANY,
        holds: (value, fits) =>
          isNullable(value) || options.filter((option) => fits(option, value)).length < 2,
        words: `fit only one of ${shown(source.oneOf)}`,
      },
    isUsable(source.if) &&
      condition(ANY, `fit what its schema asks where ${shown(source.if)}`, (value, fits) =>
        fits(premise, value) ? ifSo : ifNot,
      ),
  ];
}

function condition(
  types: number,
  words: string,
  imposes: Required<Assertion>["imposes"],
): Assertion {
  return { types, words, imposes, holds: (value, fits) => fits(imposes(value, fits), value) };
}

function onSize(
  types: number,
  unit: string,
  sizeOf: (value: never) => number,
  min: unknown,
  max: unknown,
): Read {
  const [least = 0, most] = [min, max].map(readCount);
  return [
    least > 0 && {
      types,
      holds: (value) => sizeOf(value) >= least,
      words: `have at least ${plural(least, unit)}`,
    },
    most !== undefined && {
      types,
      holds: (value) => sizeOf(value) <= most,
      words: `have at most ${plural(most, unit)}`,
    },
  ];
}

/** Gemini's dialect writes a count as a string. */
export function readCount(written: unknown): number | undefined {
  const count = typeof written === "string" && /^\d+$/.test(written) ? Number(written) : written;
  return typeof count === "number" && Number.isInteger(count) && count >= 0 ? count : undefined;
}

export function isSchema(value: unknown): boolean {
  return isObject(value) || typeof value === "boolean";
}

function shown(schema: unknown): string {
  return cut(writeJson(schema) ?? "its schema", 200);
}
