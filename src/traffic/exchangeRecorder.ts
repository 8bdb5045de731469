import type { CutPrompt } from "../apis/api";
import { isOnlyText } from "../apis/history";
import type { ModelRequest } from "../apis/request";
import { withoutKeys } from "../apis/withoutKeys";
import type { Settings } from "../core/types";
import type { Words } from "../formats/messages";
import { storedIdsOf } from "../formats/stored";
import { outputTokensOf, tokensOf } from "../formats/usage";
import type { Action } from "../runs/eventFormat";
import type { Retry } from "../runs/follow/followUp";
import type { TracedRequest } from "../runs/spans/conversationSpans";
import type { Tracer } from "../runs/spans/tracer";
import type { ConversationLog, ModelTurn } from "../runs/steps/conversationLog";
import { History } from "../runs/steps/history";
import type { Thread } from "../runs/steps/thread";
import type { Asked } from "../runs/steps/threads";
import type { Attempt, JudgedCall } from "./attempt";
import { CallRecorder } from "./callRecorder";
import type { ConversationKey } from "./conversationKey";
import { type Delivery, needsStandIn } from "./delivery";
import { withoutKey, withoutQuotes } from "./quotes";
import type { Caller, ProxyRun, RunLog } from "./runLog";
import type { Connection } from "./transport";

export interface RecordingOptions {
  settings: Settings;
  /** Record, and change nothing. */
  watch: boolean;
  log: RunLog;
  /** Where spans are exported: the tracer for a request with these headers. */
  tracerFor?(header: Connection["header"]): Tracer;
}

/** A retry, and how it failed if it brought no attempt. */
export interface SentRetry extends Retry {
  failure?: Words;
}

/** Writes one request of an agent into the run, and then what became of it. */
export class ExchangeRecorder {
  private readonly run: ProxyRun;
  private readonly caller: Caller;
  private readonly asked: Asked;
  private readonly traced: TracedRequest | undefined;
  /** Its reply or its failure is recorded. */
  private isOver = false;

  constructor(
    private readonly request: ModelRequest,
    private readonly connection: Connection,
    private readonly options: RecordingOptions,
    { session, conversation }: ConversationKey,
  ) {
    this.caller = { conversation, provider: connection.host, model: request.model };
    this.run = options.log.current;
    const tracer = options.tracerFor?.(connection.header);
    this.traced = tracer && { ...this.caller, tracer, sentAt: Date.now() };
    const history = new History({
      // Not held here, so that the request can let go of it.
      get items() {
        return request.history;
      },
      request: request.offer,
      callsAt: (index) => request.callsAt(index),
    });
    this.asked = this.run.threads.follow(history, session);
    this.conversation();
  }

  recordUnchecked(): void {
    this.isOver = true;
    if (this.request.mayOfferTools) new CallRecorder(this.run, this.caller).recordUnchecked();
  }

  /** The request got no reply, or none that the agent can go on from. Without `failure`, the run shows why already. */
  recordFailure(failure?: Words): void {
    if (this.isOver) return;
    this.isOver = true;
    if (failure) this.recordError(failure);
    this.run.threads.fail(this.asked);
  }

  /** More may follow it. */
  recordError(error: Words): void {
    // So the run names its provider, even if no call ever gets through.
    if (error.detail) this.run.workerFor(this.caller);
    this.run.within(this.conversation(), (log) => log.addMessages([this.quoted(error)]));
  }

  /** With `failure`, the mended request brought no reply either. */
  recordMend(changes: string, failure?: Words): void {
    const { text, status } = failure ? this.quoted(failure) : {};
    const lines = [changes, ...(failure ? [`The mended request failed too: ${text}`] : [])];
    const step = {
      type: "mend" as const,
      text: lines.join("\n"),
      status,
      result: failure && ("failed" as const),
    };
    this.run.within(this.conversation(), (log) => log.addNote(step));
  }

  recordCutPrompt({ read, atLeast, contextSize }: CutPrompt): void {
    const text = [
      `The model read ${read} tokens of ${atLeast > read ? `at least ${atLeast}` : "it"}.`,
      contextSize && `Its context holds ${contextSize}.`,
      "Raise options.num_ctx, or the server's OLLAMA_CONTEXT_LENGTH.",
    ];
    const step = { type: "truncation" as const, text: text.filter(Boolean).join(" "), contextSize };
    this.run.within(this.conversation(), (log) => log.addNote(step));
  }

