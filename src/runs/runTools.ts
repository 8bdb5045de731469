import { createHash } from "node:crypto";
import { writeJson } from "../core/json";
import { saysItReplaces } from "../core/repairs/stateReplacing";
import { readInputSchema } from "../core/schema/source";
import type { ToolDefinition } from "../core/types";

interface IdentifiedSchema {
  inputSchema: object;
  schemaId: string;
}

/** The definitions of a run's tools.json. One name may have several, which their ids tell apart. */
export class RunTools {
  private readonly tools = new Map<string, ToolDefinition & IdentifiedSchema>();
  private readonly schemas = new WeakMap<object, IdentifiedSchema | undefined>();
  /** Keys of `tools` that the file does not hold yet. */
  private readonly unsaved = new Set<string>();

  get all(): ToolDefinition[] {
    return [...this.tools.values()];
  }

  /** Whether it is new. */
  add(tool: ToolDefinition): boolean {
    const schema = this.schemaOf(tool);
    const key = this.keyOf(tool);
    if (!schema || this.tools.has(key)) return false;
    const { name, namespace, description, strict } = tool;
    this.tools.set(key, { name, namespace, description, strict: strict || undefined, ...schema });
    this.unsaved.add(key);
    return true;
  }

  /** Also for a tool that shares its name and schema with a saved one, but is judged otherwise. */
  isUnsaved(tool: ToolDefinition): boolean {
    const key = this.keyOf(tool);
    const kept = this.tools.get(key) ?? tool;
    return (
      this.unsaved.has(key) ||
      Boolean(kept.strict) !== Boolean(tool.strict) ||
      saysItReplaces(kept.description) !== saysItReplaces(tool.description)
    );
  }

  markSaved(): void {
    this.unsaved.clear();
  }

  /** Undefined for a tool with no schema, or one that JSON cannot hold. */
  schemaOf({ inputSchema }: ToolDefinition): IdentifiedSchema | undefined {
    if (Object(inputSchema) !== inputSchema) return undefined;
    if (!this.schemas.has(inputSchema)) this.schemas.set(inputSchema, identify(inputSchema));
    return this.schemas.get(inputSchema);
  }

  private keyOf(tool: ToolDefinition): string {
    return `${this.schemaOf(tool)?.schemaId} ${tool.name}`;
  }
}

function identify(written: object): IdentifiedSchema | undefined {
  const source = readInputSchema(written);
  const text = "fault" in source ? undefined : writeJson(source.jsonSchema);
  if (text === undefined) return undefined;
  return {
    inputSchema: JSON.parse(text),
    schemaId: createHash("sha256").update(text).digest("hex").slice(0, 12),
  };
}
