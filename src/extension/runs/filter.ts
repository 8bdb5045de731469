import type { Detail } from "../../runs/detailLine";
import type { EventGroup } from "../../runs/eventGroup";
import type { FailureGroup } from "../../runs/findings/findings";
import { describeCause, headline } from "../../runs/findings/words";
import type { Row } from "../../runs/rows";
import type { Run } from "../../runs/run";
import { type Slice, slicesOf } from "../../runs/tally";
import type { ViewOptions } from "./node";

/** What the filters leave of a run. A word that only some of a row's events have narrows it to those. */
export function shownSlices(run: Run, options: ViewOptions): readonly Slice[] {
  const slices = slicesOf(run);
  if (!isFiltered(options)) return slices;
  const words = wordsOf(options);
  const narrow = narrower();
  return slices.flatMap((slice) => {
    const rows = slice.rows.flatMap((row) => {
      if (options.refusalsOnly && row.outcome !== "invalid") return [];
      const rest = missingFrom(namesOfRow(slice, row), words);
      if (rest.length === 0) return [row];
      const groups = row.groups.filter(
        ({ detail }) => missingFrom(namesOfEvent(detail, row), rest).length === 0,
      );
      return [narrow(row, groups)].filter(({ count }) => count > 0);
    });
    // A rate over some of a slice's rows, or over only the slices that failed, would mislead.
    return rows.length > 0 ? [{ ...slice, rows, calls: undefined }] : [];
  });
}

/** The causes that hold the filter's words. Refused calls have their rows. */
export function shownFindings(findings: FailureGroup[], options: ViewOptions): FailureGroup[] {
  if (!isFiltered(options)) return findings;
  const matches = (finding: FailureGroup): boolean =>
    missingFrom([headline(finding), describeCause(finding)], wordsOf(options)).length === 0;
  return options.refusalsOnly
    ? []
    : findings.filter((finding) => finding.cause !== "malformed" && matches(finding));
}

export function isFiltered({ refusalsOnly, text }: ViewOptions): boolean {
  return refusalsOnly || text !== "";
}

/** Ambiguous rows share their events, and each event must count in only one of them. */
function narrower(): (row: Row, groups: EventGroup[]) => Row {
  const taken = new Map<string | undefined, Map<EventGroup, number>>();
  return (row, groups) => {
    const ofKind = taken.get(row.kind) ?? new Map<EventGroup, number>();
    taken.set(row.kind, ofKind);
    let count = 0;
    for (const group of groups) {
      const before = ofKind.get(group) ?? 0;
      const own = Math.min(group.events.length - before, row.count - count);
      ofKind.set(group, before + own);
      count += own;
    }
    return { ...row, groups, count };
  };
}

/** With a space before each, and without the punctuation between them. */
function spaced(text: string): string {
  return ` ${text}`
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trimEnd();
}

function wordsOf({ text }: ViewOptions): string[] {
  return text.split(/\s+/).map(spaced);
}

/** A word matches where a word begins, so `id` finds `user_id` and not `invalid`. */
function missingFrom(names: (string | undefined)[], words: readonly string[]): string[] {
  const written = names.join(" ");
  const text = spaced(`${written} ${written.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ")}`);
  return words.filter((word) => !text.includes(word));
}

function namesOfRow({ run, worker }: Slice, row: Row): (string | undefined)[] {
  const { stepAliases, agentId, provider } = worker;
  const { model, tool, outcome, kind } = row;
  const refused = outcome === "invalid" ? "would be refused" : undefined;
  return [run.id, ...stepAliases, agentId, provider, model, tool, outcome, refused, kind];
}

function namesOfEvent({ reason, fields, repairs }: Detail, row: Row): (string | undefined)[] {
  const repaired = repairs.filter(({ kind }) => kind === row.kind).map(({ field }) => field);
  return [reason, ...fields, ...repaired];
}
