import { isObject, parseJson } from "../../core/json";
import { skipSpace, spansInside } from "../../core/jsonText";
import { nestsTooDeep } from "../../json/nesting";
import { indentArguments } from "../report/textBlocks";

/** A value that is no longer stays on one line. */
const INLINE_LENGTH = 100;

/** Arguments as fields: a string as its own text, anything else as it was written. Undefined unless they are an object. */
export function fieldsIn(sent: string): [name: string, value: string][] | undefined {
  if (nestsTooDeep(sent) || !isObject(parseJson(sent))) return undefined;
  const written = Array.from(spansInside(sent, skipSpace(sent, 0)), (span) => sent.slice(...span));
  const shown = written.map((text) => {
    // Quotes tell "5" from 5, which is often the whole fault.
    const inner = text.startsWith('"') ? String(parseJson(text)) : undefined;
    if (inner?.trim() && (parseJson(inner) === undefined || inner.includes("\n"))) return inner;
    return text.length > INLINE_LENGTH && inner === undefined ? indentArguments(text) : text;
  });
  return shown.flatMap((name, at): [string, string][] =>
    at % 2 ? [] : [[name, shown[at + 1] ?? ""]],
  );
}
