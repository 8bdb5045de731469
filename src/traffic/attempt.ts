import type { Summary } from "../apis/api";
import { isOnlyText } from "../apis/conversation";
import { withCalls } from "../apis/history";
import { readReply } from "../apis/reply";
import type { ModelRequest, OfferedTool } from "../apis/request";
import {
  equalJson,
  isBlank,
  type JsonObject,
  nonEmpty,
  parseJson,
  valueAt,
  writeJson,
} from "../core/json";
import { isOfWholeCall, type Judged, judgeCall, toolboxOf } from "../core/judgeCall";
import { repairText } from "../core/repairs/asText";
import type { Settings, ToolCall } from "../core/types";
import { isIncomplete } from "../formats/endings";
import { notRun } from "../live/admit";

/** A reply as it came: a stream's events, or one body and its `text`. */
export interface Received {
  events: JsonObject[];
  text: string | undefined;
  /** The stream came to its last frame, and did not just stop. */
  isOver?: boolean;
}

export interface AttemptedCall extends Judged<OfferedTool> {
  sent: ToolCall;
  /** `foreign` is a name that is not on offer, and `unchecked` a tool with no schema. Both pass as sent. */
  fate: "valid" | "repaired" | "refused" | "cut-off" | "foreign" | "unchecked";
}

/** One reply of the model, with a verdict on each of its calls. */
export class Attempt {
  readonly receivedAt = Date.now();
  readonly summary: Summary;
  readonly calls: AttemptedCall[];
  readonly tools: OfferedTool[];
  /** Where calls were recovered from its answer: what is left of that. */
  private readonly prose: string | undefined;

  constructor(
    private readonly request: ModelRequest,
    readonly received: Received,
    settings: Settings,
  ) {
    const { wire } = request;
    this.summary = wire.summarize(received.events, received.text, received.isOver);
    // A server that keeps the reply would not know a call that was taken from its text.
    const offer = (): object => (this.isStored ? {} : request.offer);
    const { calls, prose } = readReply(wire.format, offer, this.shortened(), settings);
    this.prose = prose;
    this.tools = calls.length > 0 ? request.toolsFor(calls) : [];
    const toolbox = toolboxOf(this.tools);
    this.calls = calls.map((read, at) => {
      const sent = this.withExactText(read, at, calls.length);
      const judged = judgeCall(sent, toolbox, {
        ...settings,
        keepsText: typeof sent.arguments === "string",
      });
      const fate = fateOf(judged, at === calls.length - 1, this.tools);
      return { ...judged, sent, fate: this.summary.isForeign ? "unchecked" : fate };
    });
  }

  get reply(): object {
    const { events, text } = this.received;
    return text === undefined ? events : (events[0] ?? {});
  }

  /** The host that a router says has served it. */
  get provider(): string | undefined {
    const [first] = this.received.events;
    return nonEmpty(first?.provider ?? valueAt(first?.message ?? first?.response, ["provider"]));
  }

  /** The first of its calls that the model is to be asked about. */
  get refusal(): AttemptedCall | undefined {
    return this.calls.find(({ fate }) => fate === "refused" || fate === "cut-off");
  }

  /** It has no call, and its text ends in one that was refused. */
  get isOnlyText(): boolean {
    return this.calls.some(({ sent }) => isOnlyText(sent));
  }

  get canBeRetried(): boolean {
    const { stop, isBound, others } = this.summary;
    return (
      stop !== undefined &&
      !isBound &&
      others.length === 0 &&
      !this.isStored &&
      !this.request.isPrefilled
    );
  }

  /** A client that read its bytes would not get the calls that it is to get. */
  get needsRewriting(): boolean {
    if (this.summary.isForeign || this.isOnlyText) return false;
    const { entries, texts } = this.summary;
    const isMisjoined =
      entries.filter(this.request.wire.idOf).length !== this.calls.length ||
      this.calls.some(
        ({ sent }, at) =>
          typeof texts[at] === "string" &&
          typeof sent.arguments === "string" &&
          texts[at] !== sent.arguments,
      );
    return isMisjoined || this.calls.some(({ fate }) => fate === "repaired" || fate === "cut-off");
  }

