import { join } from "node:path";
import { isProfileName, PROFILE_RULE } from "../core/repairs/profiles";
import type { Settings } from "../core/types";
import { messageOf } from "../io/problem";
import { stampOf } from "../io/stamp";
import { readConfig } from "../live/files";
import { CONFIG_FILE } from "../project/settings";
import { foldersUp } from "../project/workspace";
import { RUNS_FOLDER } from "../runs/findRuns";
import { UsageError } from "./command";

/** The options that `proxy` and `mcp` share. */
export const PROXY_OPTIONS = {
  watch: { type: "boolean", default: false },
  prompts: { type: "boolean", default: false },
  profile: { type: "string" },
  out: { type: "string", default: RUNS_FOLDER },
} as const;

/** The settings of toolmend.json. The flag's profile wins over that file's. */
export function settingsFrom({ profile }: { profile?: string }): Settings {
  if (profile !== undefined && !isProfileName(profile))
    throw new UsageError(`--profile ${PROFILE_RULE}.`);
  const config = readConfig();
  return { ...config, profile: profile ?? config.profile };
}

/** Gives those settings as they are now. While the file is broken, the last good ones stay. */
export function followSettings(
  values: { profile?: string },
  warn: (message: string) => void,
): () => Settings {
  const paths = foldersUp(process.cwd()).map((folder) => join(folder, CONFIG_FILE));
  let stamp = stampOf(paths);
  let settings = settingsFrom(values);
  return () => {
    const before = stamp;
    stamp = stampOf(paths);
    try {
      if (stamp !== before) settings = settingsFrom(values);
    } catch (error) {
      warn(`${messageOf(error)} The settings stay as they were.`);
    }
    return settings;
  };
}

export function upstreamFrom(written: string | undefined, flag = "--upstream"): URL {
  // The URL may hold a key, so it is not quoted.
  if (!written || !/^https?:\/\//i.test(written) || !URL.canParse(written)) {
    throw new UsageError(
      `${flag} takes the endpoint's base URL, such as http://127.0.0.1:11434/v1.`,
    );
  }
  return new URL(written);
}

/** No variable is read unless it is named, so that a key meant for one host never goes to another. */
export function keyIn(variable: string | undefined, flag: string): string | undefined {
  const key = variable === undefined ? undefined : process.env[variable];
  // What was given may be the key itself, so it is not quoted.
  if (variable !== undefined && !key)
    throw new UsageError(
      `The key for ${flag} is named by its environment variable, such as OPENAI_API_KEY, and the one that you named is not set.`,
    );
  return key;
}

export function wholeNumber(flag: string, written: string, max: number, min = 0): number {
  if (!/^\d+$/.test(written) || Number(written) > max || Number(written) < min)
    throw new UsageError(
      `${flag} takes a whole number ${min > 0 ? `from ${min} ` : ""}up to ${max}.`,
    );
  return Number(written);
}
