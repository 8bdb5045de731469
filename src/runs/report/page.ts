import { createHash } from "node:crypto";
import STYLE from "../../../media/report.css" with { type: "text" };
import SCRIPT from "../../../media/report.js" with { type: "text" };
import { plural } from "../../core/json";
import { newestFirst } from "../findRuns";
import type { Run } from "../run";
import { describeTally, slicesOf, tally } from "../tally";
import { failingFields, refusalReasons, repairKinds } from "./causes";
import { eventTable } from "./eventTable";
import { heatMap } from "./heatMap";
import { html, Markup, section } from "./markup";
import { comparison, trend } from "./trend";

const MAX_PROBLEMS = 20;

/** The report as one self-contained page. The events of `runs` must have been read. */
export function reportPage(runs: readonly Run[], shownIn: "editor" | "browser"): string {
  const ordered = runs.toSorted(newestFirst).reverse();
  const [later, earlier] = ordered.toReversed();
  const slices = ordered.flatMap(slicesOf);
  const groups = ordered.flatMap((run) => run.log.groups);
  const title = `Toolmend report: ${earlier || !later ? plural(runs.length, "run") : later.id}`;
  const policy = `default-src 'none'; style-src ${hashOf(STYLE)}; script-src ${hashOf(SCRIPT)}; base-uri 'none'; form-action 'none'`;
  return html`<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${new Markup(policy)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<svg class="patterns" aria-hidden="true"><pattern id="hatch" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="2.5" height="5"/></pattern></svg>
<main>
<h1>${title}</h1>
<p class="total">${describeTally(tally(slices))}</p>
<p class="note">Select a name or a cell to see its events. In a bar, the solid part is refused and the hatched part repaired.</p>
${problemList(ordered)}
${slices.length > 0 && heatMap(slices)}
${earlier && later && [comparison(earlier, later), trend(ordered)]}
${[refusalReasons(groups), repairKinds(slices), failingFields(groups)]}
${shownIn === "browser" && eventTable(ordered)}
</main>
<script>${new Markup(SCRIPT)}</script>
</body>
</html>
`.source;
}

function problemList(runs: readonly Run[]): Markup | false {
  const problems = runs.flatMap((run) =>
    run.problems.map(({ line, message }) => `${run.id}, line ${line}: ${message}`),
  );
  const items = problems.slice(0, MAX_PROBLEMS).map((problem) => html`<li>${problem}</li>`);
  return (
    problems.length > 0 &&
    section(
      plural(problems.length, "problem"),
      "The figures below may be incomplete.",
      html`<ul>${items}</ul>`,
    )
  );
}

function hashOf(source: string): string {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}
