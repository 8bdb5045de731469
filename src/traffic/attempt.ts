import type { Received, Summary } from "../apis/api";
import { asStored, conversationIn, withId } from "../apis/conversation";
import { forHistory, isOnlyText } from "../apis/history";
import { parseKeepingDigits } from "../apis/rawJson";
import { type Reply, readReply } from "../apis/reply";
import type { ModelRequest, OfferedTool } from "../apis/request";
import { isBlank, isObject, type JsonObject, nonEmpty, valueAt } from "../core/json";
import { type Judged, judgeCall, toolboxOf } from "../core/judgeCall";
import { UNNAMED } from "../core/names";
import type { Settings, ToolCall } from "../core/types";
import { isError } from "../formats/envelope";
import { BROKE_OFF, errorWordsIn, type Words } from "../formats/messages";
import { notRun } from "../live/admit";

export interface JudgedCall extends Judged<OfferedTool> {
  sent: ToolCall;
  /** The call in the API's own form. Empty for one that was in the text. */
  block: JsonObject;
  /** Among the calls of its reply. */
  position: number;
  /** The refused call of a stored reply whose id it takes. */
  inPlaceOf?: JudgedCall;
  /** Its arguments stand inside a wrapper that the agent does not know. */
  isWrapped?: boolean;
  /** As the agent got it, if its reply was written anew. */
  delivered?: ToolCall;
  /** A call that is `not-offered`, or `unchecked` for want of a schema, passes as it was sent. */
  fate: "valid" | "repaired" | "refused" | "not-offered" | "unchecked";
}

const WILL_RUN =
  "This call is valid, and will run once the other calls of that reply are corrected. Do not send it again.";

/** An error that stands for a reply, with the calls and the text that it gives of that. */
export interface FailedGeneration extends Pick<Reply, "calls" | "answer"> {
  error: Words;
  body: JsonObject;
}

/** One request and its reply, with a verdict on each call. */
export class Attempt {
  readonly receivedAt = Date.now();
  readonly reply: Reply;
  readonly summary: Summary;
  readonly tools: OfferedTool[];
  readonly calls: JudgedCall[];
  /** The server keeps the reply, and the agent may go on from that copy. */
  readonly isStored: boolean;

  constructor(
    readonly request: ModelRequest,
    readonly received: Received,
    settings: Settings,
    /** With it, `received` is what came before the error, brought to a good end. */
    readonly generation?: FailedGeneration,
  ) {
    const { api, mended } = request;
    this.reply = readReply(api, this.asReceived, generation ? undefined : request.offer, settings);
    if (generation) {
      const isRepeated = generation.answer.includes(this.reply.answer.trim());
      this.reply.calls = generation.calls;
      this.reply.prose = isRepeated ? "" : undefined;
    }
    this.summary = api.summarize(this.reply, received);
    this.isStored = this.summary.isStored === true || api.keeps?.(request.offer) !== undefined;
    const calls = this.reply.calls.map((call) =>
      mended ? { ...call, name: mended.ownName(call.name) } : call,
    );
    this.tools = calls.length > 0 ? request.toolsFor(calls) : [];
    const blocks = this.summary.callBlocks.filter(api.idOf);
    const texts = api.exactArguments?.(received, this.reply);
    this.calls = calls.map((read, position) => {
      const at = blocks.findIndex((block) => nonEmpty(api.idOf(block)?.id) === read.id);
      const [block = {}] = at < 0 ? [] : blocks.splice(at, 1);
      const [text] = at < 0 ? [] : (texts?.splice(at, 1) ?? []);
      const sent = {
        ...(this.isStored ? asStored(read) : read),
        arguments: text || read.arguments,
      };
      const keepsText = typeof sent.arguments === "string";
      const judged = judgeCall(sent, toolboxOf(this.tools), { ...settings, keepsText });
      const fate = this.summary.canRewrite ? fateOf(judged, this.tools) : "unchecked";
      // The provider has refused it too.
      return {
        sent,
        ...judged,
        block,
        position,
        isWrapped: mended?.wraps(judged.call.name),
        fate: generation && fate === "not-offered" ? "refused" : fate,
      };
    });
  }

  get isStream(): boolean {
    return this.received.text === undefined;
  }

  /** The whole reply, or the list of its stream's events. */
  get asReceived(): object {
    const { events } = this.received;
    return this.isStream ? events : (events[0] ?? {});
  }

