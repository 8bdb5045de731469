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
import { countedConversations, failuresOf } from "../findings/findings";
import { describeSteps } from "../findings/words";
import { newestFirst } from "../findRuns";
import { describeRetries, retryCostOf } from "../follow/retryCost";
import { toolResultsOf } from "../follow/summary";
import { describeRate } from "../rates";
import type { Run } from "../run";
import { describeTally, tally } from "../tally";
import { failingFields, refusalReasons, repairKinds } from "./causes";
import { modelChanges, modelsToCompare, runChanges } from "./changes";
import { pageOf } from "./document";
import { eventTable } from "./eventTable";
import { conversationList, findingList } from "./findings";
import { toolResults } from "./followUps";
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
  const title = `Toolmend report: ${nameOfRuns(runs)}`;
  return pageOf({
    title,
    body: html`<main>${new Markup(body)}</main>`,
    style: STYLE,
    script: SCRIPT,
  });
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
  const map =
    slices.some(({ calls, rows }) => calls || rows.length > 0) && !isUneven && heatMap(slices);
  const leading = compare === "runs" ? ofRuns : compare && ofModels;
  const remarks = [
    ...notes,
    ...describeLeftOutReplays(runs),
    ...(isUneven ? [DIFFERENT_REQUESTS_NOTE] : []),
    ...counted.repeats.slice(0, MAX_LISTED).map(describeRepeat),
  ];
  const retried = describeRetries(retryCostOf(groups));
  const conversations = countedConversations(counted);
  const findings = failuresOf(counted);
  const canOpen = shownIn === "editor";
  const total = describeTally(tally(slices), describeRate);
  const figures = html`<p class="total">${conversations.length > 0 && `${describeSteps(conversations, findings)} `}<span class="${conversations.length > 0 && "note"}">${conversations.length > 0 && "Arguments: "}${total}</span></p>
${problemList(ordered)}
${resentSection(counted.runs)}
${!compare && [findingList(findings, canOpen, suggestions?.remediesFor), conversationList(conversations, canOpen), suggestions?.section]}
${retried && html`<p>${retried}</p>`}
${[...new Set([leading, map, ofRuns, ofModels])]}
${counted.runs.length > 1 && !isUneven && trend(counted.runs)}
${toolResults(toolResultsOf(counted))}
${slices.some(({ rows }) => rows.length > 0) && [refusalReasons(groups), repairKinds(slices), failingFields(groups)]}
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
