import { parseJson } from "../core/json";
import {
  CLOSING_BRACKET,
  itemsAfter,
  itemsBefore,
  markAfter,
  markBefore,
  OPENING_BRACE,
  OPENING_BRACKET,
  type Span,
  trimmed,
} from "./jsonBytes";

/**
 * A request's JSON object, of which only what is asked for is decoded. Most of it is history, which
 * is costly even to step over. So keys are sought from both ends, up to the history.
 */
export class LazyBody {
  private readonly found = new Map<unknown, Span>();
  /** The colon before the history, once the keys before that have been read. */
  private front: number | undefined;
  /** The keys after this comma or brace have been read. */
  private back: number;

  constructor(
    readonly bytes: Buffer,
    private readonly historyKey: string,
  ) {
    this.back = trimmed(bytes, 0, bytes.length)[1] - 1;
  }

  spanOf(key: string): Span | undefined {
    const { bytes, found } = this;
    const front = this.readFront();
    const mayFollow = (): boolean =>
      key === this.historyKey || bytes.subarray(front, this.back).lastIndexOf(`"${key}"`) >= 0;
    if (found.has(key) || !mayFollow()) return found.get(key);
    while (this.back > front && !found.has(key)) {
      const colon = markBefore(bytes, this.back);
      const comma = markBefore(bytes, colon);
      found.set(this.parse([comma + 1, colon]), trimmed(bytes, colon + 1, this.back));
      this.back = comma;
    }
    return found.get(key);
  }

  /** A character for each byte. */
  rawOf(key: string): string {
    return this.bytes.toString("latin1", ...(this.spanOf(key) ?? [0, 0]));
  }

  get(key: string): unknown {
    const span = this.spanOf(key);
    return span && this.parse(span);
  }

  /** Its items, or the value alone if it is no list. */
  *history(): Generator<unknown> {
    const [start] = trimmed(this.bytes, this.readFront() + 1, this.bytes.length);
    if (this.bytes[start] !== OPENING_BRACKET) return yield this.get(this.historyKey);
    for (const span of itemsAfter(this.bytes, start)) yield this.parse(span);
  }

  /**
   * The history's items from its last. Before them come those of any later list that has not been
   * asked for, as only its key tells the history from such a list, and that is at its far end.
   */
  *historyFromEnd(): Generator<unknown> {
    const { bytes } = this;
    const front = this.readFront();
    const from = this.found.get(this.historyKey)?.[1] ?? this.back;
    for (let mark = from; mark > front; mark = markBefore(bytes, mark)) {
      const last = trimmed(bytes, front, mark)[1] - 1;
      if (bytes[last] !== CLOSING_BRACKET) continue;
      for (const span of itemsBefore(bytes, last)) yield this.parse(span);
    }
  }

  private parse(span: Span): unknown {
    return parseJson(this.bytes.toString("utf8", ...span));
  }

  private readFront(): number {
    if (this.front !== undefined) return this.front;
    const { bytes } = this;
    const [open] = trimmed(bytes, 0, bytes.length);
    this.front = bytes.length;
    for (let mark = open; bytes[open] === OPENING_BRACE && mark < this.back; ) {
      const colon = markAfter(bytes, mark);
      const key = this.parse([mark + 1, colon]);
      if (key === this.historyKey) {
        this.front = colon;
        break;
      }
      mark = markAfter(bytes, colon);
      this.found.set(key, trimmed(bytes, colon + 1, mark));
    }
    return this.front;
  }
}
