import { groupBy } from "../../core/collections";
import type { EventPlace } from "../../runs/eventStore";
import { type GroupPart, type RunGroup, sizeOf } from "../eventSet";
import type { CapturedCall } from "../sample";
import { countOf, type Evidence, type Proposal } from "../suggestion";

const ADVICE =
  "The limit is the agent's: max_tokens, max_completion_tokens or max_output_tokens in its requests. Or ask the model to do the work in smaller calls.";

/** For each tool that keeps being cut off. A filter or a full context window is no reason to raise the limit. */
export function proposeForCutOffs({ groups, sample }: Evidence): Proposal[] {
  const cut = groups.filter(({ group }) => group.detail.reason === "truncated");
  const sampledIn = groupBy(sample.calls, ({ event }) => event.group);
  return [...groupBy(cut, ({ group }) => group.detail.tool)].flatMap(([tool, own]) => {
    const found = own.map((one) =>
      atTokenLimit(one, sampledIn.get(one.group) ?? [], sample.leftOut > 0),
    );
    const events = found.map(({ part }) => part);
    if (sizeOf(events) < 2) return [];
    const sampled = found.some((one) => one.sampled);
    const isSure = found.every((one) => one.isSure);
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

/** The events of a group that are not known to have another cause. `calls` are those in the sample. */
function atTokenLimit(
  { run, group }: RunGroup,
  calls: readonly CapturedCall[],
  isPartial: boolean,
): { part: GroupPart; sampled: boolean; isSure: boolean } {
  const causes = new Map(
    calls.map(({ event, sent }) => [event.place.row, sent.cutOff ?? "token-limit"]),
  );
  const isLeftOut = ({ captured, row }: EventPlace): boolean =>
    isPartial && captured && !causes.has(row);
  const places = group.events.filter(
    (place) => !isLeftOut(place) && (causes.get(place.row) ?? "token-limit") === "token-limit",
  );
  return {
    part: { run, group, places },
    sampled: group.events.some(isLeftOut),
    // An event that holds only names does not say why the reply ended.
    isSure: !places.some(({ row }) => !causes.has(row)),
  };
}
