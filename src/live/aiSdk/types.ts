import type {
  LanguageModelMiddleware,
  PrepareStepFunction,
  ToolCallRepairFunction,
  ToolSet,
} from "ai";

// These are version 6's types. Version 7 has the same keys wherever Toolmend looks.

export interface LoopSettings {
  tools?: ToolSet;
  prepareStep?: PrepareStepFunction;
  experimental_prepareStep?: PrepareStepFunction;
  /** Its name since version 7. */
  repairToolCall?: RepairHook;
  experimental_repairToolCall?: RepairHook;
}

export type RepairHook = ToolCallRepairFunction<ToolSet>;

type WrapStream = NonNullable<LanguageModelMiddleware["wrapStream"]>;
export type SdkRequest = Pick<Parameters<WrapStream>[0], "params" | "model">;
export type StreamPart =
  Awaited<ReturnType<WrapStream>>["stream"] extends ReadableStream<infer Part> ? Part : never;
export type CallPart = Extract<StreamPart, { type: "tool-call" }>;
export type FinishReason = Extract<StreamPart, { type: "finish" }>["finishReason"];
