import { isCutOff } from "../core/cutOff";
import { isObject, type JsonObject, nonEmpty } from "../core/json";
import { decoded, holdsRequest } from "../formats/envelope";
import type { Format } from "../formats/format";
import { callAt, definition, type Match, OPAQUE, schemaless } from "../formats/format";

/** Where pydantic-ai's `ToolDefinition` has its schema. */
const PYDANTIC_AI = "parameters_json_schema";

/** The fallback: calls and definitions in no API's dialect. */
export const genericLog: Format = {
  detect: /"arguments"\s*:\s*[^\s[]/,
  read: [
    { on: ["parameters"], read: readBareDefinition },
    { on: [PYDANTIC_AI], read: (node) => definition(node, node[PYDANTIC_AI], [PYDANTIC_AI]) },
    // A built-in tool has a versioned type and a name.
    {
      on: ["name"],
      read: ({ name, type }, key) =>
        key === "tools" && nonEmpty(type) ? schemaless(name) : undefined,
    },
    { on: ["arguments"], read: readPlainCall },
  ],
};

/** `{name, parameters}`, as chat templates and OpenAI's old `functions` write a definition. */
function readBareDefinition(node: JsonObject, key: string): Match | undefined {
  const { parameters } = node;
  if (!isObject(parameters)) return undefined;
  const isSchema =
    key === "tools" ||
    isObject(parameters.properties) ||
    /^(object|dict)$/i.test(nonEmpty(parameters.type) ?? "");
  return isSchema ? definition(node, parameters, ["parameters"]) : undefined;
}

function readPlainCall(node: JsonObject, parentKey: string): Match | undefined {
  // An MCP prompt and a compiler command have `arguments` too, as a list.
  if (Array.isArray(node.arguments)) return undefined;
  if (isTracedRequest(node)) return undefined;
  // This is only the old copy of a call in `tool_calls`.
  if (parentKey === "function_call") return OPAQUE;
  const key = typeof node.tool === "string" ? "tool" : "name";
  return callAt(node.id, node, [key], ["arguments"], {
    namespace: nonEmpty(node.namespace),
    truncated: node.truncated === true,
    cutOff: isCutOff(node.cutOff) ? node.cutOff : undefined,
    model: nonEmpty(node.model),
    plain: true,
  });
}

/** A tracer writes the function that asked a model in the same way, with the request as its arguments. */
function isTracedRequest(node: JsonObject): boolean {
  return holdsRequest(node.arguments) && RESULT_KEYS.some((key) => isReply(node[key]));
}

const RESULT_KEYS = ["result", "response", "output", "return", "returned"];
const REPLY_KEYS = ["choices", "candidates", "stop_reason", "stopReason", "output", "tool_calls"];

function isReply(value: unknown): boolean {
  const [reply] = [decoded(value)].flat();
  return isObject(reply) && REPLY_KEYS.some((key) => key in reply);
}
