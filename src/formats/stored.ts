import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../core/json";

// A server of the Responses API keeps replies, so a request may name what it does not repeat.

/** The reply that a request goes on from, and the conversation that it adds to. */
export function storedNamesIn(
  request: JsonObject | undefined,
): Record<"reply" | "conversation", string | undefined> {
  const { previous_response_id: reply, conversation } = request?.input ? request : {};
  return {
    reply: nonEmpty(reply),
    conversation: nonEmpty(valueAt(conversation, ["id"]) ?? conversation),
  };
}

/** The ids by which these items of a history refer to a reply's. */
export function referencesIn(items: readonly unknown[]): string[] {
  return idsOf(items.filter((item) => valueAt(item, ["type"]) === "item_reference"));
}

/** Those of a reply and of its items, given the whole of it or its stream's events. */
export function storedIdsOf(parts: readonly JsonObject[]): string[] {
  return idsOf(
    parts.flatMap((part) => {
      const { item, output } = isObject(part.response) ? part.response : part;
      return Array.isArray(output) ? [part.response ?? part, ...listOf(output)] : (item ?? []);
    }),
  );
}

function idsOf(holders: readonly unknown[]): string[] {
  return holders.flatMap((holder) => nonEmpty(valueAt(holder, ["id"])) ?? []);
}
