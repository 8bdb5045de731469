import { stat } from "node:fs/promises";
import { parseArgs } from "node:util";
import { type Imported, importLogs } from "../check/logs/importLogs";
import { describeImport } from "../check/summary";
import { plural } from "../core/json";
import { inBatches } from "../io/batches";
import { printable } from "../io/printable";
import { UserError } from "../io/problem";
import { AGENTS, type AgentName, isAgentName } from "../project/agents/agents";
import { findSessions } from "../project/agents/findSessions";
import { recordedTools } from "../project/agents/recordedTools";
import { Project } from "../project/project";
import type { Source } from "../project/sources";
import { countOnce } from "../runs/countOnce";
import type { DraftRun } from "../runs/draftRun";
import { RUNS_FOLDER, readAllEvents, runsIn } from "../runs/findRuns";
import { cannotWrite, EXIT, STOP_SIGNALS, UsageError } from "./command";
import { findingLines } from "./findingLines";
import { INPUT_OPTIONS, NOTHING_FOUND, projectFrom, sourcesFrom } from "./inputs";
import { byteProgress, jsonText, print, progressLine, shownPath, warn, warnOf } from "./terminal";

export async function importCommand(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      ...INPUT_OPTIONS,
      out: { type: "string", default: RUNS_FOLDER },
      agent: { type: "string" },
      "no-prompts": { type: "boolean" },
    },
  });
  const { agent, out } = values;
  if (agent !== undefined && !isAgentName(agent)) {
    throw new UsageError(`--agent takes one of ${Object.keys(AGENTS).join(", ")}.`);
  }
  if (positionals.length > 0 === (agent !== undefined)) {
    throw new UsageError("Name the logs to import, or else an agent with --agent.");
  }
  const named = projectFrom(values);
  const { project, sources, notes } = agent
    ? await sessionsOf(agent, named, out)
    : {
        project: named,
        sources: await sourcesFrom(positionals, values["stdin-filename"]),
        notes: [],
      };
  const progress = progressLine();
  const [showBytes, tellShare] = [byteProgress(progress), await shareTeller(sources)];
  const imported = await importLogs(project, sources, {
    runsFolder: out,
    agent,
    prompts: !values["no-prompts"],
    onBytes(count) {
      showBytes(count);
      tellShare(count);
    },
    onDraft: discardOnSignal,
  })
    .catch(cannotWrite(`a run folder in ${out}`))
    .finally(progress.clear);
  imported.notes.push(...notes);

  const { folder, known, problems } = imported;
  const title = agent && AGENTS[agent].title;
  await print(values.json ? `${jsonText(imported, 2)}\n` : await report(imported, title));
  if (!folder)
    warn(`Nothing was imported. ${known > 0 ? imported.notes.join(" ") : NOTHING_FOUND}`);
  return (folder || known > 0) && problems.length === 0 ? EXIT.ok : EXIT.unusable;
}

/** An editor that starts an import gives it a channel, and is told each percent that is read. */
async function shareTeller(sources: readonly Source[]): Promise<(bytes: number) => void> {
  if (!process.send) return () => undefined;
  process.channel?.unref();
  const sizes = await inBatches(sources, ({ path }) =>
    stat(path).then(
      ({ size }) => size,
      () => 0,
    ),
  );
  const total = sizes.reduce((sum, size) => sum + size, 0);
  let [read, told] = [0, 0];
  return (bytes) => {
    read += bytes;
    const percent = Math.min(99, Math.floor((100 * read) / total));
    if (percent > told && process.connected) process.send?.(percent);
    told = percent;
  };
}

/** The sessions lie outside the project, and go by its settings and its recorded runs all the same. */
async function sessionsOf(
  agent: AgentName,
  named: Project,
  runsFolder: string,
): Promise<{ project: Project; sources: Source[]; notes: string[] }> {
  const folder = process.cwd();
  const { sources, place, notes } = await findSessions(agent, folder);
  if (sources.length === 0) {
    const none = `Found no session of ${AGENTS[agent].title} for ${folder} in ${place}.`;
    throw new UserError([none, ...notes].join(" "));
  }
  const recorded = await recordedTools(named, agent, runsFolder);
  const project = new Project(named.workspace, { ...named.overrides, folder, recorded });
  return { project, sources, notes: [`Read ${plural(sources.length, "session")}.`, ...notes] };
}

async function report(imported: Imported, agent: string | undefined): Promise<string> {
  const { folders, written, problems } = imported;
  [...problems, ...imported.skipped].forEach(warnOf);
  if (folders.length === 0) return "";
  const same = folders.length - written.length;
  const runs = (await Promise.all(folders.map(runsIn))).flat();
  await readAllEvents(runs);
  const lines = [
    ...describeImport(imported, agent),
    ...written.map((folder) => `Wrote ${shownPath(folder)}`),
    ...(same > 0 ? [`${plural(same, "run")} had not changed.`] : []),
  ];
  return findingLines(countOnce(runs)) + lines.map((line) => `${printable(line)}\n`).join("");
}

/** Not before there is a draft: a handler waits for a document's check, and the default does not. */
function discardOnSignal(draft: DraftRun): void {
  for (const signal of STOP_SIGNALS) {
    process.once(signal, () => {
      draft.discard();
      process.kill(process.pid, signal);
    });
  }
}
