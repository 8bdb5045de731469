import { isObject, parseJson } from "../core/json";
import { spanOf } from "../core/jsonText";
import type { Named } from "../core/names";
import type { ModelRequest, OfferedTool } from "./request";

/** The one field of the object that a mend puts around a schema. */
export const WRAPPER = "input";

/** What ends a name that was mended. */
const DIGEST = /_[\da-f]+$/;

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

  /** A model may change a name's letter case, leave off its digest, or put a prefix or a token beside it. */
  ownName(called: string): string {
    const lower = called.toLowerCase();
    for (const [own, sent] of this.names) {
      const at = lower.indexOf(sent.toLowerCase());
      if (at >= 0) return own + called.slice(at + sent.length);
    }
    const [only, other] = [...this.names].filter(([, sent]) => sent.replace(DIGEST, "") === called);
    const isOffered = (): boolean => this.toolsFor([]).some(({ name }) => name === called);
    return only && !other && !isOffered() ? only[0] : called;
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
