import { isOnlyText } from "../apis/history";
import type { ToolResult } from "../apis/provider";
import { qualifiedName } from "../core/names";
import { jsonSchemaOf } from "../core/schema/source";
import type { ToolCall, ToolDefinition } from "../core/types";
import { messageOf } from "../io/problem";
import type { SeenTurn, Turn } from "../runs/follow/follower";
import { admit, checkOptions, notRun, prepare, type ToolPathOptions, unlessAborted } from "./admit";
import { record } from "./record";

export interface Tool extends ToolDefinition {
  /** A string goes to the model as it is, anything else as JSON. Throw to give an error result. */
  run(input: Record<string, unknown>, context: ToolContext): unknown;
}

export interface ToolContext {
  call: ToolCall;
  signal: AbortSignal | undefined;
  /** Calls another tool through the same path: prepare, hooks, gate, run. It is not recorded. */
  callTool(name: string, input: unknown): Promise<ToolResult>;
}

/** Takes a call to the result to send back. It never rejects, and calls may overlap. */
export type Dispatch = (call: ToolCall, options?: DispatchOptions) => Promise<ToolResult>;

interface DispatchOptions {
  signal?: AbortSignal;
  /** One object for the calls of one reply, where they do not come from a provider's `read` or `calls`. */
  turn?: Turn;
}

const MAX_NESTED_CALLS = 32;

/** Throws a `TypeError` for tools or options that would leave calls unchecked. */
export function createDispatcher(options: ToolPathOptions & { tools: readonly Tool[] }): Dispatch {
  checkOptions(options);
  const tools = [...options.tools];
  const byName = new Map(tools.map((tool) => [qualifiedName(tool), tool]));
  const repeated = tools.find((tool) => byName.get(qualifiedName(tool)) !== tool);
  if (repeated) throw new TypeError(`Two tools are named "${qualifiedName(repeated)}".`);
  tools.forEach(jsonSchemaOf);

  async function dispatch(
    sent: ToolCall,
    signal: AbortSignal | undefined,
    depth: number,
    turn?: Turn,
  ): Promise<ToolResult> {
    if (depth > MAX_NESTED_CALLS) {
      return failure(
        sent,
        notRun(sent, `calls are nested more than ${MAX_NESTED_CALLS} deep`).message,
      );
    }
    const judged = prepare(sent, tools, options);
    const { call } = judged;
    // A nested call is a tool's own, so its faults are not the model's.
    const recordResult = turn && record(judged, tools, options, turn);
    const admission = await admit(judged, options, signal);
    if ("message" in admission) return failure(call, admission.message);
    if (signal?.aborted) return failure(call, notRun(call, "it was cancelled").message);
    const tool = judged.tool && byName.get(qualifiedName(judged.tool));
    const context: ToolContext = {
      call: { ...call },
      signal,
      callTool: (name, input) =>
        dispatch({ name, arguments: input, model: call.model }, signal, depth + 1),
    };
    // An abort answers at once, even if the tool ignores its signal.
    return unlessAborted(
      resultOf(call, () => tool?.run(admission.input, context)).then((result) => {
        if (!signal?.aborted) recordResult?.(!result.isError, result.content);
        return result;
      }),
      signal,
      () => cancelled(call),
    );
  }

  /** Calls that are dispatched together cannot have seen each other's results. */
  let together: SeenTurn | undefined;
  function guessTurn(): Turn {
    if (!together) {
      queueMicrotask(() => {
        together = undefined;
      });
    }
    together ??= { isGuess: true };
    return together;
  }

  return (call, { signal, turn } = {}) =>
    dispatch(call, signal, 0, turn ?? call.reply ?? guessTurn());
}

async function resultOf(call: ToolCall, run: () => unknown): Promise<ToolResult> {
  try {
    const output = await run();
    const content = typeof output === "string" ? output : (JSON.stringify(output) ?? "");
    return resultFor(call, content);
  } catch (error) {
    return failure(call, `Error: tool "${call.name}" failed: ${messageOf(error)}`);
  }
}

function failure(call: ToolCall, content: string): ToolResult {
  return { ...resultFor(call, content), isError: true, ...(isOnlyText(call) && { toText: true }) };
}

/** It answers the call as the history has it, and not under a repaired name. */
function resultFor({ id, name, sentName, nameInHistory }: ToolCall, content: string): ToolResult {
  return { id, name: nameInHistory ?? sentName ?? name, content, isError: false };
}

function cancelled(call: ToolCall): ToolResult {
  return failure(call, `Error: tool "${call.name}" was cancelled, and may have run in part.`);
}
