import type { ToolCall } from "../../../core/types";
import type { Verdict } from "../../../core/verdict";
import { valueText } from "../../../formats/content";
import type { Entry } from "../../../runs/capturedCall";
import { UNKNOWN } from "../../../runs/detailLine";
import type { RunWriter } from "../../../runs/runWriter";
import type { WorkerCounters } from "../../../runs/workerCounters";
import type { CheckedCall } from "../../call";
import { previewOf } from "../../explain";
import { tokensNear } from "./callTokens";

/** All that a run needs of a call. It keeps nothing of its record, which may be a hundred times as long. */
export interface HeldCall {
  writer: RunWriter;
  worker: WorkerCounters;
  call: ToolCall;
  model: string;
  /** Undefined if it was not checked. */
  checked: (Entry & { prepared: Verdict }) | undefined;
  origin: string;
  /** Of its reply. A later request that quotes a call does not say when it was made, or at what cost. */
  at: number | undefined;
  tokens: number | undefined;
}

export function toHeld(
  found: CheckedCall,
  { writer, worker }: Pick<HeldCall, "writer" | "worker">,
  { origin, time, isOwnTime }: { origin: string; time: number | undefined; isOwnTime: boolean },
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
          time,
          origin,
          repaired: verdict.outcome === "repaired" ? repairedText(found) : undefined,
        };
  const at = isOwnTime && !isQuoted ? time : undefined;
  const tokens = !turn && !isQuoted ? tokensNear(found) : undefined;
  const held = { writer, worker, call, model, checked, origin, at, tokens };
  // The arguments are kept as sent and as parsed.
  return { held, length: 2 * valueText(sent).length + (description?.length ?? 0) };
}

function repairedText(call: CheckedCall): string | undefined {
  const preview = previewOf(call);
  return preview.shows === "diff" ? preview.repaired : undefined;
}
