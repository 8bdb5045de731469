import { parseJson, valueAt } from "../../core/json";
import type { Action } from "../../runs/eventFormat";
import type { RunEvent } from "../../runs/run";

const ACTIONS = new Map<unknown, string>([
  ["repaired", "**Mended.** The call went through with these repairs."],
  ["asked-again", "**Asked again.** The call did not run, and the model got the retry message."],
  ["passed-on", "**Passed on.** The call went through as it was sent, with no retry message."],
  ["withheld", "**Withheld.** The agent got the reply without this call."],
  ["watched", "**Only watched.** Nothing was changed. This is what Toolmend would have done."],
] satisfies [Action, string][]);

/** What the proxy did with an event's call, as Markdown. Other recorders do not say. */
export async function describeAction({ run, place }: RunEvent): Promise<string | undefined> {
  const [line = ""] = await run.log.linesAt([place]).catch(() => []);
  return ACTIONS.get(valueAt(parseJson(line), ["action"]));
}
