import { join } from "node:path";
import { listOf, valueAt } from "../core/json";
import { UserError } from "../io/problem";
import { applyEdits } from "../json/edits";
import { prettyJson } from "../json/print";
import type { Definition } from "../project/definition";
import { TOOLS_FILE } from "../project/fileContext";
import { Project } from "../project/project";
import { CONFIG_FILE } from "../project/settings";
import { exists, foldersUp, isInside, pathFrom } from "../project/workspace";
import { withSecretsMasked } from "../runs/secrets/mask";
import { changeConfig, type FileChange } from "./configEdits";
import { ProjectTools } from "./projectTools";

/** The changes that give a project the tools that it lacks. The first is to a tools file. */
export function addTools(
  tools: ProjectTools,
  lacking: readonly Definition[],
): [FileChange, ...FileChange[]] {
  const { context, files, project } = tools;
  const nearest = foldersUp(project.folder)
    .map((folder) => join(folder, TOOLS_FILE))
    .find((path) => exists(files.workspace, path));
  const change = [...context.configuredTools, nearest ?? []]
    .flat()
    .filter((path) => isInside(project.root, path))
    .map((path) => appended(tools, path, lacking))
    .find(Boolean) ?? {
    // A second tools.json would hide the one above it.
    path: freePath(tools, nearest ? "more-tools" : "tools"),
    create: prettyJson({ tools: lacking.map(written) }),
  };
  const changed = after(tools, [change]);
  if (lacking.every((tool) => changed.find(tool))) return [change];

  const config = context.configPath ?? join(project.root, CONFIG_FILE);
  const named = changeConfig(files.workspace, config, "tools", (others) =>
    [pathFrom(config, change.path), others ?? []].flat(),
  );
  if (!named) throw new UserError(`Cannot change ${config}, since it cannot be read.`);
  return [change, named];
}

/** The project's tools as these changes leave them. An editor reports its edits only later. */
export function after(
  { files, project, source }: ProjectTools,
  changes: readonly FileChange[],
): ProjectTools {
  const texts = new Map(
    changes.map((change) => {
      const file = files.workspace.read(change.path);
      const text = "text" in file ? file.text : "";
      return [
        change.path,
        { text: "create" in change ? change.create : applyEdits(text, change.edits) },
      ];
    }),
  );
  const read = (path: string) => texts.get(path) ?? files.workspace.read(path);
  return new ProjectTools(new Project({ read }), project, source);
}

/** A definition as Toolmend writes it into a project. */
export function written({ name, namespace, description, strict, inputSchema }: Definition): object {
  return withSecretsMasked({ name, namespace, description, strict, inputSchema });
}

/** Undefined unless the file is a list in Toolmend's own dialect, since a program may send it to a provider. */
function appended(
  tools: ProjectTools,
  path: string,
  lacking: readonly Definition[],
): FileChange | undefined {
  const defined = tools.files.toolsFile(path);
  const last = Array.isArray(defined) && defined.at(-1);
  if (!last || !tools.isLasting(last)) return undefined;
  const { record, path: at } = last;
  const list = listOf(valueAt(record.value, at.slice(0, -1)));
  const isOwnDialect = list.length > 0 && list.every((tool) => valueAt(tool, ["inputSchema"]));
  const hasNamesake = defined.some(({ name }) => lacking.some((tool) => tool.name === name));
  if (!isOwnDialect || hasNamesake) return undefined;

  const { offset, length } = record.nodeAt(at);
  const [indent] = /\r?\n[ \t]*$/.exec(record.text.slice(Math.max(0, offset - 80), offset)) ?? [];
  const newText = lacking
    .map((tool) =>
      indent
        ? `,${indent}${JSON.stringify(written(tool), null, 2).replaceAll("\n", indent)}`
        : `, ${JSON.stringify(written(tool))}`,
    )
    .join("");
  return { path, edits: [{ range: record.range(offset + length, offset + length), newText }] };
}

function freePath({ files, project }: ProjectTools, stem: string): string {
  for (let number = 1; ; number++) {
    const path = join(project.root, `${stem}${number > 1 ? `-${number}` : ""}.json`);
    if (!exists(files.workspace, path)) return path;
  }
}
