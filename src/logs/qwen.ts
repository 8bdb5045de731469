import { isBlank, isObject, type JsonObject, listOf, parseJson, valueAt } from "../core/json";
import { textOfBlocks } from "../formats/blocks";
import { endCalls } from "../formats/endings";
import type { Exchange } from "../formats/exchange";
import { below, type Format, type FoundCall, type Site } from "../formats/format";
import { messagesIn } from "../formats/messages";
import { marked, resultInBlock } from "../formats/results";
import { tokensOf } from "../formats/usage";
import { deferredTools } from "./qwenDeferred";
import { type SessionLog, type SessionReader, unlessStopped } from "./session";

const AS_LOGGED =
  "Qwen Code mends broken JSON, and closes what was cut off, before it logs a call.";
const STOPPED = /\[Operation Cancelled\]/;
const IN_REQUEST_LOG =
  "Qwen Code mends broken JSON before it logs a reply, and may log one that was cut off as whole. Its session tells which were.";

/** Its calls are Gemini parts, which it repeats in its telemetry and when it compresses a chat. */
export const qwenLog: Format = {
  unwrap: { systemPayload: () => undefined, toolCallResult: () => undefined },
  read: [
    {
      on: ["type=assistant"],
      read({ message }) {
        const parts = valueAt(message, ["parts"]);
        if (!Array.isArray(parts)) return undefined;
        return { is: "reply", text: textOfBlocks(parts, ["message", "parts"], "finished") };
      },
    },
  ],
};

export const qwenSession: SessionReader = (record, found, session, site) => {
  const { type, message, context } = record;
  if (isObject(context) && "promptId" in context) return readRequestLog(record, found, site);
  if (record.subtype === "chat_compression") session.add({ is: "compaction", text: "" });
  if (!("parentUuid" in record) || !isObject(message) || !Array.isArray(message.parts)) return;
  if (type === "tool_result") return readResults(record, found, session, site);
  // A subagent's reply has a record for its text and usage, and then one for each call.
  const goesOn = record.isSidechain === true && found.calls.length > 0 && session.isInReply;
  if (type !== "assistant") {
    session.releaseAll();
    session.endReply();
    for (const said of messagesIn(message)) session.add(said);
  } else if (!goesOn) {
    // At the token limit it drops the reply, runs none of it, and asks again with a higher limit.
    endCalls(session.calls, "token-limit");
    session.releaseAll();
    const isFinished = found.texts.some(({ answer }) => !isBlank(answer));
    session.begin({ tokens: tokensOf(record.usageMetadata), isFinished });
  }
  for (const call of found.calls) unwrapDeferredCall(call, AS_LOGGED);
  session.hold(found);
};

function readResults(record: JsonObject, found: Exchange, session: SessionLog, site: Site): void {
  session.endReply();
  const errorType = valueAt(record, ["toolCallResult", "errorType"]);
  // It says this of each edit in a reply that was cut off, whole or not.
  if (errorType === "output_truncated") endCalls(session.calls, "token-limit");
  for (const [at, part] of listOf(valueAt(record, ["message", "parts"])).entries()) {
    const result = valueAt(part, ["functionResponse"]);
    const output = isObject(part) && resultInBlock(part);
    if (!isObject(result) || !output) continue;
    // It marks every failure, so a text shows none.
    const isError = output.result === "failed" && !output.isInferred;
    session.answer(
      unlessStopped(marked(output.id, isError, output.text), STOPPED),
      errorType === "tool_not_registered" && isError ? output.text : undefined,
    );
    if (result.name !== "tool_search") continue;
    found.definitions.push(...deferredTools(output.text, below(site, "message", "parts", at)));
  }
}

/** A file of `--openai-logging`, whose response is not the server's but made again from Qwen Code's parts. */
function readRequestLog(record: JsonObject, found: Exchange, site: Site): void {
  for (const call of found.calls) unwrapDeferredCall(call, IN_REQUEST_LOG);
  for (const [at, message] of listOf(valueAt(record, ["request", "messages"])).entries()) {
    if (!isObject(message) || message.role === "assistant") continue;
    const { content } = message;
    const texts = Array.isArray(content)
      ? content.map((block) => valueAt(block, ["text"]))
      : [content];
    const place = below(site, "request", "messages", at);
    for (const text of texts) found.definitions.push(...deferredTools(text, place));
  }
}

/** `tool_call` only carries a call to a deferred tool, and its own schema takes any arguments. */
function unwrapDeferredCall(call: FoundCall, asLogged: string): void {
  call.asLogged = asLogged;
  if (call.name !== "tool_call") return;
  const { arguments: sent, argumentsAt } = call;
  const inner = typeof sent === "string" ? parseJson(sent) : sent;
  if (!isObject(inner) || Object.keys(inner).length !== 2) return;
  if (typeof inner.name !== "string" || !isObject(inner.arguments)) return;
  call.name = inner.name;
  call.arguments = inner.arguments;
  const at = inner === sent ? argumentsAt : undefined;
  call.argumentsAt = at && [...at, "arguments"];
  if (at) call.nameAt = [...at, "name"];
}
