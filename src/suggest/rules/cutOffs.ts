import { groupBy } from "../../core/collections";
import type { EventPlace } from "../../runs/eventStore";
import { sizeOf } from "../eventSet";
import { countOf, type Evidence, type Proposal } from "../suggestion";

const ADVICE =
  "The limit is the agent's: max_tokens, max_completion_tokens or max_output_tokens in its requests. Or ask the model to do the work in smaller calls.";

/** For each tool that keeps being cut off. A filter or a full context window is no reason to raise the limit. */
export function proposeForCutOffs({ groups, sample }: Evidence): Proposal[] {
  const cut = groups.filter(({ group }) => group.detail.reason === "truncated");
  const sampledIn = groupBy(sample.calls, ({ event }) => event.group);
  return [...groupBy(cut, ({ group }) => group.detail.tool)].flatMap(([tool, own]) => {
    let [sampled, isSure] = [false, true];
    const events = own.map((one) => {
      const calls = sampledIn.get(one.group) ?? [];
      const causes = new Map(
        calls.map(({ event, sent }) => [event.place.row, sent.cutOff ?? "token-limit"]),
      );
      const isLeftOut = ({ captured, row }: EventPlace): boolean =>
        sample.leftOut > 0 && captured && !causes.has(row);
      const places = one.group.events.filter(
        (place) => !isLeftOut(place) && (causes.get(place.row) ?? "token-limit") === "token-limit",
      );
      sampled ||= one.group.events.some(isLeftOut);
      // An event that holds only names does not say why the reply ended.
      isSure &&= !places.some(({ row }) => !causes.has(row));
      return { ...one, places };
    });
    if (sizeOf(events) < 2) return [];
    return {
      kind: "cut-off",
      tool,
      message: `${tool} was cut off ${countOf({ events, sampled }, "time")}${isSure ? " at the output token limit" : ""}`,
      action: `Raise the output token limit${isSure ? "" : ", if that is the cause"}`,
      advice: [ADVICE],
      change: undefined,
      events,
      sampled,
    };
  });
}
