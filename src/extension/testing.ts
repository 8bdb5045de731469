import { existsSync } from "node:fs";
import { basename } from "node:path";
import * as vscode from "vscode";
import { plural } from "../core/json";
import { causeOf, UserError } from "../io/problem";
import { FIXTURE_GLOB, isFixture } from "../project/fixtureName";
import type { CallIdentity, CallsRef, PinnedCase, Pins, ServerCommands } from "../protocol";
import { PinsRequest } from "../protocol";
import type { LanguageServer } from "./client";
import { asText, inform, toRange } from "./ui";

/** What VS Code passes a command from a test's failure. */
export interface FailedTest {
  test: vscode.TestItem;
  message: vscode.TestMessage;
}

interface Results {
  passed: number;
  failed: { message: string; location: vscode.Location }[];
}

/** Every pinned case as a test in the Test Explorer. */
export class PinTests implements vscode.Disposable {
  private explorer:
    | { controller: vscode.TestController; profile: vscode.TestRunProfile }
    | undefined;
  /** The call that each item stood for when it last ran. */
  private readonly tested = new WeakMap<vscode.TestItem, CallIdentity>();
  /** Fixtures with no pin have no item yet, but may get one. */
  private readonly fixtures = new Set<string>();
  private readonly continuous = new Set<vscode.TestRunRequest>();
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly disposable: vscode.Disposable;

  constructor(private readonly server: LanguageServer) {
    const watcher = vscode.workspace.createFileSystemWatcher(FIXTURE_GLOB);
    const touched = (uri: vscode.Uri): void => {
      if (uri.scheme === "file" && isFixture(uri.path) && !uri.path.includes("/node_modules/")) {
        this.schedule(uri.toString());
      }
    };
    const catchUp = (): unknown => this.fixtures.size > 0 && this.discover("new");
    this.disposable = vscode.Disposable.from(
      watcher,
      watcher.onDidCreate(touched),
      watcher.onDidChange(touched),
      watcher.onDidDelete(touched),
      // A folder that is made, moved or deleted may give no event for the files in it.
      vscode.workspace.onDidDeleteFiles(catchUp),
      vscode.workspace.onDidRenameFiles(catchUp),
      vscode.window.onDidEndTerminalShellExecution(catchUp),
      vscode.window.onDidChangeWindowState(({ focused }) => focused && catchUp()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.discover()),
      server.onChanged((uris) => {
        for (const uri of uris === "all" ? this.fixtures : uris) touched(vscode.Uri.parse(uri));
      }),
    );
    void this.discover();
  }

  get controller(): vscode.TestController {
    return this.register().controller;
  }

  get profile(): vscode.TestRunProfile {
    return this.register().profile;
  }

  dispose(): void {
    for (const timer of this.timers.values()) clearTimeout(timer);
    this.explorer?.controller.dispose();
    this.disposable.dispose();
  }

  /** VS Code's own command asks for trust first, which checking pins does not need. */
  async runAll(): Promise<void> {
    await this.discover();
    if (!this.explorer?.controller.items.size) throw new UserError("No fixture has a pin yet.");
    const { passed, failed } = await this.run(
      new vscode.TestRunRequest(undefined, undefined, this.profile),
    );
    const [first] = failed;
    if (!first) return inform(`${plural(passed, "pin")} checked, and none has drifted.`);
    const where = vscode.workspace.asRelativePath(first.location.uri);
    const summary = `${failed.length} failed and ${passed} passed. In ${where}: ${first.message}`;
    void vscode.window.showWarningMessage(asText(summary), "Open").then(async (answer) => {
      const { uri, range: selection } = first.location;
      if (answer) await vscode.window.showTextDocument(uri, { selection });
    });
  }

  /** Checks the pin of one call again, so that its mark is current. */
  async rerun({ uri, identity }: CallsRef): Promise<void> {
    const items = [...((await this.load(uri))?.cases ?? [])].flatMap(([item, pinned]) =>
      pinned.identity.id === identity?.id ? [item] : [],
    );
    if (items.length > 0) await this.run(new vscode.TestRunRequest(items, undefined, this.profile));
  }

  /** The call of a failed test, and the diff that it showed. */
  reviewOf({ test, message }: FailedTest): ServerCommands["toolmend.server.pin"] | undefined {
    const identity = this.tested.get(test);
    const reviewed = { expected: message.expectedOutput ?? "", actual: message.actualOutput ?? "" };
    return test.uri && identity && { uri: test.uri.toString(), identity, reviewed };
  }

  /** A controller puts Testing in the activity bar, so there is none until there is a pin. */
  private register(): NonNullable<PinTests["explorer"]> {
    if (this.explorer) return this.explorer;
    const controller = vscode.tests.createTestController("toolmend", "Toolmend pins");
    controller.refreshHandler = () => this.discover();
    const profile = controller.createRunProfile(
      "Check pins",
      vscode.TestRunProfileKind.Run,
      (request, token) => this.handle(request, token),
      true,
      undefined,
      true,
    );
    this.explorer = { controller, profile };
    return this.explorer;
  }

