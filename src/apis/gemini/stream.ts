import { isCutOff } from "../../core/cutOff";
import type { JsonObject } from "../../core/json";
import { isObject, listOf, nonEmpty, valueAt } from "../../core/json";
import { UNNAMED } from "../../core/names";
import { textOfBlocks } from "../../formats/blocks";
import type { Ending } from "../../formats/endings";
import { endCall, endingOf } from "../../formats/endings";
import type { Joined, ReadCall, Site, StreamJoiner } from "../../formats/format";
import { below, parsedInput } from "../../formats/format";
import { either, PartialArguments } from "./partialArguments";

interface OpenCandidate {
  responseId: unknown;
  calls: { call: ReadCall; site: Site }[];
  /** The arguments of the last call, while more of them are to come. */
  partial: PartialArguments | undefined;
  endsInCall: boolean;
  /** The parts that are no calls, and where the reply began. */
  parts: unknown[];
  site: Site;
}

/** Joins the chunks of Gemini's replies, in either spelling of their keys. */
export function joinGeminiStream(): StreamJoiner {
  const open = new Map<number, OpenCandidate>();

  function finish(index: number, ending: Ending): Joined[] {
    const reply = open.get(index);
    if (!reply) return [];
    const { calls, partial, endsInCall } = reply;
    open.delete(index);
    const last = calls.at(-1)?.call;
    // Whole calls come in one piece, so a stream that stops has cut only one that said it would go on.
    if (last && partial) {
      const unexplained = ending === "unfinished" ? "interrupted" : "provider-error";
      endCall(last, isCutOff(ending) && ending !== "unknown" ? ending : unexplained);
    }
    if (last && endsInCall && ending !== "unfinished") endCall(last, ending);
    const text = {
      ...textOfBlocks(reply.parts, undefined, ending),
      hasCalls: calls.length > 0,
      alternative: index > 0,
    };
    return [
      ...calls.map(({ call, site }): Joined => ({ match: { is: "call", call }, site })),
      { match: { is: "text", text }, site: reply.site },
    ];
  }

  return {
    end: () => [...open.keys()].flatMap((index) => finish(index, "unfinished")),
    push(chunk, site) {
      const responseId = either(chunk, "responseId");
      const model = nonEmpty(either(chunk, "modelVersion"));
      return listOf(chunk.candidates).flatMap((candidate, position) => {
        if (!isObject(candidate)) return [];
        // In a streamed chunk, a later candidate may stand first.
        const index = Number(candidate.index) || position;
        const earlier =
          open.get(index)?.responseId === responseId ? [] : finish(index, "unfinished");
        const here = below(site(), "candidates", position);
        const reply = open.get(index) ?? {
          parts: [],
          site: here,
          responseId,
          calls: [],
          partial: undefined,
          endsInCall: false,
        };
        open.set(index, reply);
        const facts = { model, alternative: index > 0 };
        for (const [at, part] of listOf(valueAt(candidate, ["content", "parts"])).entries()) {
          if (isObject(part)) addPart(reply, part, below(here, "content", "parts", at), facts);
        }

        const reason = either(candidate, "finishReason");
        if (!reason) return earlier;
        const ending = endingOf(reason);
        if (ending === "malformed" && !reply.partial) {
          // The call that failed is in no part, so those that are there stand.
          reply.calls.push({
            call: { ...rejectedCall(either(candidate, "finishMessage")), ...facts },
            site: here,
          });
          reply.endsInCall = true;
        }
        return [...earlier, ...finish(index, ending)];
      });
    },
  };
}

function addPart(
  reply: OpenCandidate,
  part: JsonObject,
  site: Site,
  facts: Partial<ReadCall>,
): void {
  const key = "function_call" in part ? "function_call" : "functionCall";
  const inner = part[key];
  if (!isObject(inner)) {
    // The last chunk often has an empty text, only to carry its reason.
    if (part.text !== "") reply.endsInCall = false;
    reply.parts.push(part);
    return;
  }
  const pieces = listOf(either(inner, "partialArgs"));
  const continues = either(inner, "willContinue") === true;
  const name = nonEmpty(inner.name) ?? (inner.args && !reply.partial ? UNNAMED : undefined);
  const current = reply.calls.at(-1)?.call;
  if (
    name &&
    !(
      reply.partial &&
      name === current?.name &&
      nonEmpty(inner.id) === current.id &&
      pieces.length > 0
    )
  ) {
    if (current && reply.partial) endCall(current, "provider-error");
    const inPieces = continues || pieces.length > 0;
    reply.partial = inPieces ? new PartialArguments(inner.args) : undefined;
    const call = {
      id: nonEmpty(inner.id),
      name,
      arguments: reply.partial?.value ?? parsedInput(inner.args),
      argumentsAt: inPieces ? undefined : [key, "args"],
      nameAt: [key, "name"],
      ...facts,
    };
    reply.calls.push({ call, site });
  }
  const last = reply.calls.at(-1)?.call;
  const { partial } = reply;
  reply.endsInCall = last !== undefined;
  if (!last || !partial) return;
  if (!pieces.every((piece) => isObject(piece) && partial.add(piece))) endCall(last, "malformed");
  if (!continues && !partial.isOpen) reply.partial = undefined;
}

/** All that Gemini tells of a call that it could not parse is a message, which may quote it. */
function rejectedCall(message: unknown): ReadCall {
  const text = (nonEmpty(message) ?? "").replace(/^Malformed function call:\s*/i, "");
  const name = /(?:default_api[.:]|^(?:print\(|call:)?)([\w-]{1,64})[({]/.exec(
    text.replace(/^print\(/, ""),
  )?.[1];
  return { name: name ?? UNNAMED, arguments: text };
}
