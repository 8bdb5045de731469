import { dirname, join, sep } from "node:path";
import { equalJson } from "../core/json";
import type { Named } from "../core/names";
import { UserError } from "../io/problem";
import type { Definition } from "../project/definition";
import { FileContext } from "../project/fileContext";
import type { Project } from "../project/project";
import { CONFIG_FILE } from "../project/settings";
import { exists, foldersUp, isInside } from "../project/workspace";
import { EVENTS_FILE } from "../runs/eventLog";
import { RUNS_FOLDER } from "../runs/findRuns";
import { RUN_FILE } from "../runs/run";
import type { TestProject } from "./testProject";

export type FiledDefinition = Definition & { file: string };

/** The tools files that a fixture or a test follows, when it is made from the file at `source`. */
export class ProjectTools {
  /** What a fixture in the project's test folder finds by itself. */
  readonly context: FileContext;
  private readonly contexts: FileContext[];

  constructor(
    readonly files: Project,
    readonly project: TestProject,
    readonly source: string,
  ) {
    const contextIn = (folder: string) => new FileContext(files, join(folder, CONFIG_FILE));
    const near = foldersUp(dirname(source)).find((folder) => !this.isOfRun(folder));
    this.context = contextIn(project.folder);
    this.contexts = [
      near && isInside(project.root, near) ? [contextIn(near)] : [],
      this.context,
    ].flat();
  }

  /** Undefined if no tools file has its schema. Throws if one that might cannot be read. */
  find(tool: Named): FiledDefinition | undefined {
    for (const context of this.contexts) {
      const lookup = context.find(tool, []);
      const problem = context.unusable ?? [...context.problems][0];
      if ("definition" in lookup && !context.unusable) {
        if (this.isLasting(lookup.definition)) return lookup.definition;
      } else if (problem) {
        throw new UserError(problem);
      }
    }
    return undefined;
  }

  /** The same definition in a tools file that lasts: its own, or one that has an equal schema. */
  filed(tool: Partial<Definition> & Named): FiledDefinition | undefined {
    if (this.isLasting(tool)) return tool;
    return this.contexts
      .map((context) => context.find(tool, []))
      .flatMap((lookup) => ("definition" in lookup ? lookup.definition : []))
      .filter((found) => this.isLasting(found))
      .find(({ inputSchema }) => equalJson(inputSchema, tool.inputSchema));
  }

  /** A run's tools file goes away with the run, and no change to a tool ever reaches it. */
  isLasting(definition: Partial<Definition>): definition is FiledDefinition {
    const { file, inputSchema } = definition;
    return file !== undefined && inputSchema !== undefined && !this.isOfRun(dirname(file));
  }

  private isOfRun(folder: string): boolean {
    const holds = (name: string): boolean => exists(this.files.workspace, join(folder, name));
    return (
      (folder + sep).includes(sep + RUNS_FOLDER + sep) || (holds(RUN_FILE) && holds(EVENTS_FILE))
    );
  }
}
