import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isObject, type JsonObject, valueAt } from "../core/json";
import { META } from "./call";
import { allTools } from "./pages";

/** The longest that a call waits for the list. */
const PATIENCE_MS = 5000;

export interface Listed {
  tools: unknown[];
  ttlMs: unknown;
}

/** Toolmend's own `tools/list` requests, whose answers the client must not get. */
export class ToolsQuery {
  private readonly unanswered = new Map<unknown, (result: unknown) => void>();

  get isWaiting(): boolean {
    return this.unanswered.size > 0;
  }

  /** `meta` is the waiting call's, where the newest revision names the client and the protocol. */
  async ask(meta: unknown, send: (line: Buffer) => unknown): Promise<Listed | undefined> {
    const own = Object.entries(isObject(meta) ? meta : {}).filter(([key]) => key.startsWith(META));
    const _meta = own.length > 0 ? Object.fromEntries(own) : undefined;
    const deadline = sleep(PATIENCE_MS, undefined, { ref: false });
    let ttlMs: unknown;
    const tools = await allTools(async (cursor) => {
      const id = `toolmend-${randomUUID()}`;
      const answer = new Promise((resolve) => this.unanswered.set(id, resolve));
      const request = { jsonrpc: "2.0", id, method: "tools/list", params: { cursor, _meta } };
      send(Buffer.from(`${JSON.stringify(request)}\n`));
      const page = await Promise.race([deadline, answer]);
      ttlMs ??= valueAt(page, ["ttlMs"]);
      return page;
    });
    return tools && { tools, ttlMs };
  }

  /** Whether this is an answer to one of them. */
  takes({ method, id, result }: JsonObject): boolean {
    if (method !== undefined) return false;
    this.unanswered.get(id)?.(result);
    return this.unanswered.delete(id);
  }
}
