import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../core/json";
import { textOfBlocks } from "../formats/blocks";
import { type Ending, endCall, endCalls, endingOf, endingOfError } from "../formats/endings";
import type { Format, FoundCall, Match } from "../formats/format";
import { below, call, parsedInput } from "../formats/format";
import type { Words } from "../formats/messages";
import { marked, type ToolOutput } from "../formats/results";
import { tokensOf } from "../formats/usage";
import { matchIn, type SessionReader, unlessStopped } from "./session";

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
export const opencodeSession: SessionReader = (record, found, session, site) => {
  if (!isObject(record.info)) return;
  const isExport = Array.isArray(record.messages);
  const turns = (isExport ? listOf(record.messages) : [record]).map((message, at) => {
    const [info, parts] = [valueAt(message, ["info"]), listOf(valueAt(message, ["parts"]))];
    const own = isExport ? below(site, "messages", at) : site;
    if (!isObject(info)) return undefined;
    session.switchTo(String(info.sessionID));
    if (info.role === "user") session.add(userMessageOf(parts), own);
    if (info.role !== "assistant") return undefined;
    const reply = {
      tokens: tokensOf(info.tokens),
      // A summary is what the conversation goes on from.
      isFinished: info.finish === "stop" && info.summary !== true,
    };
    // A request that failed leaves an empty reply.
    const isEmpty = info.error && writtenIn(parts).length === 0;
    const turn = isEmpty ? undefined : session.begin(reply, own);
    for (const [index, part] of parts.entries()) {
      const output = outputOf(part);
      if (output) session.add(output, below(own, "parts", index));
    }
    const failure = errorOf(info);
    if (failure) session.add(failure, own);
    return turn;
  });
  const { length } = site.path;
  for (const item of [...found.calls, ...found.texts])
    item.turn = turns[isExport ? Number(item.site.path[length + 1]) : 0];
  for (const call of found.calls) {
    const output = outputOf(valueAt(record, call.site.path.slice(length)));
    call.result = output?.isStopped ? "answered" : output?.result;
  }
};

function userMessageOf(parts: readonly unknown[]): Words {
  const isCompaction = parts.some((part) => valueAt(part, ["type"]) === "compaction");
  const text = textOfBlocks(parts, undefined, "finished").answer;
  return { is: isCompaction ? "compaction" : "user", text };
}

function outputOf(part: unknown): ToolOutput | undefined {
  if (!isObject(part) || !isObject(part.state)) return undefined;
  const { status, output, error } = part.state;
  if (status !== "error" && status !== "completed") return undefined;
  const isError = status === "error" || part.tool === "invalid";
  return unlessStopped(marked(part.callID, isError, nonEmpty(error ?? output) ?? ""), STOPPED);
}

function errorOf({ error }: JsonObject): Words | undefined {
  if (!isObject(error) || error.name === "MessageOutputLengthError") return undefined;
  const { message, statusCode } = isObject(error.data) ? error.data : {};
  const text = nonEmpty(message) ?? "";
  if (error.name === "MessageAbortedError") return { is: "aborted", text };
  return { is: "error", text, status: typeof statusCode === "number" ? statusCode : undefined };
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
