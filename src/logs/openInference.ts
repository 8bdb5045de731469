import { type JsonObject, nonEmpty, valueAt } from "../core/json";
import { type Ending, endingOf } from "../formats/endings";
import { decoded } from "../formats/envelope";
import type { Part, PartsMatch } from "../formats/format";
import { call } from "../formats/format";
import type { Attribute, Attributes } from "./spanAttributes";

/** OpenInference flattens a request and its reply into one attribute for each field. */
export function readOpenInference(
  attributes: Attributes,
  span: JsonObject,
): PartsMatch | undefined {
  const outputs = itemsOf(attributes, "llm.output_messages");
  const [reply] = outputs;
  if (!reply) return undefined;
  const messages = itemsOf(attributes, "llm.input_messages");
  const ending = endingIn(attributes);
  const asked = decoded(attributes.get("llm.invocation_parameters")?.value);
  // The messages are the items of one reply, as in the Responses API, unless several were asked for.
  const areChoices = Number(valueAt(asked, ["n"])) > 1;
  const calls = outputs.flatMap((output, at) => callsOf(output, undefined, areChoices && at > 0));
  // A span keeps 128 attributes unless it is told otherwise, so the model may have had more tools.
  const inResponse = Boolean(span.droppedAttributesCount);
  const tools = itemsOf(attributes, "llm.tools").flatMap((tool) => {
    const schema = tool.get("tool.json_schema");
    return schema ? [{ ...schema, key: "tools", value: decoded(schema.value), inResponse }] : [];
  });
  const { value: answer, at = [] } = reply.get("message.content") ?? {};
  const text = { answer: nonEmpty(answer) ?? "", answerAt: [], reasoning: "", ending };
  return {
    is: "exchange",
    model: nonEmpty(valueAt(asked, ["model"])) ?? nonEmpty(attributes.get("llm.model_name")?.value),
    ending,
    conversation: messages.map(chatMessageOf),
    parts: [
      ...tools,
      ...messages.flatMap((item, message) => callsOf(item, message)),
      ...calls,
      { at, match: { is: "text", text: { ...text, hasCalls: calls.length > 0 } } },
    ],
  };
}

/** Older instrumentations have the reason only in the provider's own reply. */
function endingIn(attributes: Attributes): Ending {
  const reason = attributes.get("llm.finish_reason")?.value;
  if (reason) return endingOf(reason);
  const reply = decoded(attributes.get("output.value")?.value);
  return endingOf(...REASON_PATHS.map((path) => valueAt(reply, path)));
}

const REASON_PATHS = [
  ["choices", 0, "finish_reason"],
  ["stop_reason"],
  ["incomplete_details", "reason"],
];

function callsOf(fields: Attributes, message: number | undefined, alternative?: boolean): Part[] {
  return itemsOf(fields, "message.tool_calls").flatMap((item) => {
    const [id, name, sent] = ["id", "function.name", "function.arguments"].map((key) =>
      item.get(`tool_call.${key}`),
    );
    const at = (sent ?? name)?.at;
    const rest = { arguments: sent?.value, argumentsAt: sent && [], alternative };
    return at ? [{ at, message, match: call(id?.value, name?.value, rest) }] : [];
  });
}

function chatMessageOf(fields: Attributes): JsonObject {
  const [role, content, tool_call_id] = ["role", "content", "tool_call_id"].map(
    (key) => fields.get(`message.${key}`)?.value,
  );
  return { role, content: content ?? fields.get(FIRST_TEXT)?.value, tool_call_id };
}

const FIRST_TEXT = "message.contents.0.message_content.text";

/** The items of a flattened list in their order, each with the rest of its keys. */
function itemsOf(attributes: Attributes, list: string): Attributes[] {
  const items = new Map<number, Map<string, Attribute>>();
  for (const [key, attribute] of attributes) {
    const [, index, rest] =
      (key.startsWith(list) && /^\.(\d+)\.(.+)/.exec(key.slice(list.length))) || [];
    if (rest === undefined) continue;
    const fields = items.get(Number(index)) ?? new Map<string, Attribute>();
    items.set(Number(index), fields.set(rest, attribute));
  }
  return [...items].sort(([first], [other]) => first - other).map(([, fields]) => fields);
}
