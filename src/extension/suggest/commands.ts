import type { Selection } from "../../runs/report/selection";
import type { Node } from "../runs/node";
import { pickEvent } from "../runs/pickEvent";
import type { Services } from "../services";
import { runsOfToolsFile } from "./toolsFileRuns";
import { showEvents } from "./trials";

export function suggestionCommands({
  store,
  trials,
}: Services): Record<string, (...args: never[]) => unknown> {
  return {
    "toolmend.trySuggestion": (node?: Node) =>
      node?.is === "suggestion" ? trials.try(node.suggestion) : trials.pick(),
    "toolmend.runs.suggestionEvents": (node: Node) =>
      node.is === "suggestion" && showEvents(node.suggestion),
    // The lenses and hovers of a tools file.
    "toolmend.tools.try": (path: string, key: string) =>
      trials.act(runsOfToolsFile(path, store), { is: "try", key }),
    "toolmend.tools.events": async (path: string, selection: Selection) => {
      const runs = runsOfToolsFile(path, store);
      await store.readAll(runs);
      await pickEvent(runs, selection);
    },
  };
}
