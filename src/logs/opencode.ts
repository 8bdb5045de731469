import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../core/json";
import { textOfBlocks } from "../formats/blocks";
import { type Ending, endCall, endCalls, endingOf, endingOfError } from "../formats/endings";
import type { Format, FoundCall, Match } from "../formats/format";
import { call, parsedInput } from "../formats/format";
import type { Result } from "../formats/results";
import { tokensOf } from "../formats/usage";
import { matchIn, resultOfError, type SessionReader } from "./session";

/** How the AI SDK, which opencode is built on, quotes arguments in an error. */
const QUOTED =
  /^[^\n]*?(?:JSON parsing failed: Text|Type validation failed: Value): (.*)\.\nError message: /s;

const STOPPED = /^Tool execution aborted$/;

export const opencodeLog: Format = {
  detect: /"callID"/,
  read: [
    { on: ["callID"], read: readPart },
    { on: ["info"], read: readHolder },
  ],
  modelOf: ({ info }) => (isObject(info) ? nonEmpty(info.modelID) : undefined),
};

/** A record is one message, or an export of many. Each part holds its call and its result. */
export const opencodeSession: SessionReader = (record, found, session, { path }) => {
  if (!isObject(record.info)) return;
  const isExport = Array.isArray(record.messages);
  const turns = (isExport ? listOf(record.messages) : [record]).map((message) => {
    const info = valueAt(message, ["info"]);
    if (!isObject(info) || info.role !== "assistant") return undefined;
    // A request that failed leaves an empty reply.
    if (info.error && writtenIn(valueAt(message, ["parts"])).length === 0) return undefined;
    return session.begin(found, {
      session: String(info.sessionID),
      tokens: tokensOf(info.tokens),
      // A summary is what the conversation goes on from.
      isFinished: info.finish === "stop" && info.summary !== true,
    });
  });
  for (const item of [...found.calls, ...found.texts]) {
    item.turn = turns[isExport ? Number(item.site.path[path.length + 1]) : 0];
  }
  for (const call of found.calls)
    call.result = resultOf(valueAt(record, call.site.path.slice(path.length)));
};

function resultOf(part: unknown): Result | undefined {
  const status = valueAt(part, ["state", "status"]);
  if (valueAt(part, ["tool"]) === "invalid") return "failed";
  if (status === "error") return resultOfError(valueAt(part, ["state", "error"]), STOPPED);
  return status === "completed" ? "succeeded" : undefined;
}

function readPart({ callID, tool, state }: JsonObject): Match | undefined {
  const input = valueAt(state, ["input"]);
  if (tool === "invalid" && isObject(input) && typeof input.error === "string") {
    return readInvalid(callID, input.tool, input.error);
  }
  const match = call(callID, tool, {
    arguments: parsedInput(input),
    argumentsAt: ["state", "input"],
    nameAt: ["tool"],
  });
  // Its input is `{}` until the model has written all of it.
  const isUnfinished =
    valueAt(state, ["status"]) === "pending" || matchIn(valueAt(state, ["error"]), STOPPED);
  if (isUnfinished && match?.is === "call") endCall(match.call, "unfinished");
  return match;
}

/** opencode turns a call that it cannot take into one to a tool named `invalid`. */
function readInvalid(id: unknown, name: unknown, error: string): Match | undefined {
  const nameAt = ["state", "input", "tool"];
  const sent = QUOTED.exec(error)?.[1];
  if (sent !== undefined) return call(id, name, { arguments: sent, nameAt });
  const reason = /^Model tried to call unavailable tool/.test(error)
    ? "unknown-tool"
    : /JSON pars/i.test(error)
      ? "invalid-json"
      : "schema-mismatch";
  return call(id, name, { nameAt, rejection: { reason, error } });
}

/** A message, or an export, whose `messages` are no request's history. */
function readHolder({ info, parts, messages }: JsonObject): Match | undefined {
  if (!isObject(info)) return undefined;
  if (Array.isArray(messages) && "projectID" in info) return { is: "reply" };
  if (info.role !== "assistant" || !Array.isArray(parts)) return undefined;
  const ending = endingOf(info.finish);
  const failure = failureOf(info);
  const written = writtenIn(parts);
  const end = (calls: FoundCall[]): void => {
    // "unknown" is its word for a stream that stopped with no reason.
    if (written.at(-1) === "tool")
      endCalls(calls, info.finish === "unknown" ? "unfinished" : ending);
    // It runs each call as it comes, so a failure cuts off only those that were not whole.
    for (const call of calls) if (call.cutOff && failure) endCall(call, failure);
  };
  const text = textOfBlocks(parts, ["parts"], failure ?? ending);
  return { is: "reply", end, text: { ...text, hasCalls: written.includes("tool") } };
}

/** What ended a reply before the model had. A later error, as from a tool that was stopped, did not. */
function failureOf({ error, finish }: JsonObject): Ending | undefined {
  if (!isObject(error) || nonEmpty(finish)) return undefined;
  if (error.name === "MessageAbortedError") return "interrupted";
  if (error.name === "MessageOutputLengthError") return "token-limit";
  return endingOfError(valueAt(error, ["data", "message"]));
}

function writtenIn(parts: unknown): unknown[] {
  return listOf(parts)
    .map((part) => valueAt(part, ["type"]))
    .filter((type) => type === "tool" || type === "text");
}
