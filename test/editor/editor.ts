import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { ROOT } from "../support/cases";

export const [AGENT, OTHER] = vscode.workspace.workspaceFolders.map(({ uri }) => uri.fsPath);
export const OUTSIDE = join(dirname(AGENT), "outside");

export const command = vscode.commands.executeCommand;
export const internals = () => vscode.extensions.getExtension("toolmend.toolmend").activate();

/** Retries `check` until it stops throwing. */
export async function eventually(check) {
  for (const deadline = Date.now() + 30_000; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  return path;
}

export async function open(path, content) {
  if (content !== undefined) write(path, content);
  return (
    await vscode.window.showTextDocument(vscode.Uri.file(path), { preview: false, viewColumn: 1 })
  ).document;
}

export function at(document, text) {
  const offset = document.getText().indexOf(text);
  assert.notEqual(offset, -1, `${text} is not in ${document.getText()}`);
  return document.positionAt(offset);
}

export async function replace(document, text, replacement) {
  const start = at(document, text);
  const edit = new vscode.WorkspaceEdit();
  edit.replace(
    document.uri,
    new vscode.Range(start, document.positionAt(document.offsetAt(start) + text.length)),
    replacement,
  );
  assert.ok(await vscode.workspace.applyEdit(edit));
}

export const diagnostics = ({ uri }) =>
  vscode.languages.getDiagnostics(uri).filter(({ source }) => source === "toolmend");

/** Waits until the document's diagnostics are these `[code, text under it]` pairs. */
export function expectMarks(document, expected) {
  const marks = () =>
    diagnostics(document).map(({ code, range }) => [code.value, document.getText(range)]);
  return eventually(() => assert.deepEqual(marks().sort(), expected.toSorted()));
}

export function hover(document, text) {
  return eventually(async () => {
    const hovers = await command("vscode.executeHoverProvider", document.uri, at(document, text));
    const ours = hovers
      .flatMap(({ contents }) => contents)
      .find(({ value }) => value.startsWith("**"));
    assert.ok(ours, "no hover");
    return ours.value;
  });
}

export async function quickFix(document, text, title) {
  const action = await eventually(async () => {
    const position = at(document, text);
    const actions = await command(
      "vscode.executeCodeActionProvider",
      document.uri,
      new vscode.Range(position, position),
    );
    const found = actions.find((offer) => offer.title.startsWith(title));
    assert.ok(found, `no "${title}" in ${actions.map((offer) => offer.title)}`);
    return found;
  });
  if (action.edit) {
    assert.ok(await vscode.workspace.applyEdit(action.edit));
  } else {
    await command(action.command.command, ...action.command.arguments);
  }
}

export function lens(document, title) {
  return eventually(async () => {
    const lenses = await command("vscode.executeCodeLensProvider", document.uri);
    const found = lenses.find((shown) => shown.command.title.includes(title));
    assert.ok(found, `no "${title}" in ${lenses.map((shown) => shown.command.title)}`);
    return () => command(found.command.command, ...found.command.arguments);
  });
}

export function activeFile(pattern) {
  return eventually(() => {
    const { document } = vscode.window.activeTextEditor;
    assert.match(document.uri.path, pattern);
    return document;
  });
}

export function preview(side) {
  return eventually(() => {
    const editor = vscode.window.visibleTextEditors.find(({ document }) =>
      document.uri.query.endsWith(`side=${side}`),
    );
    assert.ok(editor, `no ${side} preview`);
    return editor.document;
  });
}

/** Waits for a quick pick to open, then takes its first item. */
export async function acceptFirstPick(pending) {
  let done = false;
  const result = Promise.resolve(pending).finally(() => {
    done = true;
  });
  await eventually(async () => {
    await command("workbench.action.acceptSelectedQuickOpenItem");
    await sleep(300);
    assert.ok(done, "the pick is still open");
  });
  return result;
}

export const node = (args, cwd = AGENT) =>
  spawnSync(process.execPath, args, {
    cwd,
    encoding: "utf8",
    env: { ...process.env, ELECTRON_RUN_AS_NODE: "1" },
  });

export const toolmend = (...args) => node([join(ROOT, "dist/cli.mjs"), ...args]);

export async function closeEditors() {
  for (const document of vscode.workspace.textDocuments) {
    if (document.isDirty && !document.isUntitled) await document.save();
  }
  await command("workbench.action.closeAllEditors");
  await command("notifications.clearAll");
}

/** All that the page of the open conversation shows. */
export async function conversationHtml() {
  const { conversations } = await internals();
  const { head, rows } = conversations.shown.view;
  const { html = {} } = await conversations.answer({
    is: "load",
    steps: rows.map(({ step }) => step),
  });
  return head + Object.values(html).join("");
}
