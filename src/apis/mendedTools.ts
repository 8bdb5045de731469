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
      // A key beside the wrapper would be lost with it.
      return inputSchema
        ? { ...tool, inputSchema: { ...inputSchema, additionalProperties: false } }
        : tool;
    });
  }

  sentName(name: string): string {
    return this.names.get(name) ?? name;
  }

  /** A model may change a name's letter case or put a prefix before it, but its digest still tells it. */
  ownName(called: string): string {
    const isCalled = (sent: string): boolean => called.toLowerCase().endsWith(sent.toLowerCase());
    return [...this.names].find(([, sent]) => isCalled(sent))?.[0] ?? called;
  }

  /** For a message to the model, which knows only those. */
  withSentNames(text: string): string {
    return text.replace(/[^\s",]+?(?=\.?(?:[\s",]|$))/g, (word) => this.sentName(word));
  }

  wraps(name: string): boolean {
    return this.wrappedSchemas.has(name);
  }

  /** The agent cannot be given a call to this tool as the model made it. */
  alters(name: string): boolean {
    return this.names.has(name) || this.wraps(name);
  }

  unwrap(name: string, text: string): string {
    const value = this.wraps(name) && parseJson(text);
    return isObject(value) && WRAPPER in value ? text.slice(...spanOf(text, [WRAPPER])) : text;
  }
}
