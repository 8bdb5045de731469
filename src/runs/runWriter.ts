import { randomBytes } from "node:crypto";
import { basename, join, resolve } from "node:path";
import { addTo } from "../core/collections";
import { equalJson, isObject, type JsonObject, writeJson } from "../core/json";
import { qualifiedName } from "../core/names";
import { profileOf } from "../core/repairs/profiles";
import { saysItReplaces } from "../core/repairs/stateReplacing";
import { settingsOf } from "../core/settings";
import type { PreparedInput, Settings, ToolCall, ToolDefinition } from "../core/types";
import type { FoundCall } from "../formats/format";
import type { Result } from "../formats/results";
import { fileNameFor } from "../io/printable";
import { nestsTooDeep } from "../json/nesting";
import { boundedName, detailOf, formatDetail, kindsOf } from "./detailLine";
import { type Action, EVENT_TYPES } from "./eventFormat";
import { EVENTS_FILE } from "./eventLog";
import { EventWriter } from "./eventWriter";
import { FOLLOW_UP_TYPE, type FollowUp, followUpText } from "./follow/followUp";
import { LineFile } from "./lineFile";
import type { Resent } from "./resent";
import { rowKey } from "./rows";
import { RUN_FILE } from "./run";
import { FORMAT_VERSION, type ResultCount, type StatsRow } from "./runFile";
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

/** A call, its verdict, and all that it takes to reach that verdict again. */
export interface Entry {
  call: ToolCall & Pick<FoundCall, "asLogged" | "rejection" | "masked">;
  model: string;
  prepared: PreparedInput;
  tool: ToolDefinition | undefined;
  /** The tools on offer, for a call to none of them. */
  toolNames: readonly string[] | undefined;
  settings: Settings;
  /** For an imported call: where it was found. */
  origin?: string;
  /** When it was made, in milliseconds. Default: now. */
  time?: number;
  action?: Action;
  /** Only its verdict is known, so it cannot be judged again. */
  isVerdictOnly?: boolean;
  /** The arguments as the tool gets them, if they were repaired. */
  repaired?: string;
}

const MAX_CAPTURED_BYTES = 256 * 1024;

/** Writes one run folder: events at once, and the other files on `save`, all with secrets masked. Throws if the disk does. */
export class RunWriter {
  readonly folder: RunFolder;
  private readonly head: object;
  readonly steps: StepWriter;
  readonly events: EventWriter;
  private readonly workers = new Map<string, WorkerCounters[]>();
  private readonly tools = new RunTools();
  private readonly files: Record<"run" | "tools" | "settings", SummaryFile>;
  private settings: Settings | undefined;
  private finished = false;
  private eventId = 0;

  constructor(
    runsFolder: string,
    private readonly options: {
      runId?: string;
      capture: boolean;
      /** Steps hold their full text. */
      prompts?: boolean;
      imported?: boolean;
      watched?: boolean;
      salt?: string;
      /** Its owner goes on counting in it, and calls `markBehind`. */
      resent?: Resent;
    },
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
    this.events = new EventWriter(new LineFile(pathOf(EVENTS_FILE)));
    this.steps = new StepWriter(new LineFile(pathOf(STEPS_FILE)), options.salt);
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
    const settings = withDefaults(entry.settings);
    if (!this.settings) this.files.settings.change();
    this.settings ??= settings;
    this.files.run.change();
    const names = { model: boundedName(model), tool: boundedName(call.name) };
    // Only the broken calls of an undefined tool get here, and they alone are no denominator.
    const knowsTools = call.rejection ? entry.toolNames?.length : entry.toolNames;
    if (entry.tool || knowsTools) increment(worker.calls, JSON.stringify(names), names);
    if (prepared.outcome === "valid") return { ...names, eventId: undefined };

    if (entry.tool) this.define([entry.tool]);
    this.tryToSaveToolsAndSettings();
    const detail = detailOf(call.name, model, prepared);
    const captured = this.options.capture ? this.capture(entry, settings) : undefined;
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
    this.events.add(JSON.stringify(maskedLine(event, "call")));
    for (const kind of kindsOf(detail)) {
      const row: Omit<StatsRow, "count"> = { ...names, outcome: detail.outcome, kind };
      increment(worker.stats, rowKey(row), row);
    }
    return { ...names, eventId: event.eventId };
  }

  /** `next` is the model's next call where that was valid, and so has no event of its own. */
  addFollowUp(worker: WorkerCounters, followUp: FollowUp, next?: Entry): void {
    if (next?.tool) this.define([next.tool]);
    if (next) this.tryToSaveToolsAndSettings();
    const captured =
      next && this.options.capture && this.capture(next, withDefaults(next.settings));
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
    this.events.add(followUpText(maskedLine(line, "next")));
  }

