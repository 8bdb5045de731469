import { plural } from "../../core/json";
import {
  type FailureGroup,
  failureKey,
  mainFindings,
  type RunConversation,
} from "../findings/findings";
import type { Cause } from "../findings/occurrence";
import {
  describeCause,
  describeOutcome,
  describeTasks,
  factsOf,
  headline,
  nameOf,
  times,
} from "../findings/words";
import { icon } from "../view/icons";
import { isFailure, type RowMark, type StepRow } from "../view/rows";
import { strip } from "../view/strip";
import { rowsIn, transcriptOf } from "../view/transcript";
import { actionButton, bar, html, type Markup, type MarkupPart } from "./markup";
import type { Selection } from "./selection";

/** What a click on a finding or a conversation asks of the editor. */
export type ReportAction =
  { is: "finding"; finding: string } | { is: "conversation"; run: string; id: number };

const [SHOWN_FINDINGS, MAX_FINDINGS] = [6, 100];
const MAX_CONVERSATIONS = 6;

const CAUSE_MARKS: Record<Cause, RowMark> = {
  malformed: "refused",
  "tool-failed": "failed",
  loop: "loop",
  "never-recovered": "failed",
  aborted: "aborted",
  "cut-off": "failed",
  "prompt-cut": "failed",
  "provider-error": "failed",
};

export function findingList(
  all: readonly FailureGroup[],
  canOpen: boolean,
  remediesFor?: (cause: Selection) => Markup[],
): MarkupPart {
  const findings = mainFindings(all).slice(0, MAX_FINDINGS);
  const most = Math.max(...findings.map(({ count }) => count));
  const items = findings.map((finding) => {
    const { cause, count, selection } = finding;
    const title = link(
      canOpen && { is: "finding", finding: failureKey(finding) },
      headline(finding),
    );
    const facts = [describeCause(finding), ...factsOf(finding)].join(" · ");
    const tasks = describeTasks(finding);
    return html`<li class="${CAUSE_MARKS[cause]}"><p>${icon(CAUSE_MARKS[cause])}<strong>${title}</strong></p><div class="amount">${bar(count / most, 0)}<span>${times(count)}</span></div><p class="note">${facts}${tasks && html`<br>${tasks}`}</p>${selection && remediesFor?.(selection)}</li>`;
  });
  const rest = items.slice(SHOWN_FINDINGS);
  const more =
    rest.length > 0 &&
    html`<details><summary>${plural(rest.length, "more cause")}</summary><ol class="findings">${rest}</ol></details>`;
  return (
    items.length > 0 &&
    html`<section><h2>What went wrong <small>costliest first</small></h2><ol class="findings">${items.slice(0, SHOWN_FINDINGS)}</ol>${more}</section>`
  );
}

/** A saved report names conversations by number, and holds none of their text. */
export function conversationList(all: readonly RunConversation[], canOpen: boolean): MarkupPart {
  const drawn = all.map((place) => {
    const rows: StepRow[] = rowsIn(transcriptOf(place.run, place.conversation));
    return { ...place, rows, failures: rows.filter(isFailure).length };
  });
  const shown = drawn
    .sort((a, b) => b.failures - a.failures || b.rows.length - a.rows.length)
    .slice(0, MAX_CONVERSATIONS);
  const hasOneRun = all.every(({ run }) => run === all[0]?.run);
  const items = shown.map(({ run, conversation, rows, failures }) => {
    const action = canOpen && ({ is: "conversation", run: run.path, id: conversation.id } as const);
    const facts = [
      !hasOneRun && run.id,
      describeOutcome(conversation),
      plural(failures, "failure"),
    ];
    return html`<li><p>${link(action, nameOf(conversation))} <span class="note">${facts.filter(Boolean).join(" · ")}</span></p>${link(action, strip(rows))}</li>`;
  });
  const which =
    all.length > shown.length && `the ${shown.length} of ${all.length} with most failures`;
  return (
    items.length > 0 &&
    html`<section><h2>Conversations <small>${which}</small></h2><ol class="conversations">${items}</ol></section>`
  );
}

function link(action: ReportAction | false, content: MarkupPart): MarkupPart {
  return action ? actionButton(action, content) : content;
}
