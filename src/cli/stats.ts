import { writeFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { plural } from "../core/json";
import { printable } from "../io/printable";
import { countedSlices, countOnce, describeLeftOutReplays } from "../runs/countOnce";
import { failuresOf } from "../runs/findings/findings";
import { RUNS_FOLDER, readAllEvents } from "../runs/findRuns";
import { describeShare } from "../runs/rates";
import { reportBody, reportPage } from "../runs/report/page";
import type { Run } from "../runs/run";
import { type Stats, statsOf } from "../runs/stats";
import { cellsOf, describeTally, hasFailures, tally, worstFirst } from "../runs/tally";
import { hasEvidence } from "../suggest/hasEvidence";
import { cannotWrite, EXIT, UsageError } from "./command";
import { findingLines } from "./findingLines";
import { followUpTables } from "./followUpTables";
import { gate } from "./gate";
import { openRuns } from "./openRuns";
import { formatTable, jsonText, paint, print, progressLine, shownPath, warnOf } from "./terminal";

export async function stats(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      json: { type: "boolean" },
      html: { type: "string" },
      limit: { type: "string", multiple: true },
      baseline: { type: "string", multiple: true },
      markdown: { type: "string" },
    },
  });
  const paths = positionals.length > 0 ? positionals : [RUNS_FOLDER];
  const isGate = Boolean(values.limit || values.baseline);
  if (isGate ? values.html !== undefined : values.markdown !== undefined)
    throw new UsageError(
      "--limit and --baseline write --markdown, and without them stats writes --html.",
    );
  if (isGate) return gate(paths, values);
  const { runs, missing } = await openRuns(paths);
  const progress = progressLine();
  await readAllEvents(runs, (share) =>
    progress.show(`Reading events: ${Math.floor(share * 100)}%`),
  );
  progress.clear();

  const counted = countOnce(runs);
  const findings = failuresOf(counted);
  const summed = statsOf(runs, findings);
  // A trial takes the judge and every format, which the rest of this command does without.
  const suggested = runs.some(hasEvidence)
    ? await (await import("./suggestions")).suggestionsFor(runs)
    : undefined;
  const problems = [...missing, ...summed.problems, ...(suggested?.problems ?? [])];
  if (values.json) {
    const shown = problems.map((problem) => ({ ...problem, file: shownPath(problem.file) }));
    const suggestions = suggested?.json ?? [];
    await print(`${jsonText({ ...summed, suggestions, problems: shown }, 2)}\n`);
  } else {
    if (runs.length > 0)
      await print(findingLines(counted, findings) + tables(runs, summed, suggested?.text ?? ""));
    problems.forEach(warnOf);
  }
  if (values.html !== undefined && runs.length > 0) {
    const notes = missing.map(({ file, message }) => `${shownPath(file)}: ${message}`);
    const suggestions = suggested?.report;
    const page = reportPage(runs, reportBody(runs, { shownIn: "browser", notes, suggestions }));
    await writeFile(values.html, page).catch(cannotWrite(values.html));
  }
  return missing.length > 0 || runs.some((run) => run.unreadable) ? EXIT.unusable : EXIT.ok;
}

function tables(runs: readonly Run[], summed: Stats, suggestions: string): string {
  const { totals, repeats } = summed;
  const counted = countOnce(runs);
  const slices = countedSlices(counted);
  const summary = [
    ...describeLeftOutReplays(runs).map((message) => `${message}\n`),
    ...repeats.map(({ message }) => `${printable(message)}\n`),
    `${plural(counted.runs.length, "run")}: ${describeTally(tally(slices))}\n`,
  ].join("");
  if (totals.length === 0) return summary;
  const cells = cellsOf(slices)
    .filter(({ counts }) => hasFailures(counts))
    .sort((a, b) => worstFirst(a.counts, b.counts));
  const calls = formatTable([
    ["MODEL", "TOOL", "REFUSED", "REPAIRED", "REFUSAL RATE (95% INTERVAL)"],
    ...cells.map(({ model, tool, counts: { refused, repaired, rate } }) => [
      model,
      tool,
      refused,
      repaired ?? "?",
      rate ? describeShare({ count: rate.refused, calls: rate.calls }) : "-",
    ]),
  ]);
  const rows = formatTable([
    ["MODEL", "TOOL", "OUTCOME", "KIND", "COUNT"],
    ...totals.map(({ model, tool, outcome, kind, count }) => [
      model,
      tool,
      outcome,
      kind ?? "-",
      count,
    ]),
  ]);
  return `${paint("bold", "Calls")}\n${calls}\n${paint("bold", "toolInputStats (a repaired call counts once for each kind)")}\n${rows}\n${followUpTables(summed)}${suggestions}${summary}`;
}
