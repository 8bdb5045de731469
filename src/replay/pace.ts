import type { IncomingHttpHeaders } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const FIRST_GAP_MS = 50;

/** When an endpoint may be sent its next request. One that is told to wait holds back the others too. */
export class Pace {
  /** How many requests it has taken. */
  taken = 0;
  private busyUntil = 0;
  private lastSent = 0;
  /** Between two requests. It grows at each wait, and shrinks as requests are taken. */
  private gapMs = 0;

  /** How much longer it has been told to wait. */
  get waitMs(): number {
    return Math.max(0, this.busyUntil - Date.now());
  }

  async turn(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const left = (): number => Math.max(this.waitMs, this.lastSent + this.gapMs - Date.now());
    while (left() > 0) await sleep(left(), undefined, { signal });
    this.lastSent = Date.now();
  }

  slowDown(waitMs: number): void {
    // Requests that were under way together are rejected together.
    if (this.waitMs === 0)
      this.gapMs = Math.max(this.gapMs, Math.min(waitMs, this.gapMs * 2 + FIRST_GAP_MS));
    this.busyUntil = Math.max(this.busyUntil, Date.now() + waitMs);
  }

  speedUp(): void {
    this.taken++;
    this.gapMs *= 0.9;
  }
}

/** What the server asks for, in milliseconds, in seconds or as a date. Otherwise about 1, 2, 4, 8 and 16 seconds. */
export function waitFor(headers: IncomingHttpHeaders, waits: number): number {
  const { "retry-after": after = "", "retry-after-ms": afterMs } = headers;
  const asked = [
    Number(afterMs),
    Number(after || undefined) * 1000,
    Date.parse(after) - Date.now(),
  ];
  const wait = asked.find(Number.isFinite) ?? 2 ** waits * (750 + Math.random() * 500);
  // A server may round its wait down to nothing.
  return Math.max(wait, 2 ** waits * FIRST_GAP_MS);
}
