import { randomBytes } from "node:crypto";
import { basename, join, resolve } from "node:path";
import { addTo } from "../core/collections";
import { equalJson } from "../core/json";
import { profileOf } from "../core/repairs/profiles";
import { settingsOf } from "../core/settings";
import type { Settings, ToolDefinition } from "../core/types";
import type { Result } from "../formats/results";
import { fileNameFor } from "../io/printable";
import { capturedCall, type Entry, maskedLine } from "./capturedCall";
import { boundedName, detailOf, formatDetail, kindsOf } from "./detailLine";
import { EVENT_TYPES } from "./eventFormat";
import { EVENTS_FILE } from "./eventLog";
import { FOLLOW_UP_TYPE, type FollowUp, followUpText } from "./follow/followUp";
import { LineFile } from "./lineFile";
import type { Resent } from "./resent";
import { REQUESTS_FILE, RUN_FILE } from "./run";
import { FORMAT_VERSION, type ResultCount } from "./runFile";
import { RunFolder } from "./runFolder";
import { RunTools } from "./runTools";
import { withSecretsMasked } from "./secrets/mask";
import { STEPS_FILE, type StepRecord } from "./steps/step";
import { StepWriter } from "./steps/stepWriter";
import { SummaryFile, type WriteMode } from "./summaryFile";
import {
  asWorkerRun,
  increment,
  newCounters,
  type WorkerCounters,
  type WorkerNames,
} from "./workerCounters";

/** As the counters and the detail line have them. */
export interface CallNames {
  model: string;
  tool: string;
}

export interface RunOptions {
  runId?: string;
  capture: boolean;
  /** Steps hold their full text. */
  prompts?: boolean;
  imported?: boolean;
  watched?: boolean;
  salt?: string;
  /** Its owner goes on counting in it, and calls `markBehind`. */
  resent?: Resent;
}

/** Writes one run folder: events at once, and the other files on `save`, all with secrets masked. Throws if the disk does. */
export class RunWriter {
  readonly folder: RunFolder;
  private readonly head: object;
  readonly steps: StepWriter;
  readonly lines: Record<"events" | "steps" | "requests", LineFile>;
  private readonly workers = new Map<string, WorkerCounters[]>();
  private readonly tools = new RunTools();
  private readonly files: Record<"run" | "tools" | "settings", SummaryFile>;
  private settings: Settings | undefined;
  /** Recording stopped while its agent went on. */
  isCutShort = false;
  hasProviderError = false;
  private finished = false;
  private eventId = 0;

  constructor(
    runsFolder: string,
    private readonly options: RunOptions,
  ) {
    const createdAt = new Date().toISOString();
    const generated = `run-${createdAt.replace(/[-:]|\..*/g, "")}-${randomBytes(2).toString("hex")}`;
    this.folder = new RunFolder(resolve(runsFolder), fileNameFor(options.runId ?? "", generated));
    this.head = {
      replay: options.imported,
      watched: options.watched || undefined,
      prompts: this.keepsText || undefined,
      resent: options.resent,
      cwd: process.cwd(),
      createdAt,
    };
    const pathOf = (name: string) => (): string => join(this.folder.make(), name);
    this.lines = {
      events: new LineFile(pathOf(EVENTS_FILE)),
      steps: new LineFile(pathOf(STEPS_FILE)),
      requests: new LineFile(pathOf(REQUESTS_FILE)),
    };
    this.steps = new StepWriter(this.lines.steps, options.salt);
    const file = (name: string, content: () => object): SummaryFile =>
      new SummaryFile(pathOf(name), () => withSecretsMasked(content()));
    this.files = {
      run: file(RUN_FILE, () => this.runContent()),
      tools: file("tools.json", () => ({ tools: this.tools.all })),
      settings: file("toolmend.json", () => ({
        tools: ["./tools.json"],
        ...(this.settings ?? withDefaults({})),
      })),
    };
    for (const summary of Object.values(this.files)) summary.change();
  }

  get keepsText(): boolean {
    return this.options.capture && this.options.prompts === true;
  }

  /** The arguments and errors of calls that fail. */
  get keepsFailures(): boolean {
    return this.options.capture;
  }

  get isImport(): boolean {
    return this.options.imported === true;
  }

  addStep(step: StepRecord): void {
    this.hasProviderError ||= step.type === "error";
    this.steps.add(step);
    if (this.steps.isFull && this.isImport) this.steps.write();
  }

  /** Puts the tool into tools.json, if it is not there yet. */
  schemaIdOf(tool: ToolDefinition): string | undefined {
    this.define([tool]);
    return this.tools.schemaOf(tool)?.schemaId;
  }

  addWorker(names: WorkerNames, time = Date.now()): WorkerCounters {
    const worker = newCounters(names, this.workers.get(names.step)?.length ?? 0, time);
    addTo(this.workers, names.step, worker);
    this.files.run.change();
    return worker;
  }

  define(tools: readonly ToolDefinition[]): void {
    for (const tool of tools) if (this.tools.add(tool)) this.files.tools.change();
  }

