import { valueAt } from "../core/json";

/**
 * The tools of every page of `tools/list`, each name once. A cursor that comes again ends the list.
 * Undefined if an answer holds none.
 */
export async function allTools(
  pageAt: (cursor: string | undefined) => Promise<unknown>,
): Promise<unknown[] | undefined> {
  const tools = new Map<unknown, unknown>();
  const seen = new Set<string | undefined>();
  for (let cursor: string | undefined; !seen.has(cursor); ) {
    seen.add(cursor);
    const page = await pageAt(cursor);
    const [listed, next] = [valueAt(page, ["tools"]), valueAt(page, ["nextCursor"])];
    // Some servers end their list with an empty cursor, and then reject it.
    if (!Array.isArray(listed)) return cursor === "" ? [...tools.values()] : undefined;
    for (const tool of listed) tools.set(valueAt(tool, ["name"]) ?? tool, tool);
    cursor = typeof next === "string" ? next : undefined;
  }
  return [...tools.values()];
}
