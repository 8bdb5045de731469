import { stringify } from "../apis/rawJson";
import type { ModelRequest } from "../apis/request";
import { rawOf } from "../apis/sse";
import { withoutKeys } from "../apis/withoutKeys";
import type { JsonObject } from "../core/json";
import { toolboxOf } from "../core/judgeCall";
import { profileOf } from "../core/repairs/profiles";
import type { Settings } from "../core/types";
import { endingOf } from "../formats/endings";
import { offeredTools } from "../formats/replyText";
import type { OfferedTools } from "../formats/templates/template";
import { tokensOf } from "../formats/usage";
import { causeOf } from "../io/problem";
import type { Action } from "../runs/eventFormat";
import type { Retry } from "../runs/follow/followUp";
import { Attempt, type AttemptedCall, type Received } from "./attempt";
import { Outlet } from "./outlet";
import { planFor } from "./plan";
import { receive } from "./receive";
import type { Caller, RunLog } from "./runLog";
import type { Body, Connection } from "./transport";

export interface RelayOptions {
  settings: Settings;
  retries: number;
  watch: boolean;
  /** Keep the request and the reply of each call that was not valid. */
  prompts: boolean;
  log: RunLog;
  warn(message: string): void;
}

export const DEFAULT_RETRIES = 2;

/** Takes the upstream's successful reply to one request to the agent. */
export class Relay {
  private readonly outlet: Outlet;

  constructor(
    private readonly request: ModelRequest,
    private readonly connection: Connection,
    private readonly options: RelayOptions,
  ) {
    const { settings, watch } = options;
    const readsText = profileOf(settings).readsText && !watch;
    this.outlet = new Outlet(request, connection, readsText ? this.lazyTools() : undefined, watch);
  }

  /** Rejects if either connection breaks, and then no call that was held is delivered. */
  async run(body: Body): Promise<void> {
    const { outlet, connection } = this;
    try {
      const { received, kept } = await receive(this.request.wire, body, {
        onFrame: (frame, flow) => outlet.add(frame, flow),
        onProgress: () => outlet.release(),
        pass: (bytes) => connection.write(bytes),
      });
      const rewritten = await this.mend(received).catch((error: unknown) => {
        this.options.warn(`A reply was passed on unchecked: ${causeOf(error)}.`);
        this.options.log.recordUnchecked(this.caller());
      });
      const held = outlet.close();
      const asSent = held.filter(({ is }) => rewritten === undefined || is === "done");
      const tail = (rewritten ?? "") + asSent.map(({ raw }) => raw).join("");
      // Only if more follows is there reason to wait for room. Otherwise the end leaves in the same packet.
      const written = outlet.write(tail);
      written?.catch(() => {});
      const writeMore = async (bytes: Uint8Array): Promise<void> => {
        await written;
        await connection.write(bytes);
      };
      if (kept.length > 0 && (outlet.isStream || rewritten === undefined)) await writeMore(kept);
      for (let next = await body.next(); !next.done; next = await body.next())
        await writeMore(next.value);
    } finally {
      outlet.close();
      await body.return?.();
    }
  }

  /** The bytes to send in place of what is held, a character each. Undefined if the upstream's will do. */
  private async mend(received: Received | undefined): Promise<string | undefined> {
    const { request, options, outlet } = this;
    if (!received) return void options.log.recordUnchecked(this.caller());
    const attempts: [Attempt, ...Attempt[]] = [new Attempt(request, received, options.settings)];
    if (options.log.isFollowing)
      options.log.recordRequest(this.caller(), () => request.lastResults());
    const feedback: unknown[] = [];
    let [last] = attempts;
    /** A retry that was paid for, though its reply is of no use. */
    let wasted: Retry | undefined;
    while (
      !options.watch &&
      last.refusal &&
      last.canBeRetried &&
      attempts.length <= options.retries
    ) {
      // If the agent has hung up, the retry is cancelled.
      await outlet.release()?.catch(() => {});
      feedback.push(...last.feedback());
      const { retry, next } = await this.askAgain(feedback);
      if (!next && !this.connection.signal.aborted) {
        wasted = retry;
        break;
      }
      this.record(last, () => "asked-again", retry);
      // The agent has hung up, and gets nothing more.
      if (!next) return "";
      attempts.push(next);
      last = next;
    }
    const planned = options.watch ? undefined : planFor(attempts, outlet.passed.text);
    const { wire } = request;
    const rewritten =
      planned &&
      (received.text === undefined
        ? wire.rewriteTail(received.events, outlet.passed.events, planned.plan).map(rawOf).join("")
        : Buffer.from(
            stringify(wire.rewriteWhole(planned.base.reply as JsonObject, planned.plan)),
          ).toString("latin1"));
    const actionOn = ({ fate }: AttemptedCall): Action =>
      options.watch
        ? "watched"
        : fate === "cut-off"
          ? "withheld"
          : fate === "repaired"
            ? fate
            : "passed-on";
    this.record(last, actionOn, wasted);
    return rewritten;
  }

