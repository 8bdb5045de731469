import * as vscode from "vscode";
import { causeOf } from "../../io/problem";
import { CallRequest } from "../../protocol";
import type { IndexedEvent } from "../../runs/eventGroup";
import type { Example, FailureGroup } from "../../runs/findings/findings";
import { headline, nameOf } from "../../runs/findings/words";
import { isOnlyObserved } from "../../runs/follow/summary";
import { html, type MarkupPart } from "../../runs/report/markup";
import { stepAt } from "../../runs/steps/stepIndex";
import { conversationPage, firstFailureIn, viewOf } from "../../runs/view/conversationPage";
import { episodeOf } from "../../runs/view/episode";
import type { FromPage, PageAnswer, PageQuestion, ToPage, View } from "../../runs/view/protocol";
import { rowHtml } from "../../runs/view/rowHtml";
import type { StepRow } from "../../runs/view/rows";
import {
  readRows,
  rowsIn,
  type Transcript,
  textWith,
  transcriptOf,
} from "../../runs/view/transcript";
import type { SuggestionAction } from "../../suggest/actions";
import { forEvent } from "../../suggest/reportSection";
import type { Services } from "../services";
import { asText, showFailure, tickStep } from "../ui";
import { pickConversation } from "./pickConversation";
import { actOnStep, eventOf, lineRef } from "./stepActions";

/** What the page was opened on. */
interface Subject {
  example: Example;
  /** The finding whose examples it leads through. */
  among?: { finding: FailureGroup; examples: Example[] };
}

interface Shown {
  view: View;
  transcript?: Transcript;
  rows: StepRow[];
}

const SETTLE_MS = 300;
const SEARCHED_AT_ONCE = 500;

/** The page of one conversation. It follows a live run, and the next conversation takes its place. */
export class Conversations implements vscode.Disposable {
  shown: Shown | undefined;
  private panel: vscode.WebviewPanel | undefined;
  private subject: Subject | undefined;
  private timer: NodeJS.Timeout | undefined;
  private readonly listener: vscode.Disposable;
  /** A file that is replaced is read into new objects, and so gets a new key. */
  private readonly keys = new WeakMap<object, string>();
  private keyCount = 0;

  constructor(
    private readonly services: Pick<Services, "store" | "server" | "suggestions" | "trials">,
  ) {
    this.listener = services.store.onChanged(() => this.updateSoon());
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.listener.dispose();
    this.panel?.dispose();
  }

  /** Opens on the example's step, or else on the first failure. With `takesFocus`, the keyboard goes there. */
  show(example: Example, takesFocus = true): Promise<void> {
    return this.open({ example }, takesFocus);
  }

  /** Opens on its first example, and leads through the others. */
  async showFinding(finding: FailureGroup | undefined, takesFocus = true): Promise<void> {
    const examples = finding?.examples() ?? [];
    const [example] = examples;
    if (finding && example) await this.open({ example, among: { finding, examples } }, takesFocus);
  }

  async receive(message: FromPage | SuggestionAction): Promise<unknown> {
    const { subject, shown, services } = this;
    if (!subject || !shown) return undefined;
    const { run } = subject.example;
    switch (message.is) {
      case "ready":
        return this.post({ view: shown.view });
      case "load":
      case "search": {
        // Where the file has changed, the next update draws the page anew.
        const answer =
          message.key === shown.view.key &&
          (await this.answer(message).catch(() => false as const));
        return this.post({ id: message.id, answer: answer || {} });
      }
      case "try":
      case "suggestion-events":
        return services.trials.act([run], message);
      case "report":
        return vscode.commands.executeCommand("toolmend.runs.report", { is: "run", run });
      case "example":
        return this.turn(subject, message.by);
      case "conversation":
      case "pick-conversation": {
        const conversation =
          "id" in message ? run.steps.index.get(message.id) : await pickConversation(run);
        return conversation && this.show({ run, conversation });
      }
      default:
        return shown.transcript && actOnStep(services.server, shown.transcript, message);
    }
  }

  async answer(question: PageQuestion): Promise<PageAnswer> {
    const { transcript, rows = [] } = this.shown ?? {};
    if (!transcript) return {};
    if (question.is === "search") return { steps: await matching(transcript, rows, question.text) };
    const { run } = transcript;
    const wanted = new Set(question.steps);
    const read = await readRows(
      transcript,
      rows.filter(({ step }) => wanted.has(step.step)),
    );
    const suggested = this.services.suggestions.known([run]);
    const remediesFor = ({ step }: StepRow): MarkupPart => {
      const event = eventOf(transcript, step);
      return suggested && event && forEvent(suggested, event);
    };
    const options = { observed: isOnlyObserved(run), hasActions: true, remediesFor };
    return { html: Object.fromEntries(read.map((row) => [row.step.step, rowHtml(row, options)])) };
  }

