import { isObject, type JsonObject, listOf, nonEmpty, type Path, valueAt } from "../core/json";
import { textOfBlocks } from "../formats/blocks";
import { type Ending, endingOf } from "../formats/endings";
import type { Format, Match, Part, ReplyText } from "../formats/format";
import { call, callAt, OPAQUE } from "../formats/format";

const AS_LOGGED = "LangChain parses arguments leniently, and kept no raw copy of these.";

/** LangChain's messages, however they were serialised, and the runs that its tracers write. */
export const langchainLog: Format = {
  detect: /"(?:invalid_)?tool_calls"/,
  read: [
    { on: ["run_type"], read: readRun },
    { on: ["additional_kwargs", "response_metadata", "invalid_tool_calls"], read: readMessage },
    { on: ["args"], read: (node, key) => (key === "tool_calls" ? readCall(node) : undefined) },
  ],
};

/** A message has each call up to four times: parsed, raw, in chunks, and as a block of its content. */
function readMessage(message: JsonObject): Match | undefined {
  const { type, role, additional_kwargs: extras, response_metadata: metadata } = message;
  if (type === "human" || type === "system" || "tool_call_id" in message) return OPAQUE;
  const own = ["tool_calls", "invalid_tool_calls"].flatMap((key) => itemsAt(message, [key]));
  const isOwn = own.length > 0 ? own.every(({ item }) => "args" in item) : type === "ai";
  const hasOnlyRaw =
    own.length === 0 && isObject(extras) && (extras.tool_calls ?? extras.function_call);
  if (!isOwn || hasOnlyRaw) return undefined;

  const reasons = REASON_KEYS.map((key) => valueAt(metadata, [key]));
  const chunks = itemsAt(message, ["tool_call_chunks"]);
  // One piece of a stream, whose arguments LangChain has closed.
  if (chunks.length > 0 && !role && !reasons.some(Boolean) && message.chunk_position !== "last")
    return OPAQUE;
  const ending = endingOf(...reasons);
  const raw = [
    ...itemsAt(message, ["additional_kwargs", "tool_calls"]).map((item) =>
      copyOf(item, ["function"], "arguments"),
    ),
    ...chunks.map((chunk) => copyOf(chunk, [], "args")),
  ];
  const parts: Part[] = own.map(({ item, at }) => {
    const index = raw.findIndex(
      ({ id, name, match }) => match && id === item.id && name === item.name,
    );
    return (index >= 0 && raw.splice(index, 1)[0]) || { at, match: readCall(item) };
  });
  const text = { ...textOf(message.content, ending), hasCalls: parts.length > 0 };
  return {
    is: "parts",
    model: nonEmpty(valueAt(metadata, ["model_name"]) ?? valueAt(metadata, ["model"])),
    ending,
    parts: [...parts, { at: [], match: { is: "text", text } }],
  };
}

const REASON_KEYS = ["finish_reason", "stop_reason", "stopReason", "done_reason", "status"];

interface PlacedItem {
  item: JsonObject;
  at: Path;
}

function itemsAt(message: JsonObject, path: Path): PlacedItem[] {
  return listOf(valueAt(message, path)).flatMap((item, index) =>
    isObject(item) ? [{ item, at: [...path, index] }] : [],
  );
}

/** A call with its arguments as the model sent them. */
function copyOf(
  { item, at }: PlacedItem,
  inner: Path,
  key: string,
): { id: unknown; name: unknown; at: Path; match: Match | undefined } {
  const nameAt = [...inner, "name"];
  const argumentsAt = [...inner, key];
  const isText = typeof valueAt(item, argumentsAt) === "string";
  const match = isText ? callAt(item.id, item, nameAt, argumentsAt) : undefined;
  return { id: item.id, name: valueAt(item, nameAt), at, match };
}

/** Among `invalid_tool_calls`, `args` is the text that did not parse, and there may be no name. */
function readCall(node: JsonObject): Match | undefined {
  const { id, name, args } = node;
  return call(id, "error" in node ? (name ?? "") : name, {
    arguments: args,
    argumentsAt: ["args"],
    nameAt: ["name"],
    asLogged: isObject(args) ? AS_LOGGED : undefined,
  });
}

function textOf(content: unknown, ending: Ending): ReplyText {
  if (Array.isArray(content)) return textOfBlocks(content, ["content"], ending);
  const answer = nonEmpty(content) ?? "";
  return { answer, answerAt: ["content"], reasoning: "", hasCalls: false, ending };
}

/** Each step of a chain repeats the messages so far, so only the runs of a model are read. */
function readRun(run: JsonObject): Match | undefined {
  if (!("inputs" in run)) return undefined;
  const partAt = (at: Path, key: string): Part => ({ at, key, value: valueAt(run, at) });
  if (run.run_type !== "llm" && run.run_type !== "chat_model") {
    if (listOf(run.child_runs).length > 0)
      return { is: "parts", parts: [partAt(["child_runs"], "child_runs")] };
    // An export may hold only the outermost runs.
    if (run.parent_run_id) return OPAQUE;
    return { is: "exchange", parts: [partAt(["outputs", "messages"], "messages")] };
  }
  // A chat model's run lists the conversations of a batch, which are nearly always one.
  const isBatch = Array.isArray(valueAt(run, ["inputs", "messages", 0]));
  const request = isBatch
    ? partAt(["inputs", "messages", 0], "messages")
    : partAt(["inputs"], "request");
  return {
    is: "exchange",
    model: MODEL_PATHS.map((path) => nonEmpty(valueAt(run, path))).find(Boolean),
    parts: [
      partAt(["extra", "invocation_params", "tools"], "tools"),
      request,
      { ...partAt(["outputs"], "outputs"), inResponse: true },
    ],
  };
}

const MODEL_PATHS = [
  ["extra", "invocation_params", "model"],
  ["extra", "metadata", "ls_model_name"],
];
