import { addTo } from "../../core/collections";
import {
  isObject,
  type JsonObject,
  listOf,
  nonEmpty,
  parseJson,
  plural,
  valueAt,
} from "../../core/json";
import type { PreparedInput } from "../../core/types";
import { lineBatches } from "../../io/lines";
import { readBytes } from "../../io/logFile";
import type { Problem } from "../../io/problem";
import { attributesOf } from "../../logs/spanAttributes";
import type { Source } from "../../project/sources";
import { type Detail, parseDetail, UNKNOWN } from "../../runs/detailLine";
import { type FollowedCall, Follower, type SeenTurn } from "../../runs/follow/follower";
import type { RunWriter } from "../../runs/runWriter";
import { STEPS_ATTRIBUTE } from "../../runs/spans/tracer";
import { readStep, type StepRecord } from "../../runs/steps/step";
import type { WorkerCounters } from "../../runs/workerCounters";

// Toolmend's own spans hold verdicts and seldom arguments, so they are copied and not judged again.

interface ExportedStep {
  step: StepRecord;
  model: string;
  detail: Detail | undefined;
}

/** Inside a string, its quotes would be escaped. */
const MARK = `"${STEPS_ATTRIBUTE}"`;

/** Reads those of `sources` that hold Toolmend's spans. Only one that is among `files` can be looked at first. */
export async function takeOwnSpans(
  sources: readonly Source[],
  files: readonly Source[],
): Promise<{ spans: OwnSpans; others: Source[] }> {
  const [spans, others] = [new OwnSpans(), [] as Source[]];
  const onDisk = new Set(files.filter(({ stream }) => !stream).map(({ path }) => path));
  for (const source of sources) {
    const { path, stream } = source;
    if (stream && onDisk.has(path) && (await holdsOwnSpans(path))) await spans.read(path, stream);
    else others.push(source);
  }
  return { spans, others };
}

async function holdsOwnSpans(path: string): Promise<boolean> {
  try {
    for await (const lines of lineBatches(readBytes(path))) {
      const own = lines.find(
        ({ bytes }) => bytes?.includes(MARK) && bytes.includes('"resourceSpans"'),
      );
      if (own) return true;
    }
  } catch {
    // The reader of logs says why.
  }
  return false;
}

/** The conversations in a collector's file of OTLP JSON, whose spans come in any order and may come twice. */
export class OwnSpans {
  readonly files: string[] = [];
  private foreignSpans = 0;
  readonly problems: Problem[] = [];
  private readonly conversations = new Map<unknown, ExportedStep[]>();

  async read(file: string, chunks: AsyncIterable<Buffer>): Promise<void> {
    this.files.push(file);
    let line = 0;
    for await (const lines of lineBatches(chunks)) {
      for (const { bytes } of lines) {
        line++;
        if (bytes && !bytes.includes('"resourceSpans"')) continue;
        const spans = listOf(valueAt(parseJson(bytes?.toString().trim() ?? ""), ["resourceSpans"]))
          .flatMap((resource) => listOf(valueAt(resource, ["scopeSpans"])))
          .flatMap((scope) => listOf(valueAt(scope, ["spans"])))
          .filter(isObject);
        if (spans.map((span) => this.add(span)).includes(false) || spans.length === 0)
          this.problems.push({ file, line, message: "This line's spans cannot all be read." });
      }
    }
  }

  get notes(): string[] {
    const count = plural(this.foreignSpans, "span");
    return this.foreignSpans > 0
      ? [
          `Left out: ${count} of other tracers, which may repeat these calls. Import those from a file of their own.`,
        ]
      : [];
  }

  /** `admits` is asked once of each call. */
  write(writer: RunWriter, worker: WorkerCounters, admits: (call: StepRecord) => boolean): void {
    for (const all of this.conversations.values()) {
      const once = new Map(all.map((exported) => [exported.step.step, exported]));
      const sorted = [...once.values()].sort((a, b) => a.step.step - b.step.step);
      const known = sorted.filter(
        ({ step }) => step.type === "call" && !step.history && !admits(step),
      );
      // All up to the last call that another import has, and its result, is in that import too.
      const last = known.at(-1)?.step.step ?? 0;
      const isNew = ({ step }: ExportedStep): boolean =>
        step.type === "call"
          ? !known.some((call) => call.step === step)
          : (step.call ?? step.step) > last;
      const steps = sorted.filter(isNew);
      if (steps.length > 0) writeConversation(steps, writer, worker);
    }
  }

  /** False if it is Toolmend's, and damaged. */
  private add(span: JsonObject): boolean {
    const attributes = attributesOf(span);
    const text = (name: string): string | undefined => nonEmpty(attributes.get(name)?.value);
    if (!attributes.has(STEPS_ATTRIBUTE)) {
      if ([...attributes.keys()].some((key) => /^(gen_ai|llm|ai|langfuse)\./.test(key)))
        this.foreignSpans++;
      return true;
    }
    const steps = listOf(parseJson(text(STEPS_ATTRIBUTE) ?? "")).map(readStep);
    const [model = UNKNOWN, detail] = [
      text("gen_ai.request.model"),
      parseDetail(text("toolmend.detail") ?? ""),
    ];
    for (const step of steps) {
      if (step === "unknown") continue;
      if ("cause" in step) return false;
      addTo(this.conversations, text("gen_ai.conversation.id"), { step, model, detail });
    }
    return steps.length > 0;
  }
}

function writeConversation(
  steps: readonly ExportedStep[],
  writer: RunWriter,
  worker: WorkerCounters,
): void {
  const conversation = writer.steps.nextConversation();
  writer.addStep({ conversation, step: 0, type: "conversation", agent: worker.agentId });
  const follower = new Follower(writer);
  const followed = new Map<number | undefined, FollowedCall>();
  let turn: SeenTurn = {};
  for (const [at, { step, model, detail }] of steps.entries()) {
    const { type, tool: name = UNKNOWN, time, tokens, verdict, action, cutOff, result } = step;
    const call = { name, arguments: step.arguments, cutOff };
    let event: number | undefined;
    if (type === "assistant") {
      turn = { at: time, tokens };
      follower.enter(turn);
      if (!cutOff && steps[at + 1]?.step.type !== "call") follower.end();
    } else if (type === "result" && result) {
      const made = followed.get(step.call);
      if (made) follower.addResult(made, result);
    } else if (type === "call" && !step.history) {
      if (verdict === "unchecked") {
        writer.addUnchecked(worker, model, name);
        follower.addUnchecked(call, turn);
      } else {
        const offer = { tool: undefined, toolNames: [], isVerdictOnly: true };
        const entry = {
          call,
          model,
          prepared: preparedOf(detail),
          ...offer,
          settings: {},
          time,
          action,
        };
        followed.set(step.step, follower.add(worker, entry, turn));
        event = followed.get(step.step)?.eventId;
      }
    }
    writer.addStep({ ...step, conversation, event, parent: undefined, schemaId: undefined });
  }
  follower.settle();
}

/** As much of a verdict as a run counts. */
function preparedOf(detail: Detail | undefined): PreparedInput {
  if (!detail) return { outcome: "valid", input: {} };
  const issues = detail.fields.map((field) => ({ field, problem: "" }));
  return { ...detail, input: {}, issues, message: "" } as PreparedInput;
}
