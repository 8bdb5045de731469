import type { JsonObject, Path } from "../core/json";
import { References } from "./references";
import { subschemas } from "./subschemas";
import type { SchemaFlaw, SentTool, ToolRule } from "./toolRule";

/** A flaw of a tool, in the schema `node` at `path` from the root. */
export interface ToolFault extends SchemaFlaw {
  rule: ToolRule;
  node: JsonObject;
  path: Path;
}

/** One mend can lay bare what needs another, as where a union's branch holds a union. */
const MAX_PASSES = 4;

/** Whoever is given a fault may fix it before the next is looked for. */
export function* faultsOfTool(tool: SentTool, rules: readonly ToolRule[]): Generator<ToolFault> {
  let [root, references] = [tool.schema, new References(tool.schema)];
  for (const rule of rules) {
    // A wrapper has moved their targets.
    if (root !== tool.schema) [root, references] = [tool.schema, new References(tool.schema)];
    for (const [node, path] of subschemas(tool.schema)) {
      const found = rule.find(node, { tool, isRoot: path.length === 0, references });
      for (const flaw of found ? [found].flat() : []) yield { ...flaw, rule, node, path };
    }
  }
}

/** Changes the tool in place, and gives what was wrong with it. */
export function mendTool(tool: SentTool, rules: readonly ToolRule[]): ToolFault[] {
  const mended: ToolFault[] = [];
  for (let pass = 0, before = -1; pass < MAX_PASSES && mended.length > before; pass++) {
    before = mended.length;
    for (const fault of faultsOfTool(tool, rules)) {
      fault.fix();
      mended.push(fault);
    }
  }
  return mended;
}
