import { type Change, diffLines, diffWordsWithSpace } from "diff";
import { applyEdits, format } from "jsonc-parser";
import { cut, parseJson } from "../../core/json";
import { nestsTooDeep } from "../../json/nesting";
import { html, type Markup, type MarkupPart } from "./markup";

const MAX_CHARACTERS = 20_000;
/** Texts that differ by more lines or words are shown whole, one under the other. */
const MAX_EDITS = 500;
const CONTEXT_LINES = 3;

/** Arguments that parse, a field on each line. Each token stays as it was written. */
export function indentArguments(text: string): string {
  if (text.length > MAX_CHARACTERS || nestsTooDeep(text) || parseJson(text) === undefined) {
    return text;
  }
  return applyEdits(text, format(text, undefined, { insertSpaces: true, tabSize: 2, eol: "\n" }));
}

/** One text against another, with the changed words of a changed line marked. */
export function diffBlock(before: string, after: string): Markup {
  const [old = "", now = ""] = [before, after].map((text) => `${cut(text, MAX_CHARACTERS)}\n`);
  const changes = diffLines(old, now, { maxEditLength: MAX_EDITS }) ?? [
    { value: old, removed: true, added: false, count: 0 },
    { value: now, removed: false, added: true, count: 0 },
  ];
  const parts = changes.map((change, at) => {
    if (!change.added && !change.removed) return unchanged(linesOf(change.value));
    const [removed, added] = change.removed ? [change, changes[at + 1]] : [changes[at - 1], change];
    const words =
      removed?.removed && added?.added
        ? diffWordsWithSpace(removed.value, added.value, { maxEditLength: MAX_EDITS })
        : undefined;
    return changed(change, words);
  });
  return html`<pre class="diff">${parts}</pre>${cutNote(before, after)}`;
}

function unchanged(lines: string[]): MarkupPart {
  const row = (line: string): Markup => html`<span>${line}</span>`;
  const hidden = lines.length - 2 * CONTEXT_LINES;
  if (hidden < 2) return lines.map(row);
  return [
    lines.slice(0, CONTEXT_LINES).map(row),
    html`<span class="note">… ${hidden} lines are the same …</span>`,
    lines.slice(-CONTEXT_LINES).map(row),
  ];
}

function changed({ value, added: isNew }: Change, words: Change[] | undefined): MarkupPart {
  const own = words?.filter(({ added, removed }) => !(isNew ? removed : added));
  const lines: MarkupPart[][] = [[]];
  for (const word of own ?? [{ value, added: false, removed: false }]) {
    for (const [at, piece] of word.value.split("\n").entries()) {
      if (at > 0) lines.push([]);
      const isMarked = (word.added || word.removed) && piece.trim() !== "";
      lines.at(-1)?.push(isMarked ? html`<mark>${piece}</mark>` : piece);
    }
  }
  return lines
    .slice(0, -1)
    .map((line) => (isNew ? html`<ins>${line}</ins>` : html`<del>${line}</del>`));
}

function linesOf(text: string): string[] {
  return text.replace(/\n$/, "").split("\n");
}

function cutNote(...texts: string[]): MarkupPart {
  return (
    texts.some((text) => cut(text, MAX_CHARACTERS) !== text) &&
    html`<p class="note">Only the first ${MAX_CHARACTERS.toLocaleString("en")} characters are here. The run has them all.</p>`
  );
}
