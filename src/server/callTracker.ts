import { randomUUID } from "node:crypto";
import type { Checked, CheckedCall } from "../check/call";
import { addTo, groupBy } from "../core/collections";
import { valueAt } from "../core/json";
import { hashJson } from "../json/hash";
import type { Absence, CallIdentity } from "../protocol";

/** What is remembered of a call from one version of its file to the next. */
interface Trace {
  id: number;
  /** A hash of all that is written for it. */
  whole: number;
  name: string | undefined;
  tool: string;
  /** A hash of its arguments. */
  sent: number;
  /** How many errors the file had when the call was last seen. */
  errors: number;
  absence: Absence | undefined;
}

/** Removed calls are remembered for an undo, or a cut and paste. */
const MAX_REMOVED = 100;

/**
 * Gives each call of one file an id that lasts through edits. Versions are compared by content,
 * since a reload, a formatter or a checkout replaces text with no regard for where a call begins.
 */
export class CallTracker {
  /** Tells its ids from those of another file, or of a server that has since restarted. */
  private readonly prefix = `${randomUUID().slice(0, 8)}.`;
  private nextId = 0;
  private traces: Trace[] = [];
  private version: Checked | undefined;
  private identities = new Map<CheckedCall, CallIdentity>();

  identify(file: Checked, call: CheckedCall): CallIdentity {
    this.advanceTo(file);
    const identity = this.identities.get(call);
    if (!identity) throw new Error("The call is from another version of the file.");
    return identity;
  }

  find(file: Checked, { id, name, index, count }: CallIdentity): CheckedCall | Absence {
    const { calls } = file;
    if (!id?.startsWith(this.prefix)) {
      const named = calls.filter((call) => name !== undefined && call.case?.name === name);
      // With a case added or removed, the same index would be some other call.
      const byIndex = calls.length === count ? calls[index] : undefined;
      return (named.length === 1 ? named[0] : byIndex) ?? "removed";
    }
    this.advanceTo(file);
    return (
      calls.find((call) => this.identities.get(call)?.id === id) ??
      this.traces.find((trace) => this.prefix + trace.id === id)?.absence ??
      "removed"
    );
  }

  /** Lets go of the last version's calls, which may be a whole log. */
  release(): void {
    this.version = undefined;
    this.identities = new Map();
  }

  private advanceTo(file: Checked): void {
    if (this.version === file) return;
    const { calls, findings } = file;
    const errors = findings.filter(({ severity }) => severity === "error").length;
    const now = calls.map((call) => traceOf(call, this.nextId++, errors));
    const successors = match(this.traces, now);
    for (const [earlier, later] of successors) later.id = earlier.id;

    // An absent call keeps its place, after the last one before it that is still there.
    const absent = new Map<Trace | undefined, Trace[]>();
    let anchor: Trace | undefined;
    let removed = 0;
    for (const trace of this.traces) {
      anchor = successors.get(trace) ?? anchor;
      if (successors.has(trace)) continue;
      trace.absence = trace.absence !== "removed" && errors > trace.errors ? "hidden" : "removed";
      if (trace.absence === "removed" && ++removed > MAX_REMOVED) continue;
      addTo(absent, anchor, trace);
    }
    const absentAfter = (trace: Trace | undefined): Trace[] => absent.get(trace) ?? [];
    this.traces = [
      ...absentAfter(undefined),
      ...now.flatMap((trace) => [trace, ...absentAfter(trace)]),
    ];

    const namesakes = groupBy(now, ({ name }) => name);
    this.version = file;
    this.identities = new Map(
      calls.map((call, index) => {
        const name = call.case?.name;
        const unique = namesakes.get(name)?.length === 1 ? name : undefined;
        const id = `${this.prefix}${now[index]?.id}`;
        return [call, { id, name: unique, index, count: calls.length }];
      }),
    );
  }
}

function traceOf(call: CheckedCall, id: number, errors: number): Trace {
  const sent = hashJson(call.arguments);
  const rest = call.case ? valueAt(call.record.value, call.path) : [call.id, call.name, call.model];
  const whole = hashJson(rest, sent);
  return { id, whole, name: call.case?.name, tool: call.name, sent, errors, absence: undefined };
}

/** What each earlier call has become, by the surest sign first. */
function match(earlier: readonly Trace[], later: readonly Trace[]): Map<Trace, Trace> {
  const successors = new Map<Trace, Trace>();
  const taken = new Set<Trace>();
  const pair = (before: Trace, after: Trace): void => {
    successors.set(before, after);
    taken.add(after);
  };

  /** Pairs, in order, the calls that share a key, where as many have it now as before. */
  const pairBy = (
    keyOf: (trace: Trace) => unknown,
    fits = (_a: Trace, _b: Trace) => true,
  ): void => {
    const candidates = groupBy(
      later.filter((trace) => !taken.has(trace)),
      keyOf,
    );
    for (const [key, group] of groupBy(
      earlier.filter((trace) => !successors.has(trace)),
      keyOf,
    )) {
      const others = key === undefined ? undefined : candidates.get(key);
      if (others?.length !== group.length) continue;
      for (const [at, before] of group.entries()) {
        const after = others[at];
        if (after && fits(before, after)) pair(before, after);
      }
    }
  };

  // Only their places tell copies apart, so the unchanged start and end of the file go first.
  const present = earlier.filter(({ absence }) => !absence);
  for (const [start, step] of [
    [0, 1],
    [-1, -1],
  ] as const) {
    for (let at: number = start; ; at += step) {
      const [before, after] = [present.at(at), later.at(at)];
      if (!before || before.whole !== after?.whole) break;
      if (successors.has(before) || taken.has(after)) break;
      pair(before, after);
    }
  }
  pairBy(({ whole }) => whole);
  pairBy(({ name }) => name);
  pairBy(({ tool, sent, absence }) => (absence === "removed" ? undefined : `${sent} ${tool}`));

  // What is left was edited if it lies after the same neighbour, and still resembles itself.
  const neighbours = new Map<Trace, Trace | "start">();
  for (const side of [earlier, later]) {
    let neighbour: Trace | "start" = "start";
    for (const trace of side) {
      neighbour = successors.get(trace) ?? (taken.has(trace) ? trace : neighbour);
      if (trace.absence !== "removed") neighbours.set(trace, neighbour);
    }
  }
  pairBy(
    (trace) => neighbours.get(trace),
    (a, b) => a.sent === b.sent || (a.tool === b.tool && a.name === b.name),
  );
  return successors;
}
