export const MAX_ARGUMENT_BYTES = 16 * 1024 * 1024;

/** Levels of input that a schema is followed through. */
export const MAX_DEPTH = 128;

/** Issues kept on a refusal. The message still counts all of them. */
export const MAX_ISSUES = 1000;

/** Repairs in one call. */
export const MAX_REPAIRS = 10_000;

/** Failing values that are looked at. Each branch of a union looks again, so there are more than repairs. */
export const MAX_REPAIRS_TRIED = 10 * MAX_REPAIRS;

/** For judging one call whose schema has a pattern that can backtrack. */
export const PATTERN_TIME_LIMIT_MS = 1000;

export function exceedsBytes(text: string, limit: number): boolean {
  // A UTF-16 unit takes at most three bytes, so a shorter text needs no counting.
  return text.length > limit / 3 && Buffer.byteLength(text) > limit;
}
