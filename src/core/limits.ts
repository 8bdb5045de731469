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

export function exceedsArgumentLimit(text: string): boolean {
  // A UTF-16 unit takes one to three bytes, so only the sizes in between need counting.
  if (text.length <= MAX_ARGUMENT_BYTES / 3) return false;
  return (
    text.length > MAX_ARGUMENT_BYTES || new TextEncoder().encode(text).length > MAX_ARGUMENT_BYTES
  );
}
