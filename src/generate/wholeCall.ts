import { type CheckedCall, toolboxFor } from "../check/call";
import { valueAt } from "../core/json";
import { resolveName } from "../core/judgeCall";
import type { ReadCall } from "../formats/format";
import { callsInText } from "../formats/replyText";
import type { Definition } from "../project/definition";

/** What it takes to judge a call again, where its name or its place in a reply decided. */
export interface WholeCall {
  toolNames: readonly string[];
  /** Of the tools that the call, or another in its text, may mean. */
  definitions: Definition[];
  /** The text that held it, where the file has that in one piece. */
  written: WrittenText | undefined;
}

/** As a fixture's case writes it. */
interface WrittenText {
  text?: string;
  reasoning?: string;
  call?: number;
}

/** Undefined for a call that needs only its tool and its arguments. */
export function wholeCallOf(call: CheckedCall): WholeCall | undefined {
  if (!call.toolNames && !call.inText) return undefined;
  const tools = toolboxFor(call.tools);
  const { written, calls = [] } = readAgain(call) ?? {};
  const byDefault = { ...call.options, profile: undefined };
  const meant = [call, ...calls].flatMap(
    (sent) => tools.find(sent) ?? resolveName(sent, tools, byDefault, "name")?.tool ?? [],
  );
  return {
    toolNames: [...new Set(call.toolNames ?? tools.names())],
    definitions: [...new Map(meant.map((tool) => [tool.name, tool])).values()].filter(
      ({ inputSchema }) => inputSchema,
    ),
    written,
  };
}

function readAgain(call: CheckedCall): { written: WrittenText; calls: ReadCall[] } | undefined {
  const [record, at] = call.record.holderOf(call.written?.at ?? []);
  const text = call.written && valueAt(record.value, at);
  if (typeof text !== "string" || call.cutOff) return undefined;
  const offer = { tools: toolboxFor(call.tools), choice: undefined };
  const key = call.written?.inReasoning ? "reasoning" : "text";
  const [answer, reasoning] = key === "text" ? [text, ""] : ["", text];
  const reply = {
    answer,
    answerAt: [],
    reasoning,
    reasoningAt: [],
    hasCalls: false,
    ending: "finished",
  } as const;
  const calls = callsInText(reply, offer, call.options)?.calls ?? [];
  const nth = calls.findIndex(
    ({ inText, written }) => inText === call.inText && written?.span[0] === call.written?.span[0],
  );
  if (nth < 0) return undefined;
  return { written: { [key]: text, call: calls.length > 1 ? nth + 1 : undefined }, calls };
}
