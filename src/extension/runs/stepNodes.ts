import { type CountedRuns, countOnce } from "../../runs/countOnce";
import {
  type FailureGroup,
  failureKey,
  failuresOf,
  mainFindings,
} from "../../runs/findings/findings";
import type { Run } from "../../runs/run";
import { shownFindings } from "./filter";
import type { Node, ViewOptions } from "./node";

/** A run gives the same list of workers until it changes. */
const known = new WeakMap<object, FailureGroup[]>();

export function findingsIn(run: Run): FailureGroup[] {
  const findings = known.get(run.workers) ?? mainFindings(failuresOf(countOnce([run])));
  known.set(run.workers, findings);
  return findings;
}

/** What heads a run's rows: what went wrong, and its conversations. */
export function stepNodes(
  run: Run,
  options: ViewOptions,
): { findings: Node[]; conversations: Node[] } {
  const { path, conversations } = run;
  const group: Node = { is: "conversations", id: `${path}\nconversations`, run };
  return {
    findings: findingsNode(path, shownFindings(findingsIn(run), options)),
    conversations: conversations.length > 1 ? [group] : stepChildren(group),
  };
}

export function findingsAcross(counted: CountedRuns, options: ViewOptions): Node[] {
  return findingsNode("all", shownFindings(mainFindings(failuresOf(counted)), options));
}

export function stepChildren(node: Node): Node[] {
  if (node.is === "findings")
    return node.findings.map((finding) => ({
      is: "finding",
      id: `${node.id}\n${failureKey(finding)}`,
      finding,
    }));
  if (node.is !== "conversations") return [];
  const { id, run } = node;
  return run.conversations.map((conversation) => ({
    is: "conversation",
    id: `${id}\n${conversation.id}`,
    run,
    conversation,
  }));
}

function findingsNode(parent: string, findings: FailureGroup[]): Node[] {
  return findings.length > 0 ? [{ is: "findings", id: `${parent}\nfindings`, findings }] : [];
}
