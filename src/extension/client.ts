import * as vscode from "vscode";
import {
  LanguageClient,
  type RequestParam,
  type RequestType,
  ResponseError,
  State,
  TransportKind,
} from "vscode-languageclient/node";
import { UserError } from "../io/problem";
import { isFixture } from "../project/fixtureName";
import { KNOWN_FORMATS, mayConcernTools } from "../project/knownFormats";
import { Project } from "../project/project";
import { isToolsFile } from "../project/toolsFileName";
import { disk } from "../project/workspace";
import {
  ChangedNotification,
  EVENT_SCHEME,
  type InitializationOptions,
  LOG_LANGUAGE,
  RunNotification,
  SaveNotification,
  type ServerCommands,
} from "../protocol";
import { runInTerminal } from "./terminal";
import { sampleFolderOf, tickStep } from "./ui";

const SELECTOR = ["json", "jsonc", "jsonl", LOG_LANGUAGE].flatMap((language) =>
  ["file", "untitled", EVENT_SCHEME].map((scheme) => ({ scheme, language })),
);

/** The commands that a hover's links may run. */
const LINKED_COMMANDS = [
  "toolmend.previewRetryMessage",
  "toolmend.reviewPin",
  "toolmend.pickToolsFile",
  "toolmend.server.pin",
  "toolmend.server.saveFixture",
  "toolmend.server.createTests",
];

export function isServed(document: vscode.TextDocument): boolean {
  return vscode.languages.match(SELECTOR, document) > 0;
}

/** The language server, started by the first document or request that needs it. */
export class LanguageServer {
  private client: LanguageClient | undefined;
  private starting: Promise<LanguageClient> | undefined;
  private readonly changed = new vscode.EventEmitter<readonly string[] | "all">();
  /** Fires with the files whose verdicts may have changed. */
  readonly onChanged = this.changed.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    const consider = (document: vscode.TextDocument): void => {
      if (!this.starting && isServed(document) && concernsServer(document)) void this.start();
    };
    vscode.workspace.textDocuments.forEach(consider);
    context.subscriptions.push(
      vscode.workspace.onDidOpenTextDocument(consider),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        // A large file is not searched again for every key.
        if (
          contentChanges.some(({ text }) => text.length > 1) ||
          document.offsetAt(new vscode.Position(document.lineCount, 0)) < 100_000
        ) {
          consider(document);
        }
      }),
    );
  }

  get isStarted(): boolean {
    return this.starting !== undefined;
  }

  async request<Params, Result>(
    type: RequestType<Params, Result, void>,
    params: RequestParam<Params>,
  ): Promise<Result> {
    const client = await this.start();
    return client.sendRequest(type, params).catch((error: unknown) => {
      // The server has worded it, and logged it if the fault was its own.
      throw error instanceof ResponseError ? new UserError(error.message) : error;
    });
  }

  /** Says whether the command succeeded. If not, the server has told the user why. */
  async run<Name extends keyof ServerCommands>(
    command: Name,
    argument: ServerCommands[Name],
  ): Promise<boolean> {
    await this.start();
    // The client registers each of the server's commands under its own name.
    return (await vscode.commands.executeCommand(command, argument)) === true;
  }

  async restart(): Promise<void> {
    if (this.starting) {
      await (await this.starting).restart();
    } else {
      await this.start();
    }
  }

  async stop(): Promise<void> {
    await this.client?.dispose();
  }

  private start(): Promise<LanguageClient> {
    this.starting ??= this.launch().catch((error: unknown) => {
      this.starting = undefined;
      throw error;
    });
    return this.starting;
  }

  private async launch(): Promise<LanguageClient> {
    const client = new LanguageClient(
      "toolmend",
      "Toolmend",
      {
        module: this.context.asAbsolutePath("dist/cli.mjs"),
        args: ["lsp"],
        transport: TransportKind.ipc,
      },
      {
        documentSelector: SELECTOR,
        outputChannel: this.log,
        initializationOptions: {
          hasExtension: true,
          sampleFolder: sampleFolderOf(this.context),
        } satisfies InitializationOptions,
        markdown: { isTrusted: { enabledCommands: LINKED_COMMANDS } },
        middleware: {
          async executeCommand(command, args, next) {
            await saveGeneratedTests(command);
            const done = await next(command, args);
            if (done === true && command === "toolmend.server.pin") tickStep("pinned");
            return done;
          },
        },
      },
    );
    this.client = client;
    client.onNotification(ChangedNotification, ({ uris }) => this.changed.fire(uris));
    client.onNotification(SaveNotification, async ({ uri }) => {
      await (await vscode.workspace.openTextDocument(vscode.Uri.parse(uri))).save();
    });
    client.onNotification(RunNotification, runInTerminal);
    await client.start();
    // The client restarts a server that crashes. The new one knows nothing of closed fixtures.
    client.onDidChangeState(
      ({ newState }) => newState === State.Running && setTimeout(() => this.changed.fire("all")),
    );
    return client;
  }
}

function concernsServer(document: vscode.TextDocument): boolean {
  if (isFixture(document.uri.path) || document.languageId === LOG_LANGUAGE) return true;
  const text = document.getText();
  return (
    mayConcernTools(text) &&
    (KNOWN_FORMATS.mayHoldCalls(text) || isToolsFile(new Project(disk), document.uri.fsPath))
  );
}

/** The server appends to a test file on disk, so edits to it must be there first. */
async function saveGeneratedTests(command: string): Promise<void> {
  if (command !== "toolmend.server.createTests") return;
  const dirty = vscode.workspace.textDocuments.filter(
    ({ isDirty, uri }) => isDirty && /\/toolmend[/-][^/]+\.(test|spec)\.\w+$/.test(uri.path),
  );
  await Promise.all(dirty.map((document) => document.save()));
}
