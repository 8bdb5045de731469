import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../core/json";
import { textOfBlocks } from "./blocks";
import { contentText } from "./content";
import { marked, resultInBlock, type ToolOutput, unmarked } from "./results";

/** What a conversation holds beside the model's replies. */
export type Message = ToolOutput | Words;

export interface Words {
  /** An `error` is the provider's. With `aborted`, the user or a dropped connection ended a turn. */
  is: "system" | "user" | "compaction" | "error" | "aborted";
  text: string;
  /** The HTTP status of an error. */
  status?: number;
  /** Where the request is at fault, by Toolmend's reading of an error. */
  detail?: string;
}

export const BROKE_OFF: Words = { is: "aborted", text: "The reply broke off." };

type Role = "system" | "user" | "model" | "tool";

/** With the names of LangChain's types and classes. */
const ROLES: readonly [Role, RegExp][] = [
  ["system", /^(system|developer|SystemMessage)$/],
  ["user", /^(user|human|HumanMessage)$/],
  ["model", /^(assistant|model|ai|AIMessage(Chunk)?|reasoning|item_reference|\w+_call)$/],
  ["tool", /^(tool|function|toolResult|ToolMessage|\w+_(call_output|call_result))$/],
];

/** Who wrote an item of a history. In the Responses API, one reply is several items. */
export function roleOf(item: unknown): Role | undefined {
  if (!isObject(item)) return undefined;
  const type = item.lc ? (listOf(item.id).at(-1) ?? fieldsOf(item).type) : item.type;
  // Gemini takes a message with no role for the user's.
  const name = item.role ?? type ?? (item.parts && Object.keys(item).length === 1 && "user");
  return typeof name === "string" ? ROLES.find(([, names]) => names.test(name))?.[0] : undefined;
}

/** The messages in an item that the model did not write. */
export function messagesIn(item: unknown): Message[] {
  const role = roleOf(item);
  if (!isObject(item) || !role || role === "model") return [];
  const fields = fieldsOf(item);
  const { content = fields.parts ?? fields.output } = fields;
  const results: Message[] = [];
  const rest = listOf(content).filter((block) => {
    const result = isObject(block) && resultInBlock(block);
    if (result) results.push(result);
    return !result;
  });
  const text = contentText(Array.isArray(content) ? rest : content);
  if (role !== "tool") return text === "" ? results : [...results, { is: role, text }];
  if (results.length > 0) return results;
  const id = fields.tool_call_id ?? fields.call_id ?? fields.callId ?? fields.toolCallId;
  // LangChain says "success" by default, also of a tool that returned an error's text.
  const isError = fields.isError ?? fields.is_error ?? (fields.status === "error" || undefined);
  return [isError === undefined ? unmarked(id, text) : marked(id, isError === true, text)];
}

/** What the model said and thought, in the items of one reply. */
export function wordsIn(items: readonly unknown[]): { answer: string; reasoning: string } {
  const blocks = items.filter(isObject).flatMap((item): unknown => {
    const fields = fieldsOf(item);
    const { content = fields.parts, reasoning_content: thought = fields.reasoning } = fields;
    if (fields.type === "reasoning") return { ...fields, content: fields.summary ?? content };
    const parts = typeof content === "string" ? [{ text: content }] : listOf(content);
    // OpenTelemetry has a part's text under `content`.
    const texts = parts.filter(isObject).map((part) => ({ text: part.content, ...part }));
    return [{ type: "reasoning", text: thought }, ...texts];
  });
  const { answer, reasoning } = textOfBlocks(blocks, undefined, "finished");
  return { answer, reasoning };
}

const SYSTEM_KEYS = ["system", "instructions", "systemInstruction", "system_instruction"];

/** A request's system prompt, where that stands outside its history. */
export function systemPromptOf(request: JsonObject | undefined): string {
  const prompt = SYSTEM_KEYS.map((key) => request?.[key]).find(Boolean);
  return contentText(valueAt(prompt, ["parts"]) ?? prompt);
}

/** Where servers put the words of an error. The last is a body of plain text. */
const ERROR_PATHS = [
  ["error", "message"],
  [0, "error", "message"],
  ["response", "error", "message"],
  ["error"],
  ["message"],
  ["detail"],
  ["detail", 0, "msg"],
  [],
];

/** What a provider says in the body of an error, or in a stream's error event. */
export function errorWordsIn(body: unknown): string | undefined {
  return ERROR_PATHS.map((path) => nonEmpty(valueAt(body, path))).find(Boolean);
}

/** LangChain serialises a message's fields one level down. */
function fieldsOf(item: JsonObject): JsonObject {
  const inner = item.lc ? item.kwargs : item.role ? undefined : item.data;
  return isObject(inner) ? inner : item;
}
