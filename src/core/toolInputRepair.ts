import { writeJson } from "./json";
import { judge, judgeParsed } from "./judge";
import { repairText } from "./repairs/asText";
import type { PreparedInput, PrepareOptions, ToolDefinition } from "./types";
import { toPrepared, type Verdict } from "./verdict";

/**
 * Validates a call's arguments as sent, repairs only what fails, validates again, and otherwise
 * refuses the call with a message for the model. Never throws and never mutates its arguments.
 */
export function prepareToolInput(
  tool: ToolDefinition,
  rawArguments: string,
  options?: PrepareOptions,
): PreparedInput {
  const verdict = judge(tool, rawArguments, options);
  return options?.asText ? withText(verdict, rawArguments) : toPrepared(verdict);
}

/** `prepareToolInput` for a provider that has already parsed the arguments. `undefined` is `{}`. */
export function prepareParsedToolInput(
  tool: ToolDefinition,
  input: unknown,
  options?: PrepareOptions,
): PreparedInput {
  const verdict = judgeParsed(tool, input, options);
  return options?.asText ? withText(verdict, undefined) : toPrepared(verdict);
}

function withText(verdict: Verdict, sent: unknown): PreparedInput {
  if (verdict.outcome === "invalid") return toPrepared(verdict);
  const repairs = verdict.outcome === "repaired" ? verdict.repairs : [];
  const text = typeof sent === "string" ? repairText(sent, repairs) : writeJson(verdict.input);
  return { ...toPrepared(verdict), text } as PreparedInput;
}
