import SCRIPT from "page:conversation";
import STYLE from "../../../media/conversation.css" with { type: "text" };
import { groupBy } from "../../core/collections";
import { plural } from "../../core/json";
import { failureKey } from "../findings/findings";
import type { Occurrence } from "../findings/occurrence";
import { occurrencesIn } from "../findings/occurrences";
import { describeOutcome, headline, nameOf } from "../findings/words";
import { isOnlyObserved } from "../follow/summary";
import { pageOf } from "../report/document";
import { actionButton, html, Markup, type MarkupPart } from "../report/markup";
import { icon } from "./icons";
import type { PageAction, SavedView, View } from "./protocol";
import { rowHtml } from "./rowHtml";
import { isFailure, type StepRow } from "./rows";
import { strip } from "./strip";
import { readRows, rowsIn, type Transcript } from "./transcript";

export interface PageOptions {
  hasActions: boolean;
  /** The finding that it was opened from, and which of its examples this is, from 0. */
  example?: { headline: string; index: number; count: number };
}

const MAX_CAUSES = 4;

const button = actionButton<PageAction>;

const RELATIONS = {
  branch: "It branches off",
  subagent: "It was started by a call in",
  continuation: "It goes on from the last answer of",
};

export function viewOf(
  transcript: Transcript,
  rows: readonly StepRow[],
  options: PageOptions,
): Omit<View, "key"> {
  return {
    head: headOf(transcript, rows, options).source,
    strip: strip(rows).source,
    rows: rows.map((row) => ({
      step: row.step.step,
      isFailure: isFailure(row) || undefined,
      tool: row.step.tool,
      version: `${row.mark} ${row.status.length} ${row.step.output?.step}`,
    })),
  };
}

/** The page, which in the editor is then sent its view. */
export function conversationPage(title: string, saved?: SavedView): string {
  const data = saved && JSON.stringify(saved).replaceAll("<", "\\u003c");
  const body = html`<div id="top"><div id="head"></div>
<div id="overview"><div id="strip"></div><div id="window"></div></div>
<nav aria-label="Find steps">
<button type="button" id="previous" title="Previous failure (Shift+F8, or P)">↑ Previous</button>
<button type="button" id="next" title="Next failure (F8, or N)">↓ Next failure</button>
<span id="count" class="note" role="status"></span>
<label><input type="checkbox" id="failures"> Only failures</label>
<select id="tool" aria-label="Tool"></select>
<input type="search" id="search" placeholder="Search" aria-label="Search this conversation">
</nav></div>
<main id="steps" tabindex="0"></main>
${data && html`<script type="application/json" id="saved">${new Markup(data)}</script>`}`;
  return pageOf({ title, body, style: STYLE, script: SCRIPT });
}

/** One self-contained file, which opens on the first failure. */
export async function savedPage(transcript: Transcript): Promise<string> {
  const { run, conversation } = transcript;
  const rows = rowsIn(transcript);
  const options = { hasActions: false, observed: isOnlyObserved(run) };
  const full = await readRows(transcript, rows);
  const view = { ...viewOf(transcript, rows, options), key: "", focus: firstFailureIn(rows) };
  const texts = Object.fromEntries(full.map((row) => [row.step.step, rowHtml(row, options)]));
  return conversationPage(`${nameOf(conversation)} of ${run.id}`, { view, html: texts });
}

/** An abort is no fault of the agent's, so any other failure comes first. */
export function firstFailureIn(rows: readonly StepRow[]): number | undefined {
  const failures = rows.filter(isFailure);
  return (failures.find(({ mark }) => mark !== "aborted") ?? failures[0])?.step.step;
}

function headOf(transcript: Transcript, rows: readonly StepRow[], options: PageOptions): Markup {
  const { run, conversation, note } = transcript;
  const { head, replies, calls, opening } = conversation;
  const { hasActions, example } = options;
  const link = (action: PageAction, label: string): MarkupPart =>
    hasActions ? button(action, label) : label;
  const facts = [
    describeOutcome(conversation),
    replies.findLast(({ model }) => model && model !== "unknown")?.model,
    plural(replies.length, "turn"),
    plural(calls, "call"),
  ].filter(Boolean);
  const others = hasActions && run.conversations.length > 1 && run.conversations.length;
  const parent =
    head.parent === undefined
      ? "an earlier conversation"
      : link({ is: "conversation", id: head.parent }, `conversation ${head.parent}`);
  return html`<h1><strong>${nameOf(conversation)}</strong> <span class="note">${opening}</span></h1>
<p class="note">${link({ is: "report" }, run.id)}${others && html` · ${button({ is: "pick-conversation" }, `${others} conversations…`)}`} · ${facts.join(" · ")}</p>
${head.relation && html`<p class="note">${RELATIONS[head.relation]} ${parent}.</p>`}
${note && html`<p class="note">${note}</p>`}
${example ? pagerOf(example) : causesOf(transcript, rows)}`;
}

function pagerOf({ headline: title, index, count }: NonNullable<PageOptions["example"]>): Markup {
  const pager =
    count > 1 &&
    html` <span class="pager">${button({ is: "example", by: -1 }, "‹ Previous")} example ${index + 1} of ${count} ${button({ is: "example", by: 1 }, "Next ›")}</span>`;
  return html`<p class="causes"><strong>${title}</strong>${pager}</p>`;
}

/** What went wrong here, each a link to its first example. */
function causesOf({ run, conversation }: Transcript, rows: readonly StepRow[]): MarkupPart {
  const marks = new Map(rows.map(({ step, mark }) => [step, mark]));
  const refused = rows
    .filter(({ mark, step }) => mark === "refused" && !step.cutOff)
    .map(
      ({ step }): Occurrence => ({
        cause: "malformed",
        tool: step.tool,
        message: step.summary ?? "",
        steps: [step],
      }),
    );
  const found = occurrencesIn(conversation, run.finished).filter(
    ({ cause }) => cause !== "never-recovered",
  );
  const weightOf = (own: Occurrence[]): number => own.filter(({ isUsers }) => !isUsers).length;
  const groups = [...groupBy([...refused, ...found], failureKey).values()].sort(
    (a, b) => weightOf(b) - weightOf(a),
  );
  const links = groups.slice(0, MAX_CAUSES).map(([first, ...more]) => {
    const [step] = first?.steps ?? [];
    return (
      first &&
      step &&
      html`<button type="button" data-go="${step.step}">${icon(marks.get(step) ?? "failed")}${headline(first)}${more.length > 0 && ` ×${more.length + 1}`}</button>`
    );
  });
  const rest =
    groups.length > MAX_CAUSES &&
    html`<span class="note">and ${groups.length - MAX_CAUSES} more</span>`;
  return links.length > 0 && html`<p class="causes">${links}${rest}</p>`;
}
