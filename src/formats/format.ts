import { isObject, type JsonObject, nonEmpty, type Path, valueAt } from "../core/json";
import { readInputSchema } from "../core/schema/source";
import type { ToolCall } from "../core/types";
import type { Ending } from "./endings";
import type { Result } from "./results";
import type { Task } from "./task";
import type { TextCall } from "./templates/template";

/** How one API, agent or tool writes calls. The scanner finds it at any depth, in any envelope. */
export interface Format {
  /** Every text with a call in this format matches it, and most others do not. */
  detect?: RegExp;
  /** What this format keeps under these keys, where the scanner's own way would be wrong. */
  unwrap?: Readonly<Record<string, Unwrap>>;
  /** What to scan in a string that no key's rule has taken, outside any message or reply. */
  unwrapText?(text: string, key: string, holder: JsonObject): object | undefined;
  /** What to scan in place of a list, with its items in their places. */
  unwrapList?(list: unknown[]): unknown[];
  /** Where two match one object, the earlier wins. */
  read: readonly ObjectReader[];
  /** The model that an object names in a way of this format's own. */
  modelOf?(node: JsonObject): string | undefined;
}

/** Gives what to scan in place of a value of `holder`, or nothing to hide it. */
export type Unwrap = (value: unknown, holder: JsonObject, inResponse: boolean) => unknown;

/** Recognises one kind of object, wherever it sits in a reply or a log. */
export interface ObjectReader {
  /** Keys that the object may have, or `type=value` pairs, with `type` for any other value. It is not read without one of them. */
  on: readonly string[];
  /** `key` is the name of the nearest property above the object. */
  read(node: JsonObject, key: string): Match | undefined;
}

export type Match =
  | { is: "call"; call: ReadCall }
  | { is: "calls"; calls: ToolCall[] }
  | { is: "definition"; definition: WrittenDefinition }
  /** A named group of definitions. */
  | { is: "namespace"; name: string }
  /** A model's reply. `end` gets the calls that were found in it, to mark those that were cut off. */
  | {
      is: "reply";
      end?: (calls: FoundCall[]) => void;
      ending?: Ending;
      text?: ReplyText;
      announcesCall?: boolean;
    }
  /** A stream, joined. */
  | ({ is: "streamed" } & Streamed)
  | { is: "event"; join: () => StreamJoiner; holdsDefinitions?: boolean }
  /** What a model wrote, in which it may have left a call. */
  | { is: "text"; text: ReplyText }
  /** An object of which only some parts are read. As an `exchange`, it is a record of its own. */
  | PartsMatch
  /** A tool's result or a built-in tool's call. Nothing inside it is a call. */
  | { is: "opaque" };

export interface Streamed {
  /** Its content in the API's own form, as a whole reply has it. */
  blocks: JsonObject[];
  /** A plain client would not join its pieces into the same calls. */
  isMisjoined?: boolean;
}

export interface PartsMatch {
  is: "parts" | "exchange";
  parts: readonly Part[];
  model?: string;
  /** How the reply in it ended. */
  ending?: Ending;
  /** What that reply read and wrote. */
  tokens?: number;
  spanId?: string;
  /** The request's messages, where no part has them as one list. */
  conversation?: readonly unknown[];
  /** Those messages are a whole conversation. */
  isTranscript?: boolean;
  task?: Task;
}

/** Something that its reader has recognised, or a value to scan as if it stood under `key`. */
export type Part = {
  /** From the object. */
  at: Path;
  /** Its position in the conversation, if it is part of one. */
  message?: number;
  inResponse?: boolean;
  /** The file does not hold it as JSON, so its arguments cannot be located. */
  rebuilt?: boolean;
} & ({ match: Match | undefined } | { key: string; value: unknown });

/** A call as it was found in a reply or a log. Its `model` is the one named nearest to it. */
export interface FoundCall extends ToolCall {
  /** Of the call's object. */
  site: Site;
  /** From the call's object. Absent where the arguments were joined or cut out of other text. */
  argumentsAt?: Path;
  nameAt?: Path;
  /** For a call in a reply's text: that string, from the call's object, and the call's places in it. */
  written?: { at: Path; inReasoning: boolean } & Pick<TextCall, "span"> & Partial<TextCall>;
  /** The position of its message, for a call in the request's conversation. */
  message?: number;
  /** Any `{name, arguments}` looks like this, so it is a call only if its tool is known. */
  plain?: boolean;
  /** It is to a provider's built-in tool, which has no schema in the request. */
  builtIn?: boolean;
  /** Its tool takes free text, which no schema describes. */
  freeText?: boolean;
  /** Its stream has an event that cannot be read, so a piece of it may be missing. */
  hasGap?: boolean;
  /** A sentence on what its agent may have changed in the arguments before it logged them. */
  asLogged?: string;
  rejection?: AgentRefusal;
  /** Toolmend has masked a secret in its arguments. */
  masked?: boolean;
  /** The call is one of several alternative replies, and not the first. */
  alternative?: boolean;
  /** The record that a recorder wrote the call in, with what it was checked against. */
  captured?: JsonObject;
  turn?: LoggedTurn;
  /** What the agent made of it. */
  result?: Result;
}

