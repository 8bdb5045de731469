import { MAX_FIXTURE_BYTES, overLimit } from "../io/text";
import { lineRange } from "../json/record";
import { splitRecords } from "../json/split";
import type { Definition } from "../project/definition";
import { FileContext } from "../project/fileContext";
import { isFixture } from "../project/fixtureName";
import { mayConcernTools } from "../project/knownFormats";
import type { Project } from "../project/project";
import type { Discovery } from "../project/sources";
import { type Checked, problemAt } from "./call";
import { checkFixture } from "./fixtures/fixture";
import { Ledger } from "./logs/ledger";
import { LogReader, problemsOfContext } from "./logs/logReader";

export interface CheckedText extends Checked {
  context: FileContext;
  /** Pins may be written: it is a fixture, and all of it parses. */
  editable: boolean;
  /** For a fixture, the tools that a case can name. For any other file, those that it defines. */
  tools(): Definition[];
}

/** Checks a fixture or a log that is in memory. `path` says which, and where its tools are. */
export function checkText(
  project: Project,
  path: string,
  text: string,
  discovery: Discovery,
  /** Takes a log's calls, where it is one of several. */
  shared?: Ledger,
): CheckedText {
  const context = new FileContext(project, path);
  if (!isFixture(path)) {
    const ledger = shared ?? new Ledger();
    const reader = new LogReader(context, discovery, ledger);
    const relevant = discovery === "named" || mayConcernTools(text) || text.includes("\0");
    for (const parsed of relevant ? splitRecords(path, text) : []) reader.add(parsed, text);
    return {
      ...reader.finish(),
      calls: shared ? [] : ledger.take(true).map(({ call }) => call),
      context,
      editable: false,
      tools: () => reader.checker.definitions,
    };
  }
  if (Buffer.byteLength(text) > MAX_FIXTURE_BYTES) {
    return {
      ...unreadable(overLimit(MAX_FIXTURE_BYTES)),
      context,
      editable: false,
      tools: () => [],
    };
  }
  const { calls, findings, ownTools, wellFormed } = checkFixture(text, context);
  return {
    calls,
    findings: [...problemsOfContext(context), ...findings],
    context,
    editable: wellFormed,
    tools: () => context.available([ownTools]),
  };
}

export function unreadable(cause: string): Checked {
  return { calls: [], findings: [problemAt(lineRange(0), `Cannot read this file: ${cause}.`)] };
}
