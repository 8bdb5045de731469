import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../../core/json";
import { blockReply, isEmptyText, textOfBlocks } from "../../formats/blocks";
import type { Ending } from "../../formats/endings";
import { endCall, endCalls, endingOf } from "../../formats/endings";
import type { Format, FoundCall } from "../../formats/format";
import {
  below,
  call,
  callsAmong,
  definition,
  type Joined,
  type Match,
  OPAQUE,
  type Site,
  type StreamJoiner,
} from "../../formats/format";

export const ENDINGS = ["response.completed", "response.incomplete", "response.failed"];
const EVENTS = [
  "response.created",
  "response.output_item.added",
  "response.output_item.done",
  "response.output_text.delta",
  "response.function_call_arguments.delta",
  "response.function_call_arguments.done",
  ...ENDINGS,
];
const NOT_FUNCTION_CALLS = [
  "function_call_output",
  "custom_tool_call",
  "custom_tool_call_output",
  "mcp_call",
  "tool_search_call",
];

export const responsesFormat: Format = {
  detect: /"function_call"/,
  read: [
    { on: ["type=function_call"], read: (item) => readItem(item) },
    {
      on: ["type=function"],
      read: (node, key) =>
        (key === "tools" && "parameters" in node) || isObject(node.parameters)
          ? definition(node, node.parameters, ["parameters"])
          : undefined,
    },
    { on: NOT_FUNCTION_CALLS.map((type) => `type=${type}`), read: () => OPAQUE },
    { on: ["object", "incomplete_details"], read: readResponse },
    {
      on: ["type=namespace"],
      read: ({ name }) => (typeof name === "string" ? { is: "namespace", name } : undefined),
    },
    {
      on: EVENTS.map((type) => `type=${type}`),
      read: () => ({ is: "event", join, holdsDefinitions: true }),
    },
  ],
};

function readResponse(response: JsonObject): Match | undefined {
  const { object, output } = response;
  if (object !== "response" && !Array.isArray(output)) return undefined;
  const ending = endingOfResponse(response);
  const reply = blockReply(listOf(output), ["output"], ending, response.status ? false : undefined);
  const end = (calls: FoundCall[]): void => {
    // An item says only that it is incomplete. The response says why.
    for (const made of calls) if (made.cutOff) endCall(made, ending);
    reply.end?.(calls);
  };
  return { ...reply, end };
}

export function endingOfResponse({ status, incomplete_details: details }: JsonObject): Ending {
  const reason = valueAt(details, ["reason"]);
  const ending = endingOf(reason ?? status);
  return reason && ending === "unknown" ? "provider-error" : ending;
}

/** `located` is false for arguments that were joined from a stream's pieces. */
function readItem(item: JsonObject, located = true): Match | undefined {
  // The Agents SDK for JavaScript saves items in camel case.
  const match = call(item.call_id ?? item.callId, item.name, {
    namespace: nonEmpty(item.namespace),
    arguments: item.arguments,
    argumentsAt: located ? ["arguments"] : undefined,
    nameAt: ["name"],
  });
  const ending = item.status === "in_progress" ? "unfinished" : endingOf(item.status);
  if (match?.is === "call") endCall(match.call, ending);
  return match;
}

/** A stream repeats each item, first with blank arguments. The last copy wins. */
function join(): StreamJoiner {
  const items = new Map<unknown, { item: JsonObject; site: Site; joined: boolean }>();

  function finish(ending: Ending, end?: Site): Joined[] {
    const all = [...items.values()];
    items.clear();
    const joined = all
      .filter(({ item }) => isFunctionCall(item))
      .map(({ item, site, joined }) => {
        // The status of an item that was never done says nothing once the response has ended.
        const stale = item.status === "in_progress" && ending === "finished";
        const match = readItem(stale ? { ...item, status: undefined } : item, !joined);
        const open = item.status === "in_progress" || item.status === "incomplete";
        if (open && match?.is === "call") endCall(match.call, ending);
        return { match, site };
      });
    const last = all.findLast(({ item }) => !isEmptyText(item))?.item;
    const wasDone = ending === "unfinished" && last?.status === "completed";
    if (isFunctionCall(last) && !wasDone) endCalls(callsAmong(joined), ending);
    const blocks = all.map(({ item }) => item);
    // This API has no stop reason for calls, so a response that has ended announces none.
    const announcesCall = end ? false : undefined;
    const matches: Match[] = [
      { is: "text", text: { ...textOfBlocks(blocks, undefined, ending), announcesCall } },
      { is: "streamed", blocks },
    ];
    const site = all[0]?.site ?? end;
    return site ? [...joined, ...matches.map((match) => ({ match, site }))] : [];
  }

  function keep(key: unknown, item: unknown, site: () => Site): void {
    if (isObject(item)) items.set(key, { item, site: site(), joined: false });
  }

  return {
    end: () => finish("unfinished"),
    push(event, site) {
      const { type, item } = event;
      if (type === "response.created") return finish("unfinished");
      if (typeof type === "string" && ENDINGS.includes(type)) {
        const response = isObject(event.response) ? event.response : {};
        const output = listOf(response.output);
        if (
          output.some(isFunctionCall) ||
          (output.length > 0 && ![...items.values()].some(({ item }) => isFunctionCall(item)))
        ) {
          items.clear();
          for (const [at, done] of output.entries())
            keep(at, done, () => below(site(), "response", "output", at));
        }
        const ending = endingOfResponse(response);
        return finish(
          ending === "finished" ? endingOf(type.replace("response.", "")) : ending,
          site(),
        );
      }
      const key =
        event.output_index ?? event.item_id ?? valueAt(item, ["id"]) ?? valueAt(item, ["call_id"]);
      const open = items.get(key);
      if (item) {
        keep(key, item, () => below(site(), "item"));
      } else if (open && type === "response.output_text.delta") {
        const before = nonEmpty(valueAt(open.item, ["content", 0, "text"])) ?? "";
        const text = before + (nonEmpty(event.delta) ?? "");
        open.item = { ...open.item, content: [{ type: "output_text", text }] };
      } else if (open) {
        const sent =
          nonEmpty(event.arguments) ??
          (nonEmpty(open.item.arguments) ?? "") + (nonEmpty(event.delta) ?? "");
        items.set(key, { item: { ...open.item, arguments: sent }, site: open.site, joined: true });
      }
      return [];
    },
  };
}

export function isFunctionCall(item: unknown): item is JsonObject {
  return isObject(item) && item.type === "function_call";
}
