import { createHash } from "node:crypto";
import STYLE from "../../../media/report.css" with { type: "text" };
import SCRIPT from "../../../media/report.js" with { type: "text" };
import { plural } from "../../core/json";
import {
  countedGroups,
  countedSlices,
  countOnce,
  describeLeftOutReplays,
  describeRepeat,
} from "../countOnce";
import { newestFirst } from "../findRuns";
import { describeRetries, retryCostOf } from "../follow/retryCost";
import { costliestCauses, toolResultsOf } from "../follow/summary";
import { describeRate } from "../rates";
import type { Run } from "../run";
import { describeTally, tally } from "../tally";
import { failingFields, refusalReasons, repairKinds } from "./causes";
import { modelChanges, modelsToCompare, runChanges } from "./changes";
import { eventTable } from "./eventTable";
import { costliest, toolResults } from "./followUps";
import { heatMap } from "./heatMap";
import { html, Markup, type MarkupPart, section } from "./markup";
import { answerOtherRequests, resentSection, triesOtherModel } from "./resent";
import type { Selection } from "./selection";
import { trend } from "./trend";

export interface ReportOptions {
  shownIn: "editor" | "browser";
  /** The comparison that was asked for, which comes first. Two runs are compared even if one repeats the other. */
  compare?: "runs" | readonly [model: string, other: string];
  /** What else the reader should know of the runs that are not here. */
  notes?: readonly string[];
  /** What to change, which takes the project to work out. */
  suggestions?: { section: MarkupPart; remediesFor(cause: Selection): Markup[] };
}

const MAX_LISTED = 20;
const DIFFERENT_REQUESTS_NOTE =
  "These runs did not all answer the same requests. Their counts of calls are of every reply, and are not compared.";

/** One self-contained page around what `reportBody` gave. */
export function reportPage(runs: readonly Run[], body: string): string {
  const policy = `default-src 'none'; style-src ${hashOf(STYLE)}; script-src ${hashOf(SCRIPT)}; base-uri 'none'; form-action 'none'`;
  return html`<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${new Markup(policy)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Toolmend report: ${nameOfRuns(runs)}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<svg class="patterns" aria-hidden="true"><pattern id="hatch" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="2.5" height="5"/></pattern></svg>
<main>${new Markup(body)}</main>
<script>${new Markup(SCRIPT)}</script>
</body>
</html>
`.source;
}

/** The report's content. The events of `runs` must have been read. */
export function reportBody(
  runs: readonly Run[],
  { shownIn, compare, notes = [], suggestions }: ReportOptions,
): string {
  const ordered = runs.toSorted(newestFirst).reverse();
  const counted = countOnce(ordered);
  const slices = countedSlices(counted);
  const groups = countedGroups(counted);
  const [later, earlier] = (compare === "runs" ? ordered : counted.runs).toReversed();
  const models = typeof compare === "object" ? compare : modelsToCompare(slices);
  const isUneven = answerOtherRequests(counted.runs);
  const ofRuns =
    earlier &&
    later &&
    !triesOtherModel(earlier, later) &&
    !answerOtherRequests([earlier, later]) &&
    runChanges(earlier, later);
  const ofModels = models && !isUneven && modelChanges(slices, models);
  const map = slices.length > 0 && !isUneven && heatMap(slices);
  const leading = compare === "runs" ? ofRuns : compare && ofModels;
  const remarks = [
    ...notes,
    ...describeLeftOutReplays(runs),
    ...(isUneven ? [DIFFERENT_REQUESTS_NOTE] : []),
    ...counted.repeats.slice(0, MAX_LISTED).map(describeRepeat),
  ];
  const retried = describeRetries(retryCostOf(groups));
  const figures = html`<p class="total">${describeTally(tally(slices), describeRate)}</p>${retried && html`<p>${retried}</p>`}
<p class="note">Select a failure or an underlined name to see its events. A range in brackets is the rate's 95% interval.</p>
${problemList(ordered)}
${resentSection(counted.runs)}
${!compare && [costliest(costliestCauses(groups), suggestions?.remediesFor), suggestions?.section]}
${[...new Set([leading, map, ofRuns, ofModels])]}
${counted.runs.length > 1 && !isUneven && trend(counted.runs)}
${toolResults(toolResultsOf(counted))}
${[refusalReasons(groups), repairKinds(slices), failingFields(groups)]}
${shownIn === "browser" && eventTable(ordered)}`;
  return html`<h1>Toolmend report: ${nameOfRuns(runs)}</h1>
${remarks.map((remark) => html`<p class="note">${remark}</p>`)}
${runs.length > 0 && figures}`.source;
}

/** The one run that counts, or their number. */
export function nameOfRuns(all: readonly Run[]): string {
  const { runs } = countOnce(all);
  return runs.length === 1 && runs[0] ? runs[0].id : plural(runs.length, "run");
}

function problemList(runs: readonly Run[]): Markup | false {
  const problems = runs.flatMap((run) =>
    run.problems.map(({ line, message }) => `${run.id}, line ${line}: ${message}`),
  );
  const items = problems.slice(0, MAX_LISTED).map((problem) => html`<li>${problem}</li>`);
  return (
    problems.length > 0 &&
    section(
      plural(problems.length, "problem"),
      "The figures below may be incomplete.",
      html`<ul>${items}</ul>`,
    )
  );
}

function hashOf(source: string): string {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}
