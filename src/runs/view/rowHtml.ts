import { stripVTControlCharacters } from "node:util";
import { plural } from "../../core/json";
import { actionButton, html, type Markup, type MarkupPart, verbatim } from "../report/markup";
import { diffBlock, indentArguments } from "../report/textBlocks";
import { fieldsIn } from "./fields";
import { icon } from "./icons";
import type { StepAction } from "./protocol";
import { describeMessage, describePlace, isFailure } from "./rows";
import type { FullRow } from "./transcript";

export interface RowOptions {
  /** Toolmend changed nothing in the run. */
  observed: boolean;
  /** The page is in the editor, which can act on a step. */
  hasActions: boolean;
  /** What to change about a row's call. */
  remediesFor?(row: FullRow): MarkupPart;
}

/** How many lines of a text show before its fold, and after. */
type Fold = [head: number, tail: number];

const FOLDS: Record<"message" | "aside" | "failure", Fold> = {
  message: [14, 0],
  aside: [3, 0],
  // A command says at its end why it failed.
  failure: [6, 6],
};
/** A longer line counts as several. */
const LINE_LENGTH = 140;

export function rowHtml(row: FullRow, options: RowOptions): string {
  const { step, mark, title, status } = row;
  const kind = step.type === "call" || step.type === "result" ? "call" : "words";
  const body = kind === "call" ? callBody(row, options) : wordsBody(row);
  const head = html`${icon(mark)}<h2>${title}</h2><span class="status">${status.join(" · ")}</span><span class="place">${describePlace(step)}</span>`;
  return html`<article class="step ${kind} ${mark} ${isFailure(row) && "failure"}" data-step="${step.step}" tabindex="-1"><header>${head}</header>${body}${options.hasActions && actionsOf(row)}</article>`
    .source;
}

function wordsBody({ own: { type, text, reasoning, length, detail } }: FullRow): MarkupPart {
  const fold = type === "system" || type === "compaction" ? FOLDS.aside : FOLDS.message;
  return [
    reasoning &&
      html`<details class="reasoning"><summary>Reasoning</summary>${folded(reasoning, FOLDS.message)}</details>`,
    text ? folded(text, fold) : lengthNote(length),
    detail && part("Most likely at fault", folded(detail, fold)),
  ];
}

function callBody(row: FullRow, { observed, remediesFor }: RowOptions): MarkupPart {
  const { step, own, output, sent } = row;
  const { repaired, message } = own;
  const fold = output?.result === "failed" ? FOLDS.failure : FOLDS.aside;
  return [
    sent === undefined || repaired === undefined
      ? sent !== undefined && argumentsOf(sent)
      : part(
          "Before and after the repair",
          diffBlock(indentArguments(sent), indentArguments(repaired)),
        ),
    changeOf(row),
    message && part(describeMessage(step, observed), folded(message, FOLDS.message)),
    output?.text ? part("Result", folded(output.text, fold), "result") : lengthNote(output?.length),
    remediesFor?.(row),
  ];
}

function argumentsOf(sent: string): MarkupPart {
  const fields = fieldsIn(sent);
  if (!fields) return sent.trim() !== "" && part("Arguments, as sent", folded(sent, FOLDS.failure));
  const items = fields.map(
    ([name, value]) => html`<dt>${name}</dt><dd>${folded(value, FOLDS.failure)}</dd>`,
  );
  return fields.length > 0 && html`<dl>${items}</dl>`;
}

function changeOf({ step, previous, sent, sentBefore }: FullRow): MarkupPart {
  if (previous?.digest !== undefined && previous.digest === step.digest)
    return html`<p class="note">The same arguments as the last try.</p>`;
  if (sent === undefined || sentBefore === undefined) return false;
  const diff = diffBlock(indentArguments(sentBefore), indentArguments(sent));
  return html`<details class="change"${previous?.verdict === "invalid" && " open"}><summary>What changed since the last try</summary>${diff}</details>`;
}

function part(label: string, body: MarkupPart, kind?: string): Markup {
  return html`<section class="${kind}"><h3>${label}</h3>${body}</section>`;
}

function lengthNote(length: number | undefined): MarkupPart {
  return (
    Boolean(length) && html`<p class="note">${plural(length ?? 0, "character")}, not recorded.</p>`
  );
}

function folded(logged: string, [head, tail]: Fold): Markup {
  const text = stripVTControlCharacters(logged).replace(/^\s*\n|\s+$/g, "");
  const lines = text.match(new RegExp(`[^\\n]{1,${LINE_LENGTH}}\\n?|\\n`, "gu")) ?? [];
  const block = (some: string[]): MarkupPart =>
    some.length > 0 && html`<pre>${verbatim(some.join("").replace(/\n$/, ""))}</pre>`;
  if (lines.length <= head + tail + 2) return html`<div class="text">${block(lines)}</div>`;
  const middle = lines.slice(head, lines.length - tail);
  const more = `${middle.join("").length.toLocaleString("en")} more characters`;
  return html`<div class="text">${block(lines.slice(0, head))}<details><summary>${more}</summary>${block(middle)}</details>${block(lines.slice(lines.length - tail))}</div>`;
}

function actionsOf({ step, sent }: FullRow): MarkupPart {
  const button = (is: StepAction["is"], label: string): Markup =>
    actionButton({ is, step: step.step }, label);
  const source = button("source", "Open Source Line");
  if (step.type !== "call") return html`<footer>${source}</footer>`;
  const saving = sent !== undefined && [
    button("test", "Create Test"),
    button("fixture", "Save as Fixture"),
  ];
  return html`<footer>${saving}${button("schema", "Open Schema")}${source}</footer>`;
}
