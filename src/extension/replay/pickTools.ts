import * as vscode from "vscode";
import { definitionsOf } from "../../apis/reply";
import type { ToolDefinition } from "../../core/types";
import { UserError } from "../../io/problem";
import { prettyJson } from "../../json/print";
import { withSchemas } from "../../live/files";
import { parseToolsFile } from "../../project/definition";
import type { LoggedRequest } from "../../replay/findRequests";
import { pick, pickPath } from "../questions";
import { NOT_THE_USERS } from "../runs/roots";
import { asText } from "../ui";

type ToolsChoice = vscode.QuickPickItem & { open(): Thenable<vscode.TextDocument> };

/** New definitions for the tools that failed, as an editor has them, saved or not. */
export async function pickTools(
  requests: readonly LoggedRequest[],
  failing: ReadonlySet<string>,
  dialog: vscode.QuickPickOptions,
): Promise<ToolDefinition[]> {
  const untitled = vscode.workspace.textDocuments.filter(
    ({ isUntitled, languageId }) => isUntitled && languageId === "json",
  );
  const files = await vscode.workspace.findFiles("**/*tools*.json", NOT_THE_USERS, 50);
  const items: ToolsChoice[] = [
    {
      label: "Edit a copy of the definitions that were sent…",
      open: () => editCopy(requests, failing),
    },
    ...[...untitled.map(({ uri }) => uri), ...files].map((uri) => ({
      label: asText(vscode.workspace.asRelativePath(uri)),
      open: () => vscode.workspace.openTextDocument(uri),
    })),
    {
      label: "Another file…",
      open: async () =>
        vscode.workspace.openTextDocument(await pickPath({ title: "Pick a Tools File" })),
    },
  ];
  const placeHolder = "Where are the new definitions? They replace those of the same name.";
  const document = await (await pick(items, placeHolder, dialog)).open();
  const parsed = parseToolsFile(document.fileName, document.getText());
  if (Array.isArray(parsed)) return withSchemas(parsed);
  throw new UserError(
    `Cannot read ${vscode.workspace.asRelativePath(document.uri)}: ${parsed.cause}.`,
  );
}

/** An agent's definitions are often in its code, where a wording is slow to try. */
async function editCopy(
  requests: readonly LoggedRequest[],
  failing: ReadonlySet<string>,
): Promise<vscode.TextDocument> {
  const sent = requests.flatMap(({ api, body }) => definitionsOf(api.format, body));
  const all = [
    ...new Map(
      withSchemas(sent.map(({ definition }) => definition)).map((tool) => [tool.name, tool]),
    ).values(),
  ];
  const tools = all.filter(({ name }) => failing.has(name));
  const content = prettyJson({ tools: tools.length > 0 ? tools : all });
  const document = await vscode.workspace.openTextDocument({ language: "json", content });
  await vscode.window.showTextDocument(document);
  if (!(await untilContinued(document))) throw new vscode.CancellationError();
  return document;
}

let copies = 0;

/** Its button stands above the text, since a toast hides while the user types. False if the copy is closed. */
function untilContinued(document: vscode.TextDocument): Promise<boolean> {
  const command = `toolmend.continueWithCopy.${++copies}`;
  const lens = new vscode.CodeLens(new vscode.Range(0, 0, 0, 0), {
    title: "$(play) Reword these definitions, then click here to continue",
    command,
  });
  return new Promise((resolve) => {
    const end = (goesOn: boolean): void => {
      listeners.dispose();
      resolve(goesOn);
    };
    const button = vscode.window.createStatusBarItem(command, vscode.StatusBarAlignment.Left);
    Object.assign(button, {
      name: "Toolmend replay",
      text: "$(play) Continue asking the model",
      command,
    });
    button.show();
    const listeners = vscode.Disposable.from(
      button,
      vscode.commands.registerCommand(command, () => end(true)),
      vscode.languages.registerCodeLensProvider(
        { scheme: "untitled" },
        { provideCodeLenses: (shown) => (shown === document ? [lens] : []) },
      ),
      vscode.workspace.onDidCloseTextDocument((closed) => closed === document && end(false)),
    );
  });
}