  private async discover(load: "all" | "new" = "all"): Promise<void> {
    const open = vscode.workspace.textDocuments
      .map(({ uri }) => uri)
      .filter(({ scheme, path }) => scheme === "file" && isFixture(path));
    const found = new Set(
      [...(await vscode.workspace.findFiles(FIXTURE_GLOB, "**/node_modules/**")), ...open].map(
        String,
      ),
    );
    for (const uri of this.fixtures) if (!found.has(uri)) this.forget(uri);
    for (const uri of found) if (load === "all" || !this.fixtures.has(uri)) await this.load(uri);
  }

  private schedule(uri: string): void {
    clearTimeout(this.timers.get(uri));
    const refresh = async (): Promise<void> => {
      this.timers.delete(uri);
      const { file } = (await this.load(uri)) ?? {};
      if (!file) return;
      this.controller.invalidateTestResults(file);
      for (const { include = [file], exclude } of this.continuous) {
        const affected = include.flatMap((item) =>
          item.uri?.toString() === uri
            ? item.parent
              ? (file.children.get(item.id) ?? [])
              : file
            : [],
        );
        if (affected.length > 0) {
          await this.run(new vscode.TestRunRequest(affected, exclude, this.profile, true));
        }
      }
    };
    this.timers.set(uri, setTimeout(refresh, 200));
  }

  private forget(uri: string): undefined {
    this.fixtures.delete(uri);
    this.explorer?.controller.items.delete(uri);
  }

  /** Brings a fixture's items up to date, and gives each one's verdict. */
  private async load(
    id: string,
  ): Promise<
    | { file: vscode.TestItem; cases: Map<vscode.TestItem, PinnedCase>; problems: Pins["problems"] }
    | undefined
  > {
    const uri = vscode.Uri.parse(id);
    if (!existsSync(uri.fsPath)) return this.forget(id);
    this.fixtures.add(id);
    const start = { line: 0, character: 0 };
    const { cases: pinned, problems } = await this.server.request(PinsRequest, { uri: id }).catch(
      (error: unknown): Pins => ({
        cases: [],
        problems: [{ message: causeOf(error), range: { start, end: start } }],
      }),
    );
    if (pinned.length + problems.length === 0)
      return void this.explorer?.controller.items.delete(id);

    const { controller } = this;
    const file =
      controller.items.get(id) ??
      controller.createTestItem(
        id,
        asText(
          vscode.workspace.getWorkspaceFolder(uri)
            ? vscode.workspace.asRelativePath(uri)
            : basename(uri.fsPath),
        ),
        uri,
      );
    controller.items.add(file);
    file.error = problems[0] && asText(problems[0].message);
    const titles = new Map<string, number>();
    const cases = new Map(
      pinned.map((pin) => {
        const times = (titles.get(pin.title) ?? 0) + 1;
        titles.set(pin.title, times);
        const caseId = `${asText(pin.title)} #${times}`;
        const item =
          file.children.get(caseId) ?? controller.createTestItem(caseId, asText(pin.title), uri);
        item.range = toRange(pin.range);
        item.description = pin.outcome;
        return [item, pin];
      }),
    );
    file.children.replace([...cases.keys()]);
    return { file, cases, problems };
  }

  private async handle(
    request: vscode.TestRunRequest,
    token: vscode.CancellationToken,
  ): Promise<void> {
    if (request.continuous) {
      this.continuous.add(request);
      token.onCancellationRequested(() => this.continuous.delete(request));
    }
    await this.run(request);
  }

  private async run(request: vscode.TestRunRequest): Promise<Results> {
    const results: Results = { passed: 0, failed: [] };
    const run = this.controller.createTestRun(request);
    const selected = request.include ?? [...this.controller.items].map(([, item]) => item);
    const isIn = (items: readonly vscode.TestItem[], item: vscode.TestItem): boolean =>
      items.includes(item) || (item.parent !== undefined && items.includes(item.parent));
    try {
      for (const id of new Set(selected.map((item) => (item.parent ?? item).id))) {
        const loaded = run.token.isCancellationRequested ? undefined : await this.load(id);
        if (!loaded) continue;
        const { file, cases, problems } = loaded;
        const at = (range: Pins["problems"][number]["range"]): vscode.Location =>
          new vscode.Location(vscode.Uri.parse(id), toRange(range));
        // A case that cannot be read is no test, so its file must fail in its place.
        if (problems.length > 0 && selected.includes(file)) {
          for (const { message, range } of problems)
            results.failed.push({ message, location: at(range) });
          run.errored(
            file,
            problems.map(({ message, range }) =>
              Object.assign(new vscode.TestMessage(asText(message)), { location: at(range) }),
            ),
          );
        }
        for (const [item, { drift, identity }] of cases) {
          if (!isIn(selected, item) || isIn(request.exclude ?? [], item)) continue;
          this.tested.set(item, identity);
          run.appendOutput(
            `${drift ? "✗" : "✓"} ${item.label}${drift ? `: ${asText(drift.message)}` : ""}\r\n`,
          );
          if (!drift) {
            results.passed++;
            run.passed(item);
          } else {
            results.failed.push({ message: drift.message, location: at(drift.range) });
            const message = vscode.TestMessage.diff(
              asText(drift.message),
              drift.expected,
              drift.actual,
            );
            run.failed(
              item,
              Object.assign(message, {
                location: at(drift.range),
                contextValue: "toolmend.drifted",
              }),
            );
          }
        }
      }
    } finally {
      run.end();
    }
    return results;
  }
}
