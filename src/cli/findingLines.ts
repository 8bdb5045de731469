import { plural } from "../core/json";
import { printable } from "../io/printable";
import type { CountedRuns } from "../runs/countOnce";
import { countedConversations, failuresOf, mainFindings } from "../runs/findings/findings";
import {
  describeCause,
  describeSteps,
  describeTasks,
  factsOf,
  headline,
  times,
} from "../runs/findings/words";
import { paint, shownPath } from "./terminal";

const MAX_FINDINGS = 5;

/** What went wrong in some runs, in a few lines. */
export function findingLines(counted: CountedRuns, all = failuresOf(counted)): string {
  const conversations = countedConversations(counted);
  const findings = mainFindings(all);
  const total = conversations.length > 0 ? [describeSteps(conversations, all)] : [];
  const listed = findings.slice(0, MAX_FINDINGS).flatMap((finding) => {
    const facts = [describeCause(finding), ...factsOf(finding)].join(" · ");
    const details = [facts, describeTasks(finding)].flatMap((line) => line ?? []);
    return [
      `  ${printable(headline(finding))}, ${times(finding.count)}`,
      ...details.map((line) => `    ${paint("dim", line)}`),
    ];
  });
  const rest = findings.length - MAX_FINDINGS;
  const { run, conversation } = findings[0]?.examples()[0] ?? {};
  const lines = [
    ...total,
    ...(listed.length > 0 ? [paint("bold", "What went wrong"), ...listed] : []),
    ...(rest > 0 ? [`  … and ${plural(rest, "more cause")}, in \`stats --json\`.`] : []),
    ...(run && conversation
      ? [`To see the first: toolmend show ${quoted(run.path)} --conversation ${conversation.id}`]
      : []),
  ];
  return lines.length > 0 ? `${lines.join("\n")}\n\n` : "";
}

function quoted(path: string): string {
  const shown = printable(shownPath(path));
  return /^[\w./\\:-]+$/.test(shown) ? shown : `'${shown.replaceAll("'", "'\\''")}'`;
}
