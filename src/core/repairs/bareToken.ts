import { type Key, type Path, parseJson, stringEnd } from "../json";
import { MAX_DEPTH } from "../limits";
import { NULL, STRING } from "../schema/jsonTypes";
import { type Schema, schemasUnder } from "../schema/schema";
import { isNullWord } from "./scalarRepairs";
import type { TextRepair } from "./textRepairs";

export const bareToken: TextRepair = {
  kind: "bare-token",
  description: "A member of an enum, a UUID or an absolute path had no quotes. It gets them.",
  example: {
    tool: "grep",
    sent: '{"pattern":"x","format":files}',
    runs: '{"pattern":"x","format":"files"}',
  },
  apply: quoteTokens,
};

const WORD = /[^\s",:[\]{}]+/y;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const POSIX_PATH = /^\/(?!\/)[\p{L}\p{N}_.@+~%=/-]*$/u;
const LITERAL = /^(true|false|null|-?\d+(\.\d+)?([eE][+-]?\d+)?)$/;
const MAX_TOKENS = 20;

/** Returns the text itself unless every bare token in it can mean only that string. */
function quoteTokens(text: string, schema: Schema): string {
  /** For each open bracket, the key or the index that is being read. */
  const path: Key[] = [];
  let result = "";
  let from = 0;
  let tokens = 0;
  let lastString = '""';
  for (let at = 0; at < text.length && path.length <= MAX_DEPTH; at++) {
    const character = text[at];
    const last = path.at(-1);
    if (character === '"') {
      const end = stringEnd(text, at);
      lastString = text.slice(at, end + 1);
      at = end;
    } else if (character === "{" || character === "[") {
      path.push(character === "[" ? 0 : "");
    } else if (character === "}" || character === "]") {
      path.pop();
    } else if (character === ":" && typeof last === "string") {
      path[path.length - 1] = String(parseJson(lastString));
    } else if (character === "," && last !== undefined) {
      path[path.length - 1] = typeof last === "number" ? last + 1 : "";
    } else {
      WORD.lastIndex = at;
      const word = WORD.exec(text)?.[0];
      if (word === undefined) continue;
      if (!LITERAL.test(word)) {
        if (++tokens > MAX_TOKENS || !meansItself(word, path, schema)) return text;
        result += text.slice(from, at) + JSON.stringify(word);
        from = at + word.length;
      }
      at += word.length - 1;
    }
  }
  return result + text.slice(from);
}

function meansItself(word: string, path: Path, root: Schema): boolean {
  const branches = schemasUnder(root, path).flatMap((schema) => schema.branches);
  const wantsString =
    branches.length > 0 && branches.every(({ types }) => (types & ~(STRING | NULL)) === 0);
  // Python's `None` beside null, and JavaScript's `/a/g` for a pattern, are no strings.
  const isNull = isNullWord(word) && branches.some(({ types }) => types & NULL);
  const isRegExp =
    /^\/.+\/[a-z]*$/.test(word) && /pattern|regex|query|search|match/i.test(String(path.at(-1)));
  if (!wantsString || isNull || isRegExp) return false;
  return branches.some(({ members, types }) =>
    members ? members.includes(word) : types & STRING && (UUID.test(word) || POSIX_PATH.test(word)),
  );
}
