import type { Node } from "jsonc-parser";
import { isObject, type Path, valueAt } from "../core/json";
import { type Parsed, parseLeadingValue, type TextError } from "./text/parse";
import { contains, type JsonRecord } from "./text/record";

export interface Placed {
  record: JsonRecord;
  path: Path;
}

/** Where the cases of one record are, and the object with the settings that they share. */
interface FixtureParts {
  header: JsonRecord | undefined;
  cases: Placed[];
  errors: TextError[];
}

export function fixtureParts({ record, error }: Parsed): FixtureParts {
  const errors = error ? [error] : [];
  if (!record) return { header: undefined, cases: [], errors };
  const header = isObject(record.value) && "cases" in record.value ? record : undefined;
  const listAt = header ? ["cases"] : [];
  const list = valueAt(record.value, listAt);
  if (!Array.isArray(list)) {
    if (header && !error) {
      errors.push({ range: record.rangeAt(listAt), cause: '"cases" must be a list' });
    }
    return { header, cases: header || error ? [] : [{ record, path: [] }], errors };
  }
  const cases = list.map((_, index) => ({ record, path: [...listAt, index] }));
  if (!error) return { header, cases, errors };

  const recovered = recoverCases(record, record.nodeAt(listAt));
  if (!recovered) {
    // After an error the parser guesses, so only what ends before it can be trusted.
    const whole = cases.filter(
      ({ path }) => record.rangeAt(path).end.line < error.range.start.line,
    );
    return { header, cases: whole, errors };
  }
  const inCases = recovered.flatMap((one) => one.error ?? []);
  const intact = recovered.flatMap((one) =>
    one.record && !one.error ? [{ record: one.record, path: [] }] : [],
  );
  // An error at the start of an intact case is the parser tripping over the one before it.
  const explained =
    inCases.length > 0 &&
    recovered.some(
      (one) =>
        one.record && contains(one.record.range(0, one.record.text.length), error.range.start),
    );
  return { header, cases: intact, errors: explained ? inCases : [error, ...inCases] };
}

/**
 * An unclosed brace or quote makes a parser swallow the cases after it. Each case of a formatted
 * file starts a line at the same indentation, so they can be cut apart there and read one by one.
 */
function recoverCases({ text, firstLine }: JsonRecord, list: Node): Parsed[] | undefined {
  const first = list.children?.find((child) => child.type === "object");
  if (!first) return undefined;
  const lineStart = text.lastIndexOf("\n", first.offset) + 1;
  const indent = text.slice(lineStart, first.offset);
  if (!/^[ \t]*$/.test(indent)) return undefined;

  let line = firstLine + text.slice(0, lineStart).split("\n").length - 1;
  return text
    .slice(lineStart)
    .split(new RegExp(`(?<=\\n)(?=${indent}\\{)`))
    .map((slice) => {
      const parsed = parseLeadingValue(slice, line);
      line += slice.split("\n").length - 1;
      return parsed;
    });
}
