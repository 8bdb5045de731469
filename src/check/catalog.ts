import { allRepairs } from "../core/repairs/profiles";
import type { RefusalReason } from "../core/types";
import type { Result } from "../formats/results";

const REFUSALS: Record<RefusalReason, string> = {
  "schema-mismatch": "The arguments did not match the tool's schema, and no repair applied.",
  "invalid-json": "The arguments were not valid JSON.",
  "not-an-object": "The arguments were JSON, but not an object.",
  truncated: "The reply ended before the call was complete, most often at the output token limit.",
  aborted: "The user stopped the reply, or its connection dropped, before the call was complete.",
  "too-large": "The arguments were past the limit on size, nesting, repairs or time.",
  "call-in-text": "The reply ended in a call that was written as text, and could not be recovered.",
  "missing-call": "The reply had no call, though it said so or the request required one.",
  misconfigured: "The tool's schema is no schema, or the profile does not exist.",
  "unknown-tool": "The model called a tool that it was not offered.",
};

export const EXPLANATIONS: ReadonlyMap<string, string> = new Map([
  ...allRepairs().map(({ kind, description }): [string, string] => [kind, description]),
  ...Object.entries(REFUSALS),
]);

export function explainCode(code: string): string {
  return EXPLANATIONS.get(code) ?? "This is the harness's own code, which Toolmend does not know.";
}

export const HOW_TO_GET_TOOLS =
  "Record the agent once with `toolmend proxy`, and use that run's tools.json. Or write a tools file with writeToolsFile() from toolmend/loop, or with `toolmend tools -- <command>` for an MCP server.";

/** What an agent's own log says of a call. */
export const IN_AGENT: Record<Result, string | undefined> = {
  succeeded: "The agent ran this call, and it succeeded.",
  failed: "This call failed in the agent.",
  answered: undefined,
};
