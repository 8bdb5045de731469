import { own } from "../json";
import type { Aliases } from "../types";
import type { RepairEntry } from "./entry";
import { foldName } from "./fieldNames";

/** Gives the offered names that a name, which is none of them, may stand for. */
export interface NameRepair extends RepairEntry {
  find(name: string, offered: readonly string[], aliases: Aliases | undefined): string[];
  /** The name alone is weak evidence, so the arguments must fit with no unknown field. */
  needsFit?: true;
}

export const toolAlias: NameRepair = {
  kind: "tool-alias",
  description: "The tool had a name that the settings give as an alias. The real one is called.",
  example: { tool: "shell", sent: '{"command":"ls"}', runs: '{"command":"ls"}' },
  find: (name, offered, { tools = {} } = {}) => offered.filter((tool) => tool === own(tools, name)),
};

export const toolNameMarkup: NameRepair = {
  kind: "tool-name-markup",
  description:
    "The tool's name had white space or a template's leftovers on it, or was written twice. They are removed.",
  example: { tool: "functions.run_bash:0", sent: '{"command":"ls"}', runs: '{"command":"ls"}' },
  find(name, offered) {
    const cleaned = cleanedNames(name);
    return offered.filter((tool) => cleaned.has(tool));
  },
};

/** Never by edit distance, or by adding a prefix: the near name may be a tool that was withheld. */
export const toolNameCase: NameRepair = {
  kind: "tool-name-case",
  description:
    "The tool's name differed in case, _ or -, and the arguments fit. The real one is called.",
  example: { tool: "RunBash", sent: '{"command":"ls"}', runs: '{"command":"ls"}' },
  needsFit: true,
  find(name, offered) {
    const folded = new Set([...cleanedNames(name)].map(foldName));
    return offered.filter((tool) => folded.has(foldName(tool)));
  },
};

const MAX_NAME = 500;
const TAG = String.raw`<\/?(?:arg_key|arg_value|tool_call|function|name|invoke|parameter)>|<[|｜][^<>]{1,40}[|｜]>`;
const LEFTOVERS = [
  /^\s+|\s+$/g,
  /^(?:to=)?functions[./]|^<function=/,
  /:\d+$/,
  /<\|channel\|> ?(?:commentary|analysis|final)?(?: ?json)?$|<\|constrain\|> ?json$/,
  new RegExp(`^(?:${TAG})|(?:${TAG})$`, "g"),
  /^(.+?)\s?\1$/s,
];

/** The name with any of the leftovers removed, in any order. */
function cleanedNames(name: string): Set<string> {
  const names = new Set(name.length <= MAX_NAME ? [name] : []);
  // The loop also reaches the names that it adds, each of which is shorter.
  for (const form of names) {
    for (const leftover of LEFTOVERS)
      names.add(
        form.replace(leftover, (_found, half: unknown) => (typeof half === "string" ? half : "")),
      );
    if (names.size > MAX_NAME) break;
  }
  return names;
}
