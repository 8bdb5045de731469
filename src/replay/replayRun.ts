import { basename } from "node:path";
import type { ModelRequest } from "../apis/request";
import { qualifiedName } from "../core/names";
import type { Settings, ToolDefinition } from "../core/types";
import { toPrepared } from "../core/verdict";
import { causeOf, UserError } from "../io/problem";
import { boundedName, UNKNOWN } from "../runs/detailLine";
import { type End, type EndCounts, type Resent, repliesOf } from "../runs/resent";
import { RunWriter, type WorkerCounters } from "../runs/runWriter";
import { Attempt, type JudgedCall } from "../traffic/attempt";
import type { Answer } from "./endpoint";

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
  /** Why each request failed that did. A cause may quote a prompt, so it is not written. */
  readonly failures: { cause: string; status: number | undefined }[] = [];
  private readonly writer: RunWriter;
  private readonly workers = new Map<string, WorkerCounters>();

  constructor(
    runsFolder: string,
    runId: string,
    readonly resent: Resent,
    private readonly settings: Settings,
  ) {
    this.writer = new RunWriter(runsFolder, { runId, capture: true, resent });
    this.writer.save(false);
  }

  get folder(): string {
    return this.writer.folder;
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
    this.writing(() => this.writer.save(false));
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
    if (answer.is === "failure") return this.fail(answer.cause, answer.status);
    if (answer.is === "bad-call") return "refused";
    const { settings, writer } = this;
    const {
      calls,
      tools,
      summary,
      provider = host,
    } = new Attempt(request, answer.received, settings);
    const { ending } = summary;
    // The host's own trouble says nothing about the model's calls.
    if (!summary.stop || ending === "provider-error" || ending === "interrupted")
      return this.fail("the reply broke off");

    const model = boundedName(request.model ?? UNKNOWN);
    const worker = this.workerFor(boundedName(provider), model);
    for (const name of summary.otherCalls) writer.addUnchecked(worker, model, name);
    for (const { call, tool, verdict, fate } of calls) {
      if (fate === "unchecked") {
        writer.addUnchecked(worker, model, call.name);
        continue;
      }
      writer.add(worker, {
        call,
        model,
        prepared: toPrepared(verdict),
        tool: tool as ToolDefinition | undefined,
        toolNames: tool ? undefined : tools.map(qualifiedName),
        settings,
        origin,
      });
    }
    const fates = new Set(calls.map(({ fate }) => fate));
    if (!summary.canRewrite || summary.otherCalls.length > 0) fates.add("unchecked");
    if (ending === "malformed") fates.add("refused");
    return END_OF_FATE.find(([fate]) => fates.has(fate))?.[1] ?? "noCall";
  }

  private fail(cause: string, status?: number): End {
    this.failures.push({ cause, status });
    return "failed";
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
