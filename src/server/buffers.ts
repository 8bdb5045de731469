import type { TextDocuments } from "vscode-languageserver";
import type { TextDocument } from "vscode-languageserver-textdocument";
import { disk, type Workspace } from "../project/workspace";
import { isFileUri, pathOfUri } from "./uris";

/** The disk, except where an open document holds unsaved changes. */
export class Buffers implements Workspace {
  /** `saved` says that this version of the document has been seen on disk. */
  private readonly open = new Map<string, { document: TextDocument; saved: boolean }>();

  constructor(documents: TextDocuments<TextDocument>) {
    documents.onDidChangeContent(({ document }) => {
      if (isFileUri(document.uri))
        this.open.set(pathOfUri(document.uri), { document, saved: false });
    });
    documents.onDidClose(({ document: { uri } }) => {
      if (isFileUri(uri)) this.open.delete(pathOfUri(uri));
    });
  }

  read(path: string): ReturnType<Workspace["read"]> {
    const file = disk.read(path);
    const buffer = this.open.get(path);
    // An editor keeps the buffer of a file that is deleted, or replaced along with its folder.
    if (!buffer || buffer.saved || ("missing" in file && file.missing)) return file;
    const text = buffer.document.getText();
    // An editor gives a document one kind of line ending.
    buffer.saved = "text" in file && file.text.replaceAll("\r", "") === text.replaceAll("\r", "");
    return { text };
  }

  isUnsaved(path: string): boolean {
    return "text" in this.read(path) && this.open.get(path)?.saved === false;
  }
}
