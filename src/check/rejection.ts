import { quote } from "../core/messages/wording";
import { type Named, qualifiedName } from "../core/names";
import { type Refusal, wholeRefusal } from "../core/verdict";
import type { AgentRefusal } from "../formats/format";
import type { ToolFinder } from "./call";

/** The verdict on a call that a log shows only as its agent refused it. The message is the agent's. */
export function refusalOf(call: Named, { reason, error }: AgentRefusal): Refusal {
  const problem =
    reason === "unknown-tool"
      ? `There is no tool named ${quote(qualifiedName(call))}.`
      : `The agent refused the arguments, and did not log them: ${error}`;
  return wholeRefusal(reason, problem, error);
}

/** The agent said that it lacks this call's tool, whatever a tools file says. */
export function withoutTool(missing: Named, tools: ToolFinder): ToolFinder {
  const isMissing = (name: string): boolean => name === qualifiedName(missing);
  const names = (): string[] => tools.names().filter((name) => !isMissing(name));
  return {
    names,
    lookUp: (call) =>
      isMissing(qualifiedName(call)) ? { toolNames: names() } : tools.lookUp(call),
  };
}

/** Nothing can be saved or tested of such a call, since its arguments would have to be made up. */
export function lacksArguments(call: { rejection?: AgentRefusal; arguments?: unknown }): boolean {
  return call.rejection !== undefined && call.arguments === undefined;
}
