import { join } from "node:path";
import * as vscode from "vscode";
import { describeCounts } from "../check/summary";
import { plural } from "../core/json";
import { UserError } from "../io/problem";
import { MIB } from "../io/text";
import { proxyRuns } from "../project/agents/recordedTools";
import { TOOLS_FILE } from "../project/fileContext";
import { FIXTURE_GLOB } from "../project/fixtureName";
import { CONFIG_FILE } from "../project/settings";
import {
  type CallsRef,
  CountsRequest,
  LOG_LANGUAGE,
  type ToolRef,
  ToolsRequest,
} from "../protocol";
import { RUNS_FOLDER } from "../runs/findRuns";
import { diffTabsOf } from "./acceptOffer";
import { isServed, type LanguageServer } from "./client";
import { pick, pickPath } from "./questions";
import { capturedCalls } from "./runs/events";
import type { Node } from "./runs/node";
import { NOT_THE_USERS, workspacePaths } from "./runs/roots";
import type { Services } from "./services";
import type { FailedTest } from "./testing";
import { activeEditor, asText, inform, tickStep } from "./ui";

/** A lens passes a reference, the tree a node, a menu its file, and the palette nothing. */
type Target = CallsRef | Node | vscode.Uri | undefined;

/** VS Code hands no larger document to an extension. */
const MAX_DOCUMENT_BYTES = 50 * MIB;

export function callCommands(services: Services): Record<string, (...args: never[]) => unknown> {
  const { server, previews } = services;
  const wholeFile = (): CallsRef => ({ uri: activeEditor().document.uri.toString() });
  const forTool =
    (command: "toolmend.server.newFixture" | "toolmend.server.probe") =>
    async (given?: ToolRef): Promise<void> => {
      const tool = given && "name" in given ? given : await pickTool(server);
      await server.run(command, { uri: tool.uri, name: tool.name });
    };
  return {
    "toolmend.previewRetryMessage": async (target: Target) =>
      previews.showOutcome(await refFor(target)),
    "toolmend.reviewPin": async (target: Target) => previews.reviewPin(await refFor(target)),
    "toolmend.acceptPin": (target?: vscode.Uri | string | FailedTest) =>
      acceptPin(services, target),
    "toolmend.pinOutcome": async () => server.run("toolmend.server.pin", await refFor(undefined)),
    "toolmend.pinFile": () => server.run("toolmend.server.pin", wholeFile()),
    "toolmend.checkPins": () => services.tests.runAll(),
    "toolmend.createTest": async () =>
      server.run("toolmend.server.createTests", await refFor(undefined)),
    "toolmend.createTestsForFile": () => server.run("toolmend.server.createTests", wholeFile()),
    "toolmend.saveAsFixture": async (target: Target) =>
      server.run("toolmend.server.saveFixture", await refFor(target)),
    "toolmend.newFixture": forTool("toolmend.server.newFixture"),
    "toolmend.probeTool": forTool("toolmend.server.probe"),
    "toolmend.pickToolsFile": ({ uri }: CallsRef = wholeFile()) => pickToolsFile(server, uri),
    "toolmend.checkFile": (uri?: vscode.Uri) =>
      checkFile(server, uri ?? activeEditor().document.uri),
  };
}

async function refFor(target: Target): Promise<CallsRef> {
  if (target && "is" in target) return capturedCalls(target);
  if (target && !(target instanceof vscode.Uri)) return target;
  const { document, selection } = activeEditor();
  return {
    uri: document.uri.toString(),
    position: { line: selection.active.line, character: selection.active.character },
  };
}

/** From the diff or a failed test, the fixture may not be in view, so it is saved as well. */
async function acceptPin(
  { server, previews, tests }: Services,
  given: vscode.Uri | string | FailedTest = activeEditor().document.uri,
): Promise<void> {
  // A link can pass only JSON.
  const target = typeof given === "string" ? vscode.Uri.parse(given) : given;
  const ref = target instanceof vscode.Uri ? previews.reviewOf(target) : tests.reviewOf(target);
  if (!ref) throw new UserError("Review a drifted pin first.");
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(ref.uri));
  if (!(await server.run("toolmend.server.pin", ref))) return;
  tickStep("accepted");
  await document.save();
  if (target instanceof vscode.Uri) await vscode.window.tabGroups.close(diffTabsOf(target));
  await tests.rerun(ref);
}

