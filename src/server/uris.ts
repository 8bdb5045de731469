import { URI } from "vscode-uri";

/** One spelling for each file: clients differ in the case and the escaping of a Windows drive. */
export function pathOf(uri: string): string {
  return URI.parse(uri).fsPath;
}

export function uriOf(path: string): string {
  return URI.file(path).toString();
}

export function isFileUri(uri: string): boolean {
  return uri.startsWith("file:");
}
