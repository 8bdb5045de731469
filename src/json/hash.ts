import { hash } from "node:crypto";
import { Recent } from "../core/collections";
import { isBlank, isObject, parseJson } from "../core/json";
import type { ToolCall } from "../core/types";

/** Raw arguments may nest without bound. Deeper levels do not count. */
const MAX_LEVELS = 600;

/**
 * A 52-bit hash of JSON values, whatever their key order. A log repeats its history in every
 * record, and this compares the copies without keeping them.
 */
export function hashJson(...values: unknown[]): number {
  return Number.parseInt(hash("sha1", sortedJson(values, 0)).slice(0, 13), 16);
}

/** The text of the arguments whose digests are kept, since each request quotes them all again. */
const KEPT_LENGTH = 1e6;
const digestsOfTexts = new Recent<string, { name: string; digest: number }>(KEPT_LENGTH);

/** Knows a call by its tool and its parsed arguments. */
export function digestOfCall({ name, arguments: sent = "" }: ToolCall): number {
  if (typeof sent !== "string") return hashJson(name, sent);
  const known = digestsOfTexts.get(sent);
  if (known?.name === name) return known.digest;
  const parsed = isBlank(sent) ? {} : parseJson(sent);
  const digest = hashJson(name, parsed === undefined ? sent : parsed);
  digestsOfTexts.set(sent, { name, digest }, sent.length + 50);
  return digest;
}

/** Whether an id was drawn at random. Many servers count instead: `call_0`, `functions.grep:3`. */
export function hasRandomId({ id, name }: ToolCall): boolean {
  if (id === undefined || !/[a-z\d]{8}/i.test(id)) return false;
  return /[a-z\d]{16}|\d{12}|\d[a-z]+\d|[a-z]\d+[a-z]/i.test(id.replace(name, "-"));
}

function sortedJson(value: unknown, depth: number): string {
  if (depth > MAX_LEVELS) return "";
  if (Array.isArray(value)) return `[${value.map((item) => sortedJson(item, depth + 1))}]`;
  if (!isObject(value)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  // Clients move this marker from message to message as a conversation grows.
  const keys = Object.keys(value).filter((key) => key !== "cache_control");
  return `{${keys.sort().map((key) => `${JSON.stringify(key)}:${sortedJson(value[key], depth + 1)}`)}}`;
}
