import type { Received } from "../apis/api";
import { stringify } from "../apis/rawJson";
import type { ModelRequest } from "../apis/request";
import { frameFor } from "../apis/sse";
import type { JsonObject } from "../core/json";
import { toolboxOf } from "../core/judgeCall";
import { profileOf } from "../core/repairs/profiles";
import { offeredTools } from "../formats/replyText";
import { tokensOf } from "../formats/usage";
import { causeOf } from "../io/problem";
import { Attempt } from "./attempt";
import { callsToDeliver } from "./delivery";
import { ExchangeRecorder, type RecordingOptions, type SentRetry } from "./exchangeRecorder";
import { Outlet } from "./outlet";
import { planFor } from "./plan";
import { receive } from "./receive";
import { failureOfBreak, Rejection } from "./rejection";
import type { Body, Connection } from "./transport";

export interface RelayOptions extends RecordingOptions {
  /** How often the model is asked again about a refused call. */
  retries: number;
  warn(message: string): void;
}

export const DEFAULT_RETRIES = 2;

/** Takes one request of an agent to the upstream, and the reply back. Rejects if either connection breaks. */
export async function relay(
  request: ModelRequest,
  connection: Connection,
  given: RelayOptions,
): Promise<void> {
  // A request with no tools is only a step of its conversation.
  const options = request.mayOfferTools ? given : { ...given, watch: true };
  const sending = connection.send();
  sending.catch(() => {});
  const recorder = new ExchangeRecorder(request, connection, options);
  try {
    const reply = await sending;
    if (reply.status >= 400) {
      const rejection = await Rejection.read(reply);
      recorder.recordFailure(rejection.failure);
      return await rejection.passOn(connection);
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

/** Takes the upstream's successful reply to the agent. */
class Relay {
  private readonly outlet: Outlet;

  constructor(
    private readonly request: ModelRequest,
    private readonly connection: Connection,
    private readonly options: RelayOptions,
    private readonly recorder: ExchangeRecorder,
  ) {
    const { settings, watch } = options;
    const readsText = profileOf(settings).readsText && !watch;
    const tools = readsText ? offeredTools(toolboxOf(request.toolsFor([])), settings) : undefined;
    this.outlet = new Outlet(request, connection, tools, watch);
  }

  /** Rejects if either connection breaks, and then no call that was held is delivered. */
  async run(body: Body): Promise<void> {
    const { outlet, connection } = this;
    try {
      const { received, kept } = await receive(this.request.api, body, {
        onFrame: (frame, flow) => outlet.add(frame, flow),
        onProgress: () => outlet.release(),
        pass: (bytes) => connection.write(bytes),
      });
      const rewritten = await this.replacementFor(received).catch((error: unknown) => {
        this.options.warn(`A reply was passed on unchecked: ${causeOf(error)}.`);
        this.recorder.recordUnchecked();
      });
      const held = outlet.close();
      const asSent = held.filter(({ is }) => rewritten === undefined || is === "done");
      await outlet.write((rewritten ?? "") + asSent.map(({ raw }) => raw).join(""));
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

  /** The text to send in place of what is held. Undefined if the upstream's will do. */
  private async replacementFor(received: Received | undefined): Promise<string | undefined> {
    const { request, options, outlet, recorder } = this;
    if (!received) return void recorder.recordUnchecked();
    const first = new Attempt(request, received, options.settings);
    const { attempts, retries } = await this.retryWhileRefused(first);
    // The agent has hung up, and gets nothing more.
    if (retries.length > 0 && this.connection.signal.aborted) {
      recorder.record(attempts, retries, undefined);
      return "";
    }
    let last = attempts.at(-1) ?? first;
    let calls = callsToDeliver(attempts);
    // An agent that goes on from the server's copy can be given only the calls of one reply.
    if (last.isStored && calls.some((call) => !last.calls.includes(call))) {
      [last, calls] = [first, callsToDeliver([first])];
    }
    const planned = options.watch ? undefined : planFor(first, last, calls, outlet.passed.text);
    const { api } = request;
    const rewritten =
      planned &&
      (received.text === undefined
        ? api
            .rewriteTail(received.events, outlet.passed.events, planned.plan)
            .map(frameFor)
            .join("")
        : stringify(api.rewriteWhole(planned.base.asReceived as JsonObject, planned.plan)));
    recorder.record(attempts, retries, { calls, last });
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
      const { retry, next } = await this.askAgain(last.retry());
      retries.push(retry);
      if (!next) break;
      attempts.push(next);
      last = next;
    }
    return { attempts, retries };
  }

  /** No `next` if the upstream rejects the request, or its answer cannot take the first reply's place. */
  private async askAgain(request: ModelRequest): Promise<{ retry: SentRetry; next?: Attempt }> {
    const { outlet, connection, options } = this;
    const reply = await connection.send(request.text).catch((error: unknown) => ({ error }));
    if ("error" in reply || reply.status !== 200 || !reply.open) {
      const cause = "error" in reply ? "the connection failed" : `status ${reply.status}`;
      if (!connection.signal.aborted)
        options.warn(`${connection.host} did not take a retry: ${cause}.`);
      if ("error" in reply) return { retry: { failure: failureOfBreak(connection, reply.error) } };
      const rejection = await Rejection.read(reply).catch(() => undefined);
      reply.discard();
      return { retry: { rejected: reply.status, failure: rejection?.failure } };
    }
    const body = reply.open();
    const { isStream } = outlet;
    const reading = await receive(request.api, body, {
      onFrame: () => {},
      onProgress: () => outlet.showProgress(),
      pass: (bytes) => (isStream ? undefined : connection.write(bytes)),
    }).catch(() => undefined);
    await body.return?.();
    if (!reading?.received) return { retry: {} };
    const attempt = new Attempt(request, reading.received, options.settings);
    const { stop, canRewrite, canRetry } = attempt.summary;
    const hasSameForm = (reading.received.text === undefined) === isStream;
    // A stream that has begun cannot take on a second signature.
    const fits = hasSameForm && stop && canRewrite && (!isStream || canRetry);
    return { retry: { tokens: tokensOf(attempt.reply.usage) }, next: fits ? attempt : undefined };
  }
}
