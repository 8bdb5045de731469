import type { JsonObject } from "../core/json";
import type { Rule } from "./fault";
import type { ProviderName } from "./providers";
import type { References } from "./references";
import { describeInstead } from "./schemaEdits";

/** A tool as a request offers it. A mend changes it in place. */
export interface SentTool {
  name: string;
  strict: boolean;
  schema: JsonObject;
  /** Its arguments now stand inside a wrapper. */
  isWrapped?: boolean;
}

export interface SchemaPlace {
  tool: SentTool;
  isRoot: boolean;
  references: References;
}

export interface SchemaFlaw {
  /** Of the node. Undefined where the fault is the node itself, or the tool's name. */
  keyword?: string;
  problem: string;
  change: string;
  clue?: string;
  fix(): void;
  /** Set where the fix changes only this node, and the tool gets its arguments as before. */
  quickFix?: string;
}

export interface ToolRule extends Rule {
  about: "tools";
  /** It is about the tool's name, and not its schema. */
  isOfName?: true;
  find(node: JsonObject, place: SchemaPlace): SchemaFlaw | SchemaFlaw[] | false | undefined;
}

export function toolRule(
  code: string,
  providers: readonly ProviderName[],
  find: ToolRule["find"],
  more?: Pick<ToolRule, "isCommon" | "varies" | "isOfName">,
): ToolRule {
  return { code, about: "tools", providers, find, ...more };
}

/** A keyword that the provider cannot take in any form. */
export function looser(node: JsonObject, keyword: string, problem: string): SchemaFlaw {
  return {
    keyword,
    problem,
    change: `Moved "${keyword}" into the description.`,
    fix: () => describeInstead(node, keyword),
    quickFix: `Move "${keyword}" into the description, where it is not enforced`,
  };
}

/** Gemini's own spelling is in capitals. */
export function isOfType({ type }: JsonObject, name: string): boolean {
  return [type].flat().some((own) => own === name || own === name.toUpperCase());
}
