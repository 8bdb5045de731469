import { parseArgs } from "node:util";
import { type Finding, problemAt } from "../check/call";
import { checkFiles } from "../check/checkFiles";
import { pinState } from "../check/fixtures/pin";
import { countCall, emptyCounts, problemsOf } from "../check/summary";
import { updatePins } from "../generate/updatePins";
import { causeOf } from "../io/problem";
import { lineRange } from "../json/record";
import { isFixture } from "../project/fixtureName";
import type { Project } from "../project/project";
import type { Source } from "../project/sources";
import { jsonReporter } from "./checkJson";
import { lineReporter } from "./checkLines";
import { type CheckResult, hasCheckedAny, type Reporter } from "./checkReporter";
import { EXIT, UsageError } from "./command";
import { Gaps } from "./gaps";
import { INPUT_OPTIONS, projectFrom, sourcesFrom } from "./inputs";
import { byteProgress, print, progressLine, shownPath } from "./terminal";

export async function check(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      ...INPUT_OPTIONS,
      for: { type: "string", multiple: true },
      update: { type: "boolean" },
      strict: { type: "boolean", default: false },
      format: { type: "string", default: "text" },
    },
  });
  const reporter = reporterFor(values.json ? "json" : values.format);
  const project = projectFrom(values);
  const sources = await sourcesFrom(
    positionals.length > 0 ? positionals : ["."],
    values["stdin-filename"],
  );
  const result: CheckResult = {
    summary: { files: 0, ...emptyCounts() },
    unpinnedRefusals: 0,
    requests: 0,
    requestFaults: 0,
    pinsWritten: 0,
    problems: [],
    gaps: new Gaps(),
    strict: values.strict,
  };

  const progress = progressLine();
  const unwritten = new Map(
    sources.map((source) => [source, values.update ? update(project, source, result) : []]),
  );
  const counted = new Set<Source>();
  for await (const batch of checkFiles(project, sources, byteProgress(progress))) {
    const { source, calls, findings } = batch;
    const file = shownPath(source.path);
    result.gaps.add(file, batch);
    findings.push(...(unwritten.get(source)?.splice(0) ?? []));
    const counts =
      source.discovery === "named" ||
      isFixture(source.path) ||
      batch.holdsCalls ||
      findings.some(({ code }) => code !== "skipped");
    if (counts) counted.add(source);
    for (const problem of problemsOf(file, findings)) result.problems.push(problem);
    result.requests += batch.requests ?? 0;
    for (const { isOfRequest, severity } of findings)
      if (isOfRequest && severity === "error") result.requestFaults++;
    for (const call of calls) {
      countCall(result.summary, call);
      if (call.verdict.outcome === "invalid" && pinState(call) === "none") {
        result.unpinnedRefusals++;
      }
    }
    const text = reporter.batch(file, batch);
    if (text) progress.clear();
    await print(text);
  }
  result.summary.files = counted.size;
  progress.clear();
  await print(reporter.end(result));
  return exitStatus(result);
}

function reporterFor(format: string): Reporter {
  if (format === "json") return jsonReporter();
  if (format === "text" || format === "github") return lineReporter(format);
  throw new UsageError("--format takes text, json or github.");
}

function update(project: Project, { path, stream }: Source, result: CheckResult): Finding[] {
  if (stream || !isFixture(path)) return [];
  try {
    result.pinsWritten += updatePins(project, path);
    return [];
  } catch (error) {
    return [problemAt(lineRange(0), `Cannot write the pins: ${causeOf(error)}.`)];
  }
}

function exitStatus(result: CheckResult): number {
  const { summary, problems, unpinnedRefusals, requestFaults, gaps, strict } = result;
  if (problems.length > 0 || (strict && gaps.any)) return EXIT.unusable;
  if (summary.drifted + unpinnedRefusals + requestFaults > 0) return EXIT.failed;
  return hasCheckedAny(result) ? EXIT.ok : EXIT.unusable;
}