  private async open(subject: Subject, takesFocus: boolean): Promise<void> {
    tickStep("sawFailure");
    this.subject = subject;
    const { example } = subject;
    void this.services.store.follow(example.run);
    const shown = await this.draw(subject);
    if (this.subject !== subject) return;
    const atEvent = shown.rows.find(({ step }) => step.at === example.event?.place);
    shown.view.focus = example.step?.step ?? atEvent?.step.step ?? firstFailureIn(shown.rows);
    this.shown = shown;
    this.panel ??= this.createPanel(takesFocus);
    const { conversation } = shown.transcript ?? {};
    this.panel.title = asText(
      conversation ? `${nameOf(conversation)}: ${example.run.id}` : example.run.id,
    );
    this.panel.reveal(undefined, !takesFocus);
    await this.post({ view: shown.view });
  }

  private turn({ example, among }: Subject, by: number): Promise<void> | undefined {
    const { examples = [] } = among ?? {};
    const next = examples.at((indexOf(example, examples) + by) % examples.length);
    return next && this.open({ example: next, among }, true);
  }

  private createPanel(takesFocus: boolean): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      "toolmend.conversation",
      "Conversation",
      { viewColumn: vscode.ViewColumn.Active, preserveFocus: !takesFocus },
      { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [] },
    );
    panel.webview.html = conversationPage("Conversation");
    panel.webview.onDidReceiveMessage((message) => this.receive(message).catch(showFailure));
    panel.onDidChangeViewState(() => this.updateSoon());
    panel.onDidDispose(() => {
      [this.panel, this.subject, this.shown] = [undefined, undefined, undefined];
    });
    return panel;
  }

  private async post(message: ToPage): Promise<void> {
    await this.panel?.webview.postMessage(message);
  }

  private updateSoon(): void {
    if (!this.panel?.visible) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.update().catch(showFailure);
    }, SETTLE_MS);
  }

  private async update(): Promise<void> {
    const { subject } = this;
    const drawn = subject && (await this.draw(subject));
    const before = this.shown?.view;
    if (!drawn || !before || this.subject !== subject) return;
    const { view } = drawn;
    // The page may not have loaded yet, and is then still to go to its step.
    this.shown = { ...drawn, view: { ...view, focus: before.focus } };
    if (view.key !== before.key) await this.post({ view: this.shown.view });
    else if (JSON.stringify(this.shown.view) !== JSON.stringify(before)) await this.post({ view });
  }

  private async draw({ example, among }: Subject): Promise<Shown> {
    const transcript = await this.transcriptFor(example).catch(
      (error: unknown) => `It cannot be read: ${causeOf(error)}.`,
    );
    if (typeof transcript === "string") {
      return {
        rows: [],
        view: { key: transcript, head: html`<p>${transcript}</p>`.source, strip: "", rows: [] },
      };
    }
    const rows = rowsIn(transcript);
    const pager = among && {
      headline: headline(among.finding),
      index: indexOf(example, among.examples),
      count: among.examples.length,
    };
    const view = viewOf(transcript, rows, { hasActions: true, example: pager });
    // A suggestion that comes later, or goes, changes the rows of its calls.
    const remedies = this.services.suggestions.known([example.run])?.suggestions.length;
    for (const [at, row] of view.rows.entries())
      if (rows[at]?.step.summary) row.version += ` ${remedies}`;
    const identity = example.conversation
      ? transcript.conversation
      : (asItIsNow(example)?.place ?? example);
    if (!this.keys.has(identity)) this.keys.set(identity, String(++this.keyCount));
    return { transcript, rows, view: { ...view, key: this.keys.get(identity) ?? "" } };
  }

  /** Or else why there is none. */
  private async transcriptFor(example: Example): Promise<Transcript | string> {
    const { run, conversation: opened, step } = example;
    if (opened) {
      const conversation = run.steps.index.get(opened.id);
      const isSame =
        conversation &&
        (!step ||
          stepAt(conversation, step.step)?.digest === step.digest ||
          !stepAt(conversation, step.step));
      return run.exists && isSame
        ? transcriptOf(run, conversation)
        : `This conversation is no longer in ${run.id}.`;
    }
    const event = asItIsNow(example);
    if (!event) return `This event is no longer in ${run.id}.`;
    return episodeOf(run, event, async (text, { line }) => {
      const view = await this.services.server.request(
        CallRequest,
        lineRef(run.log.path, line, text),
      );
      return view?.preview.shows === "diff" ? view.preview.repaired : undefined;
    });
  }
}

function indexOf({ step, event }: Example, examples: readonly Example[]): number {
  return examples.findIndex((other) =>
    step ? other.step === step : other.event?.place === event?.place,
  );
}

async function matching(
  transcript: Transcript,
  rows: readonly StepRow[],
  text: string,
): Promise<number[]> {
  const steps: number[] = [];
  for (let start = 0; start < rows.length; start += SEARCHED_AT_ONCE) {
    for (const { step, own, output } of await readRows(
      transcript,
      rows.slice(start, start + SEARCHED_AT_ONCE),
    )) {
      if (textWith(own, text) ?? textWith(output, text)) steps.push(step.step);
    }
  }
  return steps;
}

/** A file that was replaced has been indexed afresh. */
function asItIsNow({ run, event }: Example): IndexedEvent | undefined {
  if (!event || run.log.groups.includes(event.group)) return event;
  const known = event.place;
  for (const group of run.log.groups) {
    const place = group.events.find(
      ({ offset, length, time }) =>
        offset === known.offset && length === known.length && time === known.time,
    );
    if (place) return { group, place };
  }
  return undefined;
}