  /** Counts a call and, unless it was valid, appends its event. `save` writes the counters. */
  add(worker: WorkerCounters, entry: Entry): CallNames & { eventId: number | undefined } {
    const { call, model, prepared } = entry;
    if (!this.settings) this.files.settings.change();
    this.settings ??= withDefaults(entry.settings);
    this.files.run.change();
    const names = { model: boundedName(model), tool: boundedName(call.name) };
    // Only the broken calls of an undefined tool get here, and they alone are no denominator.
    const knowsTools = call.rejection ? entry.toolNames?.length : entry.toolNames;
    if (entry.tool || knowsTools) increment(worker.calls, names);
    if (prepared.outcome === "valid") return { eventId: undefined, ...names };

    if (entry.tool) this.define([entry.tool]);
    this.tryToSaveToolsAndSettings();
    const detail = detailOf(call.name, model, prepared);
    const captured = this.capture(entry);
    const event = {
      ts: new Date(entry.time ?? Date.now()).toISOString(),
      type: EVENT_TYPES[prepared.outcome],
      step: worker.step,
      agentId: worker.agentId,
      workerRun: worker.index,
      eventId: ++this.eventId,
      detail: formatDetail(detail),
      origin: entry.origin,
      asLogged: call.asLogged,
      action: entry.action,
      call: captured,
      message: captured && prepared.outcome === "invalid" ? prepared.message : undefined,
    };
    this.lines.events.append([JSON.stringify(maskedLine(event, "call"))]);
    for (const kind of kindsOf(detail))
      increment(worker.stats, { ...names, outcome: detail.outcome, kind });
    return { eventId: event.eventId, ...names };
  }

  /** `next` is the model's next call where that was valid, and so has no event of its own. */
  addFollowUp(worker: WorkerCounters, followUp: FollowUp, next?: Entry): void {
    if (next?.tool) this.define([next.tool]);
    if (next) this.tryToSaveToolsAndSettings();
    const captured = next && this.capture(next);
    const line = {
      ts: this.options.imported ? undefined : new Date().toISOString(),
      type: FOLLOW_UP_TYPE,
      step: worker.step,
      agentId: worker.agentId,
      workerRun: worker.index,
      ...followUp,
      origin: next?.origin,
      next: captured || (next && { tool: boundedName(next.call.name) }),
    };
    this.lines.events.append([followUpText(maskedLine(line, "next"))]);
  }

  addResult(
    worker: WorkerCounters,
    { model, tool, outcome }: Omit<ResultCount, "result" | "count">,
    result: Result,
  ): void {
    increment(worker.results, { model, tool, outcome, result });
    this.files.run.change();
  }

  addUnchecked(worker: WorkerCounters, model: string, tool: string): void {
    increment(worker.unchecked, { model: boundedName(model), tool: boundedName(tool) });
    this.files.run.change();
  }

  markBehind(): void {
    this.files.run.change();
  }

  /** Writes all that is behind. Each file is tried, whatever becomes of the others. */
  save(finished: boolean, mode: WriteMode = "now"): void {
    if (finished !== this.finished) this.files.run.change();
    this.finished = finished;
    const { lines, steps, files } = this;
    if (this.hasWaitingLines) files.run.change();
    tryEach(
      () => this.saveToolsAndSettings(mode),
      () => lines.events.catchUp(),
      () => lines.requests.catchUp(),
      () => (mode === "now" || steps.isFull) && steps.write(),
      () => files.run.write(mode),
    );
  }

  /** How long the files are that `save` has yet to write. Undefined if there are none. */
  get backlog(): number | undefined {
    const behind = Object.values(this.files).filter((file) => file.isBehind);
    const length = behind.reduce((sum, file) => sum + file.length, 0);
    return behind.length > 0 || this.steps.isBehind || this.hasWaitingLines ? length : undefined;
  }

  private get hasWaitingLines(): boolean {
    return Object.values(this.lines).some((file) => file.isBehind);
  }

  private saveToolsAndSettings(mode: WriteMode): void {
    try {
      this.files.settings.write(mode);
    } finally {
      this.files.tools.write(mode);
      if (!this.files.tools.isBehind) this.tools.markSaved();
    }
  }

  private tryToSaveToolsAndSettings(): void {
    try {
      this.saveToolsAndSettings("throttled");
    } catch {
      // The event then carries what those files lack, and the next `save` reports the cause.
    }
  }

  private runContent(): object {
    const updatedAt = new Date().toISOString();
    const steps = [...this.workers].map(([id, workers]) => ({
      id,
      workerRuns: workers.map(asWorkerRun),
    }));
    const lost = Object.entries(this.lines).map(
      ([name, file]) => [name, file.countLost(this.finished)] as const,
    );
    return {
      formatVersion: FORMAT_VERSION,
      runId: basename(this.folder.make()),
      ...this.head,
      updatedAt,
      finishedAt: this.finished ? updatedAt : undefined,
      lost: lost.some(([, count]) => count > 0) ? Object.fromEntries(lost) : undefined,
      cutShort: this.isCutShort || undefined,
      steps,
    };
  }

  private capture(entry: Entry): object | undefined {
    if (!this.options.capture) return undefined;
    const settings = withDefaults(entry.settings);
    const isSaved = !this.files.settings.isBehind && equalJson(settings, this.settings);
    return capturedCall(entry, this.tools, isSaved ? undefined : settings);
  }
}

/** Throws the first error, once all have been tried. */
function tryEach(...works: (() => unknown)[]): void {
  const errors: unknown[] = [];
  for (const work of works) {
    try {
      work();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors[0];
}

function withDefaults(settings: Settings): Settings {
  const { stateReplacing = {} } = settings;
  return { ...settingsOf(settings), profile: profileOf(settings).name, stateReplacing };
}
