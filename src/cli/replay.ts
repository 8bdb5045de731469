import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { plural } from "../core/json";
import { printable } from "../io/printable";
import { type Problem, UserError } from "../io/problem";
import { readToolsFile } from "../live/files";
import { Endpoint } from "../replay/endpoint";
import { type Found, findRequests } from "../replay/findRequests";
import { describePlan, type Plan } from "../replay/plan";
import { DEFAULT_CONCURRENCY, describeFailures, type Replayed, replay } from "../replay/replay";
import { findRuns } from "../runs/findRuns";
import { REQUESTS_FILE } from "../runs/run";
import { EXIT, STOP_SIGNALS, UsageError } from "./command";
import { projectFrom, sourcesFrom } from "./inputs";
import { keyIn, PROXY_OPTIONS, settingsFrom, upstreamFrom, wholeNumber } from "./proxyOptions";
import { replayJson, replayText } from "./replayResult";
import { print, progressLine, shownPath, warn, warnOf } from "./terminal";

const OPTIONS = {
  upstream: { type: "string" },
  "key-env": { type: "string" },
  model: { type: "string" },
  tools: { type: "string", multiple: true },
  compare: { type: "boolean" },
  baseline: { type: "string" },
  "baseline-key-env": { type: "string" },
  "anthropic-version": { type: "string" },
  "anthropic-beta": { type: "string" },
  all: { type: "boolean" },
  only: { type: "string" },
  limit: { type: "string" },
  samples: { type: "string", default: "1" },
  concurrency: { type: "string", default: String(DEFAULT_CONCURRENCY) },
  timeout: { type: "string" },
  profile: PROXY_OPTIONS.profile,
  prompts: PROXY_OPTIONS.prompts,
  out: PROXY_OPTIONS.out,
  yes: { type: "boolean" },
  json: { type: "boolean" },
} as const;

const INTERRUPTED = 130;

export async function replayCommand(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({ args, allowPositionals: true, options: OPTIONS });
  if (positionals.length === 0) throw new UsageError("Name the logs or runs to replay.");
  if (values.all && values.only) throw new UsageError("Give --all or --only, and not both.");
  if (values["baseline-key-env"] && !values.baseline)
    throw new UsageError("--baseline-key-env is for the endpoint of --baseline.");
  const anthropic = { version: values["anthropic-version"], beta: values["anthropic-beta"] };
  const endpointOf = (flag: "upstream" | "baseline", variable: string | undefined): Endpoint =>
    new Endpoint(upstreamFrom(values[flag], `--${flag}`), keyIn(variable, `--${flag}`), anthropic);
  const endpoint = endpointOf("upstream", values["key-env"]);
  const baseline = values.baseline
    ? endpointOf("baseline", values["baseline-key-env"])
    : values.compare
      ? endpoint
      : undefined;
  const samples = wholeNumber("--samples", values.samples, 1000, 1);
  const concurrency = wholeNumber("--concurrency", values.concurrency, 64, 1);
  const limit =
    values.limit === undefined ? undefined : wholeNumber("--limit", values.limit, 1e6, 1);
  const timeoutSeconds =
    values.timeout === undefined ? undefined : wholeNumber("--timeout", values.timeout, 86_400, 1);
  const change = { model: values.model || undefined, tools: values.tools?.flatMap(readToolsFile) };
  const settings = settingsFrom(values);

  const { paths, problems } = await logsAt(positionals);
  const { all, only } = values;
  const found = await findRequests(
    projectFrom({ profile: settings.profile }),
    await sourcesFrom(paths),
    {
      all,
      wants: ({ name }) => only === undefined || name === only,
    },
  );
  problems.push(...found.problems);
  problems.forEach(warnOf);
  if (found.withoutRequest > 0) warn(describeLost(found));
  if (found.requests.length === 0)
    throw new UserError(
      `There is nothing to send: no whole request ${all ? "offers tools" : `led to a failed call${only ? ` of ${only}` : ""}`}.`,
    );

  const plan: Plan = {
    requests: found.requests.slice(0, limit),
    samples,
    endpoint,
    change,
    baseline,
  };
  process.stderr.write(
    describePlan(plan)
      .map((line) => `${printable(line)}\n`)
      .join(""),
  );
  if (!values.yes && !(await confirm())) throw new UserError("Nothing was sent.");

  const interrupt = new AbortController();
  for (const name of STOP_SIGNALS) process.once(name, () => interrupt.abort());
  const progress = progressLine();
  const replayed = await replay(plan, {
    runsFolder: values.out,
    settings,
    prompts: values.prompts,
    concurrency,
    timeoutSeconds,
    signal: interrupt.signal,
    onProgress: (text) => progress.show(`${text} Ctrl+C keeps the replies.`),
  }).finally(progress.clear);

  await print(values.json ? replayJson(replayed) : replayText(replayed, !all));
  describeFailures(replayed).forEach(warn);
  if (replayed.gaveUp?.why === "key")
    warn(
      `${replayed.gaveUp.endpoint === endpoint ? "--key-env" : "--baseline-key-env"} names the variable that holds its key.`,
    );
  return interrupt.signal.aborted ? INTERRUPTED : statusOf(replayed, problems);
}

/** A run stands for the requests that it has kept. Any other path is a log, or a folder of logs. */
async function logsAt(given: readonly string[]): Promise<{ paths: string[]; problems: Problem[] }> {
  const paths: string[] = [];
  const problems: Problem[] = [];
  for (const path of given) {
    const runs = (await findRuns(resolve(path)).catch(() => [])).filter(({ file }) => file);
    const kept = runs.map((run) => join(run.path, REQUESTS_FILE)).filter(existsSync);
    paths.push(...(runs.length === 0 ? [path] : kept));
    const others = runs.filter(({ file }) => !file?.resent).length - kept.length;
    if (kept.length > 0 && others > 0)
      warn(`Left out: ${plural(others, "run")} that kept no requests.`);
    if (runs.length === 0 || kept.length > 0) continue;
    const logs = runs
      .flatMap(({ file }) => file?.sources ?? [])
      .filter(({ hasRequests }) => hasRequests)
      .map(({ name }) => name);
    const advice =
      logs.length > 0
        ? `Name the log that was imported: ${logs[0]}`
        : "Record with `toolmend proxy --prompts`";
    problems.push({
      file: shownPath(resolve(path)),
      line: 1,
      message: `No run here has kept its requests. ${advice}.`,
    });
  }
  return { paths, problems };
}

function describeLost({ withoutRequest }: Found): string {
  return `Left out: ${plural(withoutRequest, "failed call")} with no whole request in an API that Toolmend can send.`;
}

async function confirm(): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw new UserError(
      "Nothing was sent, since there is no terminal to ask on. Add --yes to send these.",
    );
  const lines = createInterface(process.stdin, process.stderr);
  const answer = await new Promise<string>((resolve) => {
    lines.on("close", () => resolve("")).question("Send them? [y/N] ", resolve);
  });
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}

function statusOf({ runs, failures, gaveUp }: Replayed, problems: readonly Problem[]): number {
  const isAnswered = runs.length > 0 && runs.every((run) => run.hasReply);
  if (gaveUp || problems.length > 0 || !isAnswered) return EXIT.unusable;
  return failures.length > 0 ? EXIT.failed : EXIT.ok;
}
