import { hash } from "node:crypto";
import { isObject } from "../core/json";

/** Raw arguments may nest without bound. Deeper levels do not count. */
const MAX_LEVELS = 600;

/**
 * A 52-bit hash of JSON values, whatever their key order. A log repeats its history in every
 * record, and this compares the copies without keeping them.
 */
export function hashJson(...values: unknown[]): number {
  return Number.parseInt(hash("sha1", sortedJson(values, 0)).slice(0, 13), 16);
}

function sortedJson(value: unknown, depth: number): string {
  if (depth > MAX_LEVELS) return "";
  if (Array.isArray(value)) return `[${value.map((item) => sortedJson(item, depth + 1))}]`;
  if (!isObject(value)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  // Clients move this marker from message to message as a conversation grows.
  const keys = Object.keys(value).filter((key) => key !== "cache_control");
  return `{${keys.sort().map((key) => `${JSON.stringify(key)}:${sortedJson(value[key], depth + 1)}`)}}`;
}
