import { isObject, type JsonObject, listOf, valueAt } from "../../core/json";
import type { ToolCall } from "../../core/types";
import { conversationIn, type HistoryFormat } from "../conversation";
import { type Input, inputFor, withCalls, withProse } from "../history";
import { type ObjectSchema, objectSchema, type Provider, type ToolResult } from "../provider";
import type { Reply } from "../reply";
import { geminiFormat } from "./read";

/** The Gemini API and Vertex AI. */
export const gemini: Provider<
  {
    functionDeclarations: {
      name: string;
      description?: string;
      parametersJsonSchema: ObjectSchema;
    }[];
  },
  FunctionResponsePart
> &
  HistoryFormat<GeminiTurn, { role: "user"; parts: (FunctionResponsePart | { text: string })[] }> =
  {
    definitions: (tools) => [
      {
        functionDeclarations: tools.map((tool) => ({
          name: tool.name,
          description: tool.description,
          parametersJsonSchema: objectSchema(tool),
        })),
      },
    ],
    result,
    ...conversationIn({
      format: geminiFormat,
      blocksOf: partsOf,
      turn: geminiTurn,
      answers: (results, notices) => [
        {
          role: "user" as const,
          parts: [...results.map(result), ...notices.map((text) => ({ text }))],
        },
      ],
    }),
  };

type FunctionResponsePart = {
  functionResponse: {
    id?: string;
    name: string;
    response: { output: string } | { error: string };
  };
};

function result({ id, name, content, isError }: ToolResult): FunctionResponsePart {
  return {
    functionResponse: { id, name, response: isError ? { error: content } : { output: content } },
  };
}

/** A stream's chunk has the form of a whole reply. The later pieces of a call have no name. */
function partsOf({ candidates }: JsonObject): unknown[] {
  const first = listOf(candidates).find((candidate) => !valueAt(candidate, ["index"]));
  return listOf(valueAt(first, ["content", "parts"])).filter(
    (part) => !valueAt(part, ["functionCall"]) || valueAt(part, ["functionCall", "name"]),
  );
}

export interface GeminiTurn {
  role: "model";
  parts: ({ text: string } | { functionCall: { id?: string; name: string; args: Input } })[];
}

/** Gemini's documented stand-in, for a call that came with no signature of its own. */
const NO_SIGNATURE = { thoughtSignature: "skip_thought_signature_validator" };

function geminiTurn(reply: Reply, calls: readonly ToolCall[]): GeminiTurn[] {
  const parts = withCalls(
    withProse(reply, (text) => ({ text })),
    calls,
    ({ functionCall }) => (isObject(functionCall) ? { id: functionCall.id } : undefined),
    (call, part) => ({
      ...(part.functionCall ? part : NO_SIGNATURE),
      functionCall: { id: call.id, name: call.name, args: inputFor(call) },
    }),
  );
  return parts.length > 0 ? [{ role: "model", parts } as GeminiTurn] : [];
}
