import { createHash } from "node:crypto";
import BASE_STYLE from "../../../media/page.css" with { type: "text" };
import { iconSprites } from "../view/icons";
import { html, Markup } from "./markup";

/** One self-contained page. It loads nothing, and runs only its own script. */
export function pageOf(page: {
  title: string;
  body: Markup;
  style: string;
  script: string;
}): string {
  const { title, body, script } = page;
  const style = BASE_STYLE + page.style;
  const policy = `default-src 'none'; style-src ${hashOf(style)}; script-src ${hashOf(script)}; base-uri 'none'; form-action 'none'`;
  return html`<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${new Markup(policy)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Markup(style)}</style>
</head>
<body>
<svg class="patterns" aria-hidden="true"><pattern id="hatch" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="2.5" height="5"/></pattern>${iconSprites()}</svg>
${body}
<script>${new Markup(script)}</script>
</body>
</html>
`.source;
}

function hashOf(source: string): string {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}
