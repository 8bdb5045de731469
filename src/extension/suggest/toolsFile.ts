import { getLocation } from "jsonc-parser";
import * as vscode from "vscode";
import { groupBy } from "../../core/collections";
import { equalJson, isObject, type Path, plural, valueAt } from "../../core/json";
import { commandLink } from "../../io/commandLink";
import { code, plain } from "../../io/markdown";
import { contains } from "../../json/record";
import { type Definition, parseToolsFile } from "../../project/definition";
import { Project } from "../../project/project";
import { isToolsFile } from "../../project/toolsFileName";
import { countedSlices, countOnce } from "../../runs/countOnce";
import type { Run } from "../../runs/run";
import { describeTally, hasFailures, tally } from "../../runs/tally";
import { type FieldHistory, historiesOf } from "../../suggest/fieldHistory";
import { groupsOnce, type Suggestion } from "../../suggest/suggest";
import { suggestionKey } from "../../suggest/wording";
import type { RunStore } from "../runs/store";
import { asText, toRange } from "../ui";
import { buffers } from "./buffers";
import type { Suggestions } from "./suggestions";
import { runsOfToolsFile } from "./toolsFileRuns";

const SELECTOR = ["json", "jsonc"].map((language) => ({ scheme: "file", language }));
const EVENTS = "toolmend.tools.events";
const TRY = "toolmend.tools.try";
const MAX_FIELDS = 10;

/** In a tools file, how each tool and each field has fared in the project's runs. */
export class ToolsFileRuns
  implements vscode.CodeLensProvider, vscode.HoverProvider, vscode.Disposable
{
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;
  private readonly registrations: vscode.Disposable;

  constructor(
    private readonly store: RunStore,
    private readonly suggestions: Suggestions,
  ) {
    this.registrations = vscode.Disposable.from(
      vscode.languages.registerCodeLensProvider(SELECTOR, this),
      vscode.languages.registerHoverProvider(SELECTOR, this),
      // The editor then asks every provider again, for every file on show.
      store.onChanged(
        () =>
          vscode.window.visibleTextEditors.some(({ document }) => holdsTools(document)) &&
          this.changed.fire(),
      ),
    );
  }

  dispose(): void {
    this.registrations.dispose();
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const { path, tools, runs } = this.read(document);
    if (tools.length === 0) return [];
    const counted = countOnce(runs);
    const slices = groupBy(countedSlices(counted), ({ tool }) => tool);
    const suggested = this.suggestions.known(runs)?.suggestions ?? [];
    return tools.flatMap(({ name: tool, record, path: at }) => {
      const own = slices.get(tool) ?? [];
      const counts = tally(own);
      const ofRuns = own.length > 0 ? new Set(own.map(({ run }) => run)).size : counted.runs.length;
      const title = `In ${plural(ofRuns, "run")}: ${own.length > 0 ? describeTally(counts) : "no call recorded"}`;
      const commands: vscode.Command[] = [
        { title, command: hasFailures(counts) ? EVENTS : "", arguments: [path, { tool }] },
        ...suggested
          .filter((suggestion) => suggestion.tool === tool)
          .map((suggestion) => ({
            title: `$(lightbulb)\u00a0${suggestion.action}…`,
            tooltip: asText(suggestion.message),
            command: TRY,
            arguments: [path, suggestionKey(suggestion)],
          })),
      ];
      const { start } = toRange(record.rangeAt(at));
      return commands.map(
        (command) => new vscode.CodeLens(new vscode.Range(start, start), command),
      );
    });
  }

  async provideHover(
    document: vscode.TextDocument,
    position: vscode.Position,
  ): Promise<vscode.Hover | undefined> {
    const { path, tools, runs } = this.read(document);
    const tool = tools.find(({ record, path: at }) => contains(record.rangeAt(at), position));
    const at = tool && propertyAt(tool, position);
    if (!tool?.inputSchema || !at) return undefined;
    const name = String(at.at(-1));
    const groups = groupsOnce(runs).filter(({ group }) => group.detail.tool === tool.name);
    const histories = historiesOf(groups, tool.inputSchema, at);
    const read = countOnce(runs).runs.filter((run) => run.hasEvents);
    const unread = countOnce(runs).runs.length - read.length;
    const { suggestions } = await this.suggestions.current(runs);
    const paragraphs = [
      `**${code(name)} of ${code(tool.name)}, in ${plural(read.length, "run")}**`,
      histories
        .slice(0, MAX_FIELDS)
        .map((history) => `- ${describeHistory(history, path, tool.name)}`)
        .join("\n") || "No call was refused or repaired for this field.",
      ...suggestions
        .filter((suggestion) => fieldsChangedBy(suggestion, tool.name).includes(name))
        .map(
          (suggestion) =>
            `${plain(suggestion.message)}. ${commandLink(`${suggestion.action}…`, TRY, [path, suggestionKey(suggestion)])}`,
        ),
      unread > 0 ? `Left out, with no events read: ${plural(unread, "run")}.` : "",
    ];
    const markdown = new vscode.MarkdownString(paragraphs.filter(Boolean).join("\n\n"));
    markdown.isTrusted = { enabledCommands: [EVENTS, TRY] };
    return new vscode.Hover(markdown);
  }

  /** No tools where the file has no runs. */
  private read(document: vscode.TextDocument): { path: string; tools: Definition[]; runs: Run[] } {
    const path = document.uri.fsPath;
    const isRelevant = this.store.runs.length > 0 && holdsTools(document);
    const runs = isRelevant ? runsOfToolsFile(path, this.store) : [];
    const parsed = runs.length > 0 ? parseToolsFile(path, document.getText()) : [];
    return { path, tools: Array.isArray(parsed) ? parsed : [], runs };
  }
}

function holdsTools(document: vscode.TextDocument): boolean {
  return (
    vscode.languages.match(SELECTOR, document) > 0 &&
    isToolsFile(new Project(buffers), document.uri.fsPath)
  );
}

/** From the tool's schema to the property whose name is at `position`. */
function propertyAt(
  { record, path, schemaAt }: Definition,
  position: vscode.Position,
): Path | undefined {
  const location = getLocation(record.text, record.offsetAt(position));
  const schema = [...path, ...schemaAt];
  const isProperty =
    location.isAtPropertyKey &&
    location.path.at(-2) === "properties" &&
    equalJson(location.path.slice(0, schema.length), schema) &&
    isObject(valueAt(record.value, location.path));
  return isProperty ? location.path.slice(schema.length) : undefined;
}

function describeHistory(
  { field, calls, fates }: FieldHistory,
  path: string,
  tool: string,
): string {
  const link = commandLink(plural(calls, "call"), EVENTS, [path, { tool, field }]);
  const counts = [...fates]
    .sort(([a, ofA], [b, ofB]) => Number(b === "refused") - Number(a === "refused") || ofB - ofA)
    .map(([fate, count]) =>
      fate === "refused" ? `${count} refused` : `${count} repaired by ${code(fate)}`,
    );
  return `${code(field)} failed as sent in ${link}: ${counts.join(", ")}`;
}

function fieldsChangedBy({ change, tool: own }: Suggestion, tool: string): readonly string[] {
  if (own !== tool) return [];
  return change?.stateReplacing?.[tool] ?? Object.values(change?.aliases?.fields?.[tool] ?? {});
}
