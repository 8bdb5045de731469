type Numbers = Uint8Array | Uint32Array | Float64Array;

/** The first chunk has 2⁴ rows, and each one after it twice as many. */
const FIRST = 4;

/** A number for each row, 0 until it is set. It grows without a copy, and outside the collected heap. */
export class Column {
  private readonly chunks: (Numbers | undefined)[] = [];

  constructor(private readonly Chunk: new (length: number) => Numbers) {}

  get(row: number): number {
    const at = row + (1 << FIRST);
    const power = 31 - Math.clz32(at);
    return this.chunks[power - FIRST]?.[at - (1 << power)] ?? 0;
  }

  set(row: number, value: number): void {
    const at = row + (1 << FIRST);
    const power = 31 - Math.clz32(at);
    const chunk = this.chunks[power - FIRST] ?? new this.Chunk(1 << power);
    this.chunks[power - FIRST] = chunk;
    chunk[at - (1 << power)] = value;
  }
}

/** A number for each row that may be unknown. */
export class OptionalColumn {
  private readonly values = new Column(Float64Array);

  get(row: number): number | undefined {
    const value = this.values.get(row);
    return Number.isNaN(value) ? undefined : value;
  }

  set(row: number, value: number | undefined): void {
    this.values.set(row, value ?? Number.NaN);
  }
}

export interface LinePlace {
  /** Counted from 1. */
  line: number;
  offset: number;
  length: number;
}

/** Rows that each have a line of a file. They are counted from 1, so that 0 in a column means none. */
export class LineRows {
  readonly lines = new Column(Uint32Array);
  readonly offsets = new Column(Float64Array);
  readonly lengths = new Column(Uint32Array);
  private count = 0;

  add({ line, offset, length }: LinePlace): number {
    const row = ++this.count;
    this.lines.set(row, line);
    this.offsets.set(row, offset);
    this.lengths.set(row, length);
    return row;
  }

  get(row: number): LinePlace {
    const { lines, offsets, lengths } = this;
    return { line: lines.get(row), offset: offsets.get(row), length: lengths.get(row) };
  }
}
