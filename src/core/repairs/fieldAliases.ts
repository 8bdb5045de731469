import type { JsonObject } from "../json";
import type { Branch } from "../schema/branch";
import type { Aliases } from "../types";
import type { RepairEntry } from "./entry";
import type { KeyReading } from "./fieldNames";

export const fieldAlias: RepairEntry = {
  kind: "field-alias",
  description: "A field had a name that the settings give as an alias. It is renamed.",
  example: {
    tool: "write_file",
    sent: '{"file_path":"a.txt","content":""}',
    runs: '{"path":"a.txt","content":""}',
  },
};

/** The real name of each alias that holds for this tool. */
export function aliasesFor(
  toolName: string,
  { fields }: Aliases = {},
): ReadonlyMap<string, string> {
  if (!fields) return NONE;
  return new Map(
    ["*", toolName].flatMap((name) =>
      Object.hasOwn(fields, name) ? Object.entries(fields[name] ?? {}) : [],
    ),
  );
}

const NONE = new Map<string, string>();

/** Reads each unknown key that is an alias of a field that is declared and absent. */
export function findAliased(
  object: JsonObject,
  unknown: readonly string[],
  branches: readonly Branch[],
  aliases: ReadonlyMap<string, string>,
): Map<string, KeyReading> {
  const usable = unknown.flatMap((key) => {
    const name = aliases.get(key);
    const isWanted =
      name !== undefined &&
      !Object.hasOwn(object, name) &&
      branches.some(({ byName }) => byName.has(name));
    return isWanted ? [{ key, name }] : [];
  });
  // Of two aliases of one field, nothing says which was meant.
  return new Map(
    usable
      .filter(({ key, name }) => !usable.some((other) => other.key !== key && other.name === name))
      .map(({ key, name }) => [key, { kind: fieldAlias.kind, name }]),
  );
}
