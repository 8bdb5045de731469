import { frameFor } from "../apis/framing";
import { cutPromptOf } from "../apis/ollama/context";
import { stringify } from "../apis/rawJson";
import type { ModelRequest } from "../apis/request";
import type { JsonObject } from "../core/json";
import { toolboxOf } from "../core/judgeCall";
import { profileOf } from "../core/repairs/profiles";
import { toolsForText } from "../formats/replyText";
import { tokensOf } from "../formats/usage";
import { causeOf } from "../io/problem";
import type { Attempt } from "./attempt";
import { conversationOf } from "./conversationKey";
import { deliveryOf } from "./delivery";
import { ExchangeRecorder, type RecordingOptions, type SentRetry } from "./exchangeRecorder";
import { attemptOf, attemptOfRejection } from "./failedGeneration";
import { type Lessons, Mender } from "./mender";
import { Outlet } from "./outlet";
import { planFor } from "./plan";
import { receive } from "./receive";
import { failureOfBreak, Rejection } from "./rejection";
import { Sending } from "./sending";
import type { Body, Connection } from "./transport";

export interface RelayOptions extends RecordingOptions {
  /** How often the model is asked again about a refused call. */
  retries: number;
  warn(message: string): void;
}

export const DEFAULT_RETRIES = 2;
/** How long a reply may wait for the size of its context. */
const LOOKUP_MS = 1000;

/** Takes one request of an agent to the upstream, and the reply back. Rejects if either connection breaks. */
export async function relay(
  own: ModelRequest,
  connection: Connection,
  given: RelayOptions,
  lessons: Lessons,
): Promise<void> {
  // A request with no tools is only a step of its conversation.
  const options = own.mayOfferTools ? given : { ...given, watch: true };
  const key = conversationOf(own, connection);
  const mender = new Mender(own, connection.host, key.conversation, lessons);
  const sending = new Sending(own, connection, given, mender);
  const recorder = new ExchangeRecorder(own, connection, options, key);
  try {
    const { request, reply, generation } = await sending.outcome(recorder);
    if (reply instanceof Rejection) {
      if (!generation) return await reply.passOn(connection);
      return await new Relay(request, connection, options, recorder).rescue(generation, reply);
    }
    if (reply.status !== 200 || !reply.open) {
      if (reply.status === 200) recorder.recordUnchecked();
      return await reply.passOn();
    }
    reply.begin();
    await new Relay(request, connection, options, recorder).run(reply.open());
  } catch (error) {
    recorder.recordFailure(failureOfBreak(connection, error));
    throw error;
  }
}

/** Takes the upstream's reply to the agent. */
class Relay {
  private readonly outlet: Outlet;
  /** The agent has the status of its reply. */
  private hasBegun = false;

  constructor(
    private readonly request: ModelRequest,
    private readonly connection: Connection,
    private readonly options: RelayOptions,
    private readonly recorder: ExchangeRecorder,
  ) {
    const { settings, watch } = options;
    const readsText = profileOf(settings).readsText && !watch;
    const tools = readsText ? toolsForText(toolboxOf(request.sentTools), settings) : undefined;
    this.outlet = new Outlet(request, connection, tools, watch);
  }

  /** Rejects if either connection breaks, and then no call that was held is delivered. */
  async run(body: Body): Promise<void> {
    const { outlet, connection, request, options, recorder } = this;
    this.hasBegun = true;
    try {
      const { received, kept } = await receive(request, body, {
        onFrame: (frame, flow) => outlet.add(frame, flow),
        onProgress: () => outlet.release(),
        pass: (bytes) => connection.write(bytes),
      });
      let first: Attempt | undefined;
      const replace = async (): Promise<string | undefined> => {
        first = received && attemptOf(request, received, options.settings);
        return first ? this.replacementFor(first) : void recorder.recordUnchecked();
      };
      const rewritten = await replace().catch((error: unknown) => this.passUnchecked(error));
      const held = outlet.close().filter(({ is }) => rewritten === undefined || is === "done");
      const lacksEnd = rewritten && first?.generation && outlet.isStream && held.length === 0;
      const end = lacksEnd
        ? (request.api.framing.lastFrame ?? "")
        : held.map(({ raw }) => raw).join("");
      await outlet.write((rewritten ?? "") + end);
      if (kept.length > 0 && (outlet.isStream || rewritten === undefined))
        await connection.write(kept);
      for (let next = await body.next(); !next.done; next = await body.next()) {
        await connection.write(next.value);
      }
    } finally {
      outlet.close();
      await body.return?.();
    }
  }

  /** Answers with what a failed generation or a retry gives, and else with the error. */
  async rescue(first: Attempt, rejection: Rejection): Promise<void> {
    const text = await this.replacementFor(first).catch((error) => this.passUnchecked(error));
    if (text === undefined) return rejection.passOn(this.connection);
    const { isStream } = first;
    const { contentType, lastFrame = "" } = this.request.api.framing;
    rejection.reply.begin(isStream ? contentType : "application/json");
    await this.outlet.write(isStream ? text + lastFrame : text);
  }