  /** The host that a router says has served it. */
  get provider(): string | undefined {
    const [first] = this.received.events;
    return nonEmpty(first?.provider ?? valueAt(first?.message ?? first?.response, ["provider"]));
  }

  /** The error that its stream, or a router's reply, ended in. */
  get failure(): Words | undefined {
    if (this.generation) return this.generation.error;
    const error = this.received.events.findLast(isError);
    if (error) return { is: "error", text: errorWordsIn(error) ?? "" };
    return this.summary.stop ? undefined : BROKE_OFF;
  }

  /** Its first call that the model would be asked again about. */
  get refusal(): JudgedCall | undefined {
    return this.calls.find(({ fate }) => fate === "refused");
  }

  /** It has no call, and that is what is wrong with it. */
  get isOnlyText(): boolean {
    return this.calls.some(({ sent }) => isOnlyText(sent));
  }

  /** It holds a call or an answer, and so can take the place of an earlier reply that held calls. */
  get isUsable(): boolean {
    const { calls, summary, reply } = this;
    if (this.isOnlyText) return false;
    if (calls.length > 0 || summary.otherCalls.length > 0) return true;
    return summary.ending === "finished" && !isBlank(reply.answer);
  }

  get canBeRetried(): boolean {
    const { request, summary } = this;
    const isAppendable =
      !request.isPrefilled && request.api.keeps?.(request.offer) !== "conversation";
    return summary.stop !== undefined && summary.canRetry && isAppendable;
  }

  /** Its answer, without the calls that were written into it. */
  get words(): string {
    const { answer, prose } = this.reply;
    const written =
      this.isOnlyText && !this.generation ? String(this.calls[0]?.sent.arguments) : "";
    const start = written ? answer.lastIndexOf(written) : -1;
    return start < 0 ? (prose ?? answer) : answer.slice(0, start).trimEnd();
  }

  /** The request that has the model try again: with this turn, and why each call did not run. */
  retry(): ModelRequest {
    const { request, calls, tools } = this;
    const sentName = (name: string): string => request.mended?.sentName(name) ?? name;
    const offered = (): string[] => tools.map(({ name }) => sentName(name));
    // A model copies an id from its own call, which parsing would have rounded.
    const asSent = ({ arguments: sent }: ToolCall): unknown => {
      const isParsed = typeof sent === "string" && !request.api.stored.hasTextArguments;
      const input = isParsed && parseKeepingDigits(sent);
      return isObject(input) ? input : sent;
    };
    const named = calls.map(({ call }) =>
      forHistory(
        [{ ...withId(request.api, call), name: sentName(call.name), arguments: asSent(call) }],
        offered,
      ),
    );
    const results = calls.map(({ sent, verdict, fate }, at) => {
      const { id, name } = named[at]?.[0] ?? sent;
      const answer = { id, name, isError: true };
      if (fate === "refused" && verdict.outcome === "invalid") {
        return {
          ...answer,
          content: request.mended?.withSentNames(verdict.message) ?? verdict.message,
          ...(isOnlyText(sent) && { toText: true as const }),
        };
      }
      if (!this.isStored) return { ...answer, isError: false, content: WILL_RUN };
      const cause =
        "another call of the same reply was refused. Send it again, with that one corrected";
      return { ...answer, content: notRun(sent, cause).message };
    });
    const prose = this.generation && this.words + this.generation.answer;
    const reply = this.isOnlyText ? { ...this.reply, prose } : this.reply;
    const { api } = request;
    return request.followedBy([
      ...api.turn(reply, named.flat(), request.offer),
      ...conversationIn(api).answers(results),
    ]);
  }
}

function fateOf(
  { call, tool, verdict }: Judged<OfferedTool>,
  offered: readonly OfferedTool[],
): JudgedCall["fate"] {
  if (isOnlyText(call) || call.cutOff) return "refused";
  if (tool)
    return !tool.inputSchema
      ? "unchecked"
      : verdict.outcome === "invalid"
        ? "refused"
        : verdict.outcome;
  // A request whose tools cannot be read does not show that a name is wrong.
  if (offered.length === 0) return "unchecked";
  // Some agents run tools that the request does not list, but none with a name that APIs reject.
  return /^[\w-]{1,128}$/.test(call.name) && call.name !== UNNAMED ? "not-offered" : "refused";
}
