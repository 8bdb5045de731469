import type { Suggested } from "../../suggest/suggest";
import { suggestionKey } from "../../suggest/wording";
import type { Node } from "../runs/node";

/** What heads a run, or the tree across runs: one node for all its suggestions. */
export function suggestionNodes(parent: string, suggested: Suggested | undefined): Node[] {
  const id = `${parent}\nsuggestions`;
  const children = [
    ...(suggested?.problems ?? []).map(
      (problem): Node => ({ is: "problem", id: `${id}\n${problem.file}`, problem }),
    ),
    ...(suggested?.suggestions ?? []).map(
      (suggestion): Node => ({
        is: "suggestion",
        id: `${id}\n${suggestionKey(suggestion)}`,
        suggestion,
      }),
    ),
  ];
  return children.length > 0 ? [{ is: "suggestions", id, children }] : [];
}