  /** No `retry` if the upstream rejects it, and no `next` if its answer cannot take the first reply's place. */
  private async askAgain(feedback: readonly unknown[]): Promise<{ retry?: Retry; next?: Attempt }> {
    const { request, outlet } = this;
    const body = await this.connection
      .askAgain(request.followedBy(feedback))
      .catch(() => undefined);
    if (!body) return {};
    const { isStream } = outlet;
    const reading = await receive(request.wire, body, {
      onFrame: () => {},
      onProgress: () => outlet.showProgress(),
      pass: (bytes) => (isStream ? undefined : this.connection.write(bytes)),
    }).catch(() => undefined);
    await body.return?.();
    if (!reading?.received) return { retry: {} };
    const attempt = new Attempt(request, reading.received, this.options.settings);
    const { stop, isForeign, isBound, usage } = attempt.summary;
    const hasSameForm = (reading.received.text === undefined) === isStream;
    const fits = hasSameForm && stop && !isForeign && !(isStream && isBound);
    return { retry: { tokens: tokensOf(usage) }, next: fits ? attempt : undefined };
  }

  /** The `retry` that followed the attempt is put down to its first refusal. */
  private record(attempt: Attempt, actionOn: (call: AttemptedCall) => Action, retry?: Retry): void {
    const { calls, summary, tools } = attempt;
    const { log, settings, prompts } = this.options;
    const turn = { calls: calls.length, tokens: tokensOf(summary.usage), at: attempt.receivedAt };
    if (calls.length + summary.others.length === 0 && !summary.isForeign) {
      const isAnswer = summary.stop && endingOf(...Object.values(summary.stop)) === "finished";
      if (log.isFollowing) log.recordReply(this.caller(), turn, isAnswer === true);
      return;
    }
    const caller = this.caller(attempt);
    if (calls.length === 0) log.recordReply(caller, turn, false);
    for (const call of calls) {
      if (call.fate === "unchecked") {
        log.recordUnchecked(caller, call.sent.name, { call: call.call, turn });
      } else {
        const caused = call === attempt.refusal ? retry : undefined;
        log.record(caller, call, tools, settings, actionOn(call), turn, caused);
      }
    }
    for (const name of summary.others) log.recordUnchecked(caller, name);
    if (summary.isForeign && calls.length === 0) log.recordUnchecked(caller);
    if (prompts && calls.some(({ fate }) => fate !== "valid" && fate !== "unchecked")) {
      const response = attempt.received.events.map(withoutKeys);
      log.recordExchange({
        request: withoutKeys(this.request.parse()),
        response: Array.isArray(attempt.reply) ? response : response[0],
      });
    }
  }

  private caller(attempt?: Attempt): Caller {
    const { request, connection } = this;
    return {
      conversation: request.conversation(connection.header),
      provider: attempt?.provider ?? connection.host,
      model: request.model,
    };
  }

  /** Plain prose needs no tool, and so leaves the request unparsed while it streams. */
  private lazyTools(): OfferedTools {
    const tools = (): OfferedTools =>
      offeredTools(toolboxOf(this.request.toolsFor([])), this.options.settings);
    return {
      get names() {
        return tools().names;
      },
      schemaFor: (name) => tools().schemaFor(name),
    };
  }
}
