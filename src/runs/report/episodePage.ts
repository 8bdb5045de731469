import { plural } from "../../core/json";
import type { Result } from "../../formats/results";
import { describeDetail } from "../detailLine";
import type { Action } from "../eventFormat";
import type { Episode, EpisodeStep, StepCall } from "../follow/episode";
import { loopOf } from "../follow/sequel";
import { isOnlyObserved } from "../follow/summary";
import { describeCost, describeEnd } from "../follow/words";
import { html, type Markup, type MarkupPart } from "./markup";
import { diffBlock, indentArguments, textBlock } from "./textBlocks";

/** What a step's buttons ask of the editor. Both name a line of the events file. */
export interface StepAction {
  is: "step-line" | "step-fixture";
  line: number;
}

/** The arguments of the episode's repaired call, before and after. They are known only by judging it again. */
export type RepairedArguments = { sent: string; repaired: string } | undefined;

interface StepLook {
  title: MarkupPart;
  tone: "bad" | "good" | "mended" | "plain";
  body?: MarkupPart;
}

/** The content of an episode's page. `suggestions` come before the steps, which may be many. */
export function episodeBody(
  episode: Episode,
  repair: RepairedArguments,
  suggestions?: MarkupPart,
): string {
  const { run, event, chain, leftOut, steps } = episode;
  const observed = isOnlyObserved(run);
  const { detail, agentId } = event.group;
  const loop = chain.map(({ place }) => loopOf(place.sequel)).find(Boolean);
  const [before, after] = leftOut.map(
    (count) => count > 0 && html`<p class="note">… ${plural(count, "more call")} …</p>`,
  );
  const items = steps.map((step) => {
    const { title, tone, body } = lookOf(step, observed, repair);
    const isOpened = step.is === "sent" && step.at.line === event.place.line && chain.length > 1;
    return html`<li class="${tone}"${isOpened && html` aria-current="step"`}><header><h2>${title}</h2><span>${links(step)}</span></header>${body}</li>`;
  });
  return html`<h1>${titleOf(episode)}</h1>
<p class="note">${[run.id, agentId, detail.model].filter(Boolean).join(" · ")}</p>
${totalOf(episode)}
${loop !== undefined && html`<p class="caution">A loop: the same fault ${loop} times running.</p>`}
${observed && html`<p class="caution">Toolmend changed nothing in this run. The calls and their results are the agent's, and the verdicts say what Toolmend would have done.</p>`}
${suggestions}${before}<ol class="steps">${items}</ol>${after}`.source;
}

/** `write_file: recovered`, by how the last refusal ended. */
export function titleOf({ run, event, chain }: Episode): string {
  const last = chain.findLast(({ group }) => group.detail.outcome === "invalid") ?? event;
  const observed = isOnlyObserved(run);
  const verdict = last.group.detail.outcome === "repaired" && !observed ? "repaired, " : "";
  return `${event.group.detail.tool}: ${verdict}${describeEnd(last, observed)}`;
}

/** A sum is shown only where each of its parts is known. */
function totalOf({ chain }: Episode): MarkupPart {
  const ends = chain.flatMap(({ place: { sequel } }) =>
    sequel?.end?.next || sequel?.end?.ending === "recovered" ? sequel.end : [],
  );
  const [turns, tokens, seconds] = (["turns", "tokens", "seconds"] as const).map((key) =>
    ends.length > 0 && ends.every((end) => end[key] !== undefined)
      ? ends.reduce((sum, end) => sum + (end[key] ?? 0), 0)
      : undefined,
  );
  const cost = describeCost({ turns, tokens, seconds });
  return cost !== "" && html`<p class="total">It cost ${cost}.</p>`;
}

function links({ at, call: { captured } }: EpisodeStep): Markup {
  const button = (action: StepAction, label: string): Markup =>
    html`<button type="button" data-action="${JSON.stringify(action)}">${label}</button>`;
  const fixture =
    captured && button({ is: "step-fixture", line: captured.line }, "Save as Fixture");
  return html`${button({ is: "step-line", line: at.line }, `Line ${at.line}`)}${fixture && html` · ${fixture}`}`;
}

function lookOf(step: EpisodeStep, observed: boolean, repair: RepairedArguments): StepLook {
  switch (step.is) {
    case "sent":
      return sentLook(step, observed);
    case "told":
      return toldLook(step, observed);
    case "repaired":
      return {
        title: observed ? "Toolmend would have repaired it" : "Toolmend repaired it",
        tone: "mended",
        body: repair && diffBlock(repair.sent.trimEnd(), repair.repaired.trimEnd()),
      };
    case "result": {
      const asSent = observed || step.call.detail?.outcome === "invalid";
      const { result } = step;
      return {
        title: result
          ? RESULTS[result][asSent ? 1 : 0]
          : "The run does not say whether the tool succeeded",
        tone: result === "succeeded" ? "good" : result === "failed" ? "bad" : "plain",
      };
    }
    case "end":
      return step.ending === "abandoned"
        ? {
            title: "Abandoned: the conversation ended with no other call to this tool",
            tone: "bad",
          }
        : { title: "Unknown: the run does not show what the model did next", tone: "plain" };
  }
}

const RESULTS: Record<Result, [throughToolmend: string, asSent: string]> = {
  succeeded: ["The tool succeeded", "The agent ran it as sent, and it succeeded"],
  failed: ["The tool failed", "It failed in the agent"],
  answered: [
    "The tool answered, with no mark of success or failure",
    "The agent answered it, with no mark of success or failure",
  ],
};

function sentLook(
  { call, previous, after }: Extract<EpisodeStep, { is: "sent" }>,
  observed: boolean,
): StepLook {
  const { tool, detail, origin } = call;
  const outcome = detail?.outcome === "invalid" ? "refused" : "repaired";
  const verdict = detail
    ? `${observed ? "Would be" : "It was"} ${outcome}: ${describeDetail(detail)}`
    : "It was valid";
  const cost = after && describeCost(after);
  const facts = [verdict, cost && `after ${cost}`, origin && `from ${origin}`].filter(Boolean);
  return {
    title: html`${previous ? "Next it sent" : "The model sent"} <code>${tool}</code>`,
    tone: !detail ? "good" : detail.outcome === "invalid" ? "bad" : "mended",
    body: [html`<p class="note">${facts.join(" · ")}</p>`, argumentsOf(call, previous)],
  };
}

function argumentsOf({ captured }: StepCall, previous: StepCall | undefined): Markup {
  if (!captured) return html`<p>Its arguments were not captured.</p>`;
  const text = indentArguments(captured.text);
  const earlier = previous?.captured && indentArguments(previous.captured.text);
  if (earlier === text) return html`<p>With the same arguments.</p>`;
  if (text.trim() === "") return html`<p>With no arguments.</p>`;
  return earlier ? diffBlock(earlier, text) : textBlock(text);
}

const NOT_TOLD = new Map<unknown, string>([
  ["passed-on", "The proxy passed it on as sent, so the model never got this"],
  ["withheld", "The proxy withheld it from the agent, and the model never got this"],
] satisfies [Action, string][]);

function toldLook(
  { message, isRepeated, action, isAgentsOwn }: Extract<EpisodeStep, { is: "told" }>,
  observed: boolean,
): StepLook {
  const told = observed ? "Toolmend would have told the model" : "The model was told";
  return {
    title: isAgentsOwn ? "The agent told the model" : (NOT_TOLD.get(action) ?? told),
    tone: "plain",
    body: !message
      ? html`<p>The message was not captured.</p>`
      : isRepeated
        ? html`<p>The same message as before.</p>`
        : textBlock(message),
  };
}
