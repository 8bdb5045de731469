import { isObject, parseJson } from "../core/json";
import type { FoundDefinition } from "../formats/exchange";
import { definition, type Match, type Site, schemaless } from "../formats/format";

const LISTING = "reachable through `tool_search`";

/**
 * The tools that Qwen Code keeps out of its requests. A text of its own lists their names, and a
 * result of `tool_search` gives some of their schemas.
 */
export function deferredTools(text: unknown, site: Site): FoundDefinition[] {
  if (typeof text !== "string") return [];
  const matches = text.startsWith("<functions>") ? declaredIn(text) : listedIn(text);
  return matches.flatMap((match) =>
    match?.is === "definition"
      ? { definition: { ...match.definition, deferred: true }, site, inResponse: false }
      : [],
  );
}

function declaredIn(result: string): (Match | undefined)[] {
  return Array.from(result.matchAll(/^<function>([^\n]*)<\/function>$/gm), ([, json = ""]) => {
    const tool = parseJson(json);
    return isObject(tool) ? definition(tool, tool.parametersJsonSchema, []) : undefined;
  });
}

function listedIn(text: string): (Match | undefined)[] {
  const start = text.indexOf(LISTING);
  const names = start < 0 ? [] : text.slice(start).matchAll(/^- "([^"\n]+)"/gm);
  return Array.from(names, ([, name]) => schemaless(name));
}
