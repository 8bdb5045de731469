import { type Judged, judgeCall } from "../core/judgeCall";
import { profileOf } from "../core/repairs/profiles";
import type { Settings, ToolCall } from "../core/types";
import { callsInText } from "../formats/replyText";
import type { Definition } from "../project/definition";
import { mergeSettings } from "../project/settings";
import type { CapturedCall } from "./sample";

/** A text may hold several calls. It gives none under a profile that does not read text. */
export type Rejudged = Judged<Definition>[];

/** What would happen to the call today: under its run's settings, and the project's over those. */
export function rejudge(call: CapturedCall, project: Settings, change: Settings): Rejudged {
  const settings = mergeSettings(mergeSettings(call.settings, project), change);
  return callsIn(call, settings).map((sent) =>
    judgeCall(sent, call.tools, { ...settings, keepsText: true }),
  );
}

const unchanged = new WeakMap<CapturedCall, { project: Settings; rejudged: Rejudged }>();

/** The verdicts with no change, which each rule and each trial starts from. */
export function rejudgeAsIs(call: CapturedCall, project: Settings): Rejudged {
  const known = unchanged.get(call);
  if (known?.project === project) return known.rejudged;
  const rejudged = rejudge(call, project, {});
  unchanged.set(call, { project, rejudged });
  return rejudged;
}

export function wouldRun(rejudged: Rejudged): boolean {
  return rejudged.length > 0 && rejudged.every(({ verdict }) => verdict.outcome !== "invalid");
}

/** The calls that were refused in their run, and still would be. One that its agent ran all the same needs no saving. */
export function stillRefused(calls: readonly CapturedCall[], project: Settings): CapturedCall[] {
  return calls.filter(
    (call) =>
      call.event.group.detail.outcome === "invalid" &&
      call.event.place.sequel?.result?.is !== "succeeded" &&
      !wouldRun(rejudgeAsIs(call, project)),
  );
}

function callsIn({ sent, tools }: CapturedCall, settings: Settings): ToolCall[] {
  if (!sent.inText) return [sent];
  if (!profileOf(settings).readsText) return [];
  const isMisplaced = sent.inText === "after-prose" || sent.inText === "in-reasoning";
  if (!isMisplaced || settings.textCalls !== "trailing") return [sent];
  // The event holds the calls' markup as its arguments.
  const answer = String(sent.arguments);
  const text = { answer, reasoning: "", hasCalls: false, ending: "finished" } as const;
  return callsInText(text, { tools, choice: undefined }, settings)?.calls ?? [sent];
}
