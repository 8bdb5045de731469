import { findTool, isGrouped, type Named, qualifiedName } from "../../core/names";
import { internSchema } from "../../core/schema/intern";
import type { FoundDefinition } from "../../formats/exchange";
import { toDefinition } from "../../project/definition";
import type { Lookup } from "../../project/fileContext";
import type { ToolFinder, ToolLookup } from "../call";

export const BUILT_IN = {
  unchecked: "It is one of a provider's built-in tools, which have no schema.",
};

/** The tools of one request alone, which stay the same however much of the log is read after it. */
export function offeredTools(definitions: readonly FoundDefinition[]): ToolFinder {
  const names = (): string[] => namesOf(definitions);
  return {
    names,
    lookUp(call) {
      if ("builtIn" in call && call.builtIn) return BUILT_IN;
      const found = findOffered(definitions, call);
      if (!found) return notOffered(definitions) ?? { toolNames: names() };
      const key = qualifiedName(found.definition);
      const best = definitions
        .filter(({ definition }) => qualifiedName(definition) === key)
        .reduce((leader, other) => (rank(leader) > rank(other) ? leader : other));
      return lookupOf(best);
    },
  };
}

/** Each request brings its own copy of a schema, and equal ones become one. */
export function lookupOf(found: FoundDefinition): Lookup {
  const definition = toDefinition(found);
  definition.inputSchema &&= internSchema(definition.inputSchema);
  return { definition };
}

export function findOffered(
  definitions: readonly FoundDefinition[],
  call: Named,
): FoundDefinition | undefined {
  const all = definitions.map(({ definition }) => definition);
  const named = findTool(all, call);
  // A request says which namespaces it has, so a namesake outside the call's is another tool.
  if (!named || (isGrouped(call) && named.namespace !== call.namespace)) return undefined;
  return definitions[all.indexOf(named)];
}

/** What it means that a call is to none of these. Undefined if no request offered them. */
export function notOffered(definitions: readonly FoundDefinition[]): ToolLookup | undefined {
  const offered = definitions.filter(({ inResponse }) => !inResponse);
  if (offered.some(({ definition }) => definition.toolset)) return BUILT_IN;
  return offered.length > 0 ? { toolNames: namesOf(offered) } : undefined;
}

/** Within one record a schema counts for more than a bare name, and the request's for more than the response's. */
export function rank({ definition, inResponse }: FoundDefinition): number {
  return (definition.inputSchema ? 2 : 0) + (inResponse ? 0 : 1);
}

function namesOf(definitions: readonly FoundDefinition[]): string[] {
  return [...new Set(definitions.map(({ definition }) => qualifiedName(definition)))];
}
