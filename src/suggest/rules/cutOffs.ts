import { groupBy } from "../../core/collections";
import { sizeOf } from "../eventSet";
import { type Evidence, howOften, type Proposal } from "../suggestion";

const ADVICE =
  "The limit is the agent's: max_tokens, max_completion_tokens or max_output_tokens in its requests. Or ask the model to do the work in smaller calls.";

/** For each tool that keeps being cut off. A filter or a full context window is no reason to raise the limit. */
export function proposeForCutOffs({ groups }: Evidence): Proposal[] {
  const cut = groups.filter(({ group }) => group.detail.reason === "truncated");
  return [...groupBy(cut, ({ group }) => group.detail.tool)].flatMap(([tool, own]) => {
    const events = own.map(({ run, group }) => ({
      run,
      group,
      places: group.events.filter(({ cutOff = "token-limit" }) => cutOff === "token-limit"),
    }));
    if (sizeOf(events) < 2) return [];
    const counted = { events, sampled: false };
    // An event that holds only names does not say why the reply ended.
    const isSure = !events.some(({ places }) => places.some(({ cutOff }) => !cutOff));
    return {
      kind: "cut-off",
      tool,
      message: `${tool} was cut off ${howOften(counted)}${isSure ? " at the output token limit" : ""}`,
      action: `Raise the output token limit${isSure ? "" : ", if that is the cause"}`,
      advice: [ADVICE],
      change: undefined,
      ...counted,
    };
  });
}
