import * as vscode from "vscode";
import { explainCode } from "../../check/catalog";
import { cut, plural } from "../../core/json";
import { describeDetail, UNKNOWN } from "../../runs/detailLine";
import type { FailureGroup } from "../../runs/findings/findings";
import {
  describeCause,
  describeTasks,
  factsOf,
  headline,
  nameOf,
  times,
} from "../../runs/findings/words";
import { endingsIn, isOnlyObserved } from "../../runs/follow/summary";
import { describeEnd, describeEndings } from "../../runs/follow/words";
import { describeRate } from "../../runs/rates";
import { describeGaps } from "../../runs/resent";
import { describeTally, hasFailures, type Tally, tally } from "../../runs/tally";
import { detailsOf } from "../../suggest/wording";
import { asText } from "../ui";
import type { Level, Node } from "./node";
import { describeConversation, failuresIn } from "./pickConversation";
import { findingsIn } from "./stepNodes";
import { sumOf } from "./tree";

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
const RED = new vscode.ThemeColor("problemsErrorIcon.foreground");
const AMBER = new vscode.ThemeColor("problemsWarningIcon.foreground");
const BULB = new vscode.ThemeColor("editorLightBulb.foreground");
const REFUSED = new vscode.ThemeIcon("circle-slash", RED);
const FAILED = new vscode.ThemeIcon("error", RED);
const REPAIRED = new vscode.ThemeIcon("wrench", AMBER);
const WARNING = new vscode.ThemeIcon("warning", AMBER);
const SUGGESTED = new vscode.ThemeIcon("lightbulb", BULB);
const CAUSE_ICONS: Partial<Record<FailureGroup["cause"], vscode.ThemeIcon>> = {
  loop: new vscode.ThemeIcon("sync", AMBER),
  aborted: new vscode.ThemeIcon("debug-stop", AMBER),
  malformed: REFUSED,
};
const LEVEL_ICONS: Record<Level, string> = {
  step: "list-ordered",
  worker: "hubot",
  model: "chip",
  tool: "tools",
  kind: "wrench",
};

interface Look {
  label: string;
  description?: string;
  /** Lines of plain text. */
  tooltip?: (string | false | undefined)[];
  icon?: vscode.ThemeIcon;
  state?: vscode.TreeItemCollapsibleState;
  context?: string;
  command?: string;
}

/** `isOpen`: a run starts out open, as the only one on show does. */
export function itemFor(node: Node, isOpen: boolean): vscode.TreeItem {
  const {
    label,
    description,
    tooltip,
    icon,
    state = None,
    context = node.is,
    command,
  } = lookOf(node, isOpen);
  const item = new vscode.TreeItem(asText(label), state);
  item.id = node.id;
  item.description = description && asText(description);
  item.tooltip = tooltip?.flatMap((line) => (line ? [asText(line)] : [])).join("\n");
  item.iconPath = icon;
  item.contextValue = context;
  item.command = command ? { command, title: "Open", arguments: [node] } : undefined;
  return item;
}

function lookOf(node: Node, isOpen: boolean): Look {
  switch (node.is) {
    case "run":
      return { ...runLook(node), state: isOpen ? Expanded : Collapsed };
    case "group":
      return groupLook(node);
    case "row":
      return rowLook(node);
    case "event": {
      const { place, group, run } = node;
      const time = place.time === undefined ? [] : [new Date(place.time).toLocaleTimeString()];
      const end = describeEnd(node, isOnlyObserved(run));
      const where = node.id.startsWith("all\n") ? [run.id] : [];
      const { tool, outcome } = group.detail;
      return {
        label: `${tool}: ${describeDetail(group.detail) || (outcome === "invalid" ? "refused" : outcome)}`,
        description: [end, ...where, ...time, `${node.nth} of ${node.total}`].join(" · "),
        icon: new vscode.ThemeIcon(place.captured ? "json" : "note"),
        context: place.captured ? "event captured" : "event",
        command: "toolmend.runs.openEvent",
      };
    }
    case "findings":
      return {
        label: "What went wrong",
        description: plural(node.findings.length, "cause"),
        icon: WARNING,
        state: Expanded,
      };
    case "finding":
      return findingLook(node.finding);
    case "conversations":
      return {
        label: "Conversations",
        description: String(node.run.conversations.length),
        icon: new vscode.ThemeIcon("comment-discussion"),
        state: Collapsed,
      };
    case "conversation":
      return conversationLook(node);
    case "suggestions": {
      const count = node.children.filter(({ is }) => is === "suggestion").length;
      const isBroken = count < node.children.length;
      return {
        label: "What to change",
        description: isBroken ? "toolmend.json cannot be read" : plural(count, "suggestion"),
        icon: isBroken ? WARNING : SUGGESTED,
        state: Collapsed,
      };
    }
    case "suggestion": {
      const { action, message, change } = node.suggestion;
      return {
        label: action,
        description: message,
        tooltip: [`${message}.`, ...detailsOf(node.suggestion)],
        icon: change ? SUGGESTED : new vscode.ThemeIcon("info"),
        command: "toolmend.trySuggestion",
      };
    }
    case "problem": {
      const { file, line, message } = node.problem;
      const label = file.endsWith(".json") ? message : `Line ${line}: ${message}`;
      return {
        label,
        tooltip: [message, `${file}:${line}`],
        icon: WARNING,
        command: "toolmend.runs.open",
      };
    }
    case "note":
      return { label: node.label, icon: new vscode.ThemeIcon("info") };
    case "more":
      return {
        label: "Show more…",
        description: `${node.left} left`,
        icon: new vscode.ThemeIcon("ellipsis"),
        command: "toolmend.runs.open",
      };
  }
}

