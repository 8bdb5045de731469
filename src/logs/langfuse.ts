import { isObject, type JsonObject, listOf, nonEmpty, type Path } from "../core/json";
import { decoded } from "../formats/envelope";
import type { Format, Match, Part } from "../formats/format";
import { OPAQUE } from "../formats/format";

const OTHER_TYPES = [
  "SPAN",
  "EVENT",
  "AGENT",
  "TOOL",
  "CHAIN",
  "RETRIEVER",
  "EVALUATOR",
  "GUARDRAIL",
];

/** Langfuse's observations. Only generations are read, since a trace and its steps repeat their calls. */
export const langfuseLog: Format = {
  read: [
    { on: ["type=GENERATION"], read: readGeneration },
    {
      on: OTHER_TYPES.map((type) => `type=${type}`),
      read: (row) => ("input" in row && (row.traceId ?? row.trace_id) ? OPAQUE : undefined),
    },
    { on: ["observations"], read: readTrace },
  ],
};

interface PlacedValue {
  value: unknown;
  at: Path;
}

export function partsOfGeneration(
  input: PlacedValue | undefined,
  output: PlacedValue | undefined,
): Part[] {
  const parts: Part[] = [];
  if (input) {
    const value = decoded(input.value);
    parts.push({ at: input.at, key: "input", value });
    // The handler for LangChain lists the tools on offer among the messages.
    for (const [index, message] of listOf(value).entries()) {
      if (!isObject(message) || message.role !== "tool" || "tool_call_id" in message) continue;
      parts.push({ at: [...input.at, index, "content"], key: "tools", value: message.content });
    }
  }
  if (output)
    parts.push({ at: output.at, key: "output", value: decoded(output.value), inResponse: true });
  return parts;
}

function readGeneration(row: JsonObject): Match {
  return {
    is: "exchange",
    model: nonEmpty(row.model ?? row.providedModelName ?? row.provided_model_name),
    parts: partsOfGeneration(
      { value: row.input, at: ["input"] },
      { value: row.output, at: ["output"] },
    ),
  };
}

function readTrace({ observations: value }: JsonObject): Match | undefined {
  const hasGenerations = listOf(value).some((item) => isObject(item) && item.type === "GENERATION");
  return hasGenerations
    ? { is: "parts", parts: [{ at: ["observations"], key: "observations", value }] }
    : undefined;
}
