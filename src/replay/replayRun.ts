import { basename } from "node:path";
import type { ModelRequest } from "../apis/request";
import type { Settings } from "../core/types";
import { causeOf, UserError } from "../io/problem";
import { boundedName, UNKNOWN } from "../runs/detailLine";
import { type End, type EndCounts, type Resent, repliesOf } from "../runs/resent";
import { RunWriter } from "../runs/runWriter";
import { ConversationLog } from "../runs/steps/conversationLog";
import { History } from "../runs/steps/history";
import type { WorkerCounters } from "../runs/workerCounters";
import type { JudgedCall } from "../traffic/attempt";
import { entryOf } from "../traffic/callRecorder";
import { turnOf } from "../traffic/exchangeRecorder";
import { attemptOf } from "../traffic/failedGeneration";
import { withoutQuotes } from "../traffic/quotes";
import type { Answer, Failure } from "./endpoint";

/** The worst first. */
const END_OF_FATE: readonly [JudgedCall["fate"], End][] = [
  ["refused", "refused"],
  ["not-offered", "refused"],
  ["repaired", "repaired"],
  ["unchecked", "unchecked"],
  ["valid", "valid"],
];

/** The run of one side of a replay. It throws if the disk does, since a reply that is not kept is wasted. */
export class ReplayRun {
  readonly failures: Failure[] = [];
  private readonly writer: RunWriter;
  private readonly workers = new Map<string, WorkerCounters>();

  constructor(
    runsFolder: string,
    runId: string,
    readonly resent: Resent,
    private readonly settings: Settings,
    prompts: boolean | undefined,
  ) {
    this.writer = new RunWriter(runsFolder, { runId, capture: true, resent, prompts });
    this.writer.save(false);
  }

  get folder(): string {
    return this.writer.folder.make();
  }

  get id(): string {
    return basename(this.folder);
  }

  get hasReply(): boolean {
    return repliesOf(this.resent.ends) > 0;
  }

  add(request: ModelRequest, answer: Answer, host: string, origin: string): End {
    const end = this.writing(() => this.record(request, answer, host, origin));
    this.count(this.resent.ends, end);
    return end;
  }

  /** The other side has answered the request of this reply too. */
  addPaired(end: End): void {
    if (this.resent.paired) this.count(this.resent.paired, end);
  }

  finish(): void {
    this.writing(() => this.writer.save(true));
  }

  private count(ends: EndCounts, end: End): void {
    ends[end]++;
    this.writer.markBehind();
    this.writing(() => {
      this.writer.steps.write();
      this.writer.save(false, "throttled");
    });
  }

  private writing<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw new UserError(
        `Cannot write the run ${this.id}: ${causeOf(error)}. No more requests were sent.`,
      );
    }
  }

  private record(request: ModelRequest, answer: Answer, host: string, origin: string): End {
    const { settings, writer } = this;
    const log = new ConversationLog(writer, { name: origin });
    const history = new History({ items: request.history, request: undefined, callsAt: () => [] });
    log.addMessages([{ is: "user", text: history.opening, history: true }]);
    const addError = ({ cause, words = cause, status }: Failure): void => {
      const text = writer.keepsText ? words : withoutQuotes(words, request);
      log.addMessages([{ is: "error", text, status: status === 200 ? undefined : status }]);
    };
    const fail = (failure: Failure): End => {
      addError(failure);
      this.failures.push(failure);
      return "failed";
    };
    if (answer.is === "failure") return fail(answer);
    if (answer.is === "bad-call") addError(answer.failure);
    const attempt = attemptOf(request, answer.received, settings);
    if (answer.is === "bad-call" && !attempt.generation) {
      log.addReply({ ending: "malformed" });
      return "refused";
    }
    const { calls, tools, summary, provider = host } = attempt;
    const { ending } = summary;
    // The host's own trouble says nothing about the model's calls.
    if (!summary.stop || ending === "provider-error" || ending === "interrupted")
      return fail({ is: "failure", cause: "the reply broke off" });

    const model = boundedName(request.model ?? UNKNOWN);
    const worker = this.workerFor(boundedName(provider), model);
    const turn = turnOf(attempt);
    log.addReply(turn);
    const unchecked = calls.filter(({ fate }) => fate === "unchecked").map(({ call }) => call);
    for (const call of [...summary.otherCalls, ...unchecked]) {
      writer.addUnchecked(worker, model, call.name);
      log.addUnchecked(call, turn);
    }
    for (const judged of calls.filter(({ fate }) => fate !== "unchecked"))
      log.addCall(worker, { ...entryOf(judged, tools, settings), model, origin }, turn);
    const fates = new Set(calls.map(({ fate }) => fate));
    if (!summary.canRewrite || summary.otherCalls.length > 0) fates.add("unchecked");
    // Without Toolmend, an agent would have got the error.
    if (attempt.generation) fates.add("repaired");
    if (ending === "malformed") fates.add("refused");
    return END_OF_FATE.find(([fate]) => fates.has(fate))?.[1] ?? "noCall";
  }

  private workerFor(host: string, model: string): WorkerCounters {
    const provider = `${host}:${model}`;
    const worker =
      this.workers.get(provider) ??
      this.writer.addWorker({
        step: this.resent.change ? "changed" : "unchanged",
        agentId: model,
        provider,
      });
    this.workers.set(provider, worker);
    return worker;
  }
}
