import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../core/json";
import { contentText } from "../formats/content";
import { endingOf } from "../formats/endings";
import type { Exchange } from "../formats/exchange";
import type { Format, LoggedTurn, Match, Part, Site } from "../formats/format";
import { below, callAt, OPAQUE } from "../formats/format";
import type { Message, Words } from "../formats/messages";
import { marked, unmarked } from "../formats/results";
import { taskIn } from "../formats/task";
import { tokensOf } from "../formats/usage";
import type { SessionLog, SessionReader } from "./session";

/** The Agent Trajectory Interchange Format, which Harbor and Phoenix read. */
export const atifLog: Format = {
  detect: /"function_name"|"ATIF-v/,
  read: [{ on: ["step_id"], read: readStep }],
  modelOf: ({ schema_version: version, agent }) =>
    isAtif(version) ? nonEmpty(valueAt(agent, ["model_name"])) : undefined,
};

export const atifSession: SessionReader = (record, found, session, site) => {
  if (isAtif(record.schema_version)) readTrajectory(record, found, session, site);
};

function isAtif(version: unknown): boolean {
  return typeof version === "string" && version.startsWith("ATIF-");
}

function readStep(step: JsonObject): Match | undefined {
  if (!("source" in step && "message" in step)) return undefined;
  // An earlier trajectory holds what was copied.
  if (step.is_copied_context) return OPAQUE;
  const parts = listOf(step.tool_calls).flatMap((item, at): Part[] =>
    isObject(item) ? [{ at: ["tool_calls", at], match: readCall(item) }] : [],
  );
  const reason = valueAt(step, ["extra", "finish_reason"]);
  return {
    is: "parts",
    parts,
    model: nonEmpty(step.model_name),
    ending: reason ? endingOf(reason) : undefined,
  };
}

/** `arguments` must be an object, so text that did not parse is kept beside it. */
const RAW = ["extra", "raw_arguments"];

function readCall(item: JsonObject): Match | undefined {
  const argumentsAt = typeof valueAt(item, RAW) === "string" ? RAW : ["arguments"];
  return callAt(item.tool_call_id, item, ["function_name"], argumentsAt);
}

function readTrajectory(
  trajectory: JsonObject,
  found: Exchange,
  session: SessionLog,
  site: Site,
): void {
  session.switchTo();
  const task = taskIn(trajectory.extra);
  if (task) session.add(task, site);
  const turns = listOf(trajectory.steps).map((step, at) => {
    if (!isObject(step) || step.is_copied_context) return undefined;
    const own = below(site, "steps", at);
    const turn = step.source === "agent" ? session.begin(replyOf(step), own) : undefined;
    if (!turn) session.add(wordsOf(step), own);
    for (const [nth, result] of listOf(valueAt(step, ["observation", "results"])).entries()) {
      if (isObject(result))
        session.add(outputOf(result), below(own, "observation", "results", nth));
    }
    return turn;
  });
  const { length } = site.path;
  for (const made of found.calls) {
    const { path } = made.site;
    const isOwn = path[length] === "steps" && site.path.every((key, at) => key === path[at]);
    if (isOwn) made.turn = turns[Number(path[length + 1])];
  }
  for (const [at, inner] of listOf(trajectory.subagent_trajectories).entries()) {
    if (isObject(inner))
      readTrajectory(inner, found, session, below(site, "subagent_trajectories", at));
  }
}

function replyOf(step: JsonObject): Omit<LoggedTurn, "is"> {
  const ending = endingOf(valueAt(step, ["extra", "finish_reason"]));
  return {
    answer: contentText(step.message),
    reasoning: nonEmpty(step.reasoning_content),
    model: nonEmpty(step.model_name),
    tokens: tokensOf(step.metrics) ?? tokensOf(valueAt(step, ["metrics", "extra"])),
    ending,
    isFinished: ending === "finished",
  };
}

function wordsOf({ source, message, extra }: JsonObject): Words {
  const { event, status, context_management: rewrite } = isObject(extra) ? extra : {};
  const text = contentText(message);
  if (event === "error" || event === "aborted")
    return { is: event, text, status: typeof status === "number" ? status : undefined };
  return { is: rewrite ? "compaction" : source === "user" ? "user" : "system", text };
}

/** The format has no mark for a failure. These are the keys under which Harbor's converters put one. */
function outputOf({ source_call_id: id, content, extra }: JsonObject): Message {
  const { is_error, tool_result_is_error, error, inferred, stopped } = isObject(extra) ? extra : {};
  const isError = is_error ?? tool_result_is_error ?? (error ? true : undefined);
  const text = contentText(content) || (nonEmpty(error) ?? "");
  if (typeof isError !== "boolean") return unmarked(id, text);
  return {
    ...marked(id, isError, text),
    isInferred: inferred === true,
    isStopped: stopped === true,
  };
}
