import { writeJson } from "../../../core/json";
import type { ToolCall } from "../../../core/types";
import type { Verdict } from "../../../core/verdict";
import type { Result } from "../../../formats/results";
import { UNKNOWN } from "../../../runs/detailLine";
import { Follower } from "../../../runs/follow/follower";
import type { Entry, RunWriter, WorkerCounters } from "../../../runs/runWriter";
import type { CheckedCall } from "../../call";
import { addSavings, type Savings } from "../savings";
import { tokensNear } from "./callTokens";
import type { TimelineStep } from "./timeline";

/** All that a run needs of a call. It keeps nothing of its record, which may be a hundred times as long. */
export interface HeldCall extends Destination {
  id: string | undefined;
  call: ToolCall;
  model: string;
  /** Undefined if it was not checked. */
  checked: (Entry & { prepared: Verdict }) | undefined;
  result: Result | undefined;
  /** Of its reply. A later request that quotes a call does not say when it was made, or at what cost. */
  at: number | undefined;
  tokens: number | undefined;
}

interface Destination {
  writer: RunWriter;
  worker: WorkerCounters;
}

export function toHeld(
  found: CheckedCall,
  destination: Destination,
  place: { origin: string; time: number | undefined; isOwnTime: boolean },
): { held: HeldCall; length: number } {
  const { id, name, sentName, namespace, truncated, cutOff, inText, asLogged, rejection } = found;
  const { arguments: sent, model = UNKNOWN, verdict, definition, turn, isQuoted } = found;
  const flags = { truncated, cutOff, inText, asLogged, rejection, masked: found.masked };
  const call = { id, name, sentName, namespace, arguments: sent, ...flags };
  const { description, inputSchema, strict } = definition ?? {};
  const checked =
    verdict.outcome === "unchecked"
      ? undefined
      : {
          call,
          model,
          prepared: verdict,
          tool: definition &&
            inputSchema && {
              name: definition.name,
              namespace: definition.namespace,
              description,
              inputSchema,
              strict,
            },
          toolNames: found.toolNames,
          settings: found.options,
          time: place.time,
          origin: place.origin,
        };
  const held = {
    ...destination,
    id,
    call,
    model,
    checked,
    result: found.result,
    at: place.isOwnTime && !isQuoted ? place.time : undefined,
    tokens: turn && turn.session === undefined && !isQuoted ? tokensNear(found) : undefined,
  };
  const text = typeof sent === "string" ? sent : (writeJson(sent) ?? "");
  // The arguments are kept as sent and as parsed.
  return { held, length: 2 * text.length + (description?.length ?? 0) };
}

/** Writes one conversation's calls, and what followed each. It pauses after each call. */
export function* writeConversation(
  steps: readonly TimelineStep<HeldCall>[],
  savings: Savings,
): Generator<void> {
  const writer = steps.find(({ calls }) => calls.length > 0)?.calls[0]?.writer;
  if (!writer) return;
  const follower = new Follower(writer);
  for (const { turn, calls, isResumed } of steps) {
    if (isResumed) follower.end();
    const seen = { tokens: turn.tokens ?? calls[0]?.tokens, at: calls.at(-1)?.at };
    follower.enter(seen);
    for (const { worker, call, model, checked, result } of calls) {
      if (checked) {
        const followed = follower.add(worker, checked, seen);
        if (result) follower.addResult(followed, result);
        addSavings(savings, checked.prepared, result);
      } else {
        writer.addUnchecked(worker, model, call.name);
        follower.addUnchecked(call, seen);
      }
      yield;
    }
    // To the agent, a call left in the text was the model's answer.
    if (turn.isFinished && calls.every(({ call }) => call.inText)) follower.end();
  }
  follower.settle();
}
