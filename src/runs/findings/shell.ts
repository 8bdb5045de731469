import { parse } from "shell-quote";
import { cut, isObject, isTextList, nonEmpty, parseJson } from "../../core/json";

/** They run, or only show, what the command is really about. */
const WRAPPERS = /^(\w+=.*|sudo|env|time|timeout|nice|npx|uv|run|-.*|\d+s?)$/;
const INCIDENTAL = /^(cd|echo|export|source|true|head|tail|tee|cat|sleep)$/;
const SHELLS = /(^|\/)(ba|z|da)?sh$/;

/** The program whose exit code a shell tool's call ends with. Undefined for any other call. */
export function programIn(sent: string | undefined): string | undefined {
  const input = sent && /"(command|cmd)"/.test(sent) ? parseJson(sent) : undefined;
  const command = isObject(input) ? (input.command ?? input.cmd) : undefined;
  if (!isTextList(command)) return nonEmpty(command) && lastProgramOf(String(command));
  const script = SHELLS.test(command[0] ?? "") ? command.at(-1) : undefined;
  return script === undefined ? programOf(command) : lastProgramOf(script);
}

function lastProgramOf(script: string): string | undefined {
  // Later lines are most often a here-document, or a quoted text.
  const [line = ""] = script.trimStart().split("\n", 1);
  const commands: string[][] = [[]];
  try {
    for (const word of parse(cut(line, 2000), (name) => `$${name}`)) {
      if (typeof word === "string") commands.at(-1)?.push(word);
      else if ("op" in word && ["&&", "||", ";", "|"].includes(word.op)) commands.push([]);
    }
  } catch {
    return undefined;
  }
  const programs = commands.flatMap((words) => programOf(words) ?? []);
  return programs.findLast((name) => !INCIDENTAL.test(name)) ?? programs.at(-1);
}

function programOf(words: readonly string[]): string | undefined {
  const path = words.find((word) => !WRAPPERS.test(word));
  return path && cut(path.replace(/^.*[/\\]/, ""), 40);
}