function findingLook(finding: FailureGroup): Look {
  const { cause, count } = finding;
  return {
    label: headline(finding),
    description: times(count),
    tooltip: [
      `${headline(finding)}, ${times(count)}`,
      describeCause(finding),
      ...factsOf(finding),
      describeTasks(finding),
    ],
    icon: CAUSE_ICONS[cause] ?? FAILED,
    command: "toolmend.runs.open",
  };
}

function conversationLook({ run, conversation }: Extract<Node, { is: "conversation" }>): Look {
  const { head, opening } = conversation;
  const failures = failuresIn(run, conversation);
  return {
    label: head.name ?? (opening ? cut(opening, 60) : nameOf(conversation)),
    description: describeConversation(conversation, failures),
    tooltip: [nameOf(conversation), opening],
    icon: new vscode.ThemeIcon("comment", failures > 0 ? RED : undefined),
    command: "toolmend.runs.open",
  };
}

function runLook({ run, slices, mark }: Extract<Node, { is: "run" }>): Look {
  const counts = tally(slices);
  const { problems, file, finished } = run;
  const unread = run.isBehind && !run.hasEvents && !hasFailures(counts) && !counts.rate;
  const summary = unread ? "events not read yet" : describeTally(counts);
  const failed = findingsIn(run).reduce(
    (sum, { cause, count }) => sum + (cause === "tool-failed" ? count : 0),
    0,
  );
  const marks = [
    file?.imported && "imported",
    ...(file?.resent ? describeGaps(file.resent) : []),
    file?.finished === false && "unfinished",
    problems.length > 0 && plural(problems.length, "problem"),
  ];
  return {
    label: run.id,
    description: [
      mark,
      file?.watched && "only watched",
      failed > 0 && `${failed} failed`,
      summary,
      ...marks,
    ]
      .filter(Boolean)
      .join(" · "),
    tooltip: [
      run.path,
      `Started ${new Date(run.time).toLocaleString()}`,
      unread ? summary : describeTally(counts, describeRate),
      isOnlyObserved(run) && "Nothing was changed. The counts say what Toolmend would have done.",
      mark &&
        "Figures across runs leave out the sample and what was asked again, and count no call twice.",
      !file && "There is no readable run.json, so the rows come from the events.",
      problems[0]?.message,
    ],
    icon:
      problems.length > 0
        ? WARNING
        : new vscode.ThemeIcon(file?.imported ? "history" : finished ? "play-circle" : "pulse"),
  };
}

function groupLook({ id, level, label, slices }: Extract<Node, { is: "group" }>): Look {
  const counts = tally(slices);
  const failing = hasFailures(counts);
  const providers =
    level === "worker" ? [...new Set(slices.flatMap(({ worker }) => worker.provider ?? []))] : [];
  const summary = slices.length === 0 ? "no worker runs" : describeCounts(counts, level);
  const opens = level === "step" ? slices.length > 0 : failing;
  return {
    label,
    description: [summary, ...providers].join(" · "),
    tooltip: [
      label,
      summary,
      ...providers,
      level === "kind" && counts.repairs > 0 && explainCode(label),
    ],
    icon:
      level === "kind" && counts.refused > 0 ? REFUSED : new vscode.ThemeIcon(LEVEL_ICONS[level]),
    state: !opens ? None : failing && !id.startsWith("all\n") ? Expanded : Collapsed,
  };
}

/** Within one kind, each count is one call. */
function describeCounts(counts: Tally, level: Level): string {
  return level === "kind"
    ? plural(counts.refused + counts.aborted + counts.repairs, "call")
    : describeTally(counts);
}

function rowLook({ rows }: Extract<Node, { is: "row" }>): Look {
  const { model, tool, outcome, kind, count } = sumOf(rows);
  const refused = outcome === "invalid";
  const observed = rows.every(({ run }) => isOnlyObserved(run));
  const endings = endingsIn([...new Set(rows.flatMap(({ row }) => row.groups))]);
  const isFollowed = endings.recovered + endings.refusedAgain + endings.abandoned > 0;
  const were = observed ? "would have been" : count === 1 ? "was" : "were";
  const ambiguous = rows.some(({ row }) => row.ambiguous);
  const captured = rows.some(({ row }) =>
    row.groups.some(({ events }) => events.some((event) => event.captured)),
  );
  return {
    label: tool,
    description: [
      `${count} × ${refused ? `${observed ? "would be " : ""}refused` : (kind ?? "repaired")}`,
      isFollowed && !ambiguous && describeEndings(endings),
      // Beside the endings, a bare "unknown" would read as one of them.
      model === UNKNOWN ? "unknown model" : model,
      ambiguous && "events ambiguous",
    ]
      .filter(Boolean)
      .join(" · "),
    tooltip: [
      `${plural(count, "call")} of ${model} to ${tool} ${were} ${refused ? "refused" : "repaired"}.`,
      kind && `${kind}: ${explainCode(kind)}`,
      ambiguous && "The events fit the same row of another worker run too. Both list all of them.",
      rows.some(({ row }) => row.counter === undefined) && "Counted from the events.",
    ],
    icon: refused ? REFUSED : REPAIRED,
    state: Collapsed,
    context: captured ? "row captured" : "row",
  };
}
