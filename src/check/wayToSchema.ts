import { cut } from "../core/json";
import { type CheckedCall, wantsSchema } from "./call";
import { HOW_TO_GET_TOOLS } from "./catalog";

/** What would give an unchecked call a verdict. Beside other tools, its name may only be misspelt. */
export function wayToSchema(call: CheckedCall): string | undefined {
  if (!wantsSchema(call)) return undefined;
  const names = call.tools.names();
  if (names.length === 0) return HOW_TO_GET_TOOLS;
  return `The known tools are ${cut(names.join(", "), 300)}. Correct the name, or add a tools file that has it.`;
}
