import type { JsonObject } from "../core/json";
import type { Settings, ToolCall } from "../core/types";
import { newCallId } from "../formats/replyText";
import { forHistory, isOnlyText } from "./history";
import type { ToolResult } from "./provider";
import { definitionsOf, type Reader, type Reply, readReply } from "./reply";

/** A model's API, whose replies and results go into a history. */
export interface HistoryFormat<Turn, Answer> {
  /**
   * All the calls of a reply, or of the list of its stream's events, and the assistant's `turn` to
   * add to the history. The turn holds only arguments that parse, since many APIs reject others.
   */
  read(request: object, reply: object, settings?: Settings): { calls: ToolCall[]; turn: Turn[] };
  /** What follows the turn in the history. */
  answers(results: readonly ToolResult[]): Answer[];
}

/** What one API must say for itself. */
export interface Dialect<Turn, Answer> extends Reader {
  /** A history's calls must have ids, though some servers give none. */
  needsIds?: true;
  /** What the server keeps of a request: its reply, or the whole conversation, which no retry can add to. */
  keeps?(request: JsonObject): "reply" | "conversation" | undefined;
  /** `calls` are those that a result will answer, under names that the API takes. */
  turn(reply: Reply, calls: readonly ToolCall[], request: object): Turn[];
  /** `notices` are for the model to read as the user's words. */
  answers(results: readonly ToolResult[], notices: readonly string[]): Answer[];
}

export function conversationIn<Turn, Answer>(
  dialect: Dialect<Turn, Answer>,
): HistoryFormat<Turn, Answer> & { calls(reply: object): ToolCall[] } {
  return {
    calls: (reply) => readReply(dialect, reply).calls,
    read(request, received, settings) {
      const reply = readReply(dialect, received, request, settings);
      const offered = (): string[] =>
        definitionsOf(dialect.format, request).map(({ definition }) => definition.name);
      const isStored = dialect.keeps?.({ ...request }) !== undefined;
      const calls = reply.calls.map((read) => {
        const call = withId(dialect, isStored ? asStored(read) : read);
        const [{ name } = call] = forHistory([call], offered);
        return name === call.name ? call : { ...call, nameInHistory: name };
      });
      // The text stays whole where no call was taken out of it.
      const said = isStored ? { ...reply, prose: undefined } : reply;
      return { calls, turn: dialect.turn(said, forHistory(calls, offered), request) };
    },
    answers: (results) =>
      results.length === 0
        ? []
        : dialect.answers(
            results.filter(({ toText }) => !toText),
            results.flatMap(({ toText, content }) => (toText ? [content] : [])),
          ),
  };
}

/** A server that keeps the reply would not know a call that was taken from its text. */
export function asStored(call: ToolCall): ToolCall {
  return call.inText === "recovered" ? { ...call, inText: "other-syntax" } : call;
}

export function withId({ needsIds }: Dialect<unknown, unknown>, call: ToolCall): ToolCall {
  return needsIds && !call.id && !isOnlyText(call) ? { ...call, id: newCallId() } : call;
}
