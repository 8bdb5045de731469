import * as vscode from "vscode";
import { fileNameFor } from "../io/printable";
import { causeOf, UserError } from "../io/problem";
import type { CallIdentity, CallsRef, CallView, ServerCommands } from "../protocol";
import { CallRequest, FollowRequest } from "../protocol";
import { offerAccept } from "./acceptOffer";
import type { LanguageServer } from "./client";
import { previewColumn } from "./previewColumn";
import { inform, tickStep } from "./ui";

const SCHEME = "toolmend-preview";
/** JSON that wraps, so that a change late in a long line is in view. */
const OUTCOME_LANGUAGE = "toolmend-outcome";
const GONE = "The call is no longer in its file.";

type PreviewSide = "message" | "sent" | "repaired" | "pinned" | "now";

/** The call that a preview follows. */
interface Previewed {
  ref: CallsRef & { identity: CallIdentity };
  /** As it was last shown. */
  view: CallView;
  uris: Map<string, vscode.Uri>;
}

/** Read-only documents that show one call and follow edits to it and to its tools. */
export class Previews implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly subjects: Previewed[] = [];
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly disposable: vscode.Disposable;
  private offer: { subject: Previewed; withdraw(): void } | undefined;

  constructor(private readonly server: LanguageServer) {
    this.disposable = vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.workspace.onDidRenameFiles(({ files }) => {
        for (const { oldUri, newUri } of files) this.move(oldUri.toString(), newUri.toString());
      }),
      server.onChanged((uris) => {
        for (const subject of this.subjects) {
          if (uris === "all" || uris.includes(subject.ref.uri)) this.refresh(subject);
        }
      }),
    );
  }

  dispose(): void {
    this.offer?.withdraw();
    this.disposable.dispose();
  }

  /** The retry message of a refused call, or a diff of a repaired one. */
  async showOutcome(ref: CallsRef): Promise<void> {
    const view = await this.viewAt(ref);
    if (view.preview.shows === "nothing") return inform(view.preview.why);
    const subject = this.track(ref, view);
    const options = { preserveFocus: true, preview: true };
    if (view.preview.shows === "message") {
      const viewColumn = await previewColumn(isPreview);
      await vscode.window.showTextDocument(this.uriOf(subject, "message"), {
        ...options,
        viewColumn,
      });
    } else {
      await this.showDiff(subject, "sent", "repaired", options);
    }
    tickStep("previewed");
  }

  /** Shows a drifted pin beside what happens now, and offers to accept that. */
  async reviewPin(ref: CallsRef): Promise<void> {
    const view = await this.viewAt(ref);
    if (view.pin.state !== "drifted") {
      return inform(view.pin.state === "holds" ? "This pin holds." : "This call has no pin.");
    }
    const subject = this.track(ref, view);
    this.offer?.withdraw();
    const now = await this.showDiff(subject, "pinned", "now", {});
    if (view.pin.canWrite) this.offer = { subject, withdraw: offerAccept(now) };
  }

  /** The call of a pin's diff, and what that diff shows. */
  reviewOf(uri: vscode.Uri): ServerCommands["toolmend.server.pin"] | undefined {
    const subject = this.subjectOf(uri);
    if (!subject) return undefined;
    const { expected, actual } = subject.view.pin;
    return { ...subject.ref, reviewed: { expected, actual } };
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const subject = this.subjectOf(uri);
    if (!subject) return GONE;
    try {
      const found = await this.server.request(FollowRequest, subject.ref);
      const isDrifted =
        typeof found === "string" ? found === "hidden" : found.pin.state === "drifted";
      if (!isDrifted) this.withdrawOffer(subject);
      if (found === "removed") return GONE;
      // While a half-typed edit hides the call, its last outcome stays.
      if (found !== "hidden") {
        subject.view = found;
        subject.ref.identity = found.identity;
      }
      return textOf(subject.view, new URLSearchParams(uri.query).get("side") as PreviewSide);
    } catch (error) {
      this.withdrawOffer(subject);
      return causeOf(error);
    }
  }

  private async viewAt(ref: CallsRef): Promise<CallView> {
    const view = await this.server.request(CallRequest, ref);
    if (!view) throw new UserError(ref.identity ? GONE : "Put the cursor on a tool call first.");
    // The hover whose link was clicked would cover the preview. Older editors lack this command.
    vscode.commands.executeCommand("editor.action.hideHover").then(undefined, () => undefined);
    return view;
  }

  /** Returns the address of its right side. */
  private async showDiff(
    subject: Previewed,
    left: PreviewSide,
    right: PreviewSide,
    options: vscode.TextDocumentShowOptions,
  ): Promise<vscode.Uri> {
    const uris = [this.uriOf(subject, left), this.uriOf(subject, right)] as const;
    for (const uri of uris) {
      const document = await vscode.workspace.openTextDocument(uri);
      await vscode.languages.setTextDocumentLanguage(document, OUTCOME_LANGUAGE);
    }
    const title = `${nameOf(subject.view)}: ${left} ↔ ${right}`;
    const viewColumn = await previewColumn(isPreview);
    await vscode.commands.executeCommand("vscode.diff", ...uris, title, { ...options, viewColumn });
    return uris[1];
  }

  private withdrawOffer(subject: Previewed): void {
    if (this.offer?.subject === subject) this.offer.withdraw();
  }

  private subjectOf(uri: vscode.Uri): Previewed | undefined {
    return this.subjects.find(({ uris }) => uris.has(uri.toString()));
  }

  private track({ uri, lines }: CallsRef, view: CallView): Previewed {
    const { identity } = view;
    const known = this.subjects.find(({ ref }) => ref.identity.id === identity.id);
    const subject = known ?? { ref: { uri, lines, identity }, view, uris: new Map() };
    if (known) {
      known.view = view;
      this.refresh(known);
    } else {
      this.subjects.push(subject);
    }
    return subject;
  }

  private uriOf(subject: Previewed, side: PreviewSide): vscode.Uri {
    const extension = side === "message" ? "retry-message" : `${side}.json`;
    const uri = vscode.Uri.from({
      scheme: SCHEME,
      path: `/${nameOf(subject.view)}.${extension}`,
      query: `call=${this.subjects.indexOf(subject)}&side=${side}`,
    });
    subject.uris.set(uri.toString(), uri);
    return uri;
  }

  private refresh({ uris }: Previewed): void {
    for (const uri of uris.values()) this.changed.fire(uri);
  }

  /** `from` may be a folder. */
  private move(from: string, to: string): void {
    for (const subject of this.subjects) {
      const { ref } = subject;
      if (ref.uri !== from && !ref.uri.startsWith(`${from}/`)) continue;
      ref.uri = to + ref.uri.slice(from.length);
      this.refresh(subject);
    }
  }
}

function isPreview({ input }: vscode.Tab): boolean {
  if (input instanceof vscode.TabInputTextDiff) return input.modified.scheme === SCHEME;
  return input instanceof vscode.TabInputText && input.uri.scheme === SCHEME;
}

function textOf({ preview, pin }: CallView, side: PreviewSide): string {
  if (side === "pinned") return pin.expected;
  if (side === "now") return pin.actual;
  if (preview.shows === "nothing") return preview.why;
  if (preview.shows === "message") return side === "sent" ? "" : preview.message;
  return side === "message"
    ? "This call is now repaired, so the model gets no retry message."
    : preview[side];
}

function nameOf({ title }: CallView): string {
  return fileNameFor(title, "call");
}