  addResult(
    worker: WorkerCounters,
    { model, tool, outcome }: Omit<ResultCount, "result" | "count">,
    result: Result,
  ): void {
    const row = { model, tool, outcome, result };
    increment(worker.results, JSON.stringify(row), row);
    this.files.run.change();
  }

  addUnchecked(worker: WorkerCounters, model: string, tool: string): void {
    const names = { model: boundedName(model), tool: boundedName(tool) };
    increment(worker.unchecked, JSON.stringify(names), names);
    this.files.run.change();
  }

  markBehind(): void {
    this.files.run.change();
  }

  /** Writes all that is behind. Each file is tried, whatever becomes of the others. */
  save(finished: boolean, mode: WriteMode = "now"): void {
    if (finished !== this.finished) this.files.run.change();
    this.finished = finished;
    const { events, steps, files } = this;
    if (events.isBehind || events.lost + steps.lost > 0) files.run.change();
    tryEach(
      () => this.saveToolsAndSettings(mode),
      () => events.write(),
      () => (mode === "now" || steps.isFull) && steps.write(),
      () => files.run.write(mode),
    );
  }

  /** How long the files are that `save` has yet to write. Undefined if there are none. */
  get backlog(): number | undefined {
    const behind = Object.values(this.files).filter((file) => file.isBehind);
    const length = behind.reduce((sum, file) => sum + file.length, 0);
    return behind.length > 0 || this.steps.isBehind || this.events.isBehind ? length : undefined;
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
    const lost = {
      events: this.events.lost + (this.finished ? this.events.unwritten : 0),
      steps: this.steps.lost + (this.finished ? this.steps.unwritten : 0),
    };
    return {
      formatVersion: FORMAT_VERSION,
      runId: basename(this.folder.make()),
      ...this.head,
      updatedAt,
      finishedAt: this.finished ? updatedAt : undefined,
      lost: lost.events + lost.steps > 0 ? lost : undefined,
      steps,
    };
  }

  private capture(
    { call, model, tool, toolNames, isVerdictOnly }: Entry,
    settings: Settings,
  ): object | undefined {
    if (isVerdictOnly) return undefined;
    // An agent that refused a call may have logged none, and they are never made up.
    const sent = call.arguments === undefined && !call.rejection ? "" : call.arguments;
    if (sent !== undefined && !fitsInEvent(sent)) return undefined;
    const schema = tool && this.tools.schemaOf(tool);
    const isSaved = !this.files.settings.isBehind && equalJson(settings, this.settings);
    return {
      id: call.id,
      tool: call.sentName ?? call.name,
      namespace: call.namespace,
      model,
      arguments: sent,
      truncated: call.truncated === true,
      cutOff: call.cutOff,
      inText: call.inText,
      rejection: call.rejection,
      masked: call.masked || undefined,
      // Null says that the call was checked against no definition, whatever tools.json gains later.
      schemaId: schema?.schemaId ?? null,
      // So that it can be judged again even if the process is killed before tools.json is written.
      inputSchema: tool && this.tools.isUnsaved(tool) ? schema?.inputSchema : undefined,
      description:
        tool && this.tools.isUnsaved(tool) && saysItReplaces(tool.description)
          ? tool.description
          : undefined,
      strict: (tool && this.tools.isUnsaved(tool) && tool.strict) || undefined,
      toolNames: call.sentName === undefined ? toolNames : [qualifiedName(call)],
      ...(isSaved ? {} : settings),
    };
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

/** All of the line at once, since its message may quote a part of a secret that its call holds whole. */
function maskedLine(line: JsonObject, callKey: "call" | "next"): JsonObject {
  const masked = withSecretsMasked(line);
  const [call, maskedCall] = [line[callKey], masked[callKey]];
  if (masked !== line && isObject(call) && isObject(maskedCall)) {
    if (writeJson(call.arguments) !== writeJson(maskedCall.arguments)) maskedCall.masked = true;
  }
  return masked;
}

function withDefaults(settings: Settings): Settings {
  const { stateReplacing = {} } = settings;
  return { ...settingsOf(settings), profile: profileOf(settings).name, stateReplacing };
}

function fitsInEvent(sent: unknown): boolean {
  if (typeof sent === "string") return Buffer.byteLength(sent) <= MAX_CAPTURED_BYTES;
  const text = writeJson(sent);
  return text !== undefined && fitsInEvent(text) && !nestsTooDeep(`[[${text}]]`);
}
