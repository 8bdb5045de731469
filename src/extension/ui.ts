import * as vscode from "vscode";
import { cut } from "../core/json";
import { printable, withoutLinks } from "../io/printable";
import { causeOf, UserError } from "../io/problem";
import type { Range } from "../json/record";

/** A name from a file, for a label or a message: one line, with no link and no `$(icon)`. */
export function asText(name: string): string {
  return withoutLinks(printable(cut(name, 500))).replaceAll("$(", "$\u200b(");
}

export function toRange({ start, end }: Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

export function inform(message: string): void {
  void vscode.window.showInformationMessage(asText(message));
}

/** What the user has cancelled is no failure. */
export function showFailure(error: unknown): void {
  if (error instanceof Error && (error.name === "AbortError" || error.name === "Canceled")) return;
  void vscode.window.showErrorMessage(asText(causeOf(error)));
}

export function setContext(key: string, value: unknown): void {
  void vscode.commands.executeCommand("setContext", `toolmend.${key}`, value);
}

/** A walkthrough cannot see a command that the extension itself runs, as it does for a lens. */
export function tickStep(step: "previewed" | "pinned" | "accepted" | "sawFailure"): void {
  setContext(step, true);
}

export function activeEditor(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new UserError("Open a fixture or a log first.");
  return editor;
}

export function sampleFolderOf({ globalStorageUri }: vscode.ExtensionContext): string {
  return vscode.Uri.joinPath(globalStorageUri, "sample").fsPath;
}
