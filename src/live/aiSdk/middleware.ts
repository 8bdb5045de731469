import type { LanguageModelMiddleware } from "ai";
import { isBlank, isObject, valueAt, writeJson } from "../../core/json";
import { textOfBlocks } from "../../formats/blocks";
import { type Ending, endingOf, endingOfError } from "../../formats/endings";
import type { ReplyText } from "../../formats/format";
import type { OfferedTools } from "../../formats/templates/template";
import { tokensOf } from "../../formats/usage";
import { HeldText } from "./heldText";
import type { CallPart, FinishReason, SdkRequest, StreamPart } from "./types";

/** What the middleware asks of the tool path. */
export interface ReplyHandler {
  /** Starts a reply. Gives its tools, if calls are to be looked for in its text. */
  begin(request: SdkRequest): OfferedTools | undefined;
  /**
   * Gives the calls that the SDK is to get, and what is left of the answer if some came from there.
   * Those from `damagedFrom` on may lack a piece.
   */
  pass(
    parts: CallPart[],
    text: ReplyText,
    reply: { endsInCall: boolean; tokens: number | undefined; damagedFrom?: number },
  ): Promise<{ parts: CallPart[]; anyRuns: boolean; prose?: string }>;
}

/** Holds a reply's calls back until it has ended, which tells a cut-off call from a whole one. */
export function callMiddleware(handler: ReplyHandler): LanguageModelMiddleware {
  return {
    specificationVersion: "v3",
    async wrapGenerate({ doGenerate, params, model }) {
      const reply = await doGenerate();
      handler.begin({ params, model });
      const { finishReason } = reply;
      const text = textOfBlocks(reply.content, undefined, endingFor(finishReason));
      const announcesCall = lacksCall(finishReason, reply.content.some(isCall));
      const { parts, anyRuns, prose } = await handler.pass(
        reply.content.filter(isOurs),
        { ...text, announcesCall },
        { endsInCall: reply.content.reduce(endsInCallAfter, false), tokens: tokensOf(reply.usage) },
      );
      const kept = reply.content.flatMap((part): typeof reply.content => {
        if (isOurs(part)) return parts.splice(0, 1);
        return part.type === "text" && prose !== undefined ? [] : [part];
      });
      const content = [
        ...kept,
        ...(prose ? [{ type: "text" as const, text: prose }] : []),
        ...parts,
      ];
      return { ...reply, content, finishReason: reasonFor(finishReason, anyRuns) };
    },
    async wrapStream({ doStream, params, model }) {
      const reply = await doStream();
      const tools = handler.begin({ params, model });
      let text = tools && new HeldText(tools);
      const held: CallPart[] = [];
      let endsInCall = false;
      let hasCalls = false;
      let error: unknown;
      /** How many calls were whole when an error came. It may stand for an event that could not be read. */
      let wholeCalls: number | undefined;
      const release = async (
        output: TransformStreamDefaultController<StreamPart>,
        reason?: FinishReason,
        tokens?: number,
      ): Promise<boolean> => {
        const { answer = "", reasoning = "" } = text ?? {};
        const damagedFrom = reason?.raw ? wholeCalls : undefined;
        const isDamaged =
          damagedFrom !== undefined && (held.length === 0 || damagedFrom < held.length);
        const ending = isDamaged ? "provider-error" : endingOfStream(reason, error);
        const announcesCall = reason && lacksCall(reason, hasCalls);
        const { parts, anyRuns, prose } = await handler.pass(
          held.splice(0),
          { answer, reasoning, hasCalls: false, announcesCall, ending },
          { endsInCall, tokens, damagedFrom },
        );
        for (const part of [...(text?.end(prose) ?? []), ...parts]) output.enqueue(part);
        text = undefined;
        return anyRuns;
      };
      const transform = new TransformStream<StreamPart, StreamPart>({
        async transform(part, output) {
          endsInCall = endsInCallAfter(endsInCall, part);
          hasCalls ||= isCall(part);
          if (part.type === "error") error ??= part.error;
          if (part.type === "error" && !isOfEmptyEvent(part.error)) wholeCalls ??= held.length;
          if (isOurs(part)) {
            held.push(part);
          } else if (part.type === "finish") {
            const { finishReason, usage } = part;
            const anyRuns = await release(output, finishReason, tokensOf(usage));
            // Without the provider's word, the stream may have broken off.
            const mayRun = anyRuns && Boolean(finishReason.raw);
            output.enqueue({ ...part, finishReason: reasonFor(finishReason, mayRun) });
          } else {
            for (const released of text?.push(part) ?? [part]) output.enqueue(released);
          }
        },
        flush: async (output) => void (await release(output)),
      });
      return { ...reply, stream: reply.stream.pipeThrough(transform) };
    },
  };
}

const OTHER_OUTPUT = new Set([
  "text",
  "reasoning",
  "text-delta",
  "reasoning-delta",
  "tool-input-start",
  "tool-call",
]);

function endsInCallAfter(before: boolean, part: { type: string }): boolean {
  const isEmpty = isBlank(valueAt(part, ["text"]) ?? valueAt(part, ["delta"]));
  return isOurs(part) || (before && (isEmpty || !OTHER_OUTPUT.has(part.type)));
}

function isOurs(part: { type: string; providerExecuted?: boolean }): part is CallPart {
  return isCall(part) && !part.providerExecuted;
}

function isCall({ type }: { type: string }): boolean {
  return type === "tool-call";
}

/** The SDK reports any event that it does not know, such as a host's ping. */
function isOfEmptyEvent(error: unknown): boolean {
  const event = valueAt(error, ["value"]);
  return (
    isObject(event) &&
    !/"(choices|candidates|delta|item|content\w*|error)"/.test(writeJson(event) ?? "")
  );
}

function lacksCall({ unified }: FinishReason, hasCalls: boolean): boolean {
  return unified === "tool-calls" && !hasCalls;
}

/** The provider's own word is the more exact. */
function endingFor({ raw, unified }: FinishReason): Ending {
  return endingOf(raw, unified);
}

/** The SDK closes a stream that broke off with a reason of its own making. */
function endingOfStream(reason: FinishReason | undefined, error: unknown): Ending {
  if (!reason) return "unfinished";
  if (reason.raw) return endingFor(reason);
  if (reason.unified === "error") return endingOfError(valueAt(error, ["message"]));
  return reason.unified === "other" ? "unfinished" : endingFor(reason);
}

/**
 * The SDK runs no call of a reply that ended early, and then stops with those calls unanswered.
 * Where the provider said why, the call that was cut off is known and refused, so the others may run.
 */
function reasonFor(reason: FinishReason, anyRuns: boolean): FinishReason {
  return anyRuns && reason.unified !== "stop" ? { ...reason, unified: "tool-calls" } : reason;
}
