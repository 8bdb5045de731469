import { type Context, createContext, Script } from "node:vm";
import { isObject, type JsonObject } from "../json";
import { PATTERN_TIME_LIMIT_MS } from "../limits";

/** Python's and Go's syntax, which JavaScript would take for plain letters. */
const FOREIGN_SYNTAX = /\\[AEGHKPQRXZaehpz]|\[:\w+:\]/;

/** Undefined for a pattern that JavaScript cannot read as its author meant it. */
export function readPattern(pattern: unknown): RegExp | undefined {
  if (typeof pattern !== "string") return undefined;
  // Unicode mode rejects patterns such as `[\w-.]`, which Python and older JavaScript take.
  return (
    regExpOf(pattern, "u") ?? (FOREIGN_SYNTAX.test(pattern) ? undefined : regExpOf(pattern, ""))
  );
}

function regExpOf(pattern: string, flags: string): RegExp | undefined {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return undefined;
  }
}

/** The patterns that a schema has itself, for a string or for the keys of an object. */
export function patternsOf({ pattern, patternProperties }: JsonObject): string[] {
  return [
    ...(typeof pattern === "string" ? [pattern] : []),
    ...Object.keys(isObject(patternProperties) ? patternProperties : {}),
  ];
}

/** False only where matching surely takes linear time: anchored, with one repetition and no group. */
export function mayBacktrack(pattern: string): boolean {
  const syntax = pattern.replace(/\\.|\[(?:\\.|[^\]\\])*\]|\{\d+\}/g, "x");
  return !/^\^[^(|*+?{]*(?:[*+?{][^(|*+?{]*)?$/.test(syntax);
}

const RUN = new Script("work()");
let context: Context | undefined;

/** Stops work on the calls of one tool that a pattern has trapped. Nothing but V8's own timeout can. */
export class TimeLimit {
  /** A log may hold a thousand more such calls, so those that follow closely get less time. */
  private trappedAt = -Infinity;

  /** Undefined if the time ran out, or the pattern's stack did. */
  run<Result>(work: () => Result): Result | undefined {
    context ??= createContext({});
    context.work = work;
    const followsTrap = Date.now() - this.trappedAt < 2 * PATTERN_TIME_LIMIT_MS;
    try {
      return RUN.runInContext(context, { timeout: PATTERN_TIME_LIMIT_MS / (followsTrap ? 20 : 1) });
    } catch (error) {
      const timedOut = isObject(error) && error.code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
      if (!timedOut && !(error instanceof RangeError)) throw error;
      this.trappedAt = Date.now();
      return undefined;
    } finally {
      context.work = undefined;
    }
  }
}
