import { isObject, type JsonObject, listOf, valueAt } from "../../core/json";
import { endingOf } from "../../formats/endings";
import type { Api, Received, Summary } from "../api";
import { conversationIn, type Dialect, type HistoryFormat } from "../conversation";
import { SERVER_SENT_EVENTS } from "../framing";
import { type ObjectSchema, objectSchema, type Provider, type ToolResult } from "../provider";
import { RawJson, textAt } from "../rawJson";
import type { Reply } from "../reply";
import { geminiFormat } from "./read";
import { geminiHistory } from "./stored";
import {
  answerOf,
  candidateOf,
  type GeminiTurn,
  geminiTurn,
  idOf,
  isCall,
  NO_SIGNATURE,
  partsOf,
  rewriteTail,
  rewriteWhole,
} from "./write";

type FunctionResponsePart = {
  functionResponse: {
    id?: string;
    name: string;
    response: { output: string } | { error: string };
  };
};
type GeminiAnswer = { role: "user"; parts: (FunctionResponsePart | { text: string })[] };

const dialect: Dialect<GeminiTurn, GeminiAnswer> = {
  format: geminiFormat,
  blocksOf: (reply) => partsOf(reply).filter((part) => !isCall(part) || opensCall(part)),
  turn: geminiTurn,
  answers: (results, notices) => [
    { role: "user", parts: [...results.map(result), ...notices.map((text) => ({ text }))] },
  ],
};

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
  HistoryFormat<GeminiTurn, GeminiAnswer> = {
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
  ...conversationIn(dialect),
};

function result({ id, name, content, isError }: ToolResult): FunctionResponsePart {
  return {
    functionResponse: { id, name, response: isError ? { error: content } : { output: content } },
  };
}

/** Where Vertex streams a call's arguments, the later pieces have no name. */
function opensCall(part: JsonObject): boolean {
  return ["name", "args"].some((key) => valueAt(part, ["functionCall", key]));
}

export const geminiApi: Api = {
  ...dialect,
  path: /\/(?:models|endpoints)\/(?<model>[^/:]+)(?::|%3A)(?<stream>stream)?generateContent$/i,
  pathUnder: (base, model) =>
    `${base || "/v1beta"}/models/${encodeURIComponent(model.replace(/^models\//, ""))}:generateContent`,
  // Google's Python client takes a comment for the start of an error's body.
  framing: { ...SERVER_SENT_EVENTS, filler: "\n" },
  headers: (key): Record<string, string> => (key ? { "x-goog-api-key": key } : {}),
  isRequest: ({ contents, tools }) =>
    Array.isArray(contents) && listOf(tools).some(declaresFunctions),
  history: "contents",
  stored: geminiHistory,
  // Google's clients would keep any chunk in a chat's history.
  keepAlive: () => undefined,
  flowOf(chunk) {
    const parts = partsOf(chunk);
    if (parts.some(isCall)) return "call";
    if (candidateOf(chunk).finishReason || chunk.error) return "ending";
    const text = parts.map(answerOf).join("");
    return text ? { text } : "now";
  },
  emptyReply: (responseId, modelVersion) => ({
    candidates: [{ content: { role: "model", parts: [] }, finishReason: "STOP", index: 0 }],
    ...{ modelVersion, responseId },
  }),
  closingEvents: ([first], empty) => [first ? { ...empty, responseId: first.responseId } : empty],
  summarize,
  exactArguments: ({ callTexts = [] }) =>
    callTexts.flatMap((json) =>
      partsOf(JSON.parse(json)).flatMap((part, at) => {
        const place = ["candidates", 0, "content", "parts", at, "functionCall", "args"];
        const comesInPieces = valueAt(part, ["functionCall", "willContinue"]);
        return !opensCall(part) ? [] : comesInPieces ? "" : textAt(json, place);
      }),
    ),
  idOf,
  blockFor: ({ id, name }, text, part, nowLeads) => ({
    // Gemini signs only the first call of a reply, and rejects a history whose first is unsigned.
    ...((nowLeads || !isCall(part)) && NO_SIGNATURE),
    ...part,
    // Vertex has rejected an id in a history where it gave none.
    functionCall: { id: idOf(part)?.id ? id : undefined, name, args: new RawJson(text) },
  }),
  rewriteWhole,
  rewriteTail,
};

export function declaresFunctions(tool: unknown): boolean {
  return isObject(tool) && Array.isArray(tool.functionDeclarations ?? tool.function_declarations);
}

function summarize({ blocks }: Reply, { events }: Received): Summary {
  const last = events.findLast((chunk) => candidateOf(chunk).finishReason) ?? {};
  const { finishReason, finishMessage } = candidateOf(last);
  const isBlocked = events.some((chunk) => valueAt(chunk, ["promptFeedback", "blockReason"]));
  const callBlocks = blocks.filter(isCall);
  const isPlain = ({ candidates }: JsonObject): boolean =>
    listOf(candidates).every((candidate, at) => at === 0 && !valueAt(candidate, ["index"]));
  const hasEnded = (finishReason || isBlocked) && !events.some(({ error }) => error);
  return {
    callBlocks,
    otherCalls: [],
    stop: hasEnded ? { finishReason, finishMessage } : undefined,
    ending: isBlocked ? "content-filter" : endingOf(finishReason),
    canRewrite: events.every(isPlain),
    canRetry: true,
    isIrregular: callBlocks.some(
      (part) => typeof valueAt(part, ["functionCall", "args"]) === "string",
    ),
    reasoning: blocks
      .filter((part) => part.thoughtSignature && !isCall(part))
      .map((part) => (answerOf(part) ? { ...part, text: "" } : part)),
  };
}
