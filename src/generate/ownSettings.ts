import type { CheckedCall } from "../check/call";
import { isObject, listOf, valueAt } from "../core/json";
import { profileOf } from "../core/repairs/profiles";
import { settingsOf } from "../core/settings";
import type { Settings } from "../core/types";
import { mergeSettings, readSettings } from "../project/settings";

// What is generated follows the project's toolmend.json, so it must not hold a copy of its settings.

/** What a case and its fixture set for themselves. */
export function settingsOfCase({ record, path }: CheckedCall): Settings {
  const [header = {}, inCase = {}] = [path[0] === "cases" ? [] : path, path].map((at) => {
    const value = valueAt(record.value, at);
    const settings = isObject(value) ? readSettings(value) : {};
    return "cause" in settings ? {} : settings;
  });
  return mergeSettings(header, inCase);
}

/** What a call was checked with that `config` does not give. */
export function settingsBeyond(config: Settings, { options }: CheckedCall): Settings {
  const given = { ...config, profile: profileOf(config).name };
  return additionsTo(settingsOf(options), given) ?? {};
}

/** Tables and lists add up across levels, so only their additions are kept. Undefined if there are none. */
function additionsTo(value: unknown, given: unknown): unknown {
  if (Array.isArray(value)) {
    const more = value.filter((item) => !listOf(given).includes(item));
    return more.length > 0 ? more : undefined;
  }
  if (!isObject(value)) return value === given ? undefined : value;
  const more = Object.entries(value)
    .map(([key, child]) => [key, additionsTo(child, valueAt(given, [key]))])
    .filter(([, child]) => child !== undefined);
  return more.length > 0 ? Object.fromEntries(more) : undefined;
}
