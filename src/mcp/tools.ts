import { isObject, type JsonObject, nonEmpty, valueAt } from "../core/json";
import { readInputSchema } from "../core/schema/source";
import type { ToolDefinition } from "../core/types";

/** A server's tools, learnt from what it answers its client. Toolmend asks it nothing. */
export class McpTools {
  /** Those whose schemas can be used. A new list after each change. */
  definitions: readonly ToolDefinition[] = [];
  private readonly listed = new Map<string, ToolDefinition | undefined>();
  private hasFirstPage = false;
  private hasLastPage = false;
  /** The ids of unanswered `tools/list` requests, and whether each asks for the first page. */
  private readonly asked = new Map<unknown, boolean>();

  find(name: string): ToolDefinition | undefined {
    return this.listed.get(name);
  }

  /** Only the whole list can tell. */
  lacks(name: string): boolean {
    return this.hasFirstPage && this.hasLastPage && !this.listed.has(name);
  }

  fromClient({ method, id, params }: JsonObject): void {
    if (method === "tools/list" && id !== undefined) {
      this.asked.set(id, !valueAt(params, ["cursor"]));
    } else if (method === "notifications/cancelled") {
      this.asked.delete(valueAt(params, ["requestId"]));
    }
  }

  /** Spares tools' results, which may be large, from being parsed. */
  mayLearnFrom(line: Buffer): boolean {
    return this.asked.size > 0 || line.includes("list_changed");
  }

  fromServer({ method, id, result }: JsonObject): void {
    if (method === "notifications/tools/list_changed") this.forget();
    // The server's own requests have ids of their own.
    const isFirst = method === undefined ? this.asked.get(id) : undefined;
    if (isFirst === undefined) return;
    this.asked.delete(id);
    if (!isObject(result) || !Array.isArray(result.tools)) return;
    if (isFirst) this.forget();
    this.hasFirstPage ||= isFirst;
    this.hasLastPage = !result.nextCursor;
    for (const tool of result.tools.filter(isObject)) {
      const name = nonEmpty(tool.name);
      if (name !== undefined) this.listed.set(name, definitionOf(name, tool));
    }
    this.definitions = [...this.listed.values()].filter((tool) => tool !== undefined);
  }

  /** A schema that may be out of date could refuse a call that is right. */
  private forget(): void {
    this.listed.clear();
    this.definitions = [];
    this.hasFirstPage = false;
    this.hasLastPage = false;
  }
}

function definitionOf(name: string, tool: JsonObject): ToolDefinition | undefined {
  const { inputSchema } = tool;
  if (!isObject(inputSchema) || "fault" in readInputSchema(inputSchema)) return undefined;
  // Arguments are an object, so a schema of another type would refuse every call.
  if (![inputSchema.type ?? "object"].flat().includes("object")) return undefined;
  return { name, description: nonEmpty(tool.description), inputSchema };
}
