import { equalJson, isBlank, isObject, type Key, own, parseJson } from "../json";
import { spansInside } from "../jsonText";
import type { RepairKind } from "../types";
import type { AppliedRepair } from "../verdict";
import { fieldAlias } from "./fieldAliases";
import { fieldNameCase, fieldNameMarkup } from "./fieldNames";
import { escapeControlCharacters, fromPython } from "./textRepairs";

/** JSON as it was written, or a list or an object that a repair has opened. */
type Written = string | Written[] | Map<string, Written>;

const RENAMES: readonly RepairKind[] = [fieldNameCase, fieldNameMarkup, fieldAlias].map(
  ({ kind }) => kind,
);

/**
 * Does `repairs` again on the text itself, so that `1.10`, a 19-digit id and every escape that no
 * repair touched stay byte for byte. They must be the judge's repairs of that very text.
 */
export function repairText(sent: string, repairs: readonly AppliedRepair[]): string {
  const root = new Map<string, Written>([["", isBlank(sent) ? "{}" : sent]]);
  for (const { kind, path, before, after } of repairs) {
    let holder: Exclude<Written, string> = root;
    let key: Key = "";
    for (const next of path) {
      const opened = open(childOf(holder, key));
      setChild(holder, key, opened);
      [holder, key] = [opened, next];
    }
    if (holder instanceof Map && RENAMES.includes(kind)) {
      const entries = [...holder];
      holder.clear();
      for (const [name, child] of entries) holder.set(name === before ? String(key) : name, child);
    } else if (path.length === 0 && typeof after === "string") {
      root.set("", after);
    } else {
      setChild(
        holder,
        key,
        after === undefined ? undefined : derive(childOf(holder, key), before, after),
      );
    }
  }
  return write(childOf(root, ""));
}

/** How `after` is written, given that `before` was written as `written`. */
function derive(written: Written, before: unknown, after: unknown): Written {
  if (after === before) return written;
  if (
    Array.isArray(after) &&
    after.length === 1 &&
    (after[0] === before || (isObject(before) && after[0] === before.item))
  ) {
    return [derive(written, before, after[0])];
  }
  if (typeof before === "string") return textInside(before, after) ?? JSON.stringify(after);
  if (!isObject(before)) return JSON.stringify(after);

  const fields = open(written);
  const [only, ...others] = Object.entries(before);
  if (
    only &&
    others.length === 0 &&
    (only[1] === after || (typeof only[1] === "string" && textInside(only[1], after)))
  ) {
    return derive(childOf(fields, only[0]), only[1], after);
  }
  if (!isObject(after)) return JSON.stringify(after);
  return new Map(
    Object.entries(after).map(([key, value]) => [
      key,
      value === own(before, key) ? childOf(fields, key) : JSON.stringify(value),
    ]),
  );
}

/** The JSON in a string that a repair has parsed to `value`. */
function textInside(text: string, value: unknown): string | undefined {
  return [text, escapeControlCharacters(text), fromPython(text)]
    .map((reading) => reading.trim())
    .find((reading) => equalJson(parseJson(reading), value));
}

function open(written: Written): Exclude<Written, string> {
  if (typeof written !== "string") return written;
  const text = written.trim();
  const parts = Array.from(spansInside(text, 0), (span) => text.slice(...span));
  if (text.startsWith("[")) return parts;
  const fields = new Map<string, Written>();
  for (let at = 0; at < parts.length; at += 2)
    fields.set(String(parseJson(parts[at] ?? "")), parts[at + 1] ?? "");
  return fields;
}

function childOf(holder: Exclude<Written, string>, key: Key): Written {
  return (Array.isArray(holder) ? holder[Number(key)] : holder.get(String(key))) ?? "null";
}

function setChild(holder: Exclude<Written, string>, key: Key, child: Written | undefined): void {
  if (Array.isArray(holder)) {
    holder[Number(key)] = child ?? "null";
  } else if (child === undefined) {
    holder.delete(String(key));
  } else {
    holder.set(String(key), child);
  }
}

function write(written: Written): string {
  if (typeof written === "string") return written;
  if (Array.isArray(written)) return `[${written.map(write).join()}]`;
  return `{${[...written].map(([key, child]) => `${JSON.stringify(key)}:${write(child)}`).join()}}`;
}
