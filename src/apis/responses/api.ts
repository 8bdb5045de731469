import { isObject, listOf, nonEmpty, valueAt } from "../../core/json";
import { isError } from "../../formats/envelope";
import type { Api, Received, Summary } from "../api";
import { conversationIn, type Dialect, type HistoryFormat } from "../conversation";
import { SERVER_SENT_EVENTS } from "../framing";
import {
  bearer,
  type ObjectSchema,
  objectSchema,
  type Provider,
  type ToolResult,
} from "../provider";
import type { Reply } from "../reply";
import { endingOfResponse, responsesFormat } from "./read";
import { responsesHistory } from "./stored";
import {
  closingEvents,
  idOf,
  isCall,
  LAST,
  numbered,
  type ResponsesTurn,
  responsesTurn,
  rewriteTail,
  rewriteWhole,
  TEXT_DELTA,
} from "./write";

type FunctionCallOutput = { type: "function_call_output"; call_id: string; output: string };
type ResponsesAnswer = FunctionCallOutput | { role: "user"; content: string };

const dialect: Dialect<ResponsesTurn, ResponsesAnswer> = {
  format: responsesFormat,
  blocksOf: ({ output }) => listOf(output),
  turn: responsesTurn,
  keeps({ conversation, background, store, previous_response_id: previous }) {
    if (conversation || background) return "conversation";
    return store || previous ? "reply" : undefined;
  },
  answers: (results, notices) => [
    ...results.map(result),
    ...notices.map((content) => ({ role: "user" as const, content })),
  ],
};

/** OpenAI's Responses API. */
export const openaiResponses: Provider<
  {
    type: "function";
    name: string;
    description?: string;
    parameters: ObjectSchema;
    strict: boolean;
  },
  FunctionCallOutput
> &
  HistoryFormat<ResponsesTurn, ResponsesAnswer> = {
  definitions: (tools) =>
    tools.map((tool) => ({
      type: "function",
      name: tool.name,
      description: tool.description,
      parameters: objectSchema(tool),
      // Left out, it would mean strict mode, which makes every optional field required.
      strict: tool.strict === true,
    })),
  result,
  ...conversationIn(dialect),
};

function result({ id = "", content }: ToolResult): FunctionCallOutput {
  return { type: "function_call_output", call_id: id, output: content };
}

export const responsesApi: Api = {
  ...dialect,
  path: /\/responses$/,
  framing: SERVER_SENT_EVENTS,
  pathUnder: (base) => `${base}/responses`,
  headers: bearer,
  isRequest: ({ input, tools }) =>
    (typeof input === "string" || Array.isArray(input)) &&
    listOf(tools).some((tool) => valueAt(tool, ["name"]) && valueAt(tool, ["type"])),
  history: "input",
  stored: responsesHistory,
  keepAlive: ({ passed }) => passed && { type: "keepalive" },
  flowOf({ type, item, part, delta, error }) {
    if (type === TEXT_DELTA) return { text: nonEmpty(delta) ?? "" };
    if (type === "keepalive") return "keep-alive";
    if (LAST.has(type) || error) return "last";
    if (isCall(item)) return "call";
    const opened = String(type).endsWith(".added") && valueAt(item ?? part, ["type"]);
    return opened === "message" || opened === "output_text" ? "opens" : "now";
  },
  emptyReply: (id, model) => ({
    ...{ id, object: "response", created_at: Math.floor(Date.now() / 1000), model },
    ...{ status: "completed", error: null, incomplete_details: null },
    // Calls take the place of this one.
    output: [{ type: "function_call", call_id: id, name: "", arguments: "" }],
  }),
  closingEvents,
  summarize,
  idOf,
  blockFor: ({ id, name, namespace }, text, block) => ({
    id: `fc_${id}`,
    ...block,
    type: "function_call",
    status: "completed",
    call_id: id,
    name,
    // The block may be that of the refused call whose id it takes.
    namespace,
    arguments: text,
  }),
  rewriteWhole,
  rewriteTail,
};

function summarize({ blocks }: Reply, { events, text }: Received): Summary {
  const last =
    text === undefined ? events.findLast(({ type }) => LAST.has(type))?.response : events[0];
  const response = isObject(last) ? last : undefined;
  const { id, status = "completed", incomplete_details, store } = response ?? {};
  const hasEnded = response && status !== "failed" && !isError(response);
  const reasoning = blocks.filter(({ type }) => type === "reasoning");
  const others = blocks.filter(
    ({ type }) => type !== "function_call" && type !== "message" && type !== "reasoning",
  );
  const callBlocks = blocks.filter(isCall);
  return {
    callBlocks,
    otherCalls: others.flatMap(({ type, call_id: id, name = type, input, action }) =>
      /_call$/.test(String(type))
        ? { id: nonEmpty(id), name: String(name), arguments: input ?? action }
        : [],
    ),
    stop: hasEnded ? { status, incomplete_details } : undefined,
    ending: endingOfResponse(response ?? {}),
    canRewrite:
      text === undefined
        ? !numbered(events).some(({ item, output_index: index }) => item && index === undefined)
        : Array.isArray(response?.output),
    canRetry: others.length === 0,
    isIrregular: callBlocks.some((block) => idOf(block) && typeof block.arguments !== "string"),
    isStored: store === true,
    id,
    reasoning: reasoning.filter((block) => store || block.encrypted_content),
  };
}
