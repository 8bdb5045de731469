import { resolve } from "node:path";
import { CODES_PAGE, docsPath } from "../check/docs";
import { toolFindings } from "../check/toolsFile";
import { plural } from "../core/json";
import { printable } from "../io/printable";
import { UserError } from "../io/problem";
import { type Definition, parseToolsFile } from "../project/definition";
import { FileContext, TOOLS_FILE } from "../project/fileContext";
import type { Project } from "../project/project";
import { seenProviders } from "../project/seenProviders";
import { CONFIG_FILE } from "../project/settings";
import { PROVIDERS } from "../requests/providers";
import { lineFormat } from "./checkLines";
import { EXIT } from "./command";
import { paint, print, shownPath } from "./terminal";

/** With no `files`, those that the settings name, or else this folder's. */
export function checkToolsFiles(
  project: Project,
  files: readonly string[],
  format: "text" | "github",
): Promise<number> {
  const here = new FileContext(project, resolve(TOOLS_FILE));
  const own = here.configuredTools.length > 0 ? here.configuredTools : [here.path];
  const read = (files.length > 0 ? files.map((file) => resolve(file)) : own).map((path) => {
    const definitions = project.toolsFile(path);
    if (Array.isArray(definitions)) return { path, definitions };
    const hint = definitions.missing
      ? " Name a tools file, or give an MCP server's command after --."
      : "";
    throw new UserError(
      `Cannot read the tools file ${shownPath(path)}: ${definitions.cause}.${hint}`,
    );
  });
  return report(project, read, format);
}

/** Its lines are those of what the command prints without --for. */
export function checkListedTools(project: Project, text: string): Promise<number> {
  const path = resolve("(server)");
  return report(
    project,
    [{ path, definitions: [parseToolsFile(path, text)].flat().filter((tool) => "name" in tool) }],
    "text",
  );
}

async function report(
  project: Project,
  files: readonly { path: string; definitions: Definition[] }[],
  format: "text" | "github",
): Promise<number> {
  const formatLine = lineFormat(format);
  const asked = new Set<string>();
  const lines = files.flatMap(({ path, definitions }) => {
    const context = new FileContext(project, path);
    if (context.unusable) throw new UserError(context.unusable);
    const providers = context.providers ?? seenProviders(context);
    if (providers.length === 0) {
      throw new UserError(
        `No run shows a provider. Choose with --for, or with "providers" in ${CONFIG_FILE}: ${PROVIDERS.join(", ")}.`,
      );
    }
    for (const provider of providers) asked.add(provider);
    return toolFindings(definitions, providers).map((finding) =>
      formatLine(shownPath(path), finding),
    );
  });
  const all = files.flatMap(({ definitions }) => definitions);
  const unread = all.filter(({ inputSchema }) => !inputSchema);
  const checked = `${plural(all.length - unread.length, "tool")} for ${[...asked].join(", ")}`;
  const closing = [
    lines.length > 0 && `\nEach [code] is explained in ${docsPath(CODES_PAGE)}`,
    unread.length > 0 &&
      `Not checked, for want of a schema: ${printable(unread.map(({ name }) => name).join(", "))}.`,
    lines.length > 0
      ? paint("red", `Failed: ${plural(lines.length, "fault")} in ${checked}.`)
      : `Checked ${checked}, and found nothing that is known to be rejected.`,
  ];
  await print(`${[...lines, ...closing.filter(Boolean)].join("\n")}\n`);
  return lines.length > 0 ? EXIT.failed : all.length > unread.length ? EXIT.ok : EXIT.unusable;
}
