import { geminiApi } from "../apis/gemini/api";
import { holdsMask } from "../check/masked";
import { plural } from "../core/json";
import { UserError } from "../io/problem";
import type { Endpoint } from "./endpoint";
import type { LoggedRequest } from "./findRequests";
import { type Change, changedBody } from "./request";

/** One way to send the requests, which becomes one run. */
export interface Side {
  endpoint: Endpoint;
  change: Change;
}

export interface Plan extends Side {
  requests: readonly LoggedRequest[];
  samples: number;
  /** Where the requests also go unchanged, to compare with. */
  baseline: Endpoint | undefined;
}

/** A rough figure, which is enough to tell cents from hundreds. */
const CHARACTERS_A_TOKEN = 4;

/** What the user must know before anything is sent, a sentence a line. Throws if the plan is pointless. */
export function describePlan(plan: Plan): string[] {
  const { requests, samples, endpoint, change, baseline } = plan;
  const bodies = requests.map(({ body }) => JSON.stringify(body));
  const retooled = change.tools ? countRetooled(requests, change.tools) : requests.length;
  const changed = describeChange(plan);
  if (baseline && !changed) throw new UserError("Nothing changes, so there is nothing to compare.");

  const isUnnamed = ({ api, body }: LoggedRequest): boolean => api === geminiApi && !body.model;
  if ((baseline || !change.model) && requests.some(isUnnamed))
    throw new UserError(
      "The log does not say which of Gemini's models was asked. Name one, with no comparison.",
    );

  const each = requests.length * samples;
  const sides = baseline ? 2 : 1;
  const tokens =
    (bodies.reduce((sum, { length }) => sum + length, 0) / CHARACTERS_A_TOKEN) * samples * sides;
  const goesTo = (to: Endpoint, model: string | undefined, how: string): string => {
    const models = new Set(requests.map(({ body }) => model ?? body.model ?? "no named model"));
    return `${plural(each, "request")} to ${to.shown} for ${[...models].join(", ")}, ${how}, with ${to.hasKey ? "your key" : "no key"}.`;
  };
  const hosted = requests.filter(({ hadHostedTools }) => hadHostedTools).length;
  return [
    baseline && goesTo(baseline, undefined, "unchanged"),
    goesTo(endpoint, change.model, changed ? `changed (${changed})` : "unchanged"),
    `That is ${plural(requests.length, "logged request")}, ${plural(samples, "sample")} of each: about ${Number(tokens.toPrecision(2)).toLocaleString("en")} input tokens in all. They hold your prompts. No tool is run.`,
    retooled < requests.length && `The new definitions change only ${retooled} of them.`,
    hosted > 0 && `The provider's built-in tools are left out of ${hosted} of them.`,
    requests.some(({ body }) => holdsMask(body)) &&
      "Some seem to hold a masked secret, and are sent with the mask.",
    samples > 1 &&
      requests.some(({ body }) => body.temperature === 0) &&
      "At temperature 0, samples mostly repeat each other, and the intervals look surer than they are.",
  ].filter((line) => typeof line === "string");
}

/** How many of the requests these definitions change. Throws if it is none. */
export function countRetooled(requests: readonly LoggedRequest[], tools: Change["tools"]): number {
  const { length } = requests.filter(
    (request) => JSON.stringify(changedBody(request, { tools })) !== JSON.stringify(request.body),
  );
  if (length > 0) return length;
  throw new UserError(
    "Those tools change no request: each has another name, or is the same as the definition that was sent.",
  );
}

/** Undefined if the requests go as they were. */
export function describeChange({ requests, endpoint, change, baseline }: Plan): string | undefined {
  const { model, tools } = change;
  const parts = [
    tools && "new tool definitions",
    model && requests.some(({ body }) => body.model !== model) && `model ${model}`,
    baseline && baseline.shown !== endpoint.shown && `host ${endpoint.host}`,
  ];
  return parts.filter(Boolean).join(", ") || undefined;
}
