import { stat } from "node:fs/promises";
import * as vscode from "vscode";
import { isObject, parseJson } from "../../core/json";
import { UserError } from "../../io/problem";
import type { CallsRef } from "../../protocol";
import { EVENT_TYPES } from "../../runs/eventFormat";
import type { IndexedEvent } from "../../runs/eventGroup";
import { type Step, stepAt } from "../../runs/steps/stepIndex";
import { isClipped } from "../../runs/steps/stepWriter";
import type { StepAction } from "../../runs/view/protocol";
import type { Transcript } from "../../runs/view/transcript";
import type { LanguageServer } from "../client";
import { inform } from "../ui";
import { openEvent, openLine } from "./eventDocuments";

const COMMANDS = {
  test: "toolmend.server.createTests",
  fixture: "toolmend.server.saveFixture",
  schema: "toolmend.server.openSchema",
} as const;

export async function actOnStep(
  server: LanguageServer,
  transcript: Transcript,
  { is, step: wanted }: StepAction,
): Promise<unknown> {
  const step = stepAt(transcript.conversation, wanted);
  if (!step) return undefined;
  if (is === "source") return openSource(transcript, step);
  return server.run(COMMANDS[is], await refTo(transcript, step, is !== "schema"));
}

/** The event of a call that was repaired or refused. */
export function eventOf(
  transcript: Transcript,
  { event, at, type }: Step,
): IndexedEvent | undefined {
  const { log } = transcript.run;
  if (!isEpisode(transcript)) return event === undefined ? undefined : log.index.byId.get(event);
  for (const group of type === "call" ? log.groups : []) {
    const place = group.events.find((own) => own === at);
    if (place) return { group, place };
  }
  return undefined;
}

export function lineRef(path: string, line: number, text: string): CallsRef {
  return { uri: vscode.Uri.file(path).toString(), lines: [{ line, text }] };
}

function isEpisode({ run, conversation }: Transcript): boolean {
  return run.steps.index.get(conversation.id) !== conversation;
}

/** Only an event's call is ever checked, so any other is put in an event's place. */
async function refTo(
  transcript: Transcript,
  step: Step,
  needsArguments: boolean,
): Promise<CallsRef> {
  const { log, steps } = transcript.run;
  const event = eventOf(transcript, step);
  if (event?.place.captured || isEpisode(transcript)) {
    const at = event?.place ?? step.at;
    const [text = ""] = await log.linesAt([at]);
    const line = parseJson(text);
    const call = isObject(line) ? (line.next ?? { tool: step.tool, arguments: "" }) : undefined;
    return lineRef(
      log.path,
      at.line,
      event?.place.captured ? text : JSON.stringify({ type: EVENT_TYPES.repaired, call }),
    );
  }
  const [own, output] = await transcript.read([step, ...(step.output ? [step.output] : [])]);
  const sent = own?.arguments ?? output?.arguments ?? "";
  if (needsArguments && isClipped(sent))
    throw new UserError(
      "The run holds only a part of these arguments, and Toolmend never makes up the rest.",
    );
  const { tool, namespace, schemaId, reply, cutOff } = step;
  const masked = own?.masked || (own?.arguments === undefined && output?.masked);
  const call = { tool, namespace, schemaId, model: reply?.model, arguments: sent, cutOff, masked };
  return lineRef(steps.path, step.at.line, JSON.stringify({ type: EVENT_TYPES.repaired, call }));
}

/** Its line in the log that was imported, or else in the run. */
async function openSource(transcript: Transcript, step: Step): Promise<void> {
  const { run } = transcript;
  if (isEpisode(transcript)) return openEvent(run, step.at);
  const [, name, line] = /^(.*):(\d+)$/s.exec(step.origin ?? "") ?? [];
  const source = run.file?.sources.find((log) => log.name === name);
  const size = source?.path && (await stat(source.path).catch(() => undefined))?.size;
  // A log that has only grown keeps its lines. A packed one is smaller than its text.
  if (source?.path && typeof size === "number" && size >= source.bytes)
    return openLine(source.path, Number(line));
  if (source)
    inform(
      `Line ${line} of ${name} cannot be opened: that log is packed, has changed or is gone. This is the run's copy.`,
    );
  return openLine(run.steps.path, step.at.line);
}
