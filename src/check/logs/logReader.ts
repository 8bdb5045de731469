import { listOf } from "../../core/json";
import type { ParsedRecord } from "../../json/parse";
import { JsonRecord, lineRange, type Position } from "../../json/record";
import type { FileContext } from "../../project/fileContext";
import { surelyHoldsCalls } from "../../project/knownFormats";
import type { Discovery } from "../../project/sources";
import { type Checked, type Finding, problemAt, skipped } from "../call";
import type { Ledger } from "./ledger";
import { LogChecker } from "./logChecker";

const MAX_BAD_LINES = 100;
const SNIFFED_RECORDS = 100;
const PIN = /"expect"\s*:\s*\{[^{}]*"(outcome|reason|repairs|input|message)"\s*:/;

/** Takes a log's records and its unreadable parts, from a text or a stream. */
export class LogReader {
  readonly checker: LogChecker;
  private batch: Checked = { calls: [], findings: [] };
  private faults: Finding[] = [];
  private faultCount = 0;
  private concernsUs: boolean;
  private records = 0;
  private holdsPins = false;
  /** Why a line could not be read. */
  private lostLine: string | undefined;

  constructor(
    private readonly context: FileContext,
    discovery: Discovery,
    ledger: Ledger,
  ) {
    this.checker = new LogChecker(context, ledger, discovery);
    this.concernsUs = discovery === "named";
  }

  get path(): string {
    return this.context.path;
  }

  /** `source` is the text that the record was cut from. */
  add({ record, error, isEvent }: ParsedRecord, source: string): void {
    if (this.records++ < SNIFFED_RECORDS && record && PIN.test(record.text)) this.holdsPins = true;
    if (!error) {
      if (record) this.checker.read(record, this.batch);
      return;
    }
    if (isEvent) this.checker.loseEvent();
    if (record) this.checker.read(recordsBefore(record, error.range.start), this.batch);
    if (record?.text.includes("\0") ?? source.includes("\0"))
      this.lostLine ??= "it is not UTF-8 text";
    this.concernsUs ||= this.faultCount < MAX_BAD_LINES && surelyHoldsCalls(source);
    this.addFault(problemAt(error.range, `Cannot read this record: ${error.cause}.`));
  }

  /** A line that never became text. */
  skipLine(line: number, cause: string): void {
    this.lostLine ??= cause;
    this.addFault(problemAt(lineRange(line), `Cannot read this line: ${cause}.`));
  }

  /** What was found since the last time, but for the calls, which the ledger has. */
  take(): Checked {
    const { batch } = this;
    this.batch = { calls: [], findings: [] };
    this.concernsUs ||= batch.holdsCalls === true;
    if (this.concernsUs) batch.findings.push(...this.faults.splice(0));
    return batch;
  }

  finish(): Checked {
    this.checker.end(this.batch);
    const last = this.take();
    if (this.holdsPins) {
      last.findings.push(
        skipped("its pins, since only *.toolcall.json and *.toolcall.jsonl are read as fixtures"),
      );
    }
    if (!this.concernsUs) {
      if (this.lostLine) last.findings.push(skipped(this.lostLine));
      return last;
    }
    if (this.faultCount > MAX_BAD_LINES) {
      last.findings.push(
        problemAt(lineRange(0), `${this.faultCount - MAX_BAD_LINES} more lines cannot be read.`),
      );
    }
    last.findings.push(...problemsOfContext(this.context));
    return last;
  }

  private addFault(fault: Finding): void {
    if (++this.faultCount <= MAX_BAD_LINES) this.faults.push(fault);
  }
}

export function problemsOfContext({ problems, unusable, ignored }: FileContext): Finding[] {
  const findings = [...(unusable ? [unusable] : []), ...problems].map((message) =>
    problemAt(lineRange(0), message),
  );
  if (ignored)
    findings.push({
      severity: "warning",
      code: "unknown-setting",
      message: ignored,
      range: lineRange(0),
    });
  return findings;
}

/** Of a list of records that breaks off, those that end before it does. After that the parser guesses. */
function recordsBefore(record: JsonRecord, position: Position): JsonRecord {
  const root = record.nodeAt([]);
  const limit = record.offsetAt(position);
  const whole = root.children?.filter(({ offset, length }) => offset + length < limit).length ?? 0;
  return new JsonRecord(record.text, listOf(record.value).slice(0, whole), record.firstLine, root);
}
