import { isObject, parseJson } from "../core/json";
import { spanOf } from "../core/jsonText";
import type { Named } from "../core/names";
import type { ModelRequest, OfferedTool } from "./request";

/** The one field of the object that a mend puts around a schema. */
export const WRAPPER = "input";

/** Leads from the tools of a mended request back to those that the agent offered. */
export class MendedTools {
  constructor(
    private readonly original: ModelRequest,
    /** From the agent's names to those that were sent. */
    private readonly names: ReadonlyMap<string, string>,
    /** The agent's own schemas, each inside the wrapper that the model was shown. */
    private readonly wrappedSchemas: ReadonlyMap<string, object>,
  ) {}

  /** What calls are judged against. */
  toolsFor(calls: readonly Named[]): OfferedTool[] {
    return this.original.toolsFor(calls).map((tool) => {
      const inputSchema = this.wrappedSchemas.get(tool.name);
      return inputSchema ? { ...tool, inputSchema } : tool;
    });
  }

  sentName(name: string): string {
    return this.names.get(name) ?? name;
  }

  ownName(sentName: string): string {
    return [...this.names].find(([, sent]) => sent === sentName)?.[0] ?? sentName;
  }

  /** The agent cannot be given a call to this tool as the model made it. */
  alters(name: string): boolean {
    return this.names.has(name) || this.wrappedSchemas.has(name);
  }

  unwrap(name: string, text: string): string {
    const value = this.wrappedSchemas.has(name) && parseJson(text);
    return isObject(value) && WRAPPER in value ? text.slice(...spanOf(text, [WRAPPER])) : text;
  }
}
