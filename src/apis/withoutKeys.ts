import { isObject, type JsonObject } from "../core/json";
import { RawJson } from "./rawJson";

/** A gateway takes a provider's key in the body, and a hosted MCP tool takes its server's. */
const CREDENTIAL =
  /(^|_)(api_?key|secret|secret_access_key|token|authorization|credentials|headers)$/i;

/** What was said, and schemas. A `token` in these is a word or a field's name. */
const KEPT_WHOLE =
  /^(messages?|input(_examples)?|documents|system|instructions|prompt|choices|candidates|contents?|content_block|system_?instruction|function_?declarations|delta|output|item|part|annotation|logprobs|function|parameters|properties|\$defs)$|schema$/i;

/** A request or an event, with no credential. Its history and its schemas stay whole. */
export function withoutKeys(holder: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(holder)
      .filter(([key]) => !CREDENTIAL.test(key.replace(/-|(?<=[a-z])(?=[A-Z])/g, "_")))
      .map(([key, value]) => [key, cleaned(key, value)]),
  );
}

function cleaned(key: string, value: unknown): unknown {
  // Some servers have their key in the path.
  if (typeof value === "string" && /^(server_)?url$/.test(key))
    return URL.canParse(value) ? new URL(value).origin : undefined;
  if (KEPT_WHOLE.test(key)) return value;
  const inside = (item: unknown): unknown =>
    isObject(item) && !(item instanceof RawJson) ? withoutKeys(item) : item;
  return Array.isArray(value) ? value.map(inside) : inside(value);
}
