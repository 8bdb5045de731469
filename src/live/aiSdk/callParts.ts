import { equalJson, isShallow, parseJson } from "../../core/json";
import type { ToolCall } from "../../core/types";
import { dropRepeats } from "../../formats/repeats";
import { newCallId } from "../../formats/replyText";
import type { CallPart } from "./types";

export type MadeCall = { part: CallPart; call: ToolCall };

/** Without repeats. The SDK knows a call by its id, which some servers give to all the calls of a reply. */
export function withOwnIds(all: readonly MadeCall[]): MadeCall[] {
  const distinct = all.map(({ call }) => call);
  dropRepeats(distinct, 0);
  return all
    .filter(({ call }) => distinct.includes(call))
    .map(({ part, call }, at) => {
      if (distinct.findIndex(({ id }) => id === call.id) === at) return { part, call };
      const id = newCallId();
      return { part: { ...part, toolCallId: id }, call: { ...call, id } };
    });
}

/** Input that nothing has changed keeps its text. JSON has no way to write every value again. */
export function textOf(input: object, sent: string): string | undefined {
  if (equalJson(input, parseJson(sent))) return sent;
  if (!isShallow(input)) return undefined;
  let finite = true;
  const text = JSON.stringify(input, (_key, value: unknown) => {
    finite &&= typeof value !== "number" || Number.isFinite(value);
    return value;
  });
  return finite ? text : undefined;
}
