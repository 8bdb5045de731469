import { basename } from "node:path";
import {
  MessageType,
  ShowMessageNotification,
  type ShowMessageParams,
  ShowMessageRequest,
  type TextEdit,
} from "vscode-languageserver";
import type { FileChange } from "../generate/configEdits";
import { createNew } from "../generate/newFile";
import { printable, withoutLinks } from "../io/printable";
import { causeOf, UserError } from "../io/problem";
import { SaveNotification } from "../protocol";
import type { CheckedDocument } from "./file";
import type { Session } from "./session";
import { uriOf } from "./uris";

// What a command asks of the editor.

export function showMessage(
  { connection, client }: Session,
  level: "Info" | "Warning" | "Error",
  text: string,
): void {
  const params: ShowMessageParams = {
    type: MessageType[level],
    message: withoutLinks(printable(text)),
  };
  if (client.hasExtension && level !== "Info") {
    // VS Code shows only the first line of a message that has no button.
    connection
      .sendRequest(ShowMessageRequest.type, { ...params, actions: [{ title: "OK" }] })
      .catch(() => undefined);
  } else {
    void connection.sendNotification(ShowMessageNotification.type, params);
  }
}

/** Resolves with the button that was clicked, or with nothing once the message is dismissed. */
export async function ask<Answer extends string>(
  { connection }: Session,
  level: "Info" | "Warning",
  text: string,
  answers: readonly Answer[],
): Promise<Answer | undefined> {
  const clicked = await connection.sendRequest(ShowMessageRequest.type, {
    type: MessageType[level],
    message: withoutLinks(printable(text)),
    actions: answers.map((title) => ({ title })),
  });
  return answers.find((title) => title === clicked?.title);
}

export function tellFailure(session: Session, error: unknown): void {
  const path = error instanceof Error && "path" in error ? `Cannot write ${error.path}: ` : "";
  showMessage(session, "Error", `${path}${causeOf(error)}`);
}

/** The editor goes by its buffers, but a test and CI read the disk. */
export function warnOfUnsaved(
  session: Session,
  { context }: Pick<CheckedDocument, "context">,
): void {
  const unsaved = [...context.consulted]
    .filter((path) => session.buffers.isUnsaved(path))
    .map((path) => basename(path));
  if (unsaved.length > 0) {
    showMessage(
      session,
      "Warning",
      `This relies on unsaved changes to ${unsaved.join(" and ")}, and will fail until they are saved.`,
    );
  }
}

export async function show(session: Session, path: string, line = 0, character = 0): Promise<void> {
  if (!session.client.capabilities.window?.showDocument?.support) {
    return showMessage(session, "Info", `Wrote ${path}`);
  }
  await session.connection.window.showDocument({
    uri: uriOf(path),
    takeFocus: true,
    selection: { start: { line, character }, end: { line, character } },
  });
}

/** An edit goes through the editor, which may hold unsaved changes to the file. */
export async function applyAndSave(session: Session, change: FileChange): Promise<void> {
  const uri = uriOf(change.path);
  if ("create" in change) {
    createNew(change.path, change.create);
  } else {
    await requestEdits(session, uri, change.edits);
    if (session.client.hasExtension) {
      await session.connection.sendNotification(SaveNotification, { uri });
    }
  }
  session.changed(uri);
}

/** One undoable edit. The editor refuses it if the document has changed since it was checked. */
export async function requestEdits(
  { connection, documents, client }: Session,
  uri: string,
  edits: TextEdit[],
): Promise<void> {
  const textDocument = { uri, version: documents.get(uri)?.version ?? null };
  const versioned = client.capabilities.workspace?.workspaceEdit?.documentChanges;
  const { applied } = await connection.workspace.applyEdit(
    versioned ? { documentChanges: [{ textDocument, edits }] } : { changes: { [uri]: edits } },
  );
  if (!applied) throw new UserError("The editor did not apply the change. Try again.");
  // An editor may answer before it reports the change, and the next command needs the new text.
  if (documents.get(uri)?.version === textDocument.version) await nextChange(documents, uri);
}

/** An edit that changes nothing is never reported. */
const REPORT_WAIT_MS = 2000;

function nextChange(documents: Session["documents"], uri: string): Promise<void> {
  return new Promise((resolve) => {
    const listener = documents.onDidChangeContent(({ document }) => document.uri === uri && end());
    const timer = setTimeout(end, REPORT_WAIT_MS);
    function end(): void {
      listener.dispose();
      clearTimeout(timer);
      resolve();
    }
  });
}
