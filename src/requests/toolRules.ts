import { isEmptyObject, isObject, type JsonObject, listOf, nonEmpty } from "../core/json";
import { quote } from "../core/messages/wording";
import { geminiFlaws } from "./geminiSchema";
import { acceptedName } from "./names";
import type { ProviderName } from "./providers";
import { flattenUnion, mergeAllOf, untuple, wrapped } from "./schemaEdits";
import { STRICT_RULES } from "./strictRules";
import {
  isOfType,
  looser,
  type SchemaFlaw,
  type SentTool,
  type ToolRule,
  toolRule,
} from "./toolRule";

// A source in quotes is the provider's own error, since its docs do not state the rule.

const UNIONS = ["allOf", "anyOf", "oneOf"];
/** What llama.cpp's grammars read after a backslash, or its converter takes the backslash from. */
const GRAMMAR_ESCAPES = /\\[\\"nrtxu[\]]/g;
const MAX_GRAMMAR_REPEATS = 2000;

const NO_OBJECT = {
  problem: 'The schema must have "type": "object" at its root.',
  change: "Added that.",
  quickFix: 'Add "type": "object"',
};

/** In the order in which they are mended, since one mend can bring about the next rule's fault. */
export const TOOL_RULES: readonly ToolRule[] = [
  // The `name` of FunctionDefinition in OpenAI's SDK, and mistral-common's protocol/instruct/validator.py.
  nameRule(["openai", "mistral"], /^[\w-]{1,64}$/, 'up to 64 letters, digits, "_" and "-"'),
  // Anthropic: "String should match pattern '^[a-zA-Z0-9_-]{1,128}$'".
  nameRule(["anthropic"], /^[\w-]{1,128}$/, 'up to 128 letters, digits, "_" and "-"'),
  // The `name` of FunctionDeclaration in Google's SDK.
  nameRule(
    ["gemini"],
    /^[a-z_][\w.:-]{0,127}$/i,
    'a letter or "_", and then up to 127 letters, digits, "_", ".", ":" and "-"',
  ),

  // OpenAI: "schema must be a JSON Schema of 'type: "object"'". Anthropic's SDK: Tool.InputSchema.
  // Gemini: "parameters schema should be of type OBJECT".
  toolRule(
    "schema-root",
    ["openai", "anthropic", "gemini"],
    (node, { tool, isRoot, references }) => {
      if (
        !isRoot ||
        (typeof node.type === "string" && isOfType(node, "object")) ||
        isEmptyObject(node)
      )
        return false;
      // A type at the root would hold wherever the root is referred to.
      if (references.leadsToRoot || !takesOnlyObjects(references.written(node), references.written))
        return wrapping(tool, NO_OBJECT.problem);
      const fix = (): void => {
        if (node.$ref) references.inline(node);
        node.type = "object";
      };
      return { ...NO_OBJECT, fix };
    },
  ),
  toolRule(
    "schema-root",
    ["anthropic"],
    (node, { isRoot }) =>
      isRoot &&
      isEmptyObject(node) && { ...NO_OBJECT, fix: () => Object.assign(node, { type: "object" }) },
  ),
  // OpenAI: "object schema missing properties".
  toolRule(
    "schema-root",
    ["openai"],
    (node, { isRoot }) =>
      isRoot &&
      node.type === "object" &&
      !node.properties && {
        problem: 'The schema has no "properties".',
        change: "Added empty ones.",
        clue: "missing properties",
        fix: () => Object.assign(node, { properties: {} }),
      },
    { varies: true, isCommon: true },
  ),
  // Anthropic: "input_schema does not support oneOf, allOf, or anyOf at the top level". OpenAI: "schema
  // must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level".
  toolRule("schema-root", ["openai", "anthropic"], (node, { isRoot, references }) =>
    UNIONS.filter((keyword) => isRoot && keyword in node).map((keyword) => ({
      keyword,
      problem: `The schema has "${keyword}" at its root.`,
      change: "Merged its branches into one object.",
      fix: () =>
        keyword === "allOf"
          ? mergeAllOf(node, references.written)
          : flattenUnion(node, keyword, references.written),
    })),
  ),
  toolRule("schema-root", ["openai"], (node, { isRoot }) =>
    ["enum", "not"]
      .filter((keyword) => isRoot && keyword in node)
      .map((keyword) => looser(node, keyword, `The schema has "${keyword}" at its root.`)),
  ),
  // Anthropic: "input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'".
  toolRule("field-name", ["anthropic"], ({ properties }, { tool, isRoot }) => {
    const names = isRoot && isObject(properties) ? Object.keys(properties) : [];
    const odd = names.find((name) => !/^[\w.-]{1,64}$/.test(name));
    const problem = `The name of the field ${quote(odd ?? "")} is not 1 to 64 letters, digits, "_", "." and "-".`;
    return odd !== undefined && { ...wrapping(tool, problem), keyword: "properties" };
  }),

  // Moonshot: docs/validation-principles.md in MoonshotAI/walle, sections 2.2 and 8.
  referenceRule(
    ["moonshot"],
    'does not lead into "#/$defs/"',
    (reference, target) =>
      reference !== "#" && !(reference.startsWith("#/$defs/") && target !== undefined),
  ),
  {
    ...referenceRule(
      ["moonshot"],
      "has a keyword beside it that its target has too",
      (_reference, target, node) =>
        Object.keys(node).some(
          (key) => key !== "$ref" && (key === "type" || (isObject(target) && key in target)),
        ),
    ),
    varies: true,
  },
  // llama.cpp: resolve_refs in common/json-schema-to-grammar.cpp.
  referenceRule(
    ["llama.cpp"],
    "leads to the root, or nowhere",
    (reference, target) => !reference.startsWith("#/") || target === undefined,
  ),
  // Gemini: the Schema of Google's SDK has none.
  referenceRule(["gemini"], "is not known", () => true),

  // OpenAI: "is not of type 'object', 'boolean'". Anthropic: "It must match JSON Schema draft 2020-12".
  // Moonshot: "items must be an object", in the file above. Gemini: the Schema of Google's SDK.
  toolRule(
    "tuple",
    ["openai", "anthropic", "moonshot", "gemini"],
    (node) =>
      Array.isArray(node.items) && {
        keyword: "items",
        problem: '"items" is a list of schemas.',
        change: "Made it one schema that takes each of them.",
        fix: () => untuple(node),
        quickFix: "Take each of these in any place, and describe their order",
      },
  ),
  toolRule("schema-keyword", ["gemini"], (node, { references }) => geminiFlaws(node, references), {
    isCommon: true,
  }),
  // OpenAI: "array schema missing items". Gemini: "items: missing field".
  toolRule(
    "array-items",
    ["openai", "gemini"],
    (node) =>
      isOfType(node, "array") &&
      node.items === undefined && {
        problem: 'This array has no "items".',
        change: 'Added "items": {}.',
        clue: "items",
        fix: () => Object.assign(node, { items: {} }),
        quickFix: 'Add "items": {}',
      },
  ),
  // llama.cpp: "Unrecognized schema: true". Moonshot: "property schema for 'x' must be an object".
  // Ollama: "cannot unmarshal bool into Go struct field".
  toolRule("schema-keyword", ["llama.cpp", "moonshot", "gemini", "ollama"], (node) => {
    const fields = Object.entries(isObject(node.properties) ? node.properties : {});
    const [name] = fields.find(([, field]) => field === true) ?? [];
    const written = fields.map(([key, field]) => [key, field === true ? {} : field]);
    return (
      name !== undefined && {
        keyword: "properties",
        problem: `The schema of the field ${quote(name)} is true.`,
        change: "Wrote {} for it.",
        fix: () => Object.assign(node, { properties: Object.fromEntries(written) }),
        quickFix: "Write {} for true",
      }
    );
  }),

  // llama.cpp: _visit_pattern in common/json-schema-to-grammar.cpp.
  toolRule("pattern", ["llama.cpp"], (node) => {
    const pattern = patternOf(node);
    if (pattern === undefined) return false;
    if (/(?<!\\)(\\\\)*\\p\{/i.test(pattern))
      return looser(node, "pattern", "This pattern has a Unicode property.");
    return (
      !/^\^.*\$$/s.test(pattern) &&
      looser(node, "pattern", 'This pattern does not start with "^" and end with "$".')
    );
  }),
  // llama.cpp: parse_char and MAX_REPETITION_THRESHOLD in src/llama-grammar.cpp. Some builds go on with no grammar.
  toolRule(
    "pattern",
    ["llama.cpp"],
    (node) => [
      ...(patternOf(node)?.replace(GRAMMAR_ESCAPES, "").includes("\\")
        ? [looser(node, "pattern", "This pattern has an escape that a grammar may not read.")]
        : []),
      ...["maxLength", "minLength", "maxItems", "minItems"]
        .filter((keyword) => Number(node[keyword]) >= MAX_GRAMMAR_REPEATS)
        .map((keyword) => looser(node, keyword, `"${keyword}" is too large for a grammar.`)),
    ],
    { varies: true },
  ),
  ...STRICT_RULES,
];

function nameRule(providers: ProviderName[], form: RegExp, wanted: string): ToolRule {
  const find: ToolRule["find"] = (_node, { tool, isRoot }) =>
    isRoot &&
    !form.test(tool.name) && {
      problem: `A tool's name must be ${wanted}.`,
      change: `Offered it as "${acceptedName(tool.name)}".`,
      fix: () => Object.assign(tool, { name: acceptedName(tool.name) }),
    };
  return toolRule("tool-name", providers, find, { isOfName: true });
}

function referenceRule(
  providers: ProviderName[],
  fault: string,
  breaks: (reference: string, target: unknown, node: JsonObject) => boolean,
): ToolRule {
  return toolRule("schema-reference", providers, (node, { references }) => {
    const reference = nonEmpty(node.$ref);
    const target = references.targetOf(node);
    return (
      reference !== undefined &&
      breaks(reference, target, node) && {
        keyword: "$ref",
        problem: `"$ref" ${fault}.`,
        change: "Wrote its target in its place.",
        fix: () => references.inline(node),
        quickFix:
          target === undefined || reference === "#" || references.hasOtherBases
            ? undefined
            : "Write its target in its place",
      }
    );
  });
}

function wrapping(tool: SentTool, problem: string): SchemaFlaw {
  const fix = (): void => {
    if (!tool.isWrapped) Object.assign(tool, { schema: wrapped(tool.schema), isWrapped: true });
  };
  return { problem, change: "Put the schema inside an object, which is taken off each call.", fix };
}

/** With no type at all, it is still a tool's arguments. */
function takesOnlyObjects(schema: unknown, resolve: (branch: unknown) => unknown): boolean {
  if (!isObject(schema)) return false;
  if (schema.type !== undefined) return isOfType(schema, "object");
  const branches = UNIONS.flatMap((keyword) => listOf(schema[keyword]));
  return !schema.items && branches.every((branch) => takesOnlyObjects(resolve(branch), resolve));
}

/** A grammar is made of a pattern only where the value may be a string. */
function patternOf(node: JsonObject): string | undefined {
  return node.type === undefined || isOfType(node, "string") ? nonEmpty(node.pattern) : undefined;
}
