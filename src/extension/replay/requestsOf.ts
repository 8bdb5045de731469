import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import * as vscode from "vscode";
import { groupBy } from "../../core/collections";
import { isObject, nonEmpty, parseJson, valueAt } from "../../core/json";
import type { Settings, ToolCall } from "../../core/types";
import { inBatches } from "../../io/batches";
import { UserError } from "../../io/problem";
import { Project } from "../../project/project";
import { disk } from "../../project/workspace";
import { callKey, findRequests, type LoggedRequest } from "../../replay/findRequests";
import { REQUESTS_FILE, type Run, type RunEvent } from "../../runs/run";
import { withSecretsMasked } from "../../runs/secrets/mask";
import { answered } from "../questions";
import { NOT_THE_USERS } from "../runs/roots";
import { asText } from "../ui";

type Failed = LoggedRequest["failed"][number];

const NOT_KEPT =
  'Asking again takes the whole request, which this run has not kept. Record with the setting toolmend.recordText on "always", or import a log of requests.';

const IS_REPLAY =
  "This run holds replies that were asked for again, and no requests. Ask from the run that first recorded the failure.";

/** The requests that led to these events, each once. Throws if there is none. */
export async function requestsOf(
  events: readonly RunEvent[],
  { profile }: Settings,
  signal: AbortSignal,
): Promise<LoggedRequest[]> {
  const byRun = groupBy(events, ({ run }) => run);
  const paths = new Set<string>();
  for (const run of byRun.keys()) for (const path of await logsOf(run)) paths.add(path);
  if (paths.size === 0)
    throw new UserError(events.every(({ run }) => run.file?.resent) ? IS_REPLAY : NOT_KEPT);

  const calls = groupBy((await inBatches(events, callOf)).flat(), ({ key }) => key);
  // An event has its secrets masked, and the log that it was imported from has not.
  const wanted = new Map<number, Failed[]>();
  const wants = (call: ToolCall): boolean => {
    const failed = calls.get(callKey({ ...call, arguments: withSecretsMasked(call.arguments) }));
    if (failed) wanted.set(callKey(call), failed);
    return failed !== undefined;
  };
  const { requests, problems } = await findRequests(
    new Project(disk, { profile }),
    [...paths].map((path) => ({ path, discovery: "named" })),
    { signal, wants },
  );
  const picked = matching(wanted, requests);
  if (picked.length > 0) return picked;
  const [problem] = problems;
  throw new UserError(
    problem
      ? `${basename(problem.file)}, line ${problem.line}: ${problem.message}`
      : `${[...paths].map((path) => basename(path)).join(", ")} holds no whole request that led to this.`,
  );
}

/** A request for each call: the one with the call's id, or else another that got the same call. */
function matching(
  calls: ReadonlyMap<number, Failed[]>,
  requests: readonly LoggedRequest[],
): LoggedRequest[] {
  const causes = requests.flatMap((request) =>
    request.failed.map((call) => ({ ...call, request })),
  );
  const picked = new Set<LoggedRequest>();
  for (const [key, equal] of groupBy(causes, (cause) => cause.key)) {
    const wanted = calls.get(key) ?? [];
    const ids = new Set(wanted.map(({ id }) => id));
    equal.sort((a, b) => Number(ids.has(b.id)) - Number(ids.has(a.id)));
    for (const { request } of equal.slice(0, wanted.length)) picked.add(request);
  }
  return requests.filter((request) => picked.has(request));
}

async function callOf({ run, place }: RunEvent): Promise<Failed[]> {
  const [line = ""] = await run.log.linesAt([place]);
  const call = valueAt(parseJson(line), ["call"]);
  if (!isObject(call)) return [];
  return [
    { id: nonEmpty(call.id), key: callKey({ name: String(call.tool), arguments: call.arguments }) },
  ];
}

async function logsOf(run: Run): Promise<string[]> {
  const kept = join(run.path, REQUESTS_FILE);
  if (existsSync(kept)) return [kept];
  const logs = (run.file?.sources ?? []).filter(({ hasRequests }) => hasRequests);
  const inPlace = logs.flatMap(({ path }) => (path && existsSync(path) ? [path] : []));
  if (inPlace.length === logs.length) return inPlace;
  const names = logs.map(({ name }) => name.replace(/ \(\d+\)$/, ""));
  const found = await inBatches(names, async (name) =>
    vscode.workspace.findFiles(`**/${name.replace(/[^\w.-]/g, "?")}`, NOT_THE_USERS),
  );
  const title = `Where is ${asText(names.join(", "))}?`;
  const uris =
    found.flat().length > 0
      ? found.flat()
      : await answered(vscode.window.showOpenDialog({ title, canSelectMany: true }));
  return uris.map(({ fsPath }) => fsPath);
}
