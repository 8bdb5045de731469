import { isObject, type JsonObject, valueAt } from "../core/json";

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
  const reports = [reply].flat().flatMap((part) => USAGE_PATHS.map((path) => valueAt(part, path)));
  // Ollama's own API has its counts in the last chunk itself.
  const last: unknown = Array.isArray(reply) ? reply.at(-1) : reply;
  const { prompt_eval_count, eval_count } = isObject(last) ? last : {};
  const counts = [...reports, { prompt_eval_count, eval_count }]
    .filter(isObject)
    .flatMap(Object.entries);
  const known = counts.filter(([, count]) => count !== null && count !== undefined);
  return known.length > 0 ? Object.fromEntries(known) : undefined;
}

const USAGE_PATHS = [
  ["usage"],
  ["usageMetadata"],
  ["message", "usage"],
  ["response", "usage"],
  ["metadata", "usage"],
];
