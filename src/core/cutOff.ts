import type { CutOff, PrepareOptions } from "./types";

const SEND_AGAIN = "Send the complete arguments and";
export const SEND_SHORTER = "Send shorter arguments, or split the work over several calls, and";

/** For the retry message: what happened to the arguments, and what the model should do. */
export const CUT_OFF_WORDS: Readonly<Record<CutOff, { cause: string; advice: string }>> = {
  "token-limit": { cause: "were cut off at the output token limit", advice: SEND_SHORTER },
  "context-window": {
    cause: "were cut off when the context window was full",
    advice: SEND_SHORTER,
  },
  "content-filter": {
    cause: "were cut off when the reply was declined or filtered",
    advice: "If the work is allowed, send the complete arguments and",
  },
  malformed: {
    cause: "were rejected by the provider as malformed",
    advice: "Send the complete arguments as one JSON object and",
  },
  "provider-error": { cause: "were cut off by an error at the provider", advice: SEND_AGAIN },
  interrupted: { cause: "were cut off when the reply was interrupted", advice: SEND_AGAIN },
  unclosed: { cause: "stop before their end", advice: SEND_AGAIN },
  unknown: {
    cause: "were incomplete when the reply ended, for an unknown reason",
    advice: SEND_AGAIN,
  },
};

/** Why the reply ended in the middle of this call, if the options say that it did. */
export function cutOffOf(options: PrepareOptions | undefined): CutOff | undefined {
  if (options?.cutOff) return isCutOff(options.cutOff) ? options.cutOff : "unknown";
  return options?.truncated ? "token-limit" : undefined;
}

export function isCutOff(value: unknown): value is CutOff {
  return typeof value === "string" && Object.hasOwn(CUT_OFF_WORDS, value);
}
