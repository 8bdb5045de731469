import { createHash } from "node:crypto";
import { inspect } from "node:util";
import { asSchema, type ToolSet } from "ai";
import { Recent } from "../../core/collections";
import { isObject } from "../../core/json";
import type { ToolPathOptions } from "../admit";
import { admit, prepare, withOwnValidator } from "../admit";
import type { ReportResult } from "../record";
import type { CallPart } from "./types";

type SdkTool = ToolSet[string];
type Execute = NonNullable<SdkTool["execute"]>;

/** For each wrapper, the inputs that its hooks have already made. */
const admitted = new WeakMap<ToolPathOptions, Recent<string, true>>();

const awaiting = new WeakMap<ToolPathOptions, Recent<string, ReportResult>>();

/** By its id, what records the result of each call that a later invocation may run. */
export function awaitingApproval(options: ToolPathOptions): Recent<string, ReportResult> {
  const recent = awaiting.get(options) ?? new Recent(1000);
  awaiting.set(options, recent);
  return recent;
}

export function rememberAdmitted(
  options: ToolPathOptions,
  { toolCallId, toolName }: CallPart,
  input: unknown,
): void {
  if (!options.hooks) return;
  const recent = admitted.get(options) ?? new Recent(10_000);
  admitted.set(options, recent);
  recent.set(keyOf(toolCallId, toolName, input), true);
}

/**
 * An approved call is run from the history that the client sends back, before any model is asked, so
 * no middleware sees it. While `fromHistory` holds, each tool asks the gate itself.
 */
export function guardApprovals(
  tools: ToolSet,
  options: ToolPathOptions,
  fromHistory: () => boolean,
): ToolSet {
  const guard = (name: string, tool: SdkTool): SdkTool => {
    const run: Execute | undefined = tool.execute?.bind(tool);
    if (!run) return tool;
    const streams =
      Object.prototype.toString.call(tool.execute) === "[object AsyncGeneratorFunction]";
    const execute: Execute = (input, context) => {
      context.abortSignal?.throwIfAborted();
      if (!fromHistory()) return run(input, context);
      const start = async (): Promise<unknown> =>
        run(await admitApproved(name, tool, input, context, options), context);
      return streams ? outputsOf(start) : lastOf(outputsOf(start));
    };
    return Object.assign(Object.create(Object.getPrototypeOf(tool)), tool, { execute });
  };
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, guard(name, tool)]));
}

/** Gives the input to run, or throws the message for the model. */
async function admitApproved(
  name: string,
  tool: SdkTool,
  input: unknown,
  { toolCallId: id, abortSignal }: Parameters<Execute>[1],
  options: ToolPathOptions,
): Promise<unknown> {
  const schema = asSchema(tool.inputSchema);
  const freeText = !isObject(input);
  // The SDK has put it through the tool's own validator, whose output need not fit the schema of its input.
  const inputSchema = freeText ? {} : await schema.jsonSchema;
  const live = {
    name,
    description: tool.description,
    strict: tool.strict,
    inputSchema,
    accepts: async () => schema.validate !== undefined,
  };
  const judged = prepare(
    { id, name, arguments: freeText ? { text: input } : input },
    [live],
    options,
  );
  const verdict = await withOwnValidator(live, judged.call.arguments, judged.verdict, options);
  const hooked = admitted.get(options)?.get(keyOf(id, name, judged.call.arguments));
  const admission = await admit(
    { ...judged, verdict },
    hooked ? { ...options, hooks: [] } : options,
    abortSignal,
  );
  if ("message" in admission)
    throw Object.assign(new Error(admission.message), { toString: () => admission.message });
  return freeText ? admission.input.text : admission.input;
}

function keyOf(id: string, name: string, input: unknown): string {
  const whole = { depth: null, maxArrayLength: null, maxStringLength: null };
  return createHash("sha256")
    .update(inspect([id, name, input], whole))
    .digest("base64");
}

async function* outputsOf(start: () => Promise<unknown>): AsyncGenerator<unknown> {
  const output = await start();
  if (isObject(output) && Symbol.asyncIterator in output) {
    yield* output as AsyncIterable<unknown>;
  } else {
    yield output;
  }
}

async function lastOf(outputs: AsyncIterable<unknown>): Promise<unknown> {
  let last: unknown;
  for await (const output of outputs) last = output;
  return last;
}
