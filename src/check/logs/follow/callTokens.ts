import { isObject, valueAt } from "../../../core/json";
import { decodeBody, RESPONSE_KEYS } from "../../../formats/envelope";
import { tokensOf, usageOf } from "../../../formats/usage";
import type { RecordPlace } from "../callTime";

/** A call lies no deeper than this in its reply. A count further out may be that of a whole trace. */
const REPLY_DEPTH = 6;

/** The tokens of the reply that a call or a text is in, if its record has them. */
export function tokensNear({ record, path }: RecordPlace): number | undefined {
  let tokens: number | undefined;
  let node = record.value;
  for (const [at, key] of path.entries()) {
    const isBody = typeof node === "string";
    if (typeof node === "string") node = decodeBody(node);
    const isStream = Array.isArray(node) && (isBody || RESPONSE_KEYS.has(String(path[at - 1])));
    if (path.length - at <= REPLY_DEPTH && (isObject(node) || isStream)) {
      tokens = tokensOf(usageOf(node as object)) ?? tokens;
    }
    node = valueAt(node, [key]);
  }
  return tokens;
}
