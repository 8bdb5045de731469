import { judge, judgeParsed } from "./judge";
import type { PreparedInput, PrepareOptions, ToolDefinition } from "./types";
import { toPrepared } from "./verdict";

/**
 * Validates a call's arguments as sent, repairs only what fails, validates again, and otherwise
 * refuses the call with a message for the model. Never throws and never mutates its arguments.
 */
export function prepareToolInput(
  tool: ToolDefinition,
  rawArguments: string,
  options?: PrepareOptions,
): PreparedInput {
  return toPrepared(judge(tool, rawArguments, options));
}

/** `prepareToolInput` for a provider that has already parsed the arguments. `undefined` is `{}`. */
export function prepareParsedToolInput(
  tool: ToolDefinition,
  input: unknown,
  options?: PrepareOptions,
): PreparedInput {
  return toPrepared(judgeParsed(tool, input, options));
}
