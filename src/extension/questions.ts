import * as vscode from "vscode";

// A question that the user dismisses rejects, which ends its command with no message.

export async function answered<Answer>(question: Thenable<Answer | undefined>): Promise<Answer> {
  const answer = await question;
  if (answer === undefined) throw new vscode.CancellationError();
  return answer;
}

export function pick<Item extends vscode.QuickPickItem>(
  items: readonly Item[],
  placeHolder: string,
  options?: vscode.QuickPickOptions,
): Promise<Item> {
  return answered(vscode.window.showQuickPick(items, { placeHolder, ...options }));
}

/** Asks only if there is a choice. */
export const pickUnlessSole: typeof pick = async (items, placeHolder, options) =>
  items.length === 1 && items[0] ? items[0] : pick(items, placeHolder, options);

export async function pickPath(options: vscode.OpenDialogOptions): Promise<vscode.Uri> {
  return answered(vscode.window.showOpenDialog(options).then((uris) => uris?.[0]));
}
