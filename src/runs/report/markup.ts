import { printable } from "../../io/printable";
import type { Selection } from "./selection";

/** Text that is known to be HTML. Only `html` makes it, so a name from a run never becomes markup. */
export class Markup {
  constructor(readonly source: string) {}
}

export type MarkupPart = Markup | string | number | false | undefined | readonly MarkupPart[];

export function html(literals: TemplateStringsArray, ...parts: MarkupPart[]): Markup {
  return new Markup(
    literals.reduce((source, literal, index) => source + render(parts[index - 1]) + literal),
  );
}

function render(part: MarkupPart): string {
  if (part instanceof Markup) return part.source;
  if (part === false || part === undefined) return "";
  if (typeof part === "object") return part.map(render).join("");
  return printable(String(part)).replace(
    /[&<>"']/g,
    (character) => `&#${character.charCodeAt(0)};`,
  );
}

/** Text with its line ends and tabs, for an element that keeps white space. */
export function verbatim(text: string): Markup {
  const pieces = text.replaceAll("\r\n", "\n").split(/([\n\t]+)/);
  return new Markup(pieces.map((piece, at) => (at % 2 ? piece : render(piece))).join(""));
}

/** A button that leads to the selected events. */
export function eventsButton(selection: Selection, content: MarkupPart, label?: string): Markup {
  const named = label !== undefined && html` aria-label="${label}"`;
  return html`<button type="button" data-select="${JSON.stringify(selection)}"${named}>${content}</button>`;
}

/** A button whose `action` the page hands to the editor. */
export function actionButton<Action>(action: Action, content: MarkupPart): Markup {
  return html`<button type="button" data-action="${JSON.stringify(action)}">${content}</button>`;
}

export function section(title: string, note: MarkupPart, body: MarkupPart): Markup {
  return html`<section><h2>${title}</h2><p class="note">${note}</p>${body}</section>`;
}

export function table(headings: readonly MarkupPart[], rows: readonly Markup[]): Markup {
  const head = headings.map((heading) => html`<th scope="col">${heading}</th>`);
  return html`<div class="scroll"><table><thead><tr>${head}</tr></thead><tbody>${rows}</tbody></table></div>`;
}

/** A bar whose refused part is solid and whose repaired part is hatched. Both are shares of its width. */
export function bar(refused: number, repaired: number): Markup {
  const [solid, hatched] = [refused, repaired].map((share) => `${(share * 100).toFixed(1)}%`);
  return html`<svg class="bar" aria-hidden="true"><rect class="refused" width="${solid}" height="100%"/><rect class="repaired" x="${solid}" width="${hatched}" height="100%"/></svg>`;
}
