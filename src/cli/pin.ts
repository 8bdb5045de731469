import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import type { CheckedCall } from "../check/call";
import { checkFiles } from "../check/checkFiles";
import { lacksArguments } from "../check/rejection";
import { problemsOf } from "../check/summary";
import { plural } from "../core/json";
import { originIn } from "../generate/fixtures";
import { kindOf, MOST_OF_A_KIND, pinCalls } from "../generate/pinCalls";
import { ProjectTools } from "../generate/projectTools";
import { testProjectOf } from "../generate/testProject";
import { printable } from "../io/printable";
import { hashJson } from "../json/hash";
import { isFixture } from "../project/fixtureName";
import { Project } from "../project/project";
import { CONFIG_FILE } from "../project/settings";
import { findFiles } from "../project/sources";
import { disk } from "../project/workspace";
import { EVENTS_FILE } from "../runs/eventLog";
import { RUNS_FOLDER } from "../runs/findRuns";
import { EXIT } from "./command";
import { openRuns } from "./openRuns";
import { print, shownPath, warnOf } from "./terminal";

export async function pin(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { out: { type: "string" } },
  });
  const { runs, missing: problems } = await openRuns(
    positionals.length > 0 ? positionals : [RUNS_FOLDER],
  );
  const [files, here] = [new Project(disk), resolve(CONFIG_FILE)];
  const project = testProjectOf(disk, here, [process.cwd()]);
  if (values.out !== undefined) project.folder = resolve(values.out);

  const origins = new Map<CheckedCall, string>();
  const seen = new Map<string, Set<number>>();
  const logs = runs.map(({ path }) => join(path, EVENTS_FILE));
  for await (const { source, calls, findings } of checkFiles(files, await findFiles(logs))) {
    problems.push(...problemsOf(source.path, findings));
    for (const call of calls) {
      const { outcome } = call.verdict;
      if ((outcome !== "invalid" && outcome !== "repaired") || lacksArguments(call)) continue;
      const alike = seen.get(kindOf(call)) ?? new Set();
      const sent = hashJson(call.arguments);
      if (alike.size >= MOST_OF_A_KIND || alike.has(sent)) continue;
      seen.set(kindOf(call), alike.add(sent));
      origins.set(call, originIn(source.path, call.record.lineAt(call.path) + 1));
    }
  }
  problems.forEach(warnOf);
  if (runs.length === 0) return EXIT.unusable;

  const kept: CheckedCall[] = [];
  const there = existsSync(project.folder) ? await findFiles([project.folder]) : [];
  for await (const { calls } of checkFiles(
    files,
    there.filter(({ path }) => isFixture(path)),
  ))
    kept.push(...calls);
  const { toolsFiles, fixtures, differing } = pinCalls(
    new ProjectTools(files, project, here),
    origins,
    kept,
  );
  const lines = [
    ...toolsFiles.map((path) => `Wrote ${shownPath(path)} from the run. Keep it current.`),
    ...fixtures.map(({ path, pins }) => `Pinned ${plural(pins, "call")} in ${shownPath(path)}`),
    ...differing.map(
      (name) =>
        `A call to ${name} had another outcome in its run, and is pinned as your tools file judges it. Is that file current?`,
    ),
  ];
  if (origins.size === 0)
    lines.push(
      runs.some(({ eventBytes }) => eventBytes > 0)
        ? "These runs have not kept the arguments of their bad calls."
        : "These runs hold no call that was repaired or refused.",
    );
  else if (fixtures.length === 0)
    lines.push(`${shownPath(project.folder)} has all these calls already.`);
  await print(lines.map((line) => `${printable(line)}\n`).join(""));
  return problems.length > 0 ? EXIT.unusable : EXIT.ok;
}
