import { groupBy } from "../core/collections";
import { printable } from "../io/printable";
import type { Problem } from "../io/problem";
import { Project } from "../project/project";
import { disk } from "../project/workspace";
import type { ReportOptions } from "../runs/report/page";
import type { Run } from "../runs/run";
import { sizeOf } from "../suggest/eventSet";
import { forReport } from "../suggest/reportSection";
import { type Suggestion, suggest } from "../suggest/suggest";
import type { TrialCounts } from "../suggest/trial";
import { detailsOf } from "../suggest/wording";
import { jsonText, paint, shownPath } from "./terminal";

/** What to change, in each form that `stats` gives it. */
export async function suggestionsFor(runs: readonly Run[]): Promise<{
  text: string;
  json: object[];
  report: ReportOptions["suggestions"];
  problems: Problem[];
}> {
  const suggested = await suggest(runs, new Project(disk), [process.cwd()]);
  const { suggestions, problems } = suggested;
  return {
    text: suggestionLines(suggestions),
    json: suggestions.map(suggestionJson),
    report: forReport(suggested, "browser"),
    problems,
  };
}

function suggestionLines(suggestions: readonly Suggestion[]): string {
  const isOfOneProject = new Set(suggestions.map(({ config }) => config)).size === 1;
  return [...groupBy(suggestions, ({ config }) => config)]
    .map(([config, own]) => {
      const title = `What to change${isOfOneProject ? "" : ` for ${printable(shownPath(config))}`}`;
      return `${paint("bold", title)}\n${own.map(linesOf).join("")}\n`;
    })
    .join("");
}

function linesOf(suggestion: Suggestion): string {
  const { message, action, change, config } = suggestion;
  const step = change
    ? `${action}. Merge into ${shownPath(config)}: ${jsonText(change)}`
    : `${action}.`;
  const details = detailsOf(suggestion).map((line) => `    ${paint("dim", printable(line))}\n`);
  return `  ${printable(message)}.\n    ${printable(step)}\n${details.join("")}`;
}

function suggestionJson(suggestion: Suggestion): object {
  const { kind, tool, events, sampled, message, action, advice, config, change, trial } =
    suggestion;
  const count = sizeOf(events);
  return {
    kind,
    tool,
    count,
    sampled,
    message,
    action,
    advice,
    config: shownPath(config),
    change,
    trial: trial && trialJson(trial),
  };
}

function trialJson({ tried, ...counts }: TrialCounts): object {
  return { replayed: tried, ...counts };
}
