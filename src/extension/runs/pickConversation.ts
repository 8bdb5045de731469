import * as vscode from "vscode";
import { plural } from "../../core/json";
import { UserError } from "../../io/problem";
import type { Example } from "../../runs/findings/findings";
import { describeOutcome, nameOf } from "../../runs/findings/words";
import type { Run } from "../../runs/run";
import type { Conversation } from "../../runs/steps/stepIndex";
import { isFailure } from "../../runs/view/rows";
import { searchSteps } from "../../runs/view/search";
import { rowsIn, transcriptOf } from "../../runs/view/transcript";
import { pick, pickUnlessSole } from "../questions";
import { asText, inform } from "../ui";
import { cancellably, readWithProgress } from "./progress";

const MAX_MATCHES = 500;

export function failuresIn(run: Run, conversation: Conversation): number {
  return rowsIn(transcriptOf(run, conversation)).filter(isFailure).length;
}

/** `task failed · 12 calls · 3 failures` */
export function describeConversation(conversation: Conversation, failures: number): string {
  const facts = [
    describeOutcome(conversation),
    plural(conversation.calls, "call"),
    failures > 0 && plural(failures, "failure"),
  ];
  return facts.filter(Boolean).join(" · ");
}

/** Those with most failures come first. */
export async function pickConversation(run: Run): Promise<Conversation> {
  if (run.conversations.length === 0) {
    const why = run.hasSteps
      ? "no conversation yet"
      : "no steps, only its repaired and refused calls";
    throw new UserError(`${run.id} holds ${why}.`);
  }
  const items = run.conversations
    .map((conversation) => ({ conversation, failures: failuresIn(run, conversation) }))
    .sort((a, b) => b.failures - a.failures)
    .map(({ conversation, failures }) => ({
      conversation,
      label: asText(nameOf(conversation)),
      description: describeConversation(conversation, failures),
      detail: conversation.opening && asText(conversation.opening),
    }));
  const options = { matchOnDescription: true, matchOnDetail: true };
  return (await pickUnlessSole(items, "Which conversation?", options)).conversation;
}

/** Asks for a text, and then for one of the steps that hold it. */
export async function pickMatch(runs: readonly Run[]): Promise<Example | undefined> {
  const prompt = "Find a text in the messages, arguments and results of all runs.";
  const text = await vscode.window.showInputBox({ title: "Search Runs", prompt });
  if (!text?.trim()) return undefined;
  await readWithProgress(runs);
  const items: (vscode.QuickPickItem & { example: Example })[] = [];
  await cancellably("Searching runs", async (signal) => {
    for await (const { excerpt, ...example } of searchSteps(runs, text)) {
      const { run, conversation, step } = example;
      const detail = asText(`${step.tool ?? step.type} · ${nameOf(conversation)} · ${run.id}`);
      items.push({ example, label: asText(excerpt), detail });
      if (items.length === MAX_MATCHES || signal.aborted) break;
    }
  });
  if (items.length === 0) {
    const outlines = runs.filter(({ file }) => !file?.prompts).length;
    const why =
      outlines > 0
        ? ` ${outlines} of ${plural(runs.length, "run")} kept only the text of what failed.`
        : "";
    return void inform(`No step holds "${text}".${why}`);
  }
  const placeHolder =
    items.length === MAX_MATCHES ? `The first ${MAX_MATCHES} steps` : plural(items.length, "step");
  return (await pick(items, placeHolder, { matchOnDetail: true })).example;
}
