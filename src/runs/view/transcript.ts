import { parseJson } from "../../core/json";
import { UserError } from "../../io/problem";
import { isOnlyObserved } from "../follow/summary";
import type { Run } from "../run";
import { readStep, type StepRecord, TEXT_KEYS } from "../steps/step";
import type { Conversation, Step } from "../steps/stepIndex";
import { rowsOf, type StepRow } from "./rows";

/** A conversation, and the way to its texts. */
export interface Transcript {
  run: Run;
  conversation: Conversation;
  /** What the reader should know of what is not here. */
  note: string | undefined;
  /** Throws if the file is no longer as it was read. */
  read(steps: readonly Step[]): Promise<StepRecord[]>;
}

/** A row with its texts. */
export interface FullRow extends StepRow {
  own: StepRecord;
  output: StepRecord | undefined;
  /** Of a call, wherever the run has them. */
  sent: string | undefined;
  sentBefore: string | undefined;
}

export function transcriptOf(run: Run, conversation: Conversation): Transcript {
  const advice = run.file?.imported
    ? "import the log without --no-prompts"
    : "record with --prompts";
  return {
    run,
    conversation,
    note: run.file?.prompts
      ? undefined
      : `This run holds only the outline, and the text of what failed. For all of it, ${advice}.`,
    async read(steps) {
      const lines = await run.steps.linesAt(steps.map(({ at }) => at));
      return lines.map((line, at) => {
        const record = readStep(parseJson(line));
        const isSame = typeof record === "object" && "step" in record;
        if (isSame && record.step === steps[at]?.step && record.conversation === conversation.id)
          return record;
        throw new UserError("the file of steps has changed");
      });
    },
  };
}

export function rowsIn({ run, conversation }: Transcript): StepRow[] {
  return rowsOf(conversation, run.finished, isOnlyObserved(run));
}

export async function readRows(
  transcript: Transcript,
  rows: readonly StepRow[],
): Promise<FullRow[]> {
  const wanted = rows.flatMap(({ step, previous }) => [
    step,
    step.output,
    previous,
    previous?.output,
  ]);
  const steps = [...new Set(wanted)].filter((step) => step !== undefined);
  const read = await transcript.read(steps);
  const records = new Map<Step | undefined, StepRecord | undefined>(
    steps.map((step, at) => [step, read[at]]),
  );
  const sentBy = (call: Step | undefined): string | undefined =>
    records.get(call)?.arguments ?? records.get(call?.output)?.arguments;
  return rows.map((row) => ({
    ...row,
    own: records.get(row.step) ?? row.step,
    output: records.get(row.step.type === "result" ? row.step : row.step.output),
    sent: sentBy(row.step),
    sentBefore: sentBy(row.previous),
  }));
}

/** The first of a step's texts that holds `wanted`, whatever its letter case. */
export function textWith(record: StepRecord | undefined, wanted: string): string | undefined {
  // Arguments are JSON, in which a quote is escaped, and any letter may be.
  const forms = [wanted, JSON.stringify(wanted).slice(1, -1)].map((form) => form.toLowerCase());
  return [...TEXT_KEYS, "tool" as const]
    .map((key) =>
      record?.[key]?.replace(/\\u[\da-f]{4}/gi, (code) => String(parseJson(`"${code}"`))),
    )
    .find((text) => text && forms.some((form) => text.toLowerCase().includes(form)));
}
