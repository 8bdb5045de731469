import type { Span } from "./template";

/** No pattern that a cursor takes is longer, or goes on past a line's end. */
const LONGEST_TOKEN = 640;
const SPACE = /\s*/y;

/** A place in a text, which remembers whether more text could have changed what was read. */
export class TextCursor {
  private lastMiss = -1;

  constructor(
    readonly text: string,
    public at: number,
  ) {}

  /** Moves past white space and a sticky pattern, or stays. */
  take(pattern: RegExp): RegExpExecArray | undefined {
    return this.matchAt(this.next(), pattern);
  }

  /** The same, where white space would be part of a value. */
  takeHere(pattern: RegExp): RegExpExecArray | undefined {
    return this.matchAt(this.at, pattern);
  }

  takeAll(pattern: RegExp): void {
    while (this.take(pattern));
  }

  sees(pattern: RegExp): boolean {
    return this.peek(() => this.take(pattern) !== undefined);
  }

  peek<T>(read: () => T): T {
    const { at } = this;
    const result = read();
    this.at = at;
    return result;
  }

  /** Moves past the next match of a global pattern, or to the end. Never back, to stay linear. */
  find(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text) ?? undefined;
    this.at = match ? pattern.lastIndex : this.text.length;
    if (!match) this.lastMiss = this.at;
    return match;
  }

  /** The offset of the next character that is not white space. */
  next(): number {
    const code = this.text.charCodeAt(this.at);
    if (code > 0x20 && code < 0x7f) return this.at;
    SPACE.lastIndex = this.at;
    SPACE.test(this.text);
    return SPACE.lastIndex;
  }

  atEnd(): boolean {
    const next = this.next();
    this.lastMiss = Math.max(this.lastMiss, next);
    return next === this.text.length;
  }

  /** Notes that what was just taken could be longer, if the text ends with it. */
  mayGoOn(): void {
    if (this.at === this.text.length) this.lastMiss = this.at;
  }

  /** Whether any longer text would have been read the same way. */
  isSettled(): boolean {
    const { lastMiss, text } = this;
    return lastMiss < 0 || lastMiss + LONGEST_TOKEN < text.length || text.includes("\n", lastMiss);
  }

  private matchAt(at: number, pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = at;
    const match = pattern.exec(this.text) ?? undefined;
    if (match) {
      this.at = pattern.lastIndex;
    } else {
      this.lastMiss = Math.max(this.lastMiss, at);
    }
    return match;
  }
}

export function token(source: string): RegExp {
  return new RegExp(source, "dy");
}

export interface TextSlice {
  text: string;
  span: Span;
}

/** The first group that took part in a match of a `token`. */
export function captured(match: RegExpExecArray): TextSlice {
  const group = match.findIndex((text, index) => index > 0 && text !== undefined);
  return { text: match[group] ?? "", span: match.indices?.[group] ?? [match.index, match.index] };
}
