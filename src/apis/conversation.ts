import type { Settings, ToolCall } from "../core/types";
import type { Format } from "../formats/format";
import type { ToolResult } from "./provider";
import { readReply, withReply } from "./reply";

/** A model's API, whose replies and results go into a history. */
export interface Conversation<Turn, Answer> {
  /**
   * All the calls of a reply, or of the list of its stream's events, and the assistant's `turn` to
   * add to the history. The turn holds only arguments that parse, since many APIs reject others.
   */
  read(request: object, reply: object, settings?: Settings): { calls: ToolCall[]; turn: Turn[] };
  /** What follows the turn in the history. */
  answers(results: readonly ToolResult[]): Answer[];
}

/** What one API must say for itself. */
interface Dialect<Turn, Answer> {
  format: Format;
  /** `calls` are those that a result will answer. With `prose`, they are new to the reply. */
  turn(reply: object, calls: readonly ToolCall[], prose: string | undefined): Turn[];
  /** `notices` are for the model to read as the user's words. */
  answers(results: readonly ToolResult[], notices: readonly string[]): Answer[];
}

export function conversationIn<Turn, Answer>(
  dialect: Dialect<Turn, Answer>,
): Conversation<Turn, Answer> {
  return {
    read(request, reply, settings = {}) {
      const { calls, prose } = readReply(dialect.format, () => request, reply, settings);
      return {
        calls: withReply(calls, reply),
        turn: dialect.turn(
          reply,
          calls.filter((call) => !isOnlyText(call)),
          prose,
        ),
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

export function isOnlyText({ inText }: ToolCall): boolean {
  return inText !== undefined && inText !== "recovered";
}
