import user from "@vscode/codicons/src/icons/account.svg" with { type: "text" };
import ran from "@vscode/codicons/src/icons/check.svg" with { type: "text" };
import open from "@vscode/codicons/src/icons/circle-large.svg" with { type: "text" };
import refused from "@vscode/codicons/src/icons/circle-slash.svg" with { type: "text" };
import aborted from "@vscode/codicons/src/icons/debug-stop.svg" with { type: "text" };
import failed from "@vscode/codicons/src/icons/error.svg" with { type: "text" };
import rewrite from "@vscode/codicons/src/icons/fold.svg" with { type: "text" };
import system from "@vscode/codicons/src/icons/gear.svg" with { type: "text" };
import assistant from "@vscode/codicons/src/icons/hubot.svg" with { type: "text" };
import loop from "@vscode/codicons/src/icons/sync.svg" with { type: "text" };
import repaired from "@vscode/codicons/src/icons/tools.svg" with { type: "text" };
import { html, Markup } from "../report/markup";
import type { RowMark } from "./rows";

const ICONS: Record<RowMark, string> = {
  system,
  user,
  assistant,
  rewrite,
  ran,
  open,
  repaired,
  loop,
  aborted,
  refused,
  failed,
};

/** The editor's own icons, to stand once in a page. */
export function iconSprites(): Markup {
  const symbols = Object.entries(ICONS).map(([mark, svg]) =>
    svg
      .replace("<svg", `<symbol id="icon-${mark}"`)
      .replace(/ xmlns="[^"]*"/, "")
      .replace("</svg>", "</symbol>"),
  );
  return new Markup(symbols.join(""));
}

export function icon(mark: RowMark): Markup {
  return html`<svg class="icon ${mark}" aria-hidden="true"><use href="#icon-${mark}"/></svg>`;
}
