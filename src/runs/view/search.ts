import { createReadStream } from "node:fs";
import { parseJson } from "../../core/json";
import { lineBatches } from "../../io/lines";
import type { RunConversation } from "../findings/findings";
import type { Run } from "../run";
import { readStep } from "../steps/step";
import { type Step, stepAt } from "../steps/stepIndex";
import { textWith } from "./transcript";

export interface SearchHit extends RunConversation {
  /** For a result, its call. */
  step: Step;
  excerpt: string;
}

const AROUND = 50;

/** The steps that hold `wanted`, run by run. The runs' steps must have been read. */
export async function* searchSteps(
  runs: readonly Run[],
  wanted: string,
): AsyncGenerator<SearchHit> {
  // No escape in a line can part these.
  const words = wanted.toLowerCase().match(/[a-z\d]+/g) ?? [];
  const found = new Set<Step>();
  for (const run of runs.filter(({ hasSteps }) => hasSteps)) {
    for await (const lines of lineBatches(createReadStream(run.steps.path))) {
      for (const line of lines.map(({ bytes }) => bytes?.toString() ?? "")) {
        const lower = line.toLowerCase();
        if (!words.every((word) => lower.includes(word))) continue;
        const record = readStep(parseJson(line.trim()));
        if (typeof record !== "object" || "cause" in record) continue;
        const text = textWith(record, wanted);
        const conversation = run.steps.index.get(record.conversation);
        const own = conversation && stepAt(conversation, record.step);
        const step = own?.call && conversation ? stepAt(conversation, own.call) : own;
        if (!text || !conversation || !step || found.has(step)) continue;
        found.add(step);
        yield { run, conversation, step, excerpt: excerptOf(text, wanted) };
      }
    }
  }
}

function excerptOf(text: string, wanted: string): string {
  const at = Math.max(0, text.toLowerCase().indexOf(wanted.toLowerCase()));
  const [start, end] = [Math.max(0, at - AROUND), at + wanted.length + AROUND];
  const excerpt = text.slice(start, end).replace(/\s+/g, " ").trim();
  return `${start > 0 ? "…" : ""}${excerpt}${end < text.length ? "…" : ""}`;
}