  private passUnchecked(error: unknown): undefined {
    this.options.warn(`A reply was passed on unchecked: ${causeOf(error)}.`);
    return void this.recorder.recordUnchecked();
  }

  /** The text to send in place of what is held. Undefined if the upstream's will do. */
  private async replacementFor(first: Attempt): Promise<string | undefined> {
    const { request, options, outlet, recorder } = this;
    const { received } = first;
    const cut = await cutPromptOf(request, received, (url) =>
      this.connection.get(url, AbortSignal.timeout(LOOKUP_MS)),
    );
    if (cut) recorder.recordCutPrompt(cut);
    let { attempts, retries } = await this.retryWhileRefused(first);
    // The agent has hung up, and gets nothing more.
    if (retries.length > 0 && this.connection.signal.aborted) {
      recorder.record(attempts, retries, undefined);
      return "";
    }
    const replies = attempts.filter(
      ({ generation, refusal }) => !generation || !(refusal || options.watch),
    );
    const last = replies.findLast(({ isUsable }) => isUsable) ?? replies.at(-1);
    if (!last) return void recorder.record(attempts, retries, undefined);
    const delivery = deliveryOf(attempts, last);
    if (delivery.last !== last) {
      // What the retries brought is dropped, and so is no recovery.
      const tokens = retries.reduce((sum, retry) => sum + (retry.tokens ?? 0), 0) || undefined;
      const count = retries.filter(({ rejected }) => rejected === undefined).length;
      [attempts, retries] = [[first], [{ ...retries.at(-1), tokens, count }]];
    }
    const planned = options.watch ? undefined : planFor(delivery, outlet.passed.text);
    const { api } = request;
    const rewritten =
      planned &&
      (first.isStream
        ? api
            .rewriteTail(received.events, outlet.passed.events, planned.plan)
            .map((event) => frameFor(api.framing, event))
            .join("")
        : stringify(api.rewriteWhole(planned.base.asReceived as JsonObject, planned.plan)));
    recorder.record(attempts, retries, delivery);
    return rewritten;
  }

  /** Each of `retries` follows the attempt at its index. The last may have brought none. */
  private async retryWhileRefused(
    first: Attempt,
  ): Promise<{ attempts: Attempt[]; retries: SentRetry[] }> {
    const { watch, retries: limit } = this.options;
    const attempts = [first];
    const retries: SentRetry[] = [];
    for (
      let last = first;
      !watch && last.refusal && last.canBeRetried && retries.length < limit;
    ) {
      // If the agent has hung up, the retry is cancelled.
      await this.outlet.release()?.catch(() => {});
      const { retry, next } = await this.askAgain(last.retry(), first.isStream);
      retries.push(retry);
      if (!next) break;
      attempts.push(next);
      last = next;
    }
    return { attempts, retries };
  }

  /** No `next` if the upstream rejects the request, or its answer cannot take the first reply's place. */
  private async askAgain(
    request: ModelRequest,
    isStream: boolean,
  ): Promise<{ retry: SentRetry; next?: Attempt }> {
    const { connection, options } = this;
    const reply = await connection.send(request.text).catch((error: unknown) => ({ error }));
    if ("error" in reply) {
      if (!connection.signal.aborted)
        options.warn(`${connection.host} did not take a retry: the connection failed.`);
      return { retry: { failure: failureOfBreak(connection, reply.error) } };
    }
    let attempt: Attempt | undefined;
    if (reply.status === 200 && reply.open) {
      attempt = await this.readRetry(request, reply.open(), isStream);
    } else {
      const rejection = await Rejection.read(reply).catch(() => undefined);
      reply.discard();
      attempt = rejection && attemptOfRejection(request, rejection, options.settings);
      if (!attempt) {
        if (!connection.signal.aborted)
          options.warn(`${connection.host} did not take a retry: status ${reply.status}.`);
        return { retry: { rejected: reply.status, failure: rejection?.failure } };
      }
    }
    if (!attempt) return { retry: {} };
    const { stop, canRewrite, canRetry } = attempt.summary;
    // A stream that has begun cannot take on a second signature.
    const fits = attempt.isStream === isStream && stop && canRewrite && (!isStream || canRetry);
    const tokens = tokensOf(attempt.reply.usage);
    return fits
      ? { retry: { tokens }, next: attempt }
      : { retry: { tokens, failure: attempt.failure } };
  }

  private async readRetry(
    request: ModelRequest,
    body: Body,
    isStream: boolean,
  ): Promise<Attempt | undefined> {
    const { outlet, connection, options, hasBegun } = this;
    const reading = await receive(request, body, {
      onProgress: () => outlet.showProgress(),
      pass: (bytes) => (isStream || !hasBegun ? undefined : connection.write(bytes)),
    }).catch(() => undefined);
    await body.return?.();
    return reading?.received && attemptOf(request, reading.received, options.settings);
  }
}
