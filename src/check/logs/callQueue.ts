import type { JsonRecord } from "../../json/record";
import type { CheckedCall } from "../call";

/** A call that counts, until it is handed on. */
export interface Queued {
  order: number;
  file: string;
  call: CheckedCall;
}

/** The text of the records that waiting calls may keep in memory. */
const MAX_HELD_LENGTH = 16e6;
/** The same once that much has waited and nothing came, as in a training set. */
const REDUCED_HELD_LENGTH = 1e6;
/** What a call takes beside its record. */
const CALL_LENGTH = 1500;
/** Up to here, calls wait behind those that do, so that a small input is reported in its order. */
const ORDERED_LENGTH = 1e6;

/** Hands on calls, except those that wait for a better copy, as long as memory allows that. */
export class CallQueue {
  private ready: Queued[] = [];
  private readonly held = new Set<Queued>();
  private readonly records = new Map<JsonRecord, number>();
  private heldLength = 0;
  private limit = MAX_HELD_LENGTH;
  private hasReplaced = false;
  private count = 0;
  private addedLength = 0;

  get isHolding(): boolean {
    return this.held.size > 0;
  }

  add(file: string, call: CheckedCall): void {
    this.ready.push(this.queued(file, call));
  }

  hold(file: string, call: CheckedCall): Queued {
    const queued = this.queued(file, call);
    this.held.add(queued);
    this.updateHeldLength(call.record, 1);
    return queued;
  }

  /** A better copy has come. */
  remove(queued: Queued): void {
    this.hasReplaced = true;
    this.limit = MAX_HELD_LENGTH;
    this.stopHolding(queued);
  }

  /** `onRelease` gets each call that can wait no longer. */
  take(all: boolean, onRelease: (queued: Queued) => void): Queued[] {
    if (!all && this.isHolding && this.addedLength < ORDERED_LENGTH) return [];
    const taken = this.ready;
    this.ready = [];
    for (const queued of this.held) {
      if (!all && this.heldLength <= this.limit) break;
      if (!this.hasReplaced) this.limit = REDUCED_HELD_LENGTH;
      this.stopHolding(queued);
      onRelease(queued);
      taken.push(queued);
    }
    return taken.sort((a, b) => a.order - b.order);
  }

  private stopHolding(queued: Queued): void {
    if (this.held.delete(queued)) this.updateHeldLength(queued.call.record, -1);
  }

  private queued(file: string, call: CheckedCall): Queued {
    this.addedLength += call.record.text.length;
    return { order: this.count++, file, call };
  }

  private updateHeldLength(record: JsonRecord, change: 1 | -1): void {
    const before = this.records.get(record) ?? 0;
    const after = before + change;
    if (after === 0) this.records.delete(record);
    else this.records.set(record, after);
    const isOnlyCall = before === 0 || after === 0;
    this.heldLength += change * (CALL_LENGTH + (isOnlyCall ? record.text.length : 0));
  }
}
