import { createHash } from "node:crypto";
import { isOnlyText } from "../apis/history";
import type { ModelRequest } from "../apis/request";
import { withoutKeys } from "../apis/withoutKeys";
import type { Settings } from "../core/types";
import { tokensOf } from "../formats/usage";
import type { Action } from "../runs/eventFormat";
import type { Retry } from "../runs/follow/followUp";
import type { Attempt, JudgedCall } from "./attempt";
import { needsStandIn } from "./delivery";
import type { Caller, RunLog } from "./runLog";
import type { Connection } from "./transport";

const SESSION_HEADERS = [
  "x-opencode-session-id",
  "x-claude-code-session-id",
  "session-id",
  "session_id",
  "x-session-id",
];

export interface RecordingOptions {
  settings: Settings;
  /** Record, and change nothing. */
  watch: boolean;
  /** Keep the request and the reply of each call that was not valid. */
  prompts: boolean;
  log: RunLog;
}

/** Writes what became of one request of an agent into the run. */
export class ExchangeRecorder {
  private readonly caller: Caller;

  constructor(
    private readonly request: ModelRequest,
    connection: Connection,
    private readonly options: RecordingOptions,
  ) {
    const name = SESSION_HEADERS.map(connection.header).find(Boolean) ?? request.opening;
    const conversation = createHash("sha256").update(name).digest("base64");
    this.caller = { conversation, provider: connection.host, model: request.model };
  }

  recordUnchecked(): void {
    this.options.log.recordUnchecked(this.caller);
  }

  /** Those of the calls before, which the request brings. */
  recordResults(): void {
    this.options.log.recordRequest(this.caller, () => this.request.lastResults());
  }

  /** Each of `retries` followed the attempt at its index. The agent got the `delivered` calls. */
  record(
    attempts: readonly Attempt[],
    retries: readonly Retry[],
    delivered: readonly JudgedCall[],
  ): void {
    const actionOn = (call: JudgedCall): Action => {
      if (this.options.watch) return "watched";
      if (!delivered.includes(call)) return "asked-again";
      if (!isOnlyText(call.sent) && needsStandIn(call)) return "withheld";
      return call.fate === "repaired" ? "repaired" : "passed-on";
    };
    for (const [at, attempt] of attempts.entries())
      this.recordAttempt(attempt, actionOn, retries[at]);
  }

  /** The `retry` that followed the attempt is put down to its first refusal. */
  private recordAttempt(
    attempt: Attempt,
    actionOn: (call: JudgedCall) => Action,
    retry?: Retry,
  ): void {
    const { calls, summary, tools, reply } = attempt;
    const { log, settings, prompts } = this.options;
    const caller = { ...this.caller, provider: attempt.provider ?? this.caller.provider };
    const turn = { calls: calls.length, tokens: tokensOf(reply.usage), at: attempt.receivedAt };
    if (calls.length === 0) {
      const hasFinished = summary.stop !== undefined && summary.ending === "finished";
      log.recordReply(
        caller,
        turn,
        hasFinished && summary.canRewrite && summary.otherCalls.length === 0,
      );
      if (!summary.canRewrite) log.recordUnchecked(caller);
    }
    for (const call of calls) {
      if (call.fate === "unchecked") {
        log.recordUnchecked(caller, call.sent.name, { call: call.call, turn });
      } else {
        const caused = call === attempt.refusal ? retry : undefined;
        log.record(caller, call, tools, settings, actionOn(call), turn, caused);
      }
    }
    for (const name of summary.otherCalls) log.recordUnchecked(caller, name);
    if (prompts && calls.some(({ fate }) => fate !== "valid" && fate !== "unchecked")) {
      const response = attempt.received.events.map(withoutKeys);
      log.recordExchange({
        isRetry: attempt.request === this.request ? undefined : true,
        request: withoutKeys(attempt.request.body),
        response: attempt.received.text === undefined ? response : response[0],
      });
    }
  }
}
