import { setMaxListeners } from "node:events";
import { rmSync } from "node:fs";
import { RawJson } from "../apis/rawJson";
import { groupBy } from "../core/collections";
import type { Settings } from "../core/types";
import { causeOf, UserError } from "../io/problem";
import { type End, endCounts } from "../runs/resent";
import type { Endpoint } from "./endpoint";
import type { LoggedRequest } from "./findRequests";
import { describeChange, type Plan, type Side } from "./plan";
import { ReplayRun } from "./replayRun";
import { changedBody } from "./request";

export interface ReplayOptions {
  runsFolder: string;
  settings: Settings;
  /** The runs' steps hold the text of the replies. */
  prompts?: boolean;
  concurrency: number;
  /** For each request, from sending it to the end of its reply. */
  timeoutSeconds?: number;
  /** Ends the replay, which keeps the replies that it has. */
  signal: AbortSignal;
  /** At each answer, and twice a second. `share` goes from 0 to 1. */
  onProgress(text: string, share: number): void;
}

export interface Replayed {
  /** The baseline's comes first. There are none if no reply came. */
  runs: ReplayRun[];
  /** How many requests failed, by cause, the most common first. */
  failures: { cause: string; count: number }[];
  /** Set where an endpoint was given up on before all was sent. */
  gaveUp: GaveUp | undefined;
  /** Requests that were not sent, or were under way, when the replay was stopped. */
  unanswered: number;
}

interface GaveUp {
  endpoint: Endpoint;
  why: "key" | "quota" | "busy" | "no-reply";
}

type RecordedSide = Side & { run: ReplayRun };

/** One sample of one request, which goes to each side. */
interface Job {
  logged: LoggedRequest;
  sample: number;
}

export const DEFAULT_CONCURRENCY = 4;
/** As long as the providers' own clients wait. */
const DEFAULT_TIMEOUT_SECONDS = 600;

/** After so many failures with no reply, the URL or the model's name may be wrong. */
const MAX_FIRST_FAILURES = 5;
/** They reject one request, as for its length. That costs nothing, and the next may be taken. */
const REJECTIONS: readonly unknown[] = [400, 413, 422];

