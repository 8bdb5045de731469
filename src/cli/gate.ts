import { appendFile } from "node:fs/promises";
import { printable } from "../io/printable";
import type { Problem } from "../io/problem";
import { countOnce } from "../runs/countOnce";
import { readAllEvents } from "../runs/findRuns";
import { checkLimit, compare, type GateCheck, LIMIT_RULE, parseLimit } from "../runs/gate/gate";
import { ratesOf } from "../runs/gate/measures";
import { cannotWrite, EXIT, UsageError } from "./command";
import { openRuns } from "./openRuns";
import { jsonText, paint, print, shownPath } from "./terminal";

interface GateOptions {
  limit?: string[];
  baseline?: string[];
  markdown?: string;
  json?: boolean;
}

const WORDS = { worse: "Worse", unknown: "Could not tell", better: "Better", fine: "Fine" };
const COLOURS = { worse: "red", unknown: "yellow", better: "green", fine: "green" } as const;
const STATUSES = { worse: EXIT.failed, unknown: EXIT.unusable, better: EXIT.ok, fine: EXIT.ok };

/** Says whether the runs at `paths` keep their limits, and are no worse than a baseline. */
export async function gate(paths: readonly string[], options: GateOptions): Promise<number> {
  const limits = (options.limit ?? []).map((written) => {
    const limit = parseLimit(written);
    if (!limit) throw new UsageError(`--limit ${LIMIT_RULE}.`);
    return limit;
  });
  const [all, baseline] = await Promise.all([openRuns(paths), openRuns(options.baseline ?? [])]);
  // The baseline often lies among the runs.
  const runs = all.runs.filter(({ path }) => !baseline.runs.some((run) => run.path === path));
  await readAllEvents([...runs, ...baseline.runs]);
  const sides = [runs, baseline.runs].map(countOnce);
  const [now = [], before = []] = sides.map(ratesOf);
  const problems = [
    ...all.missing,
    ...baseline.missing,
    ...sides.flatMap((side) => side.runs).flatMap((run) => run.problems),
  ];
  const judged = [
    ...limits.map((limit) => checkLimit(limit, now)),
    ...(options.baseline ? compare(before, now) : []),
  ];
  const empty: GateCheck = { is: "unknown", why: "The runs hold no call and no request." };
  const ranks = Object.keys(WORDS);
  const checks = [
    ...(now.length > 0 ? judged : [empty]),
    ...problems.slice(0, 5).map(checkOf),
  ].sort((a, b) => ranks.indexOf(a.is) - ranks.indexOf(b.is));
  const verdict = checks[0]?.is ?? "unknown";

  await print(options.json ? `${jsonText({ verdict, checks }, 2)}\n` : checks.map(lineOf).join(""));
  const { markdown } = options;
  if (markdown !== undefined)
    await appendFile(markdown, markdownOf(verdict, checks)).catch(cannotWrite(markdown));
  return STATUSES[verdict];
}

function checkOf({ file, line, message }: Problem): GateCheck {
  return { is: "unknown", why: `${shownPath(file)}:${line}: ${message}` };
}

function subjectOf({ cause, tool }: GateCheck): string {
  return [cause, tool].filter(Boolean).join(" in ");
}

function lineOf(check: GateCheck): string {
  const words = [subjectOf(check), check.why].filter(Boolean).join(": ");
  return `${paint(COLOURS[check.is], `${WORDS[check.is]}:`)} ${printable(words)}\n`;
}

function markdownOf(verdict: GateCheck["is"], checks: readonly GateCheck[]): string {
  // A model may have made up a tool's name. In a span of code, GitHub makes no link or mention of it.
  const code = (text: string): string =>
    text && `\`${printable(text).replaceAll("`", "'").replaceAll("|", "\\|")}\``;
  const rows = checks.map(
    (check) => `| ${WORDS[check.is]} | ${code(subjectOf(check))} | ${code(check.why)} |`,
  );
  return [
    `### Toolmend: ${WORDS[verdict].toLowerCase()}`,
    "",
    "| Verdict | Cause | Figures |",
    "| --- | --- | --- |",
    ...rows,
    "",
    "",
  ].join("\n");
}
