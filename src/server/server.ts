import {
  CodeActionKind,
  type Connection,
  type InitializeResult,
  TextDocumentSyncKind,
} from "vscode-languageserver";
import { version } from "../../package.json";
import { logFaultsTo } from "../io/problem";
import type { InitializationOptions } from "../protocol";
import { codeActions } from "./codeActions";
import { codeLenses } from "./codeLenses";
import { COMMAND_NAMES, runCommand } from "./commands";
import { completions } from "./completion";
import { definitionAt } from "./definition";
import { publishDiagnostics } from "./diagnostics";
import type { CheckedDocument } from "./file";
import { guarded } from "./guarded";
import { hoverAt } from "./hover";
import { answerRequests } from "./requests";
import { Session } from "./session";
import { symbols } from "./symbols";
import { watchConsultedFiles } from "./watching";

export function startServer(connection: Connection): void {
  logFaultsTo((report) => connection.console.error(report));
  const session = new Session(connection);

  connection.onInitialize((params): InitializeResult => {
    const options: InitializationOptions | undefined = params.initializationOptions;
    session.client = { ...options, capabilities: params.capabilities };
    session.folderUris =
      params.workspaceFolders?.map(({ uri }) => uri) ?? (params.rootUri ? [params.rootUri] : []);
    return {
      serverInfo: { name: "toolmend", version },
      capabilities: {
        textDocumentSync: TextDocumentSyncKind.Incremental,
        hoverProvider: true,
        definitionProvider: true,
        documentSymbolProvider: { label: "Toolmend cases" },
        codeLensProvider: {},
        codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix] },
        completionProvider: { triggerCharacters: ['"'] },
        executeCommandProvider: { commands: COMMAND_NAMES },
        workspace: { workspaceFolders: { supported: true, changeNotifications: true } },
      },
    };
  });
  connection.onInitialized(() => watchConsultedFiles(session));

  /** `otherwise` is the answer for a document that has nothing to do with tools. */
  const onFile = <Params extends { textDocument: { uri: string } }, Result>(
    feature: (file: CheckedDocument, params: Params) => Result,
    otherwise: Result | null = null,
  ) =>
    guarded((params: Params) => {
      const file = session.fileAt(params.textDocument.uri);
      return file ? feature(file, params) : otherwise;
    });
  connection.onHover(onFile((file, { position }) => hoverAt(session, file, position)));
  connection.onCodeAction(onFile((file, { range }) => codeActions(session, file, range), []));
  connection.onCodeLens(onFile((file) => codeLenses(session, file), []));
  connection.onDocumentSymbol(onFile(symbols));
  connection.onDefinition(onFile((file, { position }) => definitionAt(file, position)));
  connection.onCompletion(
    onFile((file, { position }) => {
      const { completionItem } = session.client.capabilities.textDocument?.completion ?? {};
      return completions(file, position, completionItem?.snippetSupport === true);
    }),
  );
  connection.onExecuteCommand(({ command, arguments: args }) =>
    runCommand(session, command, args?.[0]),
  );
  answerRequests(session);
  publishDiagnostics(session);

  session.documents.listen(connection);
  connection.listen();
}
