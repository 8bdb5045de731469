import { stripVTControlCharacters } from "node:util";
import { cut, parseJson } from "../../core/json";
import { errorWordsIn } from "../../formats/messages";

const GAP = "…";
const MAX_LENGTH = 120;
/** Enough for the line that names the error. */
const READ_LENGTH = 2000;

/** As pi, Codex, Claude Code and Qwen Code word it. */
const EXIT_CODE = /^(?:(?:Command|Process) exited with code|Exit code:?) (-?\d+)/im;

const VARYING_PARTS = [
  /(?<!\w)(["'`])(?:(?!\1).)*\1(?!\w)/g,
  /\{.*\}|\[.*\]/g,
  /\b[a-z][\w+.-]*:\/\/\S+|[\w.+-]+@[\w.-]+/g,
  // A path, or a file's name.
  /(?:[A-Z]:)?[\w.@~-]*(?:[/\\][\w.@~-]+)+[/\\]?|\b[\w-]+\.[a-z]{1,4}\b(?!\()/g,
  // A number, or an id.
  /[-$#]?[\w.:-]*\d(?:[\w.:,-]*\w)?%?/g,
];

/** What failures of one kind have in common. A shell's `program` prints something else every time. */
export function failureMessage(text: string, program?: string): string {
  const exitCode = program && EXIT_CODE.exec(text)?.[1];
  if (exitCode) return `${program} exited with code ${exitCode}`;
  const line = cut(errorLineOf(text), READ_LENGTH).replace(/^(?:error\b[:\s-]*)+(?=\S)/i, "");
  const general = VARYING_PARTS.reduce((rest, part) => rest.replace(part, GAP), line)
    .replace(/…(?:[\s,:()]*…)+/g, GAP)
    .replace(/\s+/g, " ");
  // What follows the first statement is mostly its particulars.
  const clauses = general.split(/(?<=[,:;.]) /);
  const firstVarying = clauses.findIndex((clause, at) => {
    const before = clauses.slice(0, at).join(" ");
    return clause.includes(GAP) && /\p{L}+ \p{L}+/u.test(before);
  });
  const kept = clauses.slice(0, firstVarying < 0 ? undefined : firstVarying).join(" ");
  return cut(kept.replace(/[\s,:;.]+$/, ""), MAX_LENGTH);
}

function errorLineOf(text: string): string {
  const isTraceback = text.trimStart().startsWith("Traceback (");
  const part = isTraceback ? text.slice(-READ_LENGTH) : text;
  const words = part.startsWith("{") ? errorWordsIn(parseJson(part)) : undefined;
  const printed = /\btext=(["'])(.*?)(?<!\\)\1.*\bisError=True/s.exec(cut(part, READ_LENGTH))?.[2];
  const lines = stripVTControlCharacters((words ?? printed ?? part).slice(0, READ_LENGTH))
    .replace(/<\/?\w*error>/g, "")
    // The dispatcher's and FastMCP's opening names the tool, as a finding does.
    .replace(/^Error(?:: tool "[^"]*" failed| (?:executing|calling) tool \S+): /, "")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  return (isTraceback ? lines.at(-1) : lines[0]) ?? "";
}
