import { isObject, type JsonObject } from "../json";

/** A tool's `inputSchema` as JSON Schema, or why it is none, in words that follow "it". */
export type SchemaSource = { jsonSchema: object } | { fault: string };

const ANYTHING = { jsonSchema: {} };
const AI_SDK_SCHEMA = Symbol.for("vercel.ai.schema");

/** Anything that is read as a schema with no keyword would pass every call, so it must be caught here. */
export function readInputSchema(inputSchema: unknown): SchemaSource {
  if (inputSchema === undefined || inputSchema === null || inputSchema === true) return ANYTHING;
  if (!isObject(inputSchema) && typeof inputSchema !== "function") {
    return {
      fault: `is ${Array.isArray(inputSchema) ? "a list" : `a ${typeof inputSchema}`}, not JSON Schema`,
    };
  }
  if (isStandardSchema(inputSchema)) return convert(Reflect.get(inputSchema, "~standard"));
  if (AI_SDK_SCHEMA in inputSchema) return readInputSchema(Reflect.get(inputSchema, "jsonSchema"));
  if (
    !isObject(inputSchema) ||
    ["then", "parse", "validate"].some((key) => typeof inputSchema[key] === "function")
  ) {
    return { fault: "is an object of some library, not JSON Schema" };
  }
  const { properties } = inputSchema;
  const foreign = Object.entries(isObject(properties) ? properties : {}).find(([, field]) =>
    isStandardSchema(field),
  );
  if (foreign)
    return { fault: `mixes JSON Schema with another library's schema, at "${foreign[0]}"` };
  const stray = strayKey(inputSchema);
  return stray === undefined
    ? { jsonSchema: inputSchema }
    : { fault: `has no "properties", and "${stray}" is no keyword of JSON Schema` };
}

/** Throws a `TypeError` that names the tool, for a schema that is none. */
export function jsonSchemaOf({
  name,
  inputSchema,
}: {
  name: string;
  inputSchema?: unknown;
}): object {
  const source = readInputSchema(inputSchema);
  if ("fault" in source) throw new TypeError(`The input schema of "${name}" ${source.fault}.`);
  return source.jsonSchema;
}

/** The JSON Schema that zod writes has this key too, hidden, and is to be read as it stands. */
function isStandardSchema(value: unknown): boolean {
  if ((!isObject(value) && typeof value !== "function") || !("~standard" in value)) return false;
  return (
    Object.getPrototypeOf(value) !== Object.prototype || Object.keys(value).includes("~standard")
  );
}

function convert(standard: unknown): SchemaSource {
  const converter = isObject(standard) ? standard.jsonSchema : undefined;
  if (!isObject(converter) || typeof converter.input !== "function") {
    return {
      fault: "cannot give its JSON Schema. Convert it first, with its library's own function",
    };
  }
  try {
    // The input side, on which a field with a default is not required.
    const jsonSchema: unknown = converter.input({ target: "draft-2020-12" });
    return isObject(jsonSchema) ? { jsonSchema } : { fault: "gives no JSON Schema" };
  } catch (error) {
    return {
      fault: `cannot be written as JSON Schema (${error instanceof Error ? error.message : error})`,
    };
  }
}

const CONSTRAINS = ["properties", "$ref", "allOf", "anyOf", "oneOf"];
const HOLDS_OBJECTS =
  /^(x-|\$|(definitions|default|const|example|not|if|then|else|items|contains|propertyNames|dependencies)$|dependent|(additional|pattern|unevaluated)(Properties|Items)$)/;
const SCHEMA_LIKE = ["type", "properties", "typeName", "~standard"];

/** A key such as `parameters`, `json` or a field's own name, under which the real schema was put. */
function strayKey(schema: JsonObject): string | undefined {
  if (CONSTRAINS.some((keyword) => keyword in schema)) return undefined;
  const isSchemaLike = (value: unknown): boolean =>
    (isObject(value) || typeof value === "function") && SCHEMA_LIKE.some((key) => key in value);
  return Object.keys(schema).find((key) => {
    const value = schema[key];
    if (HOLDS_OBJECTS.test(key)) return false;
    return isSchemaLike(value) || (isObject(value) && Object.values(value).some(isSchemaLike));
  });
}
