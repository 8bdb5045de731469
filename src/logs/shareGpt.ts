import { isObject, type JsonObject, listOf, nonEmpty, parseJson, valueAt } from "../core/json";
import { UNNAMED } from "../core/names";
import { decoded } from "../formats/envelope";
import type { Format, Match, Part, ReadCall } from "../formats/format";
import { taskIn } from "../formats/task";
import { TextCursor } from "../formats/templates/cursor";
import { skipJson } from "../formats/templates/jsonArguments";
import type { OfferedTools, Span } from "../formats/templates/template";
import { readTextCalls } from "../formats/templates/textCalls";

/**
 * Training data as ShareGPT writes it. A call is a turn of its own, or, as Hermes has it, a block in
 * the model's turn. Text is where such a set means its calls to be, so every profile reads them.
 */
export const shareGptLog: Format = {
  detect: /"function_call"/,
  read: [{ on: ["conversations"], read: readExample }],
};

function readExample(example: JsonObject): Match | undefined {
  const turns = listOf(example.conversations).map((turn) => (isObject(turn) ? turn : {}));
  if (!turns.some(({ from, value }) => from && typeof value === "string")) return undefined;
  const tools = toolsOf(example, turns);
  const offered = offeredIn(tools.value);
  const calls = turns.flatMap((turn, message): Part[] => {
    if (roleOf(turn.from) !== "assistant") return [];
    const at = ["conversations", message];
    if (listOf(turn.tool_calls).length > 0)
      return [{ at: [...at, "tool_calls"], message, key: "tool_calls", value: turn.tool_calls }];
    const text = nonEmpty(turn.value) ?? "";
    return blocksOf(text, CALL_TURN.test(String(turn.from)))
      .flatMap((block) => callsIn(text, block, offered))
      .map((call) => ({ at, message, match: { is: "call", call } }));
  });
  return {
    is: "exchange",
    model: nonEmpty(example.model),
    conversation: turns.map(({ from, value }) => ({
      role: roleOf(from),
      content: value,
    })),
    isTranscript: true,
    task: taskIn(example),
    parts: [tools, ...calls],
  };
}

const CALL_TURN = /(?:function|tool)[_-]?call\W*$/i;

/** Sets name their speakers freely, so one that is nobody else is taken for the model. */
function roleOf(from: unknown): string {
  const name = nonEmpty(from) ?? "";
  if (/system/i.test(name)) return "system";
  if (/human|user/i.test(name)) return "user";
  return /tool|function|observation|ipython/i.test(name) && !CALL_TURN.test(name)
    ? "tool"
    : "assistant";
}

function toolsOf(example: JsonObject, turns: JsonObject[]): Part & { value: unknown } {
  const value = decoded(example.tools);
  if (listOf(value).length > 0) return { at: ["tools"], key: "tools", value };
  const index = turns.findIndex(({ from }) => roleOf(from) === "system");
  const prompt = nonEmpty(index < 0 ? example.system : turns[index]?.value) ?? "";
  // The prompt names the empty tags before it fills them, with a list or with a tool on each line.
  const listed = prompt
    .split("<tools>")
    .slice(1)
    .flatMap((rest) => {
      const [inside = ""] = rest.split("</tools>", 1);
      return parseJson(inside) ?? inside.split("\n").flatMap((line) => parseJson(line) ?? []);
    });
  const at = index < 0 ? ["system"] : ["conversations", index, "value"];
  return { at, key: "tools", value: listed };
}

function offeredIn(tools: unknown): OfferedTools {
  const functions = listOf(tools)
    .map((tool) => valueAt(tool, ["function"]) ?? tool)
    .filter(isObject);
  return {
    names: functions.flatMap(({ name }) => nonEmpty(name) ?? []),
    schemaFor(name) {
      const schema = functions.find((definition) => definition.name === name)?.parameters;
      return isObject(schema) ? schema : undefined;
    },
  };
}

/** A block ends at its closing tag, or where the next begins. What the model only thinks is passed over. */
const BLOCK =
  /<think>.*?(?:<\/think>|$)|<tool_call>(?!\s+[a-z]+\s+[a-z]).*?(?:<\/tool_call>|(?=<tool_call>)|$)/gs;

function blocksOf(text: string, isAllCall: boolean): Span[] {
  if (isAllCall && parseJson(text) !== undefined) return [[0, text.length]];
  const blocks = new RegExp(BLOCK);
  const calls: Span[] = [];
  let afterThought = 0;
  for (let found = blocks.exec(text); found; found = blocks.exec(text)) {
    if (found[0].startsWith("<tool_call>")) {
      blocks.lastIndex = endOfJsonBlock(text, found.index) ?? blocks.lastIndex;
      calls.push([found.index, blocks.lastIndex]);
    } else if (found.index === 0) {
      afterThought = blocks.lastIndex;
    }
  }
  return calls.length > 0 || !isAllCall ? calls : [[afterThought, text.length]];
}

/** In a call that is whole JSON, a tag can only be a part of some string. */
function endOfJsonBlock(text: string, start: number): number | undefined {
  const cursor = new TextCursor(text, start + "<tool_call>".length);
  const span = skipJson(cursor);
  const isWhole = span && cursor.take(/<\/tool_call>/y) && parseJson(text.slice(...span));
  return isWhole ? cursor.at : undefined;
}

const IN_VALUE = { at: ["value"], inReasoning: false };

function callsIn(text: string, [start, end]: Span, tools: OfferedTools): ReadCall[] {
  const block = text.slice(start, end);
  const found = readTextCalls(block, tools);
  if (found.is !== "calls") {
    const name = (found.is === "broken" && found.name) || UNNAMED;
    return [
      { name, arguments: block, inText: "broken", written: { ...IN_VALUE, span: [start, end] } },
    ];
  }
  const moved = ([from, to]: Span): Span => [start + from, start + to];
  return found.calls.map(({ name, arguments: sent, span, nameSpan, argumentsSpan }) => ({
    name,
    arguments: sent,
    written: {
      ...IN_VALUE,
      span: moved(span),
      nameSpan: moved(nameSpan),
      argumentsSpan: argumentsSpan && moved(argumentsSpan),
    },
  }));
}
