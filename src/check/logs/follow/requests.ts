import { groupBy } from "../../../core/collections";
import { isBlank, isObject } from "../../../core/json";
import { type Exchange, holdsReply } from "../../../formats/exchange";
import { below, type FoundCall, type Site } from "../../../formats/format";
import { systemPromptOf } from "../../../formats/messages";
import { offerOf } from "../../../formats/replyText";
import { recordOf } from "../../../project/definition";
import type { StepPlace } from "../../../runs/steps/conversationLog";
import { History, type PlacedTurn } from "../../../runs/steps/history";
import { Thread } from "../../../runs/steps/thread";
import type { Asked, Threads } from "../../../runs/steps/threads";
import { CallKeys } from "../callKeys";
import { type RecordPlace, timeIn, timeOf } from "../callTime";
import { tokensNear } from "./callTokens";

interface Request {
  asked: Asked;
  /** It offers tools, and lets the model call them. */
  mayCall: boolean;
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
    const { conversation, answers, request: body, definitions } = exchange;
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
    const request = { asked, mayCall };
    thread.hasTools ||= mayCall;
    if (!holdsReply(exchange)) this.requests.set(exchange, request);
    return this.addReply(exchange, request) ?? thread;
  }

  private historyOf(exchange: Exchange, items: readonly unknown[], quoted: FoundCall[]): History {
    const { site, request } = exchange;
    const calls = groupBy(quoted, ({ message }) => message);
    return new History({
      items,
      system: systemPromptOf(request),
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
    const { error, texts, calls, tokens } = exchange;
    const made = calls.filter(
      (call) => call.message === undefined && !call.alternative && !call.turn,
    );
    const [text] = texts.filter(({ turn }) => !turn);
    const { site } = made[0] ?? text ?? {};
    if (!site) return error && !request.reply ? this.threads.fail(request.asked, error) : undefined;
    const ending = text?.ending ?? made.at(-1)?.cutOff;
    // An agent takes the tools away to get a summary or a title, which ends no conversation.
    const mayEnd = request.mayCall || !request.asked.point.thread.hasTools;
    const reply: PlacedTurn = {
      is: "reply",
      answer: text?.answer,
      reasoning: text?.reasoning,
      ending,
      ...this.placed(site),
      model: exchange.requestModel ?? text?.model,
      tokens: tokens ?? tokensNear(placeOf(site)),
      isFinished: mayEnd && ending === "finished" && !text?.hasCalls && !isBlank(text?.answer),
    };
    const quotable = made.filter(({ inText }) => !inText);
    request.reply ??= this.threads.answer(request.asked, reply, quotable);
    for (const call of made) call.turn = request.reply;
    return request.asked.point.thread;
  }

  private placed(site: Site): StepPlace {
    return { origin: this.originOf(placeOf(site)), time: timeOf(placeOf(site)) };
  }
}

export function placeOf(site: Site): RecordPlace {
  return { record: recordOf(site), path: site.path };
}
