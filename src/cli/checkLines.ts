import { join, relative, sep } from "node:path";
import { AsLoggedNotes } from "../check/asLogged";
import type { CheckedCall, Finding } from "../check/call";
import { CODES_PAGE, docsPath } from "../check/docs";
import { findingsOf } from "../check/findings";
import { describeCounts } from "../check/summary";
import { plural } from "../core/json";
import { printable } from "../io/printable";
import { disk, exists, foldersUp } from "../project/workspace";
import { CauseTable } from "./causeTable";
import { type CheckResult, hasCheckedAny, type Reporter } from "./checkReporter";
import { NOTHING_FOUND } from "./inputs";
import { paint } from "./terminal";

/** Distinct pieces of information shown for one log. */
const MAX_INFOS = 1000;

/** One line a finding, for a person or for GitHub Actions, then the table and the verdict. */
export function lineReporter(format: "text" | "github"): Reporter {
  const formatLine = lineFormat(format);
  const causes = new CauseTable();
  const asLogged = new AsLoggedNotes();
  const shownInfos = new Map<string, Set<string>>();
  let repeats = 0;
  let hasShownCode = false;

  /** A log repeats the same advice on every call to a tool. */
  function isRepeat(file: string, call: CheckedCall, message: string): boolean {
    const shown = shownInfos.get(file) ?? new Set();
    shownInfos.set(file, shown);
    const key = `${call.name} ${message}`;
    const repeated = shown.has(key) || shown.size >= MAX_INFOS;
    if (repeated) {
      repeats++;
    } else {
      shown.add(key);
    }
    return repeated;
  }

  return {
    batch(file, { calls, findings: notes }) {
      const findings = [...notes];
      for (const call of calls) {
        causes.add(call);
        asLogged.add(call);
        for (const { locate, severity, code, message } of findingsOf(call)) {
          if (severity === "info" && !call.case && isRepeat(file, call, message)) continue;
          findings.push({
            severity,
            code,
            message: call.history ? `${message} (history)` : message,
            range: locate(),
          });
        }
      }
      hasShownCode ||= findings.length > 0;
      findings.sort((a, b) => a.range.start.line - b.range.start.line);
      return findings.map((finding) => `${formatLine(file, finding)}\n`).join("");
    },
    end(result) {
      const footnotes = [
        repeats > 0 &&
          `${plural(repeats, "more info line")} like those above ${repeats === 1 ? "is" : "are"} left out; --json has all.\n`,
        hasShownCode && `Each [code] is explained in ${docsPath(CODES_PAGE)}\n`,
      ].filter(Boolean);
      const parts = [
        footnotes.join(""),
        ...causes.sections(),
        closingLines(result, asLogged),
      ].filter(Boolean);
      const text = `${hasShownCode ? "\n" : ""}${parts.join("\n")}`;
      return format === "github" ? withoutCommands(text) : text;
    },
  };
}

export function lineFormat(format: "text" | "github"): (file: string, finding: Finding) => string {
  const root = format === "github" ? repositoryRoot() : undefined;
  return (file, finding) =>
    root ? annotation(relative(root, file), finding) : textLine(file, finding);
}

function closingLines(result: CheckResult, asLogged: AsLoggedNotes): string {
  const { summary, problems, unpinnedRefusals, pinsWritten, gaps, strict } = result;
  const { calls, drifted, files } = summary;
  const { requests, requestFaults } = result;
  const faults = [
    problems.length > 0 && plural(problems.length, "problem"),
    drifted > 0 && plural(drifted, "drifted pin"),
    unpinnedRefusals > 0 && `${plural(unpinnedRefusals, "refusal")} with no pin`,
    requestFaults > 0 && `${plural(requestFaults, "fault")} in requests`,
    strict && gaps.describe(),
  ].filter(Boolean);
  const passed = gaps.any
    ? paint(
        "yellow",
        `Incomplete: ${gaps.describe()}. Nothing else failed; --strict makes this a failure.`,
      )
    : paint("green", "Passed.");
  const lines = [
    pinsWritten > 0 && `Wrote ${plural(pinsWritten, "pin")}.`,
    calls > 0 && `${plural(files, "file")}, ${describeCounts(summary)}.`,
    requests > 0 &&
      `${plural(requests, "request")} with no reply, checked against providers' known rules.`,
    ...asLogged.list().map((note) => `  ${printable(note)}`),
    ...gaps.list(),
    !hasCheckedAny(result) &&
      paint(
        "red",
        `Nothing was checked.${calls + problems.length === 0 ? ` ${NOTHING_FOUND}` : ""}`,
      ),
    faults.length > 0 && paint("red", `Failed: ${faults.join(", ")}.`),
    faults.length === 0 && hasCheckedAny(result) && passed,
  ];
  return lines
    .filter(Boolean)
    .map((line) => `${line}\n`)
    .join("");
}

const COLOURS = { error: "red", warning: "yellow", info: "blue" } as const;

function textLine(file: string, { range: { start }, severity, code, message }: Finding): string {
  const place = `${printable(file)}:${start.line + 1}:${start.character + 1}:`;
  return `${place} ${paint(COLOURS[severity], `${severity}:`)} ${printable(message)} ${paint("dim", `[${code}]`)}`;
}

/** GitHub places an annotation by its path from here, whatever folder the step runs in. */
function repositoryRoot(): string {
  const { GITHUB_WORKSPACE } = process.env;
  const here = process.cwd();
  return (
    foldersUp(here).find((folder) => exists(disk, join(folder, ".git"))) ??
    (GITHUB_WORKSPACE || here)
  );
}

function annotation(
  file: string,
  { range: { start, end }, severity, code, message }: Finding,
): string {
  const columns =
    start.line === end.line ? `,col=${start.character + 1},endColumn=${end.character + 1}` : "";
  const path = printable(file.split(sep).join("/")).replace(/[%:,]/g, encodeURIComponent);
  const properties = `file=${path},line=${start.line + 1},endLine=${end.line + 1}${columns},title=toolmend ${code}`;
  return `::${severity === "info" ? "notice" : severity} ${properties}::${printable(message).replaceAll("%", "%25")}`;
}

/** The runner obeys `::` at the start of a line, after any kind of space, and its older `##[` anywhere. */
function withoutCommands(text: string): string {
  return text.replace(/^([^\S\n]*):(?=:)/gm, "$1\\:").replaceAll("##[", "##\\[");
}