/** Sends the plan's requests and records the replies, a run for each side. */
export async function replay(plan: Plan, options: ReplayOptions): Promise<Replayed> {
  const { timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = options;
  const sides = startSides(plan, options);
  const total = plan.requests.length * plan.samples * sides.length;
  const stopping = new AbortController();
  const signal = AbortSignal.any([options.signal, stopping.signal]);
  // Replies that are under way are paid for, so giving up ends only the waits.
  const givingUp = new AbortController();
  const waitSignal = AbortSignal.any([signal, givingUp.signal]);
  setMaxListeners(0, signal, waitSignal);
  const jobs = jobsOf(plan);
  const underWay = new Set<Promise<unknown>>();
  let done = 0;
  let gaveUp: GaveUp | undefined;

  function showProgress(): void {
    const busy = sides.find(({ endpoint }) => endpoint.pace.waitMs > 0)?.endpoint;
    const wait = busy
      ? ` ${busy.host} is busy: waiting ${Math.ceil(busy.pace.waitMs / 1000)} s.`
      : "";
    options.onProgress(`${done} of ${total} answered.${wait}`, done / total);
  }

  /** Undefined if the replay was stopped first. */
  async function send(side: RecordedSide, { logged, sample }: Job): Promise<End | undefined> {
    const { endpoint, run } = side;
    const body = changedBody(logged, side.change);
    // With one seed, every sample would be the same reply.
    if (typeof body.seed === "number") body.seed += sample;
    else if (body.seed instanceof RawJson && /^\d+$/.test(body.seed.text))
      body.seed = new RawJson(`${BigInt(body.seed.text) + BigInt(sample)}`);
    const request = endpoint.requestFor(logged.api, body);
    const answer = await endpoint
      .ask(request, { signal, waitSignal }, timeoutSeconds)
      .catch(() => undefined);
    if (!answer) return undefined;
    const end = run.add(request, answer, endpoint.host, logged.origin);
    if (answer.is === "failure" && answer.fault && answer.fault !== "gateway") {
      gaveUp ??= { endpoint, why: answer.fault };
      givingUp.abort();
    }
    done++;
    showProgress();
    return end;
  }

  /** Errors come faster than replies. So those under way are awaited, and may show that a side works. */
  async function sendUnlessGivenUp(side: RecordedSide, job: Job): Promise<End | undefined> {
    while (underWay.size > 0 && sides.some(seemsDown)) await Promise.race(underWay);
    const down = sides.find(seemsDown);
    const isLockedOut = down?.run.failures.every(({ status }) => status === 403);
    if (down) gaveUp ??= { endpoint: down.endpoint, why: isLockedOut ? "key" : "no-reply" };
    if (gaveUp) return undefined;
    const sending = send(side, job).finally(() => underWay.delete(sending));
    underWay.add(sending);
    return sending;
  }

  async function work(): Promise<void> {
    for (const job of jobs) {
      const replies = new Map<ReplayRun, End>();
      const inTurn = sides.toSorted((a, b) => Number(onlyFails(b)) - Number(onlyFails(a)));
      for (const side of inTurn) {
        const end = await sendUnlessGivenUp(side, job);
        if (!end) return;
        if (end !== "failed") {
          replies.set(side.run, end);
        } else if (onlyFails(side) && side !== inTurn.at(-1)) {
          // A reply of the other side would be paid for, and compared with nothing.
          done++;
          break;
        }
      }
      if (replies.size === sides.length) for (const [run, end] of replies) run.addPaired(end);
    }
  }

  const ticking = setInterval(showProgress, 500);
  try {
    await Promise.all(Array.from({ length: options.concurrency }, work));
  } finally {
    clearInterval(ticking);
    stopping.abort();
    for (const { run } of sides) run.finish();
  }
  const runs = sides.map(({ run }) => run);
  const failures = [
    ...groupBy(
      runs.flatMap((run) => run.failures),
      ({ cause }) => cause,
    ),
  ]
    .map(([cause, { length }]) => ({ cause, count: length }))
    .sort((a, b) => b.count - a.count);
  const outcome = { failures, gaveUp, unanswered: total - done };
  if (runs.some((run) => run.hasReply)) return { runs, ...outcome };
  for (const { folder } of runs) rmSync(folder, { recursive: true });
  return { runs: [], ...outcome };
}

/** Why requests failed, and why the rest were not sent. */
export function describeFailures({ failures, gaveUp }: Replayed): string[] {
  const lines = failures.slice(0, 3).map(({ cause, count }) => `${count} failed (${cause}).`);
  if (!gaveUp) return lines;
  const { endpoint, why } = gaveUp;
  const fault = {
    key: endpoint.hasKey ? "rejects the key" : "wants a key",
    quota: "says that the account has run out",
    busy: "takes no more requests for now",
    "no-reply": "gave no reply",
  }[why];
  return [`Stopped, since ${endpoint.shown} ${fault}.`, ...lines];
}

function startSides(plan: Plan, { runsFolder, settings, prompts }: ReplayOptions): RecordedSide[] {
  const time = new Date().toISOString().replace(/[-:]|\..*/g, "");
  const start = (name: string, change?: string, baseline?: string): ReplayRun => {
    const { requests, samples } = plan;
    const resent = {
      change,
      baseline,
      requests: requests.length,
      samples,
      ends: endCounts(() => 0),
      paired: plan.baseline && endCounts(() => 0),
    };
    try {
      return new ReplayRun(runsFolder, `${name}-${time}`, resent, settings, prompts);
    } catch (error) {
      throw new UserError(`Cannot write a run folder in ${runsFolder}: ${causeOf(error)}.`);
    }
  };
  if (!plan.baseline) return [{ ...plan, run: start("replay", describeChange(plan)) }];
  const run = start("replay-baseline");
  return [
    { endpoint: plan.baseline, change: {}, run },
    { ...plan, run: start("replay-changed", describeChange(plan), run.id) },
  ];
}

/** Every request is sent once before any is sent twice. */
function* jobsOf({ requests, samples }: Plan): Generator<Job> {
  for (let sample = 0; sample < samples; sample++)
    for (const logged of requests) yield { logged, sample };
}

function onlyFails({ run }: RecordedSide): boolean {
  return !run.hasReply && run.failures.length >= MAX_FIRST_FAILURES;
}

function seemsDown({ run }: RecordedSide): boolean {
  return (
    !run.hasReply &&
    run.failures.filter(({ status }) => !REJECTIONS.includes(status)).length >= MAX_FIRST_FAILURES
  );
}
