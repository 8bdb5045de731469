import { groupBy } from "../../core/collections";
import { refusalsFirst, rowKey, sumRows } from "../../runs/rows";
import type { Run, RunEvent } from "../../runs/run";
import type { StatsRow } from "../../runs/runFile";
import { hasFailures, type Slice, type Tally, tally, worstFirst } from "../../runs/tally";
import type { RunGroup } from "../../suggest/eventSet";
import { isFiltered, shownFindings, shownSlices } from "./filter";
import type { Grouping, Level, Node, RunRow, ViewOptions } from "./node";
import { findingsIn, stepChildren } from "./stepNodes";
import type { RunStore } from "./store";

const LEVELS: Record<Grouping, readonly Level[]> = {
  step: ["step", "worker"],
  model: ["model"],
  tool: ["tool"],
  repair: ["kind"],
};

export function topNodes(store: RunStore, options: ViewOptions): Node[] {
  if (options.acrossRuns) {
    const { runs, includes } = store.counted;
    const slices = runs
      .flatMap((run) => shownSlices(run, options))
      .filter(({ run, worker }) => includes(run, worker.agentId));
    return split("all", slices, LEVELS[options.groupBy]);
  }
  return store.runs.flatMap((run): Node[] => {
    const slices = shownSlices(run, options);
    const isHidden =
      isFiltered(options) && slices.length + shownFindings(findingsIn(run), options).length === 0;
    if (isHidden) return [];
    return [{ is: "run", id: run.path, run, slices, mark: store.markOf(run) }];
  });
}

export function childNodes(node: Node, options: ViewOptions): Node[] {
  if (node.is === "run") return runChildren(node, options);
  if (node.is === "group") return split(node.id, node.slices, node.below);
  if (node.is === "suggestions") return node.children;
  if (node.is !== "row") return stepChildren(node);
  // One line of a log may hold several events.
  const onLine = new Map<string, number>();
  const events = eventsOf(node.rows).map((event, at, { length: total }): Node => {
    const line = `${event.run.path}:${event.place.line}`;
    onLine.set(line, (onLine.get(line) ?? 0) + 1);
    return {
      is: "event",
      id: `${node.id}\n${line} ${onLine.get(line)}`,
      nth: at + 1,
      total,
      ...event,
    };
  });
  return events.length > 0
    ? events
    : [{ is: "note", id: `${node.id}\nnone`, label: "No event matches this row." }];
}

export function eventsOf(rows: readonly RunRow[]): RunEvent[] {
  return eventsIn(rows.flatMap(({ run, row }) => row.groups.map((group) => ({ run, group }))));
}

/** Run by run, in the order of the file. A group that is given twice counts once. */
export function eventsIn(groups: readonly RunGroup[]): RunEvent[] {
  return [...groupBy(groups, ({ run }) => run)].flatMap(([run, own]) =>
    [...new Set(own.map(({ group }) => group))]
      .flatMap((group) => Array.from(group.events, (place) => ({ run, group, place })))
      .sort((a, b) => a.place.line - b.place.line),
  );
}

export function rowsOf(slices: readonly Slice[]): RunRow[] {
  return slices.flatMap(({ run, rows }) => rows.map((row) => ({ run, row })));
}

function runChildren({ run, slices }: Extract<Node, { is: "run" }>, options: ViewOptions): Node[] {
  const problems = run.problems.map(
    (problem, at): Node => ({ is: "problem", id: `${run.path}\nproblem ${at}`, problem }),
  );
  const groups =
    options.groupBy === "step" && !isFiltered(options)
      ? everyStep(run, slices)
      : split(run.path, slices, LEVELS[options.groupBy]);
  const empty: Node = {
    is: "note",
    id: `${run.path}\nempty`,
    label: run.isBehind ? "The events are not read yet." : "No repaired or refused call.",
  };
  return [...problems, ...(groups.length > 0 || isFiltered(options) ? groups : [empty])];
}

/** A step or a worker run with nothing to report is still part of the run. */
function everyStep(run: Run, slices: readonly Slice[]): Node[] {
  const quiet = run.workers
    .filter(
      (worker) => worker.rows.length + worker.unchecked.length === 0 && !worker.callCounts?.length,
    )
    .map(
      (worker): Slice => ({
        run,
        worker,
        model: "",
        tool: "",
        rows: [],
        calls: worker.callCounts && 0,
      }),
    );
  const byStep = groupBy([...slices, ...quiet], ({ worker }) => worker.step);
  return [...new Set([...(run.file?.steps ?? []), ...byStep.keys()])].map((step) => {
    const own = (byStep.get(step) ?? []).sort((a, b) => a.worker.index - b.worker.index);
    const id = groupId(run.path, `step ${step}`, tally(own));
    return { is: "group", id, level: "step", label: step, slices: own, below: ["worker"] };
  });
}

function split(
  parent: string,
  slices: readonly Slice[],
  [level, ...below]: readonly Level[],
): Node[] {
  if (!level) return rowNodes(parent, slices);
  const parts =
    level === "kind"
      ? slices.flatMap((slice) =>
          slice.rows.map((row) => ({ ...slice, rows: [row], calls: undefined })),
        )
      : slices;
  const groups = [...groupBy(parts, (slice) => keyOf(slice, level, parent))].map(([key, own]) => ({
    key,
    own,
    counts: tally(own),
  }));
  if (level !== "step" && level !== "worker") groups.sort((a, b) => worstFirst(a.counts, b.counts));
  return groups.map(({ key, own, counts }) => ({
    is: "group",
    id: groupId(parent, `${level} ${key}`, counts),
    level,
    label: level === "worker" ? (own[0]?.worker.agentId ?? key) : key,
    slices: own,
    below,
  }));
}

/** VS Code keeps a node as open as it was first drawn. To open at its first failure, it must be new. */
function groupId(parent: string, name: string, counts: Tally): string {
  return `${parent}\n${hasFailures(counts) ? "" : "quiet "}${name}`;
}

function keyOf({ worker, model, tool, rows }: Slice, level: Level, parent: string): string {
  switch (level) {
    case "step":
      return worker.step;
    case "worker":
      // Across runs, one agent's worker runs belong together.
      return parent.startsWith("all\n") ? worker.agentId : `${worker.index} ${worker.agentId}`;
    case "model":
      return model;
    case "tool":
      return tool;
    case "kind":
      return rows[0]?.outcome === "invalid" ? "refused" : (rows[0]?.kind ?? "repaired");
  }
}

function rowNodes(parent: string, slices: readonly Slice[]): Node[] {
  return [...groupBy(rowsOf(slices), ({ row }) => rowKey(row))]
    .map(([key, own]) => ({ key, own, sum: sumOf(own) }))
    .sort((a, b) => refusalsFirst(a.sum, b.sum))
    .map(({ key, own }) => ({ is: "row", id: `${parent}\n${key}`, rows: own }));
}

export function sumOf(rows: readonly RunRow[]): StatsRow {
  return sumRows(rows.map(({ row }) => row))[0] as StatsRow;
}
