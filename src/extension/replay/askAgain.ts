import { dirname, join } from "node:path";
import * as vscode from "vscode";
import type { Settings } from "../../core/types";
import { messageOf, UserError } from "../../io/problem";
import { readConfig } from "../../live/files";
import { DEFAULT_CONCURRENCY, describeFailures, replay } from "../../replay/replay";
import { RUNS_FOLDER } from "../../runs/findRuns";
import type { Run, RunEvent } from "../../runs/run";
import type { Node } from "../runs/node";
import { pickRun } from "../runs/picks";
import { cancellably, readWithProgress } from "../runs/progress";
import { projectOf } from "../runs/roots";
import { eventsIn, eventsOf, rowsOf } from "../runs/tree";
import type { Services } from "../services";
import { asText, inform } from "../ui";
import { askPlan } from "./askPlan";
import { Keys } from "./keys";
import { requestsOf } from "./requestsOf";

/** Sends the requests behind a node's events again, and shows how the replies compare. */
export async function askAgain(services: Services, node: Node | undefined): Promise<void> {
  const { context, store, reports } = services;
  const events = node
    ? await eventsUnder(node)
    : await eventsOfRun(await pickRun(store, "Ask again about which run?"));
  const run = events[0]?.run;
  if (!run) throw new UserError("No call was repaired or refused here.");
  const settings = settingsOf(run);
  const requests = await cancellably("Finding the requests", (signal) =>
    requestsOf(events, settings, signal),
  );
  const plan = await askPlan(
    context,
    requests,
    new Set(events.map(({ group }) => group.detail.tool)),
  );

  const project = projectOf(vscode.Uri.file(run.path));
  const runsFolder = project ? join(project, RUNS_FOLDER) : dirname(run.path);
  const replayed = await cancellably("Asking the model again", (signal, report) =>
    replay(plan, {
      runsFolder,
      settings,
      concurrency: DEFAULT_CONCURRENCY,
      signal,
      onProgress: (text, share) => report(100 * share, `${asText(text)} Cancel keeps the replies.`),
    }),
  );
  const { runs, gaveUp } = replayed;
  const failures = describeFailures(replayed);
  if (gaveUp?.why === "key") {
    await new Keys(context.secrets).forget(gaveUp.endpoint.shown);
    failures.push("You will be asked for its key the next time.");
  }
  if (failures.length > 0) void vscode.window.showWarningMessage(asText(failures.join(" ")), "OK");
  if (runs.length === 0)
    return failures.length > 0 ? undefined : inform("It was cancelled before any reply came.");
  await (project ? store.rescan() : store.open(runsFolder));
  await reports.show({
    runs: runs.map(({ folder }) => folder),
    compare: runs.length > 1 ? "runs" : undefined,
  });
}

async function eventsUnder(node: Node): Promise<RunEvent[]> {
  if (node.is === "event") return [node];
  if (node.is === "row") return eventsOf(node.rows);
  if (node.is === "run") return eventsOfRun(node.run);
  return node.is === "group" ? eventsOf(rowsOf(node.slices)) : [];
}

async function eventsOfRun(run: Run): Promise<RunEvent[]> {
  await readWithProgress([run]);
  return eventsIn(run.log.groups.map((group) => ({ run, group })));
}

/** Replies are judged as the run's own calls were. */
function settingsOf(run: Run): Settings {
  try {
    return readConfig(run.path);
  } catch (error) {
    throw new UserError(messageOf(error));
  }
}
