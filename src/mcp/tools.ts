import { isObject, type JsonObject, nonEmpty, valueAt } from "../core/json";
import { readInputSchema } from "../core/schema/source";
import type { ToolDefinition } from "../core/types";
import type { Listed } from "./toolsQuery";

const ASK_AGAIN_MS = 60_000;

/** A server's tools, learnt from its answers to `tools/list`. */
export class McpTools {
  /** Those whose schemas can be used. A new list after each change. */
  definitions: readonly ToolDefinition[] = [];
  private readonly listed = new Map<string, ToolDefinition | undefined>();
  /** How often the server has said that its list has changed. */
  changes = 0;
  /** From then on the list may be out of date. */
  private expiresAt = Infinity;
  private hasFirstPage = false;
  private hasLastPage = false;
  /** Toolmend has asked for them itself since they last changed. */
  private wasAsked = false;
  /** The ids of unanswered `tools/list` requests, and whether each asks for the first page. */
  private readonly asked = new Map<unknown, { isFirst: boolean; changes: number }>();

  find(name: string): ToolDefinition | undefined {
    return this.listed.get(name);
  }

  /** Only the whole list can tell. */
  lacks(name: string): boolean {
    return this.hasFirstPage && this.hasLastPage && !this.listed.has(name);
  }

  /** There is nothing to ask the server, whatever tool is called. */
  get isSettled(): boolean {
    return this.wasAsked || (this.hasFirstPage && this.hasLastPage);
  }

  get hasExpired(): boolean {
    return performance.now() >= this.expiresAt;
  }

  /** True only once until the list changes, so a server that gives none delays one call. */
  shouldAskFor(name: string): boolean {
    if (this.isSettled || this.listed.has(name)) return false;
    this.wasAsked = true;
    return true;
  }

  /** Takes the answer to Toolmend's own request. Without one, the old list serves a while longer. */
  replace(listed: Listed | undefined, changesWhenAsked: number): void {
    if (listed) {
      this.addPage(listed.tools, { isFirst: true, isLast: true });
      this.setLifetime(listed.ttlMs, changesWhenAsked);
    } else if (this.hasExpired) this.expiresAt = performance.now() + ASK_AGAIN_MS;
  }

  fromClient({ method, id, params }: JsonObject): void {
    if (method === "tools/list" && id !== undefined) {
      const isFirst = typeof valueAt(params, ["cursor"]) !== "string";
      this.asked.set(id, { isFirst, changes: this.changes });
    } else if (method === "notifications/cancelled") {
      this.asked.delete(valueAt(params, ["requestId"]));
    }
  }

  /** Spares tools' results, which may be large, from being parsed. */
  mayLearnFrom(line: Buffer): boolean {
    return this.asked.size > 0 || line.includes("list_changed");
  }

  fromServer({ method, id, result }: JsonObject): void {
    if (method === "notifications/tools/list_changed") {
      this.forget();
      this.changes++;
    }
    // The server's own requests have ids of their own.
    const asked = method === undefined ? this.asked.get(id) : undefined;
    if (!asked) return;
    this.asked.delete(id);
    if (!isObject(result) || !Array.isArray(result.tools)) return;
    // An empty cursor is a cursor.
    const isLast = typeof result.nextCursor !== "string";
    this.addPage(result.tools, { isFirst: asked.isFirst, isLast });
    this.setLifetime(result.ttlMs, asked.changes);
  }

  /** A list that was asked for before the last change may be the one from before it. */
  private setLifetime(ttlMs: unknown, changesWhenAsked: number): void {
    const lifetime = typeof ttlMs === "number" ? ttlMs : Infinity;
    this.expiresAt = performance.now() + (changesWhenAsked === this.changes ? lifetime : 0);
  }

  private addPage(
    tools: readonly unknown[],
    { isFirst, isLast }: Record<"isFirst" | "isLast", boolean>,
  ): void {
    if (isFirst) this.forget();
    this.hasFirstPage ||= isFirst;
    this.hasLastPage = isLast;
    for (const tool of tools.filter(isObject)) {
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
    this.wasAsked = false;
  }
}

function definitionOf(name: string, tool: JsonObject): ToolDefinition | undefined {
  const { inputSchema } = tool;
  if (!isObject(inputSchema) || "fault" in readInputSchema(inputSchema)) return undefined;
  // Arguments are an object, so a schema of another type would refuse every call.
  if (![inputSchema.type ?? "object"].flat().includes("object")) return undefined;
  return { name, description: nonEmpty(tool.description), inputSchema };
}
