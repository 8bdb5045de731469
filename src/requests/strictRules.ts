import { isObject, type JsonObject, listOf, nonEmpty } from "../core/json";
import { quote } from "../core/messages/wording";
import type { ProviderName } from "./providers";
import { isOfType, looser, type ToolRule, toolRule } from "./toolRule";

// What a tool with "strict": true may not have. From "Supported schemas" in OpenAI's guide to structured
// outputs, and from the schema rules in Anthropic's.

const OPENAI_FORMATS = [
  ...["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"],
];
export const ANTHROPIC_FORMATS = [...OPENAI_FORMATS, "uri"];

export const OPENAI_LACKS = [
  "allOf",
  "not",
  "dependentRequired",
  "dependentSchemas",
  "if",
  "then",
  "else",
];
const ANTHROPIC_LACKS = [
  ...["oneOf", "not", "minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems"],
];

export const STRICT_RULES: readonly ToolRule[] = [
  formatRule("openai", OPENAI_FORMATS),
  formatRule("anthropic", ANTHROPIC_FORMATS),
  strictRule(
    ["openai", "anthropic"],
    (node) =>
      isOfType(node, "object") &&
      node.additionalProperties !== false &&
      'This object lacks "additionalProperties": false',
  ),
  strictRule(["openai"], ({ properties, required }) => {
    const names = Object.keys(isObject(properties) ? properties : {});
    const optional = names.find((name) => !listOf(required).includes(name));
    return optional !== undefined && `The field ${quote(optional)} is not required`;
  }),
  strictRule(["openai"], (node) => usesAny(node, OPENAI_LACKS)),
  // OpenAI: "schema must have a 'type' key".
  strictRule(
    ["openai"],
    (node) =>
      !["type", "anyOf", "oneOf", "$ref", "enum", "const", ...OPENAI_LACKS].some(
        (key) => key in node,
      ) && 'This schema has no "type"',
  ),
  strictRule(["anthropic"], (node) => usesAny(node, ANTHROPIC_LACKS)),
];

function formatRule(provider: ProviderName, formats: readonly string[]): ToolRule {
  return toolRule("strict-mode", [provider], (node, { tool }) => {
    const format = nonEmpty(node.format);
    if (!tool.strict || !format || !isOfType(node, "string") || formats.includes(format))
      return false;
    return looser(node, "format", `Strict mode does not know the format ${quote(format)}.`);
  });
}

/** No schema in strict mode takes the same calls, and Toolmend judges each call in any case. */
function strictRule(
  providers: ProviderName[],
  faultOf: (node: JsonObject) => string | false,
): ToolRule {
  return toolRule("strict-mode", providers, (node, { tool }) => {
    const fault = tool.strict && faultOf(node);
    return (
      fault !== false && {
        problem: `${fault}, in strict mode.`,
        change: "Turned strict mode off for this tool.",
        fix: () => Object.assign(tool, { strict: false }),
      }
    );
  });
}

function usesAny(node: JsonObject, keywords: readonly string[]): string | false {
  const used = keywords.find((keyword) => keyword in node);
  return used !== undefined && `This schema has "${used}"`;
}
