import { cut, isEmptyObject, isObject, isTextList, type JsonObject } from "../core/json";
import { foldName } from "../core/repairs/fieldNames";
import { isProfileName, PROFILE_RULE } from "../core/repairs/profiles";
import { settingsOf } from "../core/settings";
import type { Aliases, Settings } from "../core/types";
import { parseRecord } from "../json/parse";
import { isProviderName, PROVIDER_RULE, type ProviderName } from "../requests/providers";
import { resolveFrom } from "./workspace";

export const CONFIG_FILE = "toolmend.json";

export const SETTING_KEYS = ["profile", "stateReplacing", "aliases", "textCalls"];
const CONFIG_KEYS = ["tools", "providers", ...SETTING_KEYS];

export interface Config extends Settings {
  /** Absolute paths. */
  tools: string[];
  /** Those whose rules for a request apply. */
  providers?: ProviderName[];
  /** Keys that mean nothing to Toolmend, and resemble none that do. */
  unknownKeys?: string[];
}

/** A key that has the wrong form. */
export interface Malformed {
  key: string;
  cause: string;
}

export function parseConfig(path: string, text: string): Config | { cause: string } {
  const { record, error } = parseRecord(text);
  if (error) return { cause: `${error.cause} at line ${error.range.start.line + 1}` };
  if (!isObject(record?.value)) return { cause: "it is not a JSON object" };
  const keys = Object.keys(record.value).filter(
    (key) => !CONFIG_KEYS.includes(key) && !/^(\$|\/\/)/.test(key),
  );
  const settings = findMisspelt(keys, CONFIG_KEYS) ?? readSettings(record.value);
  if ("cause" in settings) return settings;
  const tools = [record.value.tools ?? []].flat();
  if (!isTextList(tools)) return { cause: '"tools" must be a list of paths' };
  const providers =
    record.value.providers === undefined ? undefined : [record.value.providers].flat();
  if (providers && !providers.every(isProviderName))
    return { cause: `"providers" ${PROVIDER_RULE}` };
  return {
    ...settings,
    providers,
    unknownKeys: keys,
    tools: tools.map((written) => resolveFrom(path, written)),
  };
}

/** The settings, wherever they may be set. */
export function readSettings({
  profile,
  stateReplacing,
  aliases,
  textCalls,
}: JsonObject): Settings | Malformed {
  if (profile !== undefined && !isProfileName(profile)) {
    return { key: "profile", cause: `"profile" ${PROFILE_RULE}` };
  }
  if (stateReplacing !== undefined && !isFieldTable(stateReplacing)) {
    return {
      key: "stateReplacing",
      cause: '"stateReplacing" must map tool names to lists of field names',
    };
  }
  if (aliases !== undefined && !isAliases(aliases)) {
    const form = '{ "tools": { alias: name }, "fields": { tool: { alias: name } } }';
    return { key: "aliases", cause: `"aliases" must have the form ${form}` };
  }
  if (textCalls !== undefined && textCalls !== "alone" && textCalls !== "trailing") {
    return { key: "textCalls", cause: '"textCalls" must be "alone" or "trailing"' };
  }
  return settingsOf({ profile, stateReplacing, aliases, textCalls });
}

/** A key that is nearly one of `known` would silently turn a check off. */
export function findMisspelt(
  keys: readonly string[],
  known: readonly string[],
): Malformed | undefined {
  for (const key of keys.filter((given) => !known.includes(given))) {
    const meant = known.find((knownKey) => isNear(foldName(key), foldName(knownKey)));
    if (meant) return { key, cause: `"${cut(key, 60)}" would be ignored. Write "${meant}"` };
  }
  return undefined;
}

/** Equal but for one slip of the keyboard, or for the ending of a long word. */
function isNear(written: string, known: string): boolean {
  let start = 0;
  while (start < known.length && written[start] === known[start]) start++;
  const differsBy = (left: number, right: number): boolean =>
    written.slice(start + left) === known.slice(start + right);
  const swapped =
    written[start] === known[start + 1] && written[start + 1] === known[start] && differsBy(2, 2);
  return (
    start >= 10 ||
    written === `${known}ed` ||
    `${written}es` === known ||
    swapped ||
    differsBy(1, 0) ||
    differsBy(0, 1) ||
    differsBy(1, 1)
  );
}

/** The nearer level wins. State-replacing fields add up, so no level can lift another's guard. */
export function mergeSettings(outer: Settings, inner: Settings): Settings {
  return settingsOf({
    profile: inner.profile ?? outer.profile,
    stateReplacing: mergeTables(outer.stateReplacing, inner.stateReplacing, (a, b) => [
      ...new Set([...a, ...b]),
    ]),
    aliases:
      outer.aliases && inner.aliases
        ? {
            tools: mergeTables(outer.aliases.tools, inner.aliases.tools, (_outer, name) => name),
            fields: mergeTables(outer.aliases.fields, inner.aliases.fields, (a, b) => ({
              ...a,
              ...b,
            })),
          }
        : (inner.aliases ?? outer.aliases),
    textCalls: inner.textCalls ?? outer.textCalls,
  });
}

function mergeTables<Value>(
  outer: Readonly<Record<string, Value>> | undefined,
  inner: Readonly<Record<string, Value>> | undefined,
  merge: (outer: Value, inner: Value) => Value,
): Readonly<Record<string, Value>> | undefined {
  if (!outer || !inner) return inner ?? outer;
  const merged = new Map(Object.entries(outer));
  for (const [key, value] of Object.entries(inner)) {
    const known = merged.get(key);
    merged.set(key, known === undefined ? value : merge(known, value));
  }
  return Object.fromEntries(merged);
}

function isAliases(value: unknown): value is Aliases {
  if (!isObject(value)) return false;
  const { tools = {}, fields = {}, ...rest } = value;
  const isNameTable = (table: unknown): boolean =>
    isObject(table) && isTextList(Object.values(table));
  return (
    isEmptyObject(rest) &&
    isNameTable(tools) &&
    isObject(fields) &&
    Object.values(fields).every(isNameTable)
  );
}

function isFieldTable(value: unknown): value is Record<string, string[]> {
  return isObject(value) && Object.values(value).every(isTextList);
}
