import { isEmptyObject, isObject, type JsonObject, valueAt } from "../core/json";

const TOTALS = ["total_tokens", "totalTokens", "totalTokenCount", "total"];
/** Where there is no total. Anthropic counts cached input apart, and the others within the input. */
const PARTS = [
  ["prompt_tokens", "completion_tokens"],
  ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"],
  ["inputTokens", "outputTokens"],
  ["prompt_eval_count", "eval_count"],
];

/** All the tokens that one reply read and wrote, from any API's report of its usage. */
export function tokensOf(usage: unknown): number | undefined {
  if (!isObject(usage)) return undefined;
  const count = (key: string): number | undefined => {
    const value = valueAt(usage, [key, "total"]) ?? usage[key];
    return typeof value === "number" && value >= 0 ? value : undefined;
  };
  const parts = PARTS.find((keys) => keys.some(count));
  // Some servers send zeros in place of what they do not count.
  return TOTALS.map(count).find(Boolean) ?? parts?.reduce((sum, key) => sum + (count(key) ?? 0), 0);
}

/** Those that it wrote. Gemini counts its reasoning apart. */
export function outputTokensOf(usage: JsonObject | undefined): number | undefined {
  const counts = OUTPUTS.map((key) => usage?.[key]).filter((count) => typeof count === "number");
  const [count] = counts;
  return count === undefined ? undefined : count + (Number(usage?.thoughtsTokenCount) || 0);
}

const OUTPUTS = ["completion_tokens", "output_tokens", "candidatesTokenCount", "eval_count"];

/** Of a whole reply, or of the list of its stream's events, in which later counts replace earlier ones. */
export function usageOf(reply: object): JsonObject | undefined {
  const parts: unknown[] = Array.isArray(reply) ? reply : [reply];
  const counts: JsonObject = {};
  const add = (report: unknown): void => {
    if (isObject(report))
      for (const key in report) if (report[key] != null) counts[key] = report[key];
  };
  for (const part of parts) for (const path of USAGE_PATHS) add(valueAt(part, path));
  // Ollama's own API has its counts in the last chunk itself.
  const last = parts.at(-1);
  if (isObject(last))
    add({ prompt_eval_count: last.prompt_eval_count, eval_count: last.eval_count });
  return isEmptyObject(counts) ? undefined : counts;
}

const USAGE_PATHS = [
  ["usage"],
  ["usageMetadata"],
  ["message", "usage"],
  ["response", "usage"],
  ["metadata", "usage"],
];
