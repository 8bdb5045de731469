import { groupBy } from "../../../core/collections";
import { isBlank, isObject, type JsonObject } from "../../../core/json";
import { promptIn } from "../../../formats/envelope";
import { type Exchange, holdsReply } from "../../../formats/exchange";
import { below, type FoundCall, type Site } from "../../../formats/format";
import { offerOf } from "../../../formats/replyText";
import { storedIdsOf } from "../../../formats/stored";
import { tokensOf, usageOf } from "../../../formats/usage";
import { recordOf } from "../../../project/definition";
import type { StepPlace } from "../../../runs/steps/conversationLog";
import { History, type PlacedTurn } from "../../../runs/steps/history";
import { Thread, type ThreadEntry } from "../../../runs/steps/thread";
import type { Asked, Threads } from "../../../runs/steps/threads";
import { CallKeys } from "../callKeys";
import { type RecordPlace, timeIn, timeOf } from "../callTime";
import { tokensNear } from "./callTokens";

interface Request {
  asked: Asked;
  /** It offers tools, and lets the model call them. */
  mayCall: boolean;
  /** The last entry of its thread when it was sent. */
  after: ThreadEntry | undefined;
  /** Of the parts of its reply so far. */
  usage?: JsonObject;
  storedIds: string[];
  /** Once some of it has come. */
  reply?: PlacedTurn;
}

/** Follows the requests of one log, and their replies, to their conversations. */
export class LoggedRequests {
  private readonly requests = new WeakMap<Exchange, Request>();

  constructor(
    private readonly threads: Threads,
    private readonly originOf: (place: RecordPlace) => string,
  ) {}

  /** Gives the exchange's calls their turns. It returns a thread that it may have added to. */
  read(exchange: Exchange): Thread | undefined {
    const { answers, request: body, definitions } = exchange;
    const conversation = exchange.conversation ?? promptIn(body);
    if (!conversation) return this.addReply(exchange, answers && this.requests.get(answers));
    const { quoted, isTranscript } = new CallKeys(exchange, "");
    const history = this.historyOf(exchange, conversation, quoted);
    // Examples in a training set often start alike, and are different conversations.
    const asked = isTranscript ? undefined : this.threads.follow(history);
    const thread = asked?.point.thread ?? Thread.of(history);
    thread.task ??= exchange.task;
    for (const reply of history.repliesRead) {
      for (const call of reply.quotedCalls ?? []) Object.assign(call, { turn: reply });
    }
    if (!asked) return thread;
    const mayCall = definitions.length > 0 && !(body && offerOf(body).choice === "none");
    const request = { asked, mayCall, after: thread.entries.at(-1), storedIds: [] };
    thread.hasTools ||= mayCall;
    if (!holdsReply(exchange)) this.requests.set(exchange, request);
    return this.addReply(exchange, request) ?? thread;
  }

  private historyOf(exchange: Exchange, items: readonly unknown[], quoted: FoundCall[]): History {
    const { site, request } = exchange;
    const calls = groupBy(quoted, ({ message }) => message);
    return new History({
      items,
      request,
      callsAt: (index) => calls.get(index) ?? [],
      placeOf: (index) => {
        const item = items[index];
        // The time around a message is that of a later request.
        const time = isObject(item) ? timeIn(item) : undefined;
        return { time, origin: site && this.originOf(placeOf(below(site, index))) };
      },
    });
  }

  private addReply(exchange: Exchange, request: Request | undefined): Thread | undefined {
    if (!request) return undefined;
    const { error, calls, replyParts = [] } = exchange;
    const { asked } = request;
    request.usage = usageOf([{ usage: request.usage }, ...replyParts]);
    if (!request.reply) request.storedIds.push(...storedIdsOf(replyParts));
    const made = calls.filter(
      (call) => call.message === undefined && !call.alternative && !call.turn,
    );
    const reply = this.replyIn(exchange, made, request);
    if (request.reply) {
      // A stream's usage, or its error, may come after its last words.
      if (!reply) request.reply.tokens = tokensOf(request.usage) ?? request.reply.tokens;
      if (request.reply.ending === "unfinished") request.reply.failure ??= error;
    } else if (!reply) {
      return error && this.threads.fail(asked, error);
    } else if (reply.ending === "unfinished" && this.threads.isOvertaken(asked)) {
      // Only the end of the log has shown that this stream broke off.
      request.reply = Object.assign(reply, { follows: request.after });
      asked.point.thread.entries.push(reply);
    } else {
      const quotable = made.filter(({ inText }) => !inText);
      request.reply = this.threads.answer(asked, reply, quotable, request.storedIds);
    }
    for (const call of made) call.turn = request.reply;
    return asked.point.thread;
  }

  private replyIn(
    exchange: Exchange,
    made: readonly FoundCall[],
    { asked, mayCall, usage }: Request,
  ): PlacedTurn | undefined {
    const { error, texts, tokens, streamEnding } = exchange;
    const text = texts.find(
      ({ turn, answer, reasoning }) => !turn && (answer || reasoning || !error),
    );
    const { site } = made[0] ?? text ?? {};
    if (!site) return undefined;
    const ending = text?.ending ?? streamEnding ?? made.at(-1)?.cutOff;
    // An agent takes the tools away to get a summary or a title, which ends no conversation.
    const mayEnd = !error && (mayCall || !asked.point.thread.hasTools);
    return {
      is: "reply",
      answer: text?.answer,
      reasoning: text?.reasoning,
      ending,
      failure: error,
      ...this.placed(site),
      model: exchange.requestModel ?? text?.model,
      tokens: tokens ?? tokensOf(usage) ?? tokensNear(placeOf(site)),
      isFinished: mayEnd && ending === "finished" && !text?.hasCalls && !isBlank(text?.answer),
    };
  }

  private placed(site: Site): StepPlace {
    return { origin: this.originOf(placeOf(site)), time: timeOf(placeOf(site)) };
  }
}

export function placeOf(site: Site): RecordPlace {
  return { record: recordOf(site), path: site.path };
}
