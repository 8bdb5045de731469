import { groupBy } from "../../core/collections";
import { UserError } from "../../io/problem";
import { countedSlices } from "../../runs/countOnce";
import type { Run } from "../../runs/run";
import { describeTally, tally } from "../../runs/tally";
import { pick } from "../questions";
import { asText } from "../ui";
import type { Grouping, ViewOptions } from "./node";
import type { RunStore } from "./store";

export async function pickRun(
  store: RunStore,
  placeHolder: string,
  runs = store.runs,
): Promise<Run> {
  const items = runs.map((run) => ({
    run,
    label: asText(run.id),
    description: asText(
      [new Date(run.time).toLocaleString(), store.markOf(run)].filter(Boolean).join(" · "),
    ),
  }));
  return (await pick(items, placeHolder)).run;
}

/** Asks for as many as `given` lacks of two. */
export async function pickRunsToCompare(
  store: RunStore,
  given: readonly Run[],
): Promise<readonly Run[]> {
  if (given.length > 1) return given;
  if (store.runs.length < 2) throw new UserError("It takes two runs to compare.");
  const first = given[0] ?? (await pickRun(store, "Compare this run…"));
  const others = store.runs.filter((run) => run !== first);
  return [first, await pickRun(store, `Compare ${asText(first.id)} with…`, others)];
}

export async function pickModels(store: RunStore): Promise<[string, string]> {
  const items = [...groupBy(countedSlices(store.counted), ({ model }) => model)].map(
    ([model, own]) => ({ model, label: asText(model), description: describeTally(tally(own)) }),
  );
  if (items.length < 2) throw new UserError("It takes two models to compare.");
  const first = await pick(items, "Take this model as the baseline…");
  const others = items.filter((item) => item !== first);
  const second = await pick(others, `Compare ${first.label} with…`);
  return [first.model, second.model];
}

export async function pickGrouping(now: ViewOptions): Promise<Partial<ViewOptions>> {
  const names: Record<Grouping, string> = {
    step: "Step and worker",
    model: "Model",
    tool: "Tool",
    repair: "Repair",
  };
  const items = [false, true].flatMap((acrossRuns) =>
    (Object.keys(names) as Grouping[]).map((groupBy) => {
      const current = groupBy === now.groupBy && acrossRuns === now.acrossRuns;
      return {
        label: names[groupBy],
        description: `${acrossRuns ? "across all runs" : "in each run"}${current ? " (current)" : ""}`,
        change: { groupBy, acrossRuns },
      };
    }),
  );
  return (await pick(items, "Group by", { matchOnDescription: true })).change;
}
