import { groupBy } from "../core/collections";
import { isShallow } from "../core/json";
import type { CheckedCall } from "./call";

/** Strings are matched so that digits inside them are passed over. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * Parsed arguments as indented JSON, with each number as the log wrote it, since parsing rounds a
 * long id. Undefined where `JSON.stringify` loses no digit.
 */
export function exactArguments(call: CheckedCall): string | undefined {
  const { argumentsAt, path, arguments: sent } = call;
  if (typeof sent !== "object" || !isShallow(sent)) return undefined;
  const [record, at] = call.record.holderOf(argumentsAt ?? path);
  const { offset, length, type, value } = record.nodeAt(at);
  // A stream that a log holds as a string is located only as a whole.
  const source = type === "string" ? String(value) : record.text.slice(offset, offset + length);
  const long = (source.match(STRING_OR_NUMBER) ?? []).filter((token) => /^-?[\d.]{16}/.test(token));
  if (long.length === 0) return undefined;
  const written = groupBy(long, Number);
  const rounded = JSON.stringify(sent, null, 2);
  const exact = rounded.replace(
    STRING_OR_NUMBER,
    (token) => written.get(Number(token))?.shift() ?? token,
  );
  return exact === rounded ? undefined : exact;
}
