import { groupBy } from "../../../core/collections";
import type { Exchange } from "../../../formats/exchange";
import type { FoundCall, LoggedTurn } from "../../../formats/format";
import { giveResults, isRequestTurn, type RequestTurn, RequestTurns } from "./requestTurns";
import { threadsOf } from "./threads";

type Call = Pick<FoundCall, "id" | "result">;

/** A reply, with those of its calls that count. */
export interface TimelineStep<Held> {
  turn: LoggedTurn;
  calls: Held[];
  /** Before this reply, the model had stopped and a user had it go on. */
  isResumed: boolean;
}

interface NotedStep<Held> extends TimelineStep<Held> {
  file: string;
  /** How many calls were held before its first. */
  order?: number;
}

/** What may wait to be put in order. A conversation that this cuts in two is followed in two parts. */
const MAX_HELD_LENGTH = 32e6;
/** What a turn or a call takes beside its arguments. */
const OWN_LENGTH = 1000;

/** Holds the calls of logs, and gives them back a conversation at a time, in the order they were made. */
export class Timeline<Held extends Call> {
  private steps = new Map<LoggedTurn, NotedStep<Held>>();
  private readonly taken = new WeakSet<LoggedTurn>();
  private reading: { file: string; requests: RequestTurns } | undefined;
  private length = 0;
  private count = 0;

  get isFull(): boolean {
    return this.length > MAX_HELD_LENGTH;
  }

  /** Gives the exchange's calls their turns, and notes the turns that may have none. */
  see(exchange: Exchange, file: string): void {
    if (this.reading?.file !== file) {
      this.reading = { file, requests: new RequestTurns() };
    }
    const asked = this.reading.requests.read(exchange);
    for (const turn of asked ? [asked] : exchange.turns) this.stepOf(turn, file);
    for (const { turn } of exchange.calls) if (turn) turn.hasCalls = true;
  }

  /** A call of no known turn is a conversation by itself. `length` is that of the text that it keeps. */
  hold(call: Held, turn: LoggedTurn | undefined, file: string, length: number): void {
    const isInTime = turn && !this.taken.has(turn);
    const step = this.stepOf(isInTime ? turn : { hasCalls: true }, file);
    step.calls.push(call);
    step.order ??= this.count++;
    this.length += OWN_LENGTH + length;
  }

  /** All that is held, the conversation that was met first at the front. */
  take(): TimelineStep<Held>[][] {
    const { steps } = this;
    this.steps = new Map();
    this.length = 0;
    for (const turn of steps.keys()) this.taken.add(turn);
    // A turn whose calls all count elsewhere is a copy.
    const all = [...steps.values()].filter(({ turn, calls }) => !turn.hasCalls || calls.length > 0);
    const requests = threadsOf(all.map(({ turn }) => turn).filter(isRequestTurn));
    const sessions = groupBy(
      all.filter(({ turn }) => !isRequestTurn(turn)),
      ({ turn: { session }, file, order }) =>
        session === undefined ? order : `${session} ${file}`,
    );
    const orderOf = (thread: NotedStep<Held>[]): number =>
      thread.find(({ calls }) => calls.length > 0)?.order ?? 0;
    return [...requests.map((thread) => withResults(thread, steps)), ...sessions.values()].sort(
      (a, b) => orderOf(a) - orderOf(b),
    );
  }

  private stepOf(turn: LoggedTurn, file: string): NotedStep<Held> {
    const known = this.steps.get(turn);
    if (known) return known;
    const isResumed = isRequestTurn(turn) && turn.isResumed;
    const step = { turn, calls: [], isResumed, file };
    this.steps.set(turn, step);
    this.length += OWN_LENGTH;
    return step;
  }
}

/** The steps of the turns that got a reply. Each request has the results of the calls before it. */
function withResults<Held extends Call>(
  thread: readonly RequestTurn[],
  steps: ReadonlyMap<LoggedTurn, NotedStep<Held>>,
): NotedStep<Held>[] {
  let earlier: Held[] = [];
  const hasTools = thread.some(({ mayCall }) => mayCall);
  return thread.flatMap((turn) => {
    // An agent takes the tools away to get a summary or a title, which ends no conversation.
    if (hasTools && !turn.mayCall) turn.isFinished = false;
    giveResults(earlier, turn.previousResults);
    const step = steps.get(turn);
    if (step && turn.hasCalls) earlier = step.calls;
    return step && turn.hasReply ? [step] : [];
  });
}
