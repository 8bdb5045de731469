import { resolve } from "node:path";
import { causeOf, type Problem } from "../io/problem";
import { findRuns, newestFirst, withoutAliases } from "../runs/findRuns";
import type { Run } from "../runs/run";

export async function openRuns(
  paths: readonly string[],
): Promise<{ runs: Run[]; missing: Problem[] }> {
  const runs: Run[][] = [];
  const missing: Problem[] = [];
  for (const file of paths.map((path) => resolve(path))) {
    const found = await findRuns(file).catch(causeOf);
    if (typeof found === "string") {
      missing.push({ file, line: 1, message: `Cannot read it: ${found}.` });
    } else if (found.length === 0) {
      missing.push({ file, line: 1, message: "It holds no run: no run.json and no events.jsonl." });
    } else {
      runs.push(found);
    }
  }
  return { runs: withoutAliases(runs.flat()).sort(newestFirst), missing };
}
