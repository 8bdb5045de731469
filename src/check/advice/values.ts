import { visit } from "jsonc-parser";
import { isUnsafeNumber, type Key, stringEnd } from "../../core/json";
import { MAX_DEPTH } from "../../core/limits";
import { nestsTooDeep } from "../../json/nesting";
import { type Advisory, MAX_ADVISORIES, subjectOf } from "./advisory";
import { damageIn } from "./damagedText";

/** What is suspect in the values themselves, whatever the schema. `text` is how they were written. */
export function adviseOnValues(input: object, text: string | undefined): Advisory[] {
  const advisories: Advisory[] = [];
  const path: Key[] = [];
  let keys = 0;
  const advise = (code: Advisory["code"], words: string): void => {
    if (advisories.length < MAX_ADVISORIES) {
      advisories.push({ code, path: [...path], message: `${subjectOf(path)} ${words}` });
    }
  };

  function walk(value: unknown): void {
    if (typeof value === "string") {
      const damage = damageIn(value, path.findLast((key) => typeof key === "string") ?? "");
      if (damage) advise(damage.code, `${damage.words} The tool gets it as sent.`);
    } else if (isUnsafeNumber(value)) {
      advise(
        "unsafe-integer",
        "may have more digits than JavaScript keeps. The proxy and mcp pass on all of them, but the library by default refuses a number that it would round. Declare it as a string.",
      );
    } else if (typeof value === "object" && value !== null && path.length < MAX_DEPTH) {
      for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
        if (typeof key === "string") keys++;
        path.push(key);
        walk(child);
        path.pop();
      }
    }
  }

  walk(input);
  return text !== undefined && countKeys(text) !== keys
    ? [...advisories, ...repeatedKeys(text)]
    : advisories;
}

/** Outside strings, each colon belongs to a key. */
function countKeys(text: string): number {
  let count = 0;
  for (let at = 0; at < text.length; at++) {
    if (text[at] === '"') {
      at = stringEnd(text, at);
    } else if (text[at] === ":") {
      count++;
    }
  }
  return count;
}

function repeatedKeys(text: string): Advisory[] {
  if (nestsTooDeep(text)) return [];
  const advisories: Advisory[] = [];
  const open: Set<string>[] = [];
  visit(text, {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty(key, _offset, _length, _line, _column, parentPath) {
      if (open.at(-1)?.has(key) && advisories.length < MAX_ADVISORIES) {
        const path = [...parentPath(), key];
        advisories.push({
          code: "repeated-key",
          path,
          message: `${subjectOf(path)} is sent more than once. The last value wins.`,
        });
      }
      open.at(-1)?.add(key);
    },
  });
  return advisories;
}
