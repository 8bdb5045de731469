import { hash, randomBytes } from "node:crypto";
import type { LineFile } from "../lineFile";
import { maskSecrets, withSecretsMasked } from "../secrets/mask";
import { type StepRecord, TEXT_KEYS } from "./step";

/** How many characters of a text are kept. Arguments are kept longer, so that a test can be made of them. */
export const KEPT = { text: 32_000, arguments: 256 * 1024, failure: 8000 };

/** More than the longest secret, which must be whole to be found. */
const MASKED_MARGIN = 12_000;
/** Steps wait for a write up to this length. */
const BATCH_LENGTH = 2 ** 20;
const MASKED_KEYS = [...TEXT_KEYS, "tool", "id", "name"] as const;

/** Appends to a run's file of steps, a batch at a time, with secrets masked. */
export class StepWriter {
  private waiting: StepRecord[] = [];
  private waitingLength = 0;
  private conversations = 0;

  /** No run holds its `salt`, so a digest cannot confirm a guess at a short text. */
  constructor(
    private readonly file: LineFile,
    private readonly salt = randomBytes(12).toString("hex"),
  ) {}

  get isBehind(): boolean {
    return this.waiting.length > 0;
  }

  get isFull(): boolean {
    return this.waitingLength > BATCH_LENGTH;
  }

  nextConversation(): number {
    return ++this.conversations;
  }

  digestOf(content: string | number): string {
    return hash("sha1", this.salt + content).slice(0, 12);
  }

  add(step: StepRecord): void {
    this.waiting.push(step);
    this.waitingLength += TEXT_KEYS.reduce((sum, key) => sum + (step[key]?.length ?? 0), 200);
  }

  /** Throws if the disk does, and tries the same steps again the next time. */
  write(): void {
    if (this.isBehind) {
      maskSteps(this.waiting);
      this.file.append(this.waiting.map((step) => JSON.stringify(step)));
      [this.waiting, this.waitingLength] = [[], 0];
    }
    this.file.catchUp();
  }
}

/** The head and the tail of a text that is too long. */
export function clipped(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const [head, tail] = [(limit * 3) / 4, limit / 4];
  const start = maskSecrets(text.slice(0, head + MASKED_MARGIN)).slice(0, head);
  const end = maskSecrets(text.slice(-tail - MASKED_MARGIN)).slice(-tail);
  return `${start}\n${GAP_START}${(text.length - limit).toLocaleString("en")} characters left out]\n${end}`;
}

const GAP_START = "[Toolmend: ";

export function isClipped(text: string): boolean {
  return text.includes(`\n${GAP_START}`);
}

/** All at once, which is faster, and masks a secret where another step quotes a part of it. */
function maskSteps(steps: readonly StepRecord[]): void {
  const fields = steps.flatMap((step) =>
    MASKED_KEYS.flatMap((key) => (step[key] ? [{ step, key }] : [])),
  );
  const masked = withSecretsMasked(fields.map(({ step, key }) => step[key]));
  for (const [at, { step, key }] of fields.entries()) {
    if (step[key] !== masked[at]) Object.assign(step, { [key]: masked[at], masked: true });
  }
}
