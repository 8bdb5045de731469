import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../core/json";
import { endingOf } from "../formats/endings";
import { decoded } from "../formats/envelope";
import type { Format, Match, Part, PartsMatch } from "../formats/format";
import { OPAQUE } from "../formats/format";
import { tokensOf } from "../formats/usage";
import { readAiSdkCall } from "./aiSdk";
import { PARSED_BY_TRACER } from "./genAi";
import { partsOfGeneration } from "./langfuse";
import { readOpenInference } from "./openInference";
import { type Attributes, attributesOf } from "./spanAttributes";

/**
 * OpenTelemetry's spans and log records. Only the span of a model's request is read, since those of
 * its agent and its tools repeat the calls.
 */
export const spanLog: Format = {
  detect: /\.tool_call\.function\.name"|"ai\.response\.toolCalls"/,
  read: [{ on: ["attributes"], read: readSpan }],
};

function readSpan(span: JsonObject): Match | undefined {
  const attributes = attributesOf(span);
  for (const [key, asksModel, read] of CONVENTIONS) {
    const kind = nonEmpty(attributes.get(key)?.value);
    const match = kind && asksModel.test(kind) && read(attributes, span);
    if (match) return { ...match, tokens: tokensIn(attributes), spanId: spanIdOf(span) };
  }
  return CONVENTIONS.some(([key]) => attributes.has(key)) ? OPAQUE : undefined;
}

/** A log record has that of its span. */
function spanIdOf(span: JsonObject): string | undefined {
  const id = nonEmpty(span.spanId ?? span.span_id ?? valueAt(span, ["context", "span_id"]));
  return id && /[1-9a-f]/i.test(id) ? id.replace(/^0x/, "") : undefined;
}

/** Undefined where the span has no reply in this convention, which another may then supply. */
type SpanReader = (attributes: Attributes, span: JsonObject) => PartsMatch | undefined;

/** The attribute that says what a span is, and what it says of a model's request. */
const CONVENTIONS: readonly [string, RegExp, SpanReader][] = [
  ["ai.operationId", /\.do(Generate|Stream)$/, readAiSdk],
  ["openinference.span.kind", /^LLM$/, readOpenInference],
  ["gen_ai.operation.name", /^(chat|generate_content|text_completion)$/, readGenAi],
  ["langfuse.observation.type", /^generation$/, readLangfuse],
];

function readGenAi(attributes: Attributes): PartsMatch | undefined {
  if (!attributes.has("gen_ai.output.messages")) return undefined;
  const [reason] = listOf(attributes.get("gen_ai.response.finish_reasons")?.value);
  return {
    is: "exchange",
    model:
      textOf(attributes, "gen_ai.request.model") ?? textOf(attributes, "gen_ai.response.model"),
    ending: endingOf(reason),
    parts: [
      ...partOf(attributes, "gen_ai.tool.definitions", "tools"),
      ...partOf(attributes, "gen_ai.input.messages", "messages"),
      // Each output message is one of the alternative replies.
      ...partOf(attributes, "gen_ai.output.messages", "choices").map((part) =>
        asReply(part, reason),
      ),
    ],
  };
}

function readAiSdk(attributes: Attributes): PartsMatch {
  const ending = endingOf(textOf(attributes, "ai.response.finishReason"));
  const { value, at = [] } = attributes.get("ai.response.toolCalls") ?? {};
  const calls = listOf(decoded(value)).map((item, index) => ({
    at: [...at, index],
    match: isObject(item) ? readLoggedCall(item) : undefined,
  }));
  const { value: answer, at: answerAt = [] } = attributes.get("ai.response.text") ?? {};
  const text = { answer: nonEmpty(answer) ?? "", answerAt: [], reasoning: "", ending };
  return {
    is: "exchange",
    model: textOf(attributes, "ai.model.id"),
    ending,
    parts: [
      ...partOf(attributes, "ai.prompt.tools", "tools"),
      ...partOf(attributes, "ai.prompt.messages", "messages"),
      ...calls,
      { at: answerAt, match: { is: "text", text: { ...text, hasCalls: calls.length > 0 } } },
    ],
  };
}

/** A stream's calls are logged after the SDK has parsed them. */
function readLoggedCall(part: JsonObject): Match | undefined {
  const match = readAiSdkCall(part);
  if (match?.is === "call" && typeof match.call.arguments !== "string")
    match.call.asLogged = PARSED_BY_TRACER;
  return match;
}

function readLangfuse(attributes: Attributes): PartsMatch {
  const [input, output] = ["input", "output"].map((key) =>
    attributes.get(`langfuse.observation.${key}`),
  );
  return {
    is: "exchange",
    model: textOf(attributes, "langfuse.observation.model.name"),
    parts: partsOfGeneration(input, output),
  };
}

function tokensIn(attributes: Attributes): number | undefined {
  const count = (name: string): unknown => attributes.get(name)?.value;
  return tokensOf({
    total: count("llm.token_count.total"),
    input_tokens: count("gen_ai.usage.input_tokens"),
    output_tokens: count("gen_ai.usage.output_tokens"),
  });
}

function partOf(attributes: Attributes, name: string, key: string): Part[] {
  const attribute = attributes.get(name);
  if (!attribute) return [];
  // The AI SDK writes a list of tools as a list of strings.
  return [{ ...attribute, key, value: listOf(decoded(attribute.value)).map(decoded) }];
}

/** A message is known for a reply by its `finish_reason`, which some tracers leave to the span, or out. */
function asReply(part: Part, reason: unknown): Part {
  const value = listOf(valueAt(part, ["value"])).map((message) =>
    isObject(message)
      ? { ...message, finish_reason: message.finish_reason ?? reason ?? "stop" }
      : message,
  );
  return { ...part, value, inResponse: true };
}

function textOf(attributes: Attributes, key: string): string | undefined {
  return nonEmpty(attributes.get(key)?.value);
}
