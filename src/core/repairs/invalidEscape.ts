import { FILE_FIELD } from "./leakedMarkup";
import { splitStrings, type TextRepair } from "./textRepairs";

export const invalidEscape: TextRepair = {
  kind: "invalid-escape",
  description:
    "A string had backslashes, of which none began a JSON escape. Each is kept as itself.",
  example: {
    tool: "grep",
    sent: String.raw`{"pattern":"\d+\.\s"}`,
    runs: String.raw`{"pattern":"\\d+\\.\\s"}`,
  },
  apply(text) {
    let isAmbiguous = false;
    let previous = "";
    const escaped = splitStrings(text, (part, isString) => {
      if (!isString) return part;
      const key = previous.slice(1, -1);
      previous = part;
      const isBroken = part.replace(VALID_ESCAPES, "").includes("\\");
      isAmbiguous ||= isBroken ? MAY_BE_ESCAPE.test(part) : mayBeUnescapedToo(part, key);
      return isBroken ? part.replaceAll("\\", "\\\\") : part;
    });
    return isAmbiguous ? text : escaped;
  },
};

const VALID_ESCAPES = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/g;

/** One of JSON's, whole or not, or of Python, JavaScript or Markdown, where the backslash is not meant. */
const MAY_BE_ESCAPE = new RegExp(
  String.raw`${VALID_ESCAPES.source}|\\(?:['_\x60\r\n]|\$\{|u[{\d]|x[\da-fA-F]{2}|U[\da-fA-F]{8})`,
);

/** A model that left one backslash single may have left those of `C:\new\table` too, which parse. */
function mayBeUnescapedToo(literal: string, key: string): boolean {
  const rest = literal.replaceAll("\\\\", "");
  return /\\[bf]|\b[A-Za-z]:\\[nrt]/.test(rest) || (/\\[nrt]/.test(rest) && !FILE_FIELD.test(key));
}
