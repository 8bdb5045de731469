import type { Schema } from "./schema";

/** What a walk found for a value under a union. Without it a recursive union takes exponential time. */
export class Memo<Result> {
  private readonly bySchema = new Map<Schema, Map<unknown, Result>>();

  /** `meanwhile` is the answer to whoever asks again before `compute` has returned. */
  recall(schema: Schema, value: unknown, compute: () => Result, meanwhile?: Result): Result {
    let byValue = this.bySchema.get(schema);
    if (!byValue) {
      byValue = new Map();
      this.bySchema.set(schema, byValue);
    }
    if (!byValue.has(value)) {
      if (meanwhile !== undefined) byValue.set(value, meanwhile);
      byValue.set(value, compute());
    }
    return byValue.get(value) as Result;
  }
}
