import { anthropicShapes } from "./anthropic";
import { bedrockShapes } from "./bedrock";
import { geminiShapes } from "./gemini";
import { harnessShapes } from "./harnesses";
import { mcpShapes } from "./mcp";
import { chatShapes } from "./openaiChat";
import { responsesShapes } from "./openaiResponses";
import type { ShapeReader } from "./shapes";

/** Every shape that a log may hold. Where two match one object, the earlier wins. */
export const ALL_SHAPES: readonly ShapeReader[] = [
  ...chatShapes,
  ...anthropicShapes,
  ...bedrockShapes,
  ...geminiShapes,
  ...mcpShapes,
  ...responsesShapes,
  ...harnessShapes,
];

const CALL_HINT =
  /"(?:tool_calls|tool_use|toolUse|functionCall|function_call|tools\\?\/call|tool-call|toolCall|callID|failed_generation)"|"arguments"\s*:\s*["{n]|tool_call>|<function=|worker:tool-input-/;

/** A cheap test that every text with a call passes, and most others fail. */
export function mayHoldCalls(text: string): boolean {
  return CALL_HINT.test(text);
}
