import type { Settings, ToolCall } from "../core/types";
import { forHistory } from "./history";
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
      return {
        calls: reply.calls,
        turn: dialect.turn(reply, forHistory(reply.calls, offered), request),
      };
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
