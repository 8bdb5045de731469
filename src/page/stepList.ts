import type { RowInfo } from "../runs/view/protocol";
import { elementOf, type Host } from "./host";

const CHUNK_ROWS = 20;
/** What a row that is not loaded is taken to need. */
const GUESSED_HEIGHT = 110;

interface Chunk {
  element: HTMLElement;
  rows: RowInfo[];
  isNear: boolean;
}

/** A list of any length, whose rows are fetched a chunk at a time as they come near the screen. */
export class StepList {
  private chunks: Chunk[] = [];
  /** Kept, so that a fold stays open and a button is not replaced under a click. */
  private readonly loaded = new Map<number, { version: string; element: HTMLElement }>();
  private readonly observer: IntersectionObserver;

  constructor(
    private readonly container: HTMLElement,
    private readonly host: Host,
    private readonly onLoaded: () => void,
  ) {
    const options = { root: container, rootMargin: "1500px" };
    this.observer = new IntersectionObserver((entries) => this.notice(entries), options);
  }

  clear(): void {
    this.show([]);
    this.loaded.clear();
    this.container.scrollTop = 0;
  }

  /** Resolves when the rows near the screen are current. */
  async show(rows: readonly RowInfo[]): Promise<void> {
    const count = Math.ceil(rows.length / CHUNK_ROWS);
    for (const { element } of this.chunks.splice(count)) {
      this.observer.unobserve(element);
      element.remove();
    }
    const filling = Array.from({ length: count }, (_, at) => {
      const chunk = this.chunks[at] ?? this.addChunk();
      const earlier = chunk.rows;
      chunk.rows = rows.slice(at * CHUNK_ROWS, (at + 1) * CHUNK_ROWS);
      const isSame =
        earlier.length === chunk.rows.length &&
        earlier.every(({ step }, nth) => step === chunk.rows[nth]?.step);
      if (chunk.isNear) return this.fill(chunk);
      if (!isSame) chunk.element.replaceChildren();
      if (!isSame) chunk.element.style.height = `${chunk.rows.length * GUESSED_HEIGHT}px`;
      return undefined;
    });
    await Promise.all(filling);
  }

  /** Loads a step's row, and those around it, so that it stays where it is scrolled to. */
  async elementFor(step: number): Promise<HTMLElement | undefined> {
    const at = this.chunks.findIndex(({ rows }) => rows.some((row) => row.step === step));
    if (at < 0) return undefined;
    await Promise.all(
      this.chunks.slice(Math.max(0, at - 1), at + 2).map((chunk) => this.fill(chunk)),
    );
    return this.loaded.get(step)?.element;
  }

  /** The rows that show, in order. */
  onScreen(): HTMLElement[] {
    const { top, bottom } = this.container.getBoundingClientRect();
    const rows = this.chunks
      .filter(({ isNear }) => isNear)
      .flatMap(({ element }) => [...element.children]);
    return (rows as HTMLElement[]).filter((row) => {
      const box = row.getBoundingClientRect();
      return box.bottom > top && box.top < bottom;
    });
  }

  private addChunk(): Chunk {
    const chunk = { element: document.createElement("div"), rows: [], isNear: false };
    this.chunks.push(chunk);
    this.container.append(chunk.element);
    this.observer.observe(chunk.element);
    return chunk;
  }

  private notice(entries: readonly IntersectionObserverEntry[]): void {
    for (const { target, isIntersecting } of entries) {
      const chunk = this.chunks.find(({ element }) => element === target);
      if (chunk) chunk.isNear = isIntersecting;
      if (chunk?.isNear) void this.fill(chunk);
    }
  }

  private async fill(chunk: Chunk): Promise<void> {
    const { rows, element } = chunk;
    const stale = rows.filter(({ step, version }) => this.loaded.get(step)?.version !== version);
    if (stale.length > 0) {
      const { html } = await this.host.ask({ is: "load", steps: stale.map(({ step }) => step) });
      if (!html || !this.chunks.includes(chunk)) return;
      for (const { step, version } of stale) {
        if (this.loaded.get(step)?.version === version || html[step] === undefined) continue;
        this.loaded.set(step, { version, element: elementOf(html[step]) });
      }
    }
    const wanted = chunk.rows.flatMap(({ step }) => this.loaded.get(step)?.element ?? []);
    for (const child of [...element.children])
      if (!wanted.includes(child as HTMLElement)) child.remove();
    for (const [at, row] of wanted.entries()) {
      if (element.children[at] !== row) element.insertBefore(row, element.children[at] ?? null);
    }
    element.style.height = "";
    this.onLoaded();
  }
}
