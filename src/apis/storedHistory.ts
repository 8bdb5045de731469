import { isObject, type JsonObject, type Path } from "../core/json";

/** The smallest piece of a history that can be moved or dropped: a message, an item or a block. */
export interface HistoryPart {
  role: "system" | "user" | "model" | "result";
  value: JsonObject;
  /** In the history. */
  at: Path;
  calls: StoredCall[];
  /** Of a block. */
  message?: JsonObject;
}

export interface StoredCall {
  /** In the history. */
  at: Path;
  /** What holds its id. */
  block: JsonObject;
  /** What holds its name and arguments. Undefined for a call that is not to a function. */
  fields: JsonObject | undefined;
}

/** How an API's history is taken apart and put together again. */
export interface StoredHistory {
  keys: Record<"callId" | "resultId" | "output" | "arguments", string>;
  /** The `type` of a user's block of text. */
  textType: string;
  /** Arguments are JSON in a string, and not an object. */
  hasTextArguments: boolean;
  /** A reply is one part, and not all of the model's parts that stand together. */
  isReplyOnePart: boolean;
  /** A call needs no id and no arguments, and results then answer calls in order. */
  mayOmit?: true;
  /** Gives a reply's first call the signature that it lacks, if `isWanted` agrees. */
  sign?(part: JsonObject, isWanted: () => boolean): void;
  /** A result may stand anywhere after its call. */
  allowsGaps?: true;
  /** Of a call, at OpenAI. */
  maxIdLength?: number;
  /** What the server may have of this history, and the request need not. */
  keptByServer?(request: JsonObject): readonly ("calls" | "results")[];
  split(history: readonly JsonObject[]): HistoryPart[];
  join(parts: readonly HistoryPart[]): JsonObject[];
  /** The values of the parts of a message with this text, or with these blocks. */
  say(role: "user" | "assistant", content: string | JsonObject[]): JsonObject[];
  /** The value of a result that reports an error. Undefined for a call whose result has a form of its own. */
  failure(call: JsonObject, text: string): JsonObject | undefined;
}

/** Of an API whose parts are its history's own items. */
export const WHOLE_ITEMS: Pick<StoredHistory, "join" | "say"> = {
  join: (parts) => parts.map(({ value }) => value),
  say: (role, content) => [{ role, content }],
};

export function asBlock(value: unknown, textType: string): JsonObject {
  if (isObject(value)) return value;
  return { type: textType, text: typeof value === "string" ? value : JSON.stringify(value) };
}