  /** Each of `retries` followed the attempt at its index. An agent that has hung up has no delivery. */
  record(
    attempts: readonly Attempt[],
    retries: readonly SentRetry[],
    delivered: Delivery | undefined,
  ): void {
    const passed = delivered ? [...delivered.calls, ...delivered.last.calls] : [];
    const lost = attempts[retries.length]?.generation ? (attempts.at(-1)?.calls ?? []) : [];
    const actionOn = (call: JudgedCall): Action => {
      if (this.options.watch) return "watched";
      // The agent gets the error that stands for it.
      if (!delivered && lost.includes(call)) return "passed-on";
      if (!passed.includes(call)) return "asked-again";
      if (!isOnlyText(call.sent) && needsStandIn(call)) return "withheld";
      return call.fate === "repaired" ? "repaired" : "passed-on";
    };
    this.isOver = true;
    const conversation = this.conversation();
    for (const [at, attempt] of attempts.entries()) {
      // An error counts as recovered from if a reply follows it.
      const isRescued = attempt.generation && attempt === delivered?.shown;
      if (isRescued && attempt.failure) this.recordError(attempt.failure);
      this.recordAttempt(conversation, attempt, actionOn, retries[at], at > 0);
      if (attempt === delivered?.last && endsConversation(attempt))
        this.run.within(conversation, (log) => log.follower.end());
      for (const failure of [!isRescued && attempt.failure, retries[at]?.failure])
        if (failure) this.recordError(failure);
    }
    if (!delivered) return void this.run.threads.fail(this.asked);
    const { shown, last } = delivered;
    // To the agent, a call that stayed in the text is words.
    const calls = delivered.calls.flatMap(
      ({ delivered, sent }) => delivered ?? (sent.inText ? [] : sent),
    );
    const ending = last.summary.stop ? last.summary.ending : "unfinished";
    const isFinished = ending === "finished";
    const turn = { is: "reply", answer: shown.reply.answer, ending, isFinished } as const;
    const ids = storedIdsOf(delivered.attempts.flatMap(({ received }) => received.events));
    this.run.threads.answer(this.asked, turn, calls, ids);
    // The attempts stand for it.
    this.asked.point.thread.entries = [];
  }

  /** The request's conversation, with all that is new in its history written. */
  private conversation(): ConversationLog | undefined {
    return this.write(this.run.threads.threadOf(this.asked));
  }

  /** Replies that only the history shows were made before this run. The results of the last are news. */
  private write(thread: Thread): ConversationLog | undefined {
    const conversation = this.run.conversationOf(thread, undefined, this.traced);
    const entries = thread.entries.splice(0);
    this.run.within(conversation, (log) => {
      let start = 0;
      for (const [at, entry] of entries.entries()) {
        if (entry.is !== "reply") continue;
        const before = entries.slice(start, at).filter((said) => said.is !== "reply");
        log.addMessages(before.map((said) => ({ ...said, history: start > 0 || !log.hasReply })));
        const turn = { ...entry, history: true };
        log.addReply(turn);
        for (const call of entry.quotedCalls ?? []) log.addUnchecked(call, turn);
        Object.assign(entry, { answer: undefined, reasoning: undefined, quotedCalls: undefined });
        start = at + 1;
      }
      log.addMessages(entries.slice(start).filter((said) => said.is !== "reply"));
    });
    return conversation;
  }

  /** The `retry` that followed the attempt is put down to its first refusal. */
  private recordAttempt(
    conversation: ConversationLog | undefined,
    attempt: Attempt,
    actionOn: (call: JudgedCall) => Action,
    sent: SentRetry | undefined,
    isRetry: boolean,
  ): void {
    const { run, request } = this;
    const { calls, summary, tools } = attempt;
    const provider = attempt.provider ?? this.caller.provider;
    const recorder = new CallRecorder(run, { ...this.caller, provider }, conversation);
    const turn = turnOf(attempt);
    const isEmpty = calls.length === 0 && !turn.answer && !turn.reasoning;
    if (!isEmpty || !attempt.failure) run.within(conversation, (log) => log.addReply(turn));
    if (calls.length === 0 && request.mayOfferTools && !summary.canRewrite)
      recorder.recordUnchecked();
    const { settings } = this.options;
    for (const call of calls) {
      const retry = sent && call === attempt.refusal ? sent : undefined;
      const how = { settings, action: actionOn(call), retry: retry && withoutFailure(retry) };
      const open =
        call.fate === "unchecked"
          ? recorder.recordUnchecked({ call: call.call, turn })
          : recorder.record(call, tools, how, turn);
      if (open && call.delivered) open.id = call.delivered.id;
    }
    for (const call of summary.otherCalls) recorder.recordUnchecked({ call, turn });
    if (
      run.settings.prompts &&
      calls.some(({ fate }) => fate !== "valid" && fate !== "unchecked")
    ) {
      const response = attempt.received.events.map(withoutKeys);
      const { body } = attempt.generation ?? {};
      run.addExchange({
        isRetry: isRetry || undefined,
        request: { model: request.model, ...withoutKeys(attempt.request.exactBody) },
        response: body ?? (attempt.isStream ? response : response[0]),
      });
    }
  }

  /** A provider may repeat the key, or a part of the prompt, in its error. */
  private quoted(failure: Words): Words {
    const { request, run, connection } = this;
    const text = withoutKey(failure.text, connection);
    return { ...failure, text: run.settings.prompts ? text : withoutQuotes(text, request) };
  }
}

/** The model had tools, and has finished without them. */
function endsConversation({ calls, summary, request }: Attempt): boolean {
  const { stop, ending, canRewrite, otherCalls } = summary;
  const hasFinished = stop !== undefined && ending === "finished" && canRewrite;
  return hasFinished && request.mayOfferTools && calls.length + otherCalls.length === 0;
}

export function turnOf({ calls, reply, summary, request, receivedAt }: Attempt): ModelTurn {
  return {
    calls: calls.length + summary.otherCalls.length,
    tokens: tokensOf(reply.usage),
    outputTokens: outputTokensOf(reply.usage),
    at: receivedAt,
    model: request.model,
    answer: reply.prose ?? reply.answer,
    reasoning: reply.reasoning,
    ending: summary.ending,
  };
}

function withoutFailure({ failure: _failure, ...retry }: SentRetry): Retry {
  return retry;
}
