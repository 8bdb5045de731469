import { resolve } from "node:path";
import { isProfileName, PROFILE_RULE } from "../core/repairs/profiles";
import { UserError } from "../io/problem";
import { Project } from "../project/project";
import type { Source } from "../project/sources";
import { findFiles } from "../project/sources";
import { disk } from "../project/workspace";
import { isProviderName, PROVIDER_RULE } from "../requests/providers";
import { UsageError } from "./command";

/** The options that `check` and `import` share. */
export const INPUT_OPTIONS = {
  tools: { type: "string", multiple: true },
  profile: { type: "string" },
  json: { type: "boolean" },
  "stdin-filename": { type: "string" },
} as const;

export const NOTHING_FOUND =
  'No tool call was found. A plain {"name", "arguments"} object counts only once its tool is defined, as with --tools.';

export function projectFrom({
  tools = [],
  profile,
  for: named,
}: {
  tools?: string[];
  profile?: string;
  for?: string[];
}): Project {
  const providers = named?.flatMap((names) => names.toLowerCase().split(","));
  if (providers && !providers.every(isProviderName))
    throw new UsageError(`--for ${PROVIDER_RULE}.`);
  if (profile !== undefined && !isProfileName(profile)) {
    throw new UsageError(`--profile ${PROFILE_RULE}.`);
  }
  const project = new Project(disk, {
    tools: tools.map((path) => resolve(path)),
    profile,
    providers,
    home: () => process.cwd(),
  });
  for (const path of tools) {
    const loaded = project.toolsFile(resolve(path));
    if (!Array.isArray(loaded)) {
      throw new UserError(`Cannot read the tools file ${path}: ${loaded.cause}.`);
    }
  }
  return project;
}

export async function sourcesFrom(
  paths: readonly string[],
  stdinName = "(stdin)",
): Promise<Source[]> {
  const files = await findFiles(paths.filter((path) => path !== "-").map((path) => resolve(path)));
  return paths.includes("-")
    ? [{ path: resolve(stdinName), discovery: "named", stream: process.stdin }, ...files]
    : files;
}
