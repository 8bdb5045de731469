import { equalJson, isObject, writeJson } from "../core/json";
import { type JudgedTool, judge } from "../core/judge";
import type { PrepareOptions } from "../core/types";
import type { Verdict } from "../core/verdict";
import { MASK } from "../runs/eventFormat";

/** A shorter run of them is no sign of a mask. */
const SHORTEST_MASK = MASK.repeat(4);

export const MASKED = "A secret in its arguments was masked with x's. The model sent the real one.";

export const MASK_DECIDES =
  "A secret in its arguments was masked, and the schema tests the text of that value.";

export function isHiddenByMask({ verdict }: { verdict: object }): boolean {
  return "why" in verdict && verdict.why === MASK_DECIDES;
}

/** A line of stored requests says only that something in it was masked. */
export function holdsMask(sent: unknown): boolean {
  return writeJson(sent)?.includes(SHORTEST_MASK) === true;
}

/**
 * Whether the real secret might fare otherwise than its mask. The call is judged as if the mask
 * passed every test of its text, and as if it failed them.
 */
export function maskDecides(tool: JudgedTool, sent: unknown, options: PrepareOptions): boolean {
  const written = writeJson(tool.inputSchema) ?? "";
  if (!/"(pattern|format|uniqueItems)"/.test(written)) return false;
  const [passing, failing] = [true, false].map((passes) => {
    const inputSchema = JSON.parse(written, (_key, part) =>
      isObject(part) ? assuming(part, passes) : part,
    );
    return comparablePartOf(judge({ ...tool, inputSchema }, sent, { ...options, keepsText: true }));
  });
  return !equalJson(passing, failing);
}

function assuming(schema: Record<string, unknown>, passes: boolean): object {
  const assumed = { ...schema };
  if (typeof schema.pattern === "string") {
    assumed.pattern = passes ? "" : `^(?![\\s\\S]*${SHORTEST_MASK})`;
  }
  if (passes && typeof schema.format === "string") delete assumed.format;
  // Two secrets of one length have the same mask.
  if (passes && schema.uniqueItems === true) delete assumed.uniqueItems;
  return assumed;
}

function comparablePartOf(verdict: Verdict): unknown {
  return verdict.outcome === "invalid" ? verdict.issues.map(({ field }) => field) : verdict.input;
}
