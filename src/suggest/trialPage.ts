import { adviseOnFields } from "../check/advice/fields";
import { adviseOnValues } from "../check/advice/values";
import { describeVerdict } from "../check/call";
import { groupBy } from "../core/collections";
import { cut, isShallow, parseJson, plural, writeJson } from "../core/json";
import { DEFAULT } from "../core/repairs/profiles";
import type { Settings } from "../core/types";
import { html, type Markup, type MarkupPart, section, table } from "../runs/report/markup";
import { suggestionButton as button } from "./actions";
import type { Rejudged } from "./rejudge";
import type { ChangeReview, ReadyReview, Untried } from "./review";
import type { Proposal } from "./suggestion";
import {
  countsOf,
  type Difference,
  describeCorrections,
  describeTrial,
  isSameAsRetry,
} from "./trial";

export interface TrialPageOptions {
  /** How the page names the toolmend.json. */
  file: string;
  /** What else the reader should know before they decide. */
  notes: readonly string[];
}

const MAX_ROWS = 50;
const MAX_SHOWN = 600;
const MAX_ADVISORIES = 10;
const MAX_STRING = 120;

/** The page on which a change is confirmed or cancelled. What could go wrong comes before what is gained. */
export function trialBody(
  { action, message, advice, change, events }: Proposal,
  review: ChangeReview,
  { file, notes }: TrialPageOptions,
): string {
  const remarks = (lines: readonly string[]): Markup[] =>
    lines.map((line) => html`<p class="caution">${line}</p>`);
  const runs = [...new Set(events.map(({ run }) => run.id))];
  const where = runs.length === 1 ? runs[0] : plural(runs.length, "run");
  const head = html`<h1>${action}</h1><p class="note">In ${where}: ${message}.</p>${remarks(notes)}`;
  if (review.is !== "ready") {
    const state =
      review.is === "broken"
        ? `${review.cause} Mend it, and this page will try the change again.`
        : `${file} has this change already.`;
    return html`${head}<p class="total">${state}</p>
<p class="actions">${button({ is: "open-config" }, `Open ${file}`)} ${button({ is: "cancel" }, "Close")}</p>`
      .source;
  }
  const { rescued, stopped, altered } = review.trial;
  const counts = countsOf(review.trial);
  return html`${head}<p class="total">In ${review.runs === 1 ? "this project's one run" : `all ${review.runs} runs of this project`}: ${describeTrial(counts)} ${describeCorrections(counts)}</p>
<p class="note">Nothing is written until you confirm it.</p>
${remarks([...advice, ...advisoriesOn(review)])}
<p class="actions">${button({ is: "apply" }, `${review.before === undefined ? "Create" : "Apply to"} ${file}`)} ${button({ is: "cancel" }, "Cancel")}</p>
${differences("Would no longer run", stopped)}
${differences("Would run with other input", altered)}
${differences("Rescued", rescued)}
${section("What this cannot tell", "It asks no model and runs no tool.", html`<ul>${limits(review.unknown, change ?? {}).map((line) => html`<li>${line}</li>`)}</ul>`)}
${section(file, "A running proxy takes it from its next request. The library reads it with readConfig().", fileTable(review))}`
    .source;
}

function differences(title: string, all: readonly Difference[]): Markup | false {
  const alike = [...groupBy(all, ({ call }) => writeJson([call.sent, call.retry])).values()];
  const rows = alike
    .sort((a, b) => b.length - a.length)
    .slice(0, MAX_ROWS)
    .flatMap(([first, ...same]) => {
      if (!first) return [];
      const { event, sent } = first.call;
      const { line } = event.place;
      const link = button({ is: "open-event", run: event.run.path, line }, `line ${line}`);
      return html`<tr><td>${sent.name} <code>${shown(sent.arguments)}</code></td><td>${outcome(first.before)}</td><td>${outcome(first.after)}${retry(first)}</td><td class="count">${link}${same.length > 0 && ` and ${same.length} more`}<small>${event.run.id}</small></td></tr>`;
    });
  const note = [
    alike.length < all.length && "Equal calls share a row.",
    alike.length > MAX_ROWS && ` The commonest ${MAX_ROWS} of ${alike.length} rows are shown.`,
  ];
  const body = table(["The model sent", "Now", "With the change", "Event"], rows);
  return (
    all.length > 0 &&
    section(`${title}: ${plural(all.length, "call")}`, note, html`<div class="calls">${body}</div>`)
  );
}

function retry(difference: Difference): MarkupPart {
  const { retry: input } = difference.call;
  if (input === undefined) return false;
  return isSameAsRetry(difference)
    ? html`<small>The model's next call was the same.</small>`
    : html`<small>The model's next call differed: <code>${shown(input)}</code></small>`;
}

function outcome(rejudged: Rejudged): MarkupPart {
  if (rejudged.length === 0) return "stays in the text";
  return rejudged.map(({ verdict }) =>
    verdict.outcome === "invalid"
      ? html`${describeVerdict(verdict)}<small>${cut(verdict.issues[0]?.problem ?? "", MAX_SHOWN)}</small>`
      : html`<code>${shown(verdict.input)}</code><small>${describeVerdict(verdict)}</small>`,
  );
}

/** Long strings are cut one by one, or a file's content would hide the key that matters. */
function shown(value: unknown): string {
  const short = (_key: string, child: unknown): unknown =>
    typeof child === "string" ? cut(child, MAX_STRING) : child;
  const parsed = typeof value === "string" && value.length > MAX_SHOWN ? parseJson(value) : value;
  const text =
    typeof parsed === "object" && isShallow(parsed) ? JSON.stringify(parsed, short) : String(value);
  return cut(text, MAX_SHOWN);
}

/** A call that runs without a field that the model meant, or with a damaged value, is worse than one that is refused. */
function advisoriesOn({ trial }: ReadyReview): string[] {
  const messages = trial.rescued.flatMap(({ after }) =>
    after.flatMap(({ tool, verdict }) =>
      tool?.inputSchema && verdict.outcome !== "invalid"
        ? [
            ...adviseOnFields(tool.inputSchema, verdict.input, DEFAULT),
            ...adviseOnValues(verdict.input, undefined),
          ].map(({ message }) => message)
        : [],
    ),
  );
  return [...groupBy(messages, (message) => message)]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, MAX_ADVISORIES)
    .map(([message, { length }]) => `In ${plural(length, "rescued call")}: ${message}`);
}

function limits({ valid, uncaptured, beyondSample }: Untried, change: Settings): string[] {
  const ofValid = change.aliases
    ? "One that sends such a key where its field is optional would have it renamed too."
    : "This change alters none of them.";
  return [
    `Valid calls${valid === undefined ? "" : `, of which there were ${valid},`} have no events, and are not tried. ${ofValid}`,
    uncaptured > 0 &&
      `Not tried, for want of the arguments or the schema: ${plural(uncaptured, "call")}.`,
    beyondSample > 0 &&
      `Not tried, since the trial takes a sample: ${plural(beyondSample, "call")}.`,
    "That a call fits its schema does not prove that it is what the model meant.",
  ].filter((line) => line !== false);
}

function fileTable({ before, after }: ReadyReview): Markup {
  const lines = (text: string): Markup =>
    html`<pre>${text
      .trimEnd()
      .split(/\r?\n/)
      .map((line) => html`${line.replaceAll("\t", "  ")}\n`)}</pre>`;
  const row = html`<tr><td>${before === undefined ? "There is no such file." : lines(before)}</td><td>${lines(after)}</td></tr>`;
  return html`<div class="calls">${table(["Now", "With the change"], [row])}</div>`;
}