async function checkFile(server: LanguageServer, uri: vscode.Uri): Promise<void> {
  if (uri.scheme === "file" && (await vscode.workspace.fs.stat(uri)).size > MAX_DOCUMENT_BYTES) {
    throw new UserError(
      'VS Code gives an extension no file over 50 MB. Use "Import Log as Run", or `toolmend check`.',
    );
  }
  const { document } = await vscode.window.showTextDocument(uri);
  if (!isServed(document)) await vscode.languages.setTextDocumentLanguage(document, LOG_LANGUAGE);
  const counts = await server.request(CountsRequest, { uri: uri.toString(), named: true });
  const problems =
    counts.problems > 0
      ? ` See the Problems view for ${plural(counts.problems, "problem")} in reading it.`
      : "";
  inform(
    `${counts.calls > 0 ? `Found ${describeCounts(counts)}.` : "No tool call was found, so nothing was checked."}${problems}`,
  );
}

/** Nearest the top first, since a search answers in another order each time. */
async function toolsFilesOfWorkspace(): Promise<vscode.Uri[]> {
  const glob = "{**/*tools*.json,**/tools/*.json}";
  const found = await vscode.workspace.findFiles(glob, NOT_THE_USERS, 200);
  const depth = ({ path }: vscode.Uri): number => path.split("/").length;
  return found.sort((a, b) => depth(a) - depth(b) || a.path.localeCompare(b.path));
}

async function pickTool(server: LanguageServer): Promise<ToolRef> {
  const active = vscode.window.activeTextEditor?.document;
  // These lead to tools files of any name. A folder's toolmend.json may lie above it.
  const configs = [
    ...(vscode.workspace.workspaceFolders ?? []).map(({ uri }) =>
      vscode.Uri.joinPath(uri, CONFIG_FILE),
    ),
    ...(await vscode.workspace.findFiles(`**/${CONFIG_FILE}`, NOT_THE_USERS, 200)),
  ];
  const fixtures = await vscode.workspace.findFiles(FIXTURE_GLOB, "**/node_modules/**", 20);
  const uris = [
    ...(active && isServed(active) ? [active.uri] : []),
    ...(await toolsFilesOfWorkspace()),
    ...configs,
    ...fixtures,
  ];
  const { tools, problems } = await server.request(ToolsRequest, {
    uris: [...new Set(uris.map(String))],
  });
  if (tools.length === 0) {
    throw new UserError(
      problems[0] ?? "No tool definition was found. Open a tools file and try again.",
    );
  }
  if (problems[0]) void vscode.window.showWarningMessage(asText(problems[0]));
  const items = tools.map((tool) => ({
    tool,
    label: asText(tool.name),
    description: asText(vscode.workspace.asRelativePath(vscode.Uri.parse(tool.uri))),
    detail: tool.description && asText(tool.description),
  }));
  const distinct = new Map(items.map((item) => [`${item.label} ${item.description}`, item]));
  return (await pick([...distinct.values()], "Pick a tool", { matchOnDescription: true })).tool;
}

async function pickToolsFile(server: LanguageServer, uri: string): Promise<void> {
  const found = (await toolsFilesOfWorkspace()).map((file) => ({
    label: asText(vscode.workspace.asRelativePath(file)),
    file,
  }));
  const runs = await Promise.all(
    workspacePaths().map((root) => proxyRuns(join(root, RUNS_FOLDER))),
  );
  const recorded = runs.flat().map(({ id, path }) => ({
    label: asText(id),
    description: "the tools that the proxy recorded in this run",
    file: vscode.Uri.file(join(path, TOOLS_FILE)),
  }));
  const picked = await pick(
    [...found, ...recorded, { label: "$(folder-opened) Browse…", file: undefined }],
    "Pick the file that defines these tools. It is added to toolmend.json.",
  );
  const file = picked.file ?? (await pickPath({ title: "Pick a tools file" }));
  await server.run("toolmend.server.useToolsFile", { uri, toolsFile: file.toString() });
}