  /** Its answer, without the calls that were written into it. */
  get words(): string {
    const { answer } = this.summary;
    const written = this.isOnlyText ? String(this.calls[0]?.sent.arguments) : "";
    const start = written ? answer.lastIndexOf(written) : -1;
    return this.prose ?? (start < 0 ? answer : answer.slice(0, start).trimEnd());
  }

  /** The calls for the agent, in the API's own form: mended, or as sent, and none that was cut off. */
  entries(): JsonObject[] {
    const { wire } = this.request;
    const judged = new Map(
      this.calls.filter(({ sent }) => !isOnlyText(sent)).map((one) => [one.sent, one]),
    );
    const withheld = {};
    return withCalls(this.summary.entries, [...judged.keys()], wire.idOf, (sent, entry) => {
      const one = judged.get(sent);
      if (!one || one.fate === "cut-off") return withheld;
      const text =
        typeof sent.arguments === "string" ? sent.arguments : (writeJson(sent.arguments) ?? "");
      if (one.fate !== "repaired" || one.verdict.outcome !== "repaired")
        return wire.entryFor(sent, isBlank(text) ? "{}" : text, entry);
      const repairs = one.verdict.repairs.filter((repair) => !isOfWholeCall(repair));
      return wire.entryFor(one.call, repairText(text, repairs), entry);
    }).filter((entry) => entry !== withheld);
  }

  /** What a history needs for the model to try again: this turn, and why each call did not run. */
  feedback(): unknown[] {
    const results = this.calls.map(({ sent, verdict, fate }) => ({
      id: sent.id,
      name: sent.name,
      isError: true,
      content:
        verdict.outcome === "invalid" && (fate === "refused" || fate === "cut-off")
          ? verdict.message
          : notRun(
              sent,
              "another call of the same reply was refused. Send it again, with that one corrected",
            ).message,
      ...(isOnlyText(sent) && { toText: true as const }),
    }));
    return [
      ...this.request.wire.turn(
        this.reply,
        this.calls.flatMap(({ sent }) => (isOnlyText(sent) ? [] : sent)),
        this.prose,
      ),
      ...this.request.wire.answers(results),
    ];
  }

  /** Most of a stream is often the text before its first call, which bears on no verdict. */
  private shortened(): object {
    const { events, text } = this.received;
    if (text !== undefined) return this.reply;
    const { flowOf, shorten } = this.request.wire;
    const flows = events.map(flowOf);
    const firstCall = flows.indexOf("call");
    const kept = events.filter(
      (_, at) => at === 0 || at >= firstCall || typeof flows[at] !== "object",
    );
    return shorten?.(kept) ?? kept;
  }

  private get isStored(): boolean {
    return this.request.isStateful || this.summary.isStored === true;
  }

  /** An API that sends parsed input may have a number in it that parsing has rounded. */
  private withExactText(call: ToolCall, at: number, count: number): ToolCall {
    const { texts } = this.summary;
    const text = texts.length === count ? texts[at] : undefined;
    const isSame =
      typeof text === "string" &&
      typeof call.arguments === "object" &&
      equalJson(parseJson(text), call.arguments);
    return isSame ? { ...call, arguments: text } : call;
  }
}

function fateOf(
  { call, tool, verdict }: Judged<OfferedTool>,
  isLast: boolean,
  offered: readonly OfferedTool[],
): AttemptedCall["fate"] {
  if (isOnlyText(call)) return "refused";
  // Some servers say that a reply with calls has finished, though it met the token limit.
  const isBroken = verdict.outcome === "invalid" && verdict.reason === "invalid-json";
  if (call.cutOff || (isLast && isBroken && isIncomplete(call.arguments))) return "cut-off";
  // A request whose tools cannot be read does not show that a name is wrong.
  if (!tool) return offered.length > 0 ? "foreign" : "unchecked";
  if (!tool.inputSchema) return "unchecked";
  return verdict.outcome === "invalid" ? "refused" : verdict.outcome;
}
