import { mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { jsonSchemaOf } from "../core/schema/source";
import type { Settings, ToolDefinition } from "../core/types";
import type { WrittenDefinition } from "../formats/format";
import { UserError } from "../io/problem";
import { replaceFile } from "../io/replaceFile";
import { prettyJson } from "../json/print";
import { JsonRecord } from "../json/record";
import { definitionsIn } from "../project/definition";
import { FileContext } from "../project/fileContext";
import { Project } from "../project/project";
import { CONFIG_FILE } from "../project/settings";
import { disk } from "../project/workspace";

/** The options in the nearest `toolmend.json` at or above `folder`, as the editor reads them. Throws if it is broken. */
export function readConfig(folder = "."): Settings {
  const { settings, unusable, ignored } = new FileContext(
    new Project(disk),
    join(resolve(folder), CONFIG_FILE),
  );
  if (unusable) throw new UserError(unusable);
  if (ignored) process.emitWarning(ignored, "ToolmendWarning");
  return settings;
}

/** The tools of a tools file, in any provider's dialect. Throws if it cannot be read. */
export function readToolsFile(path: string): ToolDefinition[] {
  const loaded = new Project(disk).toolsFile(resolve(path));
  if (!Array.isArray(loaded)) {
    throw new UserError(`Cannot read the tools file ${path}: ${loaded.cause}.`);
  }
  return withSchemas(loaded);
}

/** Writes a tools file from definitions in any provider's dialect, or from an AI SDK tool set. */
export async function writeToolsFile(
  path: string,
  tools:
    | readonly object[]
    | Readonly<Record<string, { description?: string; strict?: boolean; inputSchema: unknown }>>,
): Promise<void> {
  const definitions = Array.isArray(tools)
    ? tools.flatMap(fromDefinition)
    : await fromToolSet(tools);
  mkdirSync(dirname(path), { recursive: true });
  replaceFile(path, prettyJson({ tools: definitions }));
}

function fromDefinition(tool: object, index: number): ToolDefinition[] {
  const definitions = definitionsIn(tool, new JsonRecord("", tool, 0), []);
  if (definitions.length === 0) {
    throw new TypeError(`Tool ${index} is no definition: it needs a name and a schema.`);
  }
  // A built-in tool has no schema to write, but one that is wrong must not vanish.
  if ("inputSchema" in tool)
    jsonSchemaOf({ name: definitions[0]?.name ?? "", inputSchema: tool.inputSchema });
  return withSchemas(definitions);
}

async function fromToolSet(tools: object): Promise<ToolDefinition[]> {
  const { asSchema } = await import("ai");
  return Promise.all(
    Object.entries(tools).map(async ([name, { description, strict, inputSchema }]) => ({
      name,
      description,
      strict,
      inputSchema: await asSchema(inputSchema).jsonSchema,
    })),
  );
}

export function withSchemas(definitions: readonly WrittenDefinition[]): ToolDefinition[] {
  return definitions.flatMap(({ name, namespace, description, inputSchema, strict }) =>
    inputSchema
      ? [
          {
            name,
            ...(namespace && { namespace }),
            description,
            ...(strict && { strict }),
            inputSchema,
          },
        ]
      : [],
  );
}
