import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../../core/json";
import { textOfBlocks } from "../../formats/blocks";
import type { Ending } from "../../formats/endings";
import { endCall, endCalls, endingOf, isIncomplete } from "../../formats/endings";
import { below, call, type Joined, type Site, type StreamJoiner } from "../../formats/format";
import { addDelta } from "../history";
import type { OpenCall } from "./deltas";
import { addPart, argumentsOf, isNoCall, markStrayedArguments } from "./deltas";

export function endingOfChoice(choice: JsonObject): Ending {
  return endingOf(choice.finish_reason, choice.native_finish_reason, choice.done_reason);
}

export const REASONING_KEYS = ["reasoning_content", "reasoning", "thinking"];

/** What a message or a delta says. Mistral's has blocks, and MiniMax's has `reasoning_details`. */
export function wordsOf(message: JsonObject): { answer: string; reasoning: string } {
  const { content, reasoning_details: details } = message;
  const blocks = Array.isArray(content)
    ? textOfBlocks(content, undefined, "finished")
    : { answer: "", reasoning: "" };
  const reasoning =
    REASONING_KEYS.map((key) => nonEmpty(message[key])).find(Boolean) ??
    listOf(details)
      .map((detail) => nonEmpty(valueAt(detail, ["text"])) ?? "")
      .join("");
  return { answer: nonEmpty(content) ?? blocks.answer, reasoning: reasoning || blocks.reasoning };
}

interface OpenChoice {
  replyId: unknown;
  index: unknown;
  model: string | undefined;
  calls: OpenCall[];
  /** Its deltas, joined, but for their calls. */
  message: JsonObject;
  content: string;
  reasoning: string;
  /** It only trails a reply that has ended, as a chunk of usage does. */
  isTrailer: boolean;
  /** Those of the reply that it trails, where a completion id shows that. */
  earlierCalls: readonly OpenCall[];
  /** It streams one `function_call`, as the API did before `tool_calls`. */
  legacy?: boolean;
  /** It has said that it is finished beside a piece of a call, as some servers do with every piece. */
  claimedEnd?: JsonObject;
  site: Site;
}

/** Replies that are open at once, as in the log of a proxy. */
const MAX_OPEN = 256;

export function joinChatStream(): StreamJoiner {
  const open: OpenChoice[] = [];
  let ended: OpenChoice | undefined;

  function choiceFor(
    chunk: JsonObject,
    choice: JsonObject,
    delta: JsonObject,
    site: () => Site,
  ): OpenChoice {
    const index = choice.index ?? 0;
    const known =
      open.findLast((reply) => reply.index === index && reply.replyId === chunk.id) ??
      // Some gateways give every chunk an id of its own.
      (startsReply(delta) ? undefined : open.findLast((reply) => reply.index === index));
    if (known) return known;
    const isTrailer = chunk.id === ended?.replyId && index === ended?.index;
    const started = {
      replyId: chunk.id,
      index,
      model: nonEmpty(chunk.model),
      calls: [],
      message: {},
      isTrailer,
      // Some servers give every reply one id, and then only a role shows that another begins.
      earlierCalls: ended && isTrailer && chunk.id && !delta.role ? ended.calls : [],
      content: "",
      reasoning: "",
      site: site(),
    };
    open.push(started);
    return started;
  }

  return {
    hasReplyIds: true,
    push(chunk, site) {
      const joined: Joined[] = [];
      for (const [position, choice] of listOf(chunk.choices).entries()) {
        if (!isObject(choice)) continue;
        const delta = isObject(choice.delta) ? choice.delta : {};
        const reply = choiceFor(chunk, choice, delta, site);
        const words = wordsOf(delta);
        const { tool_calls: _calls, function_call: _legacy, ...said } = delta;
        addDelta(reply.message, said);
        reply.content += words.answer;
        reply.reasoning += words.reasoning;
        for (const [at, part] of listOf(delta.tool_calls).entries()) {
          const partSite = (): Site =>
            below(site(), "choices", position, "delta", "tool_calls", at);
          if (isObject(part)) addPart(reply.calls, part, partSite);
        }
        if (nonEmpty(valueAt(delta, ["function_call", "name"])) || reply.legacy) {
          reply.legacy = true;
          addPart(reply.calls, { index: 0, function: delta.function_call }, site);
        }
        if (!nonEmpty(choice.finish_reason)) continue;
        const mayGoOn =
          endingOfChoice(choice) === "finished" &&
          listOf(delta.tool_calls).length > 0 &&
          isIncomplete(reply.calls.at(-1)?.arguments);
        if (mayGoOn) {
          reply.claimedEnd = choice;
        } else {
          open.splice(open.indexOf(reply), 1);
          joined.push(...finish(reply, choice));
          ended = reply;
        }
      }
      if (open.length <= MAX_OPEN) return joined;
      return [...open.splice(0, 1).flatMap((reply) => finish(reply)), ...joined];
    },
    end: () => open.splice(0).flatMap((reply) => finish(reply)),
  };
}

function startsReply({ role, tool_calls }: JsonObject): boolean {
  const parts = listOf(tool_calls);
  return parts.length > 0
    ? parts.some((part) => nonEmpty(valueAt(part, ["function", "name"])))
    : Boolean(role);
}

function finish(choice: OpenChoice, last = choice.claimedEnd): Joined[] {
  const { content: answer, reasoning, index, model, site } = choice;
  const ending = last ? endingOfChoice(last) : "unfinished";
  const alternative = index !== 0;
  const calls = choice.calls.filter((open) => !isNoCall(open, choice.calls.length));
  let isMisjoined = calls.length < choice.calls.length;
  for (const open of calls) {
    const sent = argumentsOf(open, ending);
    isMisjoined ||= !open.isRegular || sent !== open.arguments;
    open.arguments = sent;
  }
  endCalls(calls, ending);
  for (const open of calls) if (open.interleaved) endCall(open, ending);
  markStrayedArguments(calls);
  const isSentAgain = ({ id, name, arguments: sent }: OpenCall): boolean =>
    choice.earlierCalls.some(
      (made) => made.id === id && made.name === name && made.arguments === sent,
    );
  const joined = calls
    .filter((open) => !open.custom && !isSentAgain(open))
    .map(({ id, name, arguments: sent, truncated, cutOff, site }) => ({
      match: call(id, name, { arguments: sent, truncated, cutOff, model, alternative }),
      site,
    }));
  const hasCalls = calls.length > 0 || (choice.isTrailer && answer === "");
  const announcesCall = last && last.finish_reason === "tool_calls";
  const text = { answer, reasoning, hasCalls, announcesCall, ending, model, alternative };
  const entries = calls.map(({ id, name, arguments: sent, rest, custom }) =>
    custom ? { id, ...rest } : { id, ...rest, function: { name, arguments: sent } },
  );
  const blocks = alternative ? [] : [{ ...choice.message, role: "assistant" }, ...entries];
  return [
    ...joined,
    { match: { is: "text", text }, site },
    {
      match: {
        is: "streamed",
        blocks,
        isMisjoined: isMisjoined || (choice.isTrailer && calls.length > 0),
      },
      site,
    },
  ];
}
