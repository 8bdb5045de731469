import type { CheckedCall } from "../check/call";
import { rangeOf } from "../check/call";
import { type CheckedText, checkText } from "../check/checkText";
import { type ToolFinding, toolFindings } from "../check/toolsFile";
import { overlaps, type Position, type Range } from "../json/record";
import type { Project } from "../project/project";
import { seenProviders } from "../project/seenProviders";
import { CONFIG_FILE } from "../project/settings";
import type { Discovery } from "../project/sources";
import { isToolsFile } from "../project/toolsFileName";
import { CallTracker } from "./callTracker";
import { pathOfUri } from "./uris";

/** One version of a document, checked. Every feature is a function of this. */
export interface CheckedDocument extends CheckedText {
  uri: string;
  path: string;
  text: string;
  /** Among the findings of a tools file: what its providers reject. */
  onTools: ToolFinding[];
  /** Shared by all the versions. */
  tracker: CallTracker;
}

export function checkDocument(
  project: Project,
  uri: string,
  text: string,
  discovery: Discovery,
  tracker = new CallTracker(),
): CheckedDocument {
  const path = pathOfUri(uri);
  const checked = checkText(project, path, text, discovery);
  const onTools = isToolsFile(project, path) ? findingsOnTools(checked) : [];
  const findings = [...checked.findings, ...onTools];
  return { ...checked, findings, onTools, uri, path, text, tracker };
}

function findingsOnTools({ context, tools }: CheckedText): ToolFinding[] {
  if (context.providers) return toolFindings(tools(), context.providers);
  return toolFindings(tools(), seenProviders(context)).map((finding) => ({
    ...finding,
    severity: "warning",
    message: `${finding.message} Your runs use that provider. To choose, set "providers" in ${CONFIG_FILE}.`,
  }));
}

export function callAt(file: CheckedDocument, position: Position): CheckedCall | undefined {
  return callsIn(file, { start: position, end: position })[0];
}

/** The calls in `range`, or else those on its lines: a cursor often rests in the margin. */
export function callsNear(file: CheckedDocument, range: Range): CheckedCall[] {
  const inside = callsIn(file, range);
  if (inside.length > 0) return inside;
  return callsIn(file, {
    start: { line: range.start.line, character: 0 },
    end: { line: range.end.line, character: Number.MAX_SAFE_INTEGER },
  });
}

function callsIn(file: CheckedDocument, range: Range): CheckedCall[] {
  return file.calls.filter((call) => {
    const { record } = call;
    // Ruling out other lines first spares building a tree for every record of a log.
    const elsewhere =
      record.firstLine > range.end.line ||
      (record.isOneLine && record.firstLine < range.start.line);
    return !elsewhere && overlaps(rangeOf(call), range);
  });
}

/** Of several calls, the one that someone would want to look at. */
export function mostInteresting(calls: readonly CheckedCall[]): CheckedCall | undefined {
  const withOutcome = (outcome: string): CheckedCall | undefined =>
    calls.find(({ verdict }) => verdict.outcome === outcome);
  return withOutcome("invalid") ?? withOutcome("repaired") ?? calls[0];
}
