import { cut, parseJson } from "../../core/json";
import { causeOf } from "../../io/problem";
import { decode } from "../../io/text";
import type { LinePlace } from "../eventGroup";
import { failureMessage } from "../findings/message";
import { programIn } from "../findings/shell";
import type { LineIndex } from "../growingLog";
import { type Outline, readStep, type StepRecord } from "./step";

/** A step without its texts, which stay in the file. */
export interface Step extends Outline {
  at: LinePlace;
  /** The reply that it is, or else the last one before it. */
  reply: Step | undefined;
  /** How many replies there are up to here. */
  turn: number;
  hasReasoning?: boolean;
  /** Of a call. */
  output?: Step;
  program?: string;
  /** Of a failed result or an error, with the varying parts taken out. Of a call, its faults or repairs. */
  summary?: string;
}

export interface Conversation {
  id: number;
  head: Partial<Outline>;
  /** What the user said first. */
  opening: string | undefined;
  steps: Step[];
  /** In order. `turn` counts them from 1. */
  replies: Step[];
  /** Those made in this run. */
  calls: number;
}

const OPENING_LENGTH = 200;

/** The conversations of a file of steps. */
export class StepIndex implements LineIndex {
  readonly conversations: Conversation[] = [];
  /** The call that each event is of. */
  readonly byEvent = new Map<unknown, Step>();
  /** With those of history. */
  calls = 0;
  private readonly byId = new Map<number, Conversation>();

  get(id: number | undefined): Conversation | undefined {
    return id === undefined ? undefined : this.byId.get(id);
  }

  addLine(bytes: Buffer, at: LinePlace): string | undefined {
    try {
      const text = decode(bytes).trim();
      const record = text === "" ? "unknown" : readStep(parseJson(text));
      if (record === "unknown") return undefined;
      if ("cause" in record) return record.cause;
      return void this.add(record, at);
    } catch (error) {
      return causeOf(error);
    }
  }

  add(record: StepRecord, at: LinePlace): void {
    const { text, reasoning, arguments: sent, repaired: _repaired, ...rest } = record;
    const { message: _message, detail, ...outline } = rest;
    const conversation = this.byId.get(record.conversation) ?? this.open(record.conversation);
    const { steps, replies } = conversation;
    if (record.type === "conversation") conversation.head = outline;
    // A write that failed halfway is made again in full.
    if (record.type === "conversation" || record.step <= (steps.at(-1)?.step ?? 0)) return;
    const step: Step = Object.assign(outline, { at, reply: replies.at(-1), turn: replies.length });
    steps.push(step);
    if (step.type === "assistant") {
      [step.reply, step.turn] = [step, replies.push(step)];
      step.hasReasoning = reasoning !== undefined;
    } else if (step.type === "user") {
      conversation.opening ??= text && openingOf(text);
    } else if (step.type === "error") {
      step.summary = failureMessage(text ?? "");
    } else if (step.type === "call") {
      this.calls++;
      if (!step.history) conversation.calls++;
      if (step.event !== undefined) this.byEvent.set(step.event, step);
      [step.summary, step.program] = [detail, programIn(sent)];
    } else if (step.type === "result") {
      const call = stepAt(conversation, step.call);
      if (call?.type === "call") call.output = step;
      else step.call = undefined;
      if (call && sent) call.program = programIn(sent);
      if (step.result === "failed") step.summary = failureMessage(text ?? "", call?.program);
    }
  }

  private open(id: number): Conversation {
    const conversation = { id, head: {}, opening: undefined, steps: [], replies: [], calls: 0 };
    this.conversations.push(conversation);
    this.byId.set(id, conversation);
    return conversation;
  }
}

/** Steps are numbered from 1, and one whose line was damaged is missing. */
export function stepAt({ steps }: Conversation, wanted: number | undefined): Step | undefined {
  let at = Math.min(wanted ?? 0, steps.length) - 1;
  while ((steps[at]?.step ?? 0) > (wanted ?? 0) && at >= 0) at--;
  return steps[at]?.step === wanted ? steps[at] : undefined;
}

/** Agents put notes of their own before the user's words, in tags. A slice would keep all of the text in memory. */
function openingOf(text: string): string | undefined {
  const own = text.replace(/^(?:\s*<([\w-]+)>.*?<\/\1>)+/s, "").trim();
  return structuredClone(cut(own, OPENING_LENGTH).replace(/\s+/g, " ")) || undefined;
}