/** One reply of a model, in a log that shows its conversation. Its calls share this very object. */
export interface LoggedTurn {
  is: "reply";
  /** In an agent's session, tells apart the conversations of one file. */
  session?: string;
  /** The reply that the user went back to, where this is the first of a new branch. */
  forksFrom?: LoggedTurn;
  answer?: string;
  reasoning?: string;
  ending?: Ending;
  model?: string;
  tokens?: number;
  hasCalls?: boolean;
  /** The model ended it of its own accord. Without calls, that is its answer. */
  isFinished?: boolean;
}

/** An agent's own refusal, where nothing else in its log shows the fault. Without `arguments`, it kept none. */
export interface AgentRefusal {
  reason: (typeof REJECTION_REASONS)[number];
  error: string;
}

export const REJECTION_REASONS = ["unknown-tool", "invalid-json", "schema-mismatch"] as const;

/** The text of one reply. The paths lead from its object, and are absent for text that came in pieces. */
export interface ReplyText {
  answer: string;
  answerAt?: Path;
  reasoning: string;
  reasoningAt?: Path;
  /** The reply also makes calls as its API intends. */
  hasCalls: boolean;
  /** Whether its stop reason says that it does. Undefined where it has none, or has not ended. */
  announcesCall?: boolean;
  /** The server could not read a call in it, and answered with an error. */
  isRejected?: boolean;
  ending: Ending;
  model?: string;
  alternative?: boolean;
}

/** What a reader can say of a call by itself. */
export type ReadCall = Omit<FoundCall, "site" | "message">;

export interface WrittenDefinition {
  name: string;
  /** The group that it belongs to. Two groups may each have a tool of one name. */
  namespace?: string;
  description?: string;
  /** Undefined for a free-text or built-in tool. */
  inputSchema: object | undefined;
  strict?: true;
  /** From the definition's object. */
  schemaAt: Path;
  /** Tells apart several schemas of one name in a run folder. */
  schemaId?: string;
  /** It stands for a set of built-in tools, whose names the request does not give. */
  toolset?: boolean;
  /** It was loaded on demand, so it says nothing of which other tools there are. */
  deferred?: boolean;
}

/** Where an object was found. */
export interface Site {
  /** The log record that holds it, as the caller named that record. */
  origin: unknown;
  path: Path;
}

/** Joins the events of streamed replies. */
export interface StreamJoiner {
  /** Each event says which reply it is of, so several can be open at once. */
  hasReplyIds?: true;
  /** Returns what this event completes. */
  push(event: JsonObject, site: () => Site): Joined[];
  /** Returns what is still open. */
  end(): Joined[];
}

export interface Joined {
  match: Match | undefined;
  site: Site;
}

export function below({ origin, path }: Site, ...keys: Path): Site {
  return { origin, path: [...path, ...keys] };
}

/** The calls among what a stream's joiner has put together. */
export function callsAmong(joined: readonly Joined[]): ReadCall[] {
  return joined.flatMap(({ match }) => (match?.is === "call" ? [match.call] : []));
}

export const OPAQUE: Match = { is: "opaque" };

export function call(
  id: unknown,
  name: unknown,
  rest: Omit<ReadCall, "id" | "name">,
): Match | undefined {
  return typeof name === "string"
    ? { is: "call", call: { id: nonEmpty(id), name, ...rest } }
    : undefined;
}

/** The call whose name and arguments stand at these places of its object. */
export function callAt(
  id: unknown,
  node: unknown,
  nameAt: Path,
  argumentsAt: Path,
  more?: Omit<ReadCall, "id" | "name">,
): Match | undefined {
  const sent = valueAt(node, argumentsAt);
  return call(id, valueAt(node, nameAt), { arguments: sent, argumentsAt, nameAt, ...more });
}

/** For an API that sends parsed input, where a string is one more layer of encoding. */
export function parsedInput(input: unknown): unknown {
  return typeof input === "string" ? JSON.stringify(input) : input;
}

const SCHEMA_KEYS = ["parameters", "input_schema", "inputSchema"];
const NO_PARAMETERS = { type: "object", properties: {} };

/** `holder` has the name. A function that declares no schema takes no arguments. */
export function definition(holder: JsonObject, schema: unknown, schemaAt: Path): Match | undefined {
  const { name } = holder;
  if (typeof name !== "string") return undefined;
  // A schema under another dialect's key is still the schema.
  const otherKey = schema ? undefined : SCHEMA_KEYS.find((key) => holder[key]);
  const written = otherKey ? holder[otherKey] : schema;
  const source = readInputSchema(written ?? (holdsSchema(holder) ? false : NO_PARAMETERS));
  return {
    is: "definition",
    definition: {
      name,
      namespace: nonEmpty(holder.namespace),
      description: nonEmpty(holder.description),
      inputSchema: "fault" in source ? undefined : source.jsonSchema,
      strict: holder.strict === true || undefined,
      schemaAt: otherKey ? [...schemaAt.slice(0, -1), otherKey] : schemaAt,
      schemaId: nonEmpty(holder.schemaId),
    },
  };
}

/** Under a key that no dialect has, and that is not for the tool's output. */
function holdsSchema(holder: JsonObject): boolean {
  return Object.entries(holder).some(
    ([key, value]) =>
      !/output|response|return/i.test(key) && isObject(value) && "properties" in value,
  );
}

export function schemaless(name: unknown): Match | undefined {
  if (typeof name !== "string") return undefined;
  return { is: "definition", definition: { name, inputSchema: undefined, schemaAt: [] } };
}
