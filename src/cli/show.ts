import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { cut, isObject, type JsonObject, listOf, parseJson, plural, valueAt } from "../core/json";
import type { ToolDefinition } from "../core/types";
import { fileNameFor, printable } from "../io/printable";
import { UserError } from "../io/problem";
import { prettyJson } from "../json/print";
import { countOnce } from "../runs/countOnce";
import { failuresOf } from "../runs/findings/findings";
import { describeOutcome } from "../runs/findings/words";
import { RUNS_FOLDER, readAllEvents } from "../runs/findRuns";
import type { Run } from "../runs/run";
import type { Conversation } from "../runs/steps/stepIndex";
import { toAtif } from "../runs/view/atif";
import { savedPage } from "../runs/view/conversationPage";
import { isFailure } from "../runs/view/rows";
import { searchSteps } from "../runs/view/search";
import { readRows, rowsIn, type Transcript, transcriptOf } from "../runs/view/transcript";
import { cannotWrite, EXIT, UsageError } from "./command";
import { headText, rowText } from "./conversationText";
import { openRuns } from "./openRuns";
import { formatTable, print, shownPath, warn, warnOf } from "./terminal";

const OPTIONS = {
  conversation: { type: "string" },
  list: { type: "boolean" },
  search: { type: "string" },
  failures: { type: "boolean" },
  full: { type: "boolean", default: false },
  html: { type: "string" },
  atif: { type: "string" },
} as const;

/** How many rows are read at a time. */
const BATCH = 200;

export async function show(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({ args, allowPositionals: true, options: OPTIONS });
  if (positionals.length > 1) throw new UsageError("Name one run, or one folder of runs.");
  const ways = [values.list, values.search, values.failures, values.html ?? values.atif];
  if (ways.filter((given) => given !== undefined).length > 1)
    throw new UsageError("Give only one of --list, --search, --failures, and --html or --atif.");
  const { runs, missing } = await openRuns([positionals[0] ?? RUNS_FOLDER]);
  missing.forEach(warnOf);
  if (missing.length > 0) return EXIT.unusable;
  if (values.search !== undefined) return search(runs, values.search);

  // An import has the time of its log, and the run that was made last is the one that is meant.
  const run = runs.reduce((last, other) => (other.importedAt > last.importedAt ? other : last));
  await readAllEvents([run]);
  run.steps.problems.forEach(warnOf);
  if (run.conversations.length === 0) {
    const why = run.hasSteps
      ? "holds no conversation"
      : "holds no steps. Record it again, or import its log";
    throw new UserError(`${shownPath(run.path)} ${why}.`);
  }
  if (values.list) {
    await print(listOfConversations(run));
    return EXIT.ok;
  }
  const transcript = transcriptOf(run, chosen(run, values.conversation));
  if (values.html !== undefined) await save(values.html, await savedPage(transcript));
  if (values.atif !== undefined)
    await exportAtif(transcript, values.atif, values.conversation === undefined);
  if (values.html !== undefined || values.atif !== undefined) return EXIT.ok;

  await print(headText(transcript));
  const rows = rowsIn(transcript).filter((row) => !values.failures || isFailure(row));
  for (let start = 0; start < rows.length; start += BATCH) {
    const read = await readRows(transcript, rows.slice(start, start + BATCH));
    await print(read.map((row) => rowText(row, transcript, values.full)).join(""));
  }
  if (values.failures && rows.length === 0) await print("No step failed.\n");
  if (values.conversation === undefined && run.conversations.length > 1)
    warn(
      `This is conversation ${transcript.conversation.id} of ${run.conversations.length}. See --list.`,
    );
  return EXIT.ok;
}

/** Unless one is named: the first that shows the costliest finding, or else the longest. */
function chosen(run: Run, named: string | undefined): Conversation {
  const { conversations } = run;
  const longest = conversations.reduce((most, other) =>
    other.steps.length > most.steps.length ? other : most,
  );
  if (named === undefined)
    return failuresOf(countOnce([run]))[0]?.examples()[0]?.conversation ?? longest;
  const conversation = conversations.find(({ id }) => String(id) === named);
  if (!conversation) throw new UserError(`${run.id} has no conversation ${named}. See --list.`);
  return conversation;
}

function listOfConversations(run: Run): string {
  return formatTable([
    ["NUMBER", "CALLS", "FAILURES", "ABOUT"],
    ...run.conversations.map((conversation) => {
      const { id, calls, head, opening } = conversation;
      const failures = rowsIn(transcriptOf(run, conversation)).filter(isFailure).length;
      const about = [head.name, describeOutcome(conversation), opening && cut(opening, 60)];
      return [id, calls, failures, about.filter(Boolean).join(" · ")];
    }),
  ]);
}

async function search(runs: readonly Run[], text: string): Promise<number> {
  if (text.trim() === "") throw new UsageError("--search takes the text to look for.");
  await readAllEvents(runs);
  let count = 0;
  for await (const { run, conversation, step, excerpt } of searchSteps(runs, text)) {
    count++;
    const place = `${run.id}, conversation ${conversation.id}, ${step.tool ?? step.type}`;
    await print(`${printable(`${place}: ${excerpt}`)}\n`);
  }
  const outlines = runs.filter(({ file }) => !file?.prompts).length;
  const gap = outlines > 0 ? ` ${outlines} of them kept only the text of what failed.` : "";
  if (count === 0) warn(`No step of ${plural(runs.length, "run")} holds that text.${gap}`);
  return EXIT.ok;
}

/** A path that is no JSON file's is a folder, with a file for each conversation. */
async function exportAtif(transcript: Transcript, path: string, mayBeAll: boolean): Promise<void> {
  const { run } = transcript;
  const written = await readFile(join(run.path, "tools.json"), "utf8").catch(() => "");
  const defined = listOf(valueAt(parseJson(written), ["tools"])).filter(isObject);
  const textOf = async (own: Transcript): Promise<string> =>
    prettyJson(await toAtif(own, toolsOf(own.conversation, defined)));
  if (/\.json$/i.test(path)) return save(path, await textOf(transcript));
  const conversations = mayBeAll ? run.conversations : [transcript.conversation];
  await mkdir(path, { recursive: true }).catch(cannotWrite(path));
  for (const conversation of conversations) {
    const file = join(path, `${fileNameFor(run.id, "run")}-${conversation.id}.json`);
    await writeFile(file, await textOf(transcriptOf(run, conversation))).catch(cannotWrite(file));
  }
  warn(`Wrote ${plural(conversations.length, "conversation")} of ${run.id} into ${path}.`);
}

/** Of several definitions of one name, that which the conversation's calls were judged by. */
function toolsOf({ steps }: Conversation, defined: readonly JsonObject[]): ToolDefinition[] {
  const used = new Set(steps.map(({ tool, schemaId }) => `${tool} ${schemaId}`));
  const own = defined.filter(({ name, schemaId }) => used.has(`${name} ${schemaId}`));
  const byName = new Map([...defined, ...own].map((tool) => [tool.name, tool]));
  return [...byName.values()] as unknown as ToolDefinition[];
}

async function save(path: string, text: string): Promise<void> {
  await writeFile(path, text).catch(cannotWrite(path));
  warn(`Wrote ${path}. It holds the conversation's text, so read it before you share it.`);
}
