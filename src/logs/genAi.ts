import { isObject, type JsonObject, nonEmpty } from "../core/json";
import { endCalls, endingOf } from "../formats/endings";
import type { Format, Match } from "../formats/format";
import { callAt, OPAQUE } from "../formats/format";

export const PARSED_BY_TRACER =
  "The tracing library logs the parsed arguments, which a framework may have changed.";

/** Messages as OpenTelemetry's GenAI conventions write them, in a span or wherever else. */
export const genAiLog: Format = {
  detect: /"tool_call"/,
  read: [
    { on: ["type=tool_call"], read: (part, key) => (key === "parts" ? readCall(part) : undefined) },
    { on: ["type=tool_call_response", "type=server_tool_call"], read: () => OPAQUE },
    { on: ["finish_reason"], read: readReply },
  ],
};

function readCall(part: JsonObject): Match | undefined {
  const asLogged = typeof part.arguments === "string" ? undefined : PARSED_BY_TRACER;
  return callAt(part.id, part, ["name"], ["arguments"], { asLogged });
}

function readReply({ parts, finish_reason }: JsonObject): Match | undefined {
  if (!Array.isArray(parts)) return undefined;
  const ending = endingOf(finish_reason);
  const blocks = parts.filter(isObject);
  const ofType = (wanted: string): JsonObject[] => blocks.filter(({ type }) => type === wanted);
  const [answers, thoughts] = [ofType("text"), ofType("reasoning")];
  const words = (some: JsonObject[]): string =>
    some.map((part) => nonEmpty(part.content) ?? "").join("");
  const text = {
    answer: words(answers),
    answerAt: answers.length === 1 ? ["parts", parts.indexOf(answers[0]), "content"] : undefined,
    reasoning: words(thoughts),
    hasCalls: ofType("tool_call").length > 0,
    ending,
  };
  return { is: "reply", text, end: (calls) => endCalls(calls, ending) };
}
