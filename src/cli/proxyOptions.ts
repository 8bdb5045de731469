import { isProfileName, PROFILE_RULE } from "../core/repairs/profiles";
import type { Settings } from "../core/types";
import { messageOf, UserError } from "../io/problem";
import { readConfig } from "../live/files";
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
  try {
    const config = readConfig();
    return { ...config, profile: profile ?? config.profile };
  } catch (error) {
    throw new UserError(messageOf(error));
  }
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

export function wholeNumber(flag: string, written: string, max: number, min = 0): number {
  if (!/^\d+$/.test(written) || Number(written) > max || Number(written) < min)
    throw new UsageError(
      `${flag} takes a whole number ${min > 0 ? `from ${min} ` : ""}up to ${max}.`,
    );
  return Number(written);
}
