import { MessageType, ShowMessageNotification } from "vscode-languageserver";
import type { FileChange } from "../check/generate/configEdits";
import { createFile } from "../check/generate/newFile";
import { lineRange } from "../check/text/record";
import { type Notifications, withoutLinks } from "../protocol";
import { printable } from "../runs/text";
import type { Session } from "./session";
import { uriOf } from "./uris";

// What a command asks of the editor.

export function tell(
  { connection }: Session,
  level: "Info" | "Warning" | "Error",
  message: string,
): void {
  void connection.sendNotification(ShowMessageNotification.type, {
    type: MessageType[level],
    message: withoutLinks(printable(message)),
  });
}

export async function show(session: Session, path: string, line = 0): Promise<void> {
  if (!session.client.capabilities.window?.showDocument?.support)
    return tell(session, "Info", `Wrote ${path}`);
  await session.connection.window.showDocument({
    uri: uriOf(path),
    takeFocus: true,
    selection: lineRange(line),
  });
}

/** An edit goes through the editor, which may hold unsaved changes to the file. */
export async function applyAndSave(session: Session, change: FileChange): Promise<void> {
  const uri = uriOf(change.path);
  if ("create" in change) createFile(change.path, change.create);
  else {
    const { applied } = await session.connection.workspace.applyEdit({
      changes: { [uri]: change.edits },
    });
    if (!applied) throw new Error(`The editor did not apply the change to ${change.path}.`);
    if (session.client.hasExtension)
      await session.connection.sendNotification("toolmend/save", {
        uri,
      } satisfies Notifications["toolmend/save"]);
  }
  session.changed(uri);
}
