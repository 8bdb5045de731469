import { isObject, nonEmpty, valueAt } from "../../core/json";
import { endCalls, endingOf } from "../../formats/endings";
import type { Format } from "../../formats/format";
import { call, definition, type ObjectReader, OPAQUE, parsedInput } from "../../formats/format";
import { joinGeminiStream } from "./stream";

const SCHEMA_KEYS = ["parametersJsonSchema", "parameters_json_schema", "parameters"];

export const geminiFormat: Format = {
  detect: /"functionCall"|"function_call"|MALFORMED_FUNCTION_CALL|UNEXPECTED_TOOL_CALL/,
  read: [
    ...["functionCall", "function_call"].map(
      (key): ObjectReader => ({
        on: [key],
        read({ [key]: inner }, parentKey) {
          // Chat has a `function_call` too: in a message with `arguments`, in a request to force a tool.
          if (
            !isObject(inner) ||
            "arguments" in inner ||
            (key === "function_call" && parentKey !== "parts" && !("args" in inner))
          ) {
            return undefined;
          }
          return call(inner.id, inner.name, {
            arguments: parsedInput(inner.args),
            argumentsAt: [key, "args"],
            nameAt: [key, "name"],
          });
        },
      }),
    ),
    {
      on: ["name"],
      read(node, key) {
        if (key !== "functionDeclarations" && key !== "function_declarations") return undefined;
        const schemaKey = SCHEMA_KEYS.find((name) => isObject(node[name])) ?? "parameters";
        return definition(node, node[schemaKey], [schemaKey]);
      },
    },
    {
      on: ["functionResponse", "function_response"],
      read: (part) =>
        isObject(part.functionResponse ?? part.function_response) ? OPAQUE : undefined,
    },
    {
      on: ["candidates"],
      read({ candidates }) {
        if (!Array.isArray(candidates)) return undefined;
        // A whole reply is a stream of one chunk.
        return candidates.some(isCandidate)
          ? { is: "event", join: joinGeminiStream }
          : { is: "reply" };
      },
    },
    {
      on: ["finishReason"],
      read({ finishReason }) {
        const ending = endingOf(finishReason);
        return ending === "finished"
          ? undefined
          : { is: "reply", end: (calls) => endCalls(calls, ending) };
      },
    },
  ],
};

function isCandidate(value: unknown): boolean {
  if (!isObject(value)) return false;
  const reason = value.finishReason ?? value.finish_reason;
  return (
    Array.isArray(valueAt(value, ["content", "parts"])) || /^[A-Z_]+$/.test(nonEmpty(reason) ?? "")
  );
}
