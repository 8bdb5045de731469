import { resolve } from "node:path";
import { URI } from "vscode-uri";

/** One spelling for each file: clients differ in the case and the escaping of a Windows drive. */
export function pathOfUri(uri: string): string {
  const { scheme, fsPath } = URI.parse(uri);
  // An editor starts the server in its first folder, which is where an untitled document would be saved.
  return scheme === "untitled" ? resolve(fsPath) : fsPath;
}

export function uriOf(path: string): string {
  return URI.file(path).toString();
}

export function isFileUri(uri: string): boolean {
  return uri.startsWith("file:");
}
