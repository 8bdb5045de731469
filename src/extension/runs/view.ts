import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { captureGuide } from "../../check/docs";
import { explainEvent } from "../../check/explain";
import { plural } from "../../core/json";
import { CallRequest } from "../../protocol";
import { countedSlices } from "../../runs/countOnce";
import type { Run } from "../../runs/run";
import { tally } from "../../runs/tally";
import type { LanguageServer } from "../client";
import { suggestionNodes } from "../suggest/nodes";
import type { Suggestions } from "../suggest/suggestions";
import { asText, setContext } from "../ui";
import { DrawnTree } from "./drawnTree";
import { describeAction } from "./eventAction";
import { capturedCalls } from "./events";
import { isFiltered } from "./filter";
import { itemFor } from "./items";
import type { Node, ViewOptions } from "./node";
import { readWithProgress } from "./progress";
import { isShownAtStart } from "./showAtStart";
import { findingsAcross, stepNodes } from "./stepNodes";
import type { RunStore } from "./store";
import { childNodes, topNodes } from "./tree";

const PAGE = 100;
const GROUPING_KEY = "runsGrouping";
/** VS Code does not say when a hover ends, so this is the time allowed for reading one. */
const HOVER_MS = 10_000;
/** The longest that rows wait for their suggestions. */
const SUGGEST_MS = 3000;

/**
 * The runs tree in the activity bar. VS Code drops a click, a menu or a hover on a row that it is
 * drawing again, so rows are drawn when they are complete, and once for each change.
 */
export class RunsView implements vscode.TreeDataProvider<Node>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<Node[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly view: vscode.TreeView<Node>;
  options: ViewOptions = { groupBy: "step", acrossRuns: false, refusalsOnly: false, text: "" };
  private readonly drawn = new DrawnTree(
    (parent) => this.pageOf(parent),
    (node) => this.getTreeItem(node),
  );
  /** The event whose hover was last opened. */
  private hovered = { id: "", until: 0 };
  /** How many children each long list shows, by its parent's id. */
  private readonly pages = new Map<string, number>();
  /** Runs whose rows have been drawn. */
  private readonly opened = new WeakSet<Run>();
  private timer: NodeJS.Timeout | undefined;
  private disposed = false;
  private readonly disposable: vscode.Disposable;

  constructor(
    private readonly store: RunStore,
    private readonly server: LanguageServer,
    private readonly suggestions: Suggestions,
  ) {
    this.options = { ...this.options, ...store.state.get<Partial<ViewOptions>>(GROUPING_KEY) };
    this.view = vscode.window.createTreeView("toolmend.runs", {
      treeDataProvider: this,
      showCollapseAll: true,
      canSelectMany: true,
    });
    this.disposable = vscode.Disposable.from(
      this.view,
      this.view.onDidChangeVisibility(({ visible }) => {
        store.setVisible(visible);
        // A cancelled read leaves the counters on show.
        if (visible) store.ready.then(() => this.readForOptions()).catch(() => undefined);
      }),
      this.view.onDidExpandElement(({ element }) => {
        if (element.is === "run") store.resume(element.run);
        if (element.is === "row") for (const { run } of element.rows) store.resume(run);
      }),
      store.onChanged(() => this.redrawIn(50)),
    );
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.timer);
    this.disposable.dispose();
  }

  async configure(change: Partial<ViewOptions>): Promise<void> {
    this.options = { ...this.options, ...change };
    const { groupBy, acrossRuns } = this.options;
    this.hovered.until = 0;
    await Promise.all([
      this.redrawWhenSuggested(),
      this.store.state.update(GROUPING_KEY, { groupBy, acrossRuns }),
    ]);
    await this.readForOptions();
  }

  showMore(list: string): void {
    this.pages.set(list, (this.pages.get(list) ?? PAGE) + 5 * PAGE);
    this.hovered.until = 0;
    this.redraw();
  }

  async getChildren(parent?: Node): Promise<Node[]> {
    await this.store.ready;
    if (parent?.is === "run" && !this.opened.has(parent.run)) {
      this.opened.add(parent.run);
      await this.suggested([[parent.run]]);
    }
    return this.drawn.draw(parent);
  }

  getTreeItem(node: Node): vscode.TreeItem {
    const isNamed = node.is === "run" && isShownAtStart(node.run);
    return itemFor(node, isNamed || this.store.runs.length === 1);
  }

  async resolveTreeItem(item: vscode.TreeItem, node: Node): Promise<vscode.TreeItem> {
    if (node.is !== "event") return item;
    this.hovered = { id: node.id, until: Date.now() + HOVER_MS };
    const view = node.place.captured
      ? await this.server.request(CallRequest, await capturedCalls(node))
      : null;
    const verdict = view?.hover ?? explainEvent(node.group.detail, captureGuide()).join("\n\n");
    const action = await describeAction(node);
    item.tooltip = new vscode.MarkdownString(action ? `${action}\n\n---\n\n${verdict}` : verdict);
    return item;
  }

  /** These options count calls, or search reasons and fields, in every run. */
  private async readForOptions(): Promise<void> {
    if (!this.options.acrossRuns && this.options.text === "") return;
    await readWithProgress(this.store.runs).finally(() => this.redrawWhenSuggested());
  }

  private pageOf(parent: Node | undefined): Node[] {
    const own = parent ? this.childrenOf(parent) : topNodes(this.store, this.options);
    const nodes = [...this.leadingNodes(parent), ...own];
    const list = parent?.id ?? "";
    const shown = this.pages.get(list) ?? PAGE;
    if (nodes.length <= shown) return nodes;
    return [
      ...nodes.slice(0, shown),
      { is: "more", id: `${list}\nmore`, list, left: nodes.length - shown },
    ];
  }

  private leadingNodes(parent: Node | undefined): Node[] {
    const { options, store, suggestions } = this;
    if (parent?.is === "run") {
      const { findings, conversations } = stepNodes(parent.run, options);
      if (isFiltered(options)) return findings;
      return [
        ...findings,
        ...suggestionNodes(parent.id, suggestions.known([parent.run])),
        ...conversations,
      ];
    }
    if (parent || !options.acrossRuns) return [];
    const findings = findingsAcross(store.counted, options);
    if (isFiltered(options)) return findings;
    return [...findings, ...suggestionNodes("all", suggestions.known(store.ownRuns))];
  }

  private childrenOf(parent: Node): Node[] {
    // The counters show at once. The tree is drawn again when the events have been read.
    if (parent.is === "run") void this.store.follow(parent.run);
    const unread =
      parent.is === "row"
        ? parent.rows.filter(({ run, row }) => run.isBehind && row.groups.length === 0)
        : [];
    if (unread.length === 0) return childNodes(parent, this.options);
    for (const { run } of unread) void this.store.follow(run);
    return [{ is: "note", id: `${parent.id}\nreading`, label: "The events are not read yet." }];
  }

  private redrawIn(delay: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.redrawWhenSuggested(), delay);
  }

  private async redrawWhenSuggested(): Promise<void> {
    const { runs, ownRuns } = this.store;
    await this.suggested(
      this.options.acrossRuns
        ? [ownRuns]
        : runs.filter((run) => this.opened.has(run)).map((run) => [run]),
    );
    if (!this.disposed) this.redraw();
  }

  /** Suggestions head a list, so those that came late would move every row from under the pointer. */
  private async suggested(lists: readonly (readonly Run[])[]): Promise<void> {
    const pending = lists.map((runs) => this.suggestions.settled(runs));
    await Promise.race([Promise.all(pending), sleep(SUGGEST_MS)]);
  }

  private redraw(): void {
    clearTimeout(this.timer);
    const { view, options, store, hovered } = this;
    const { refused } = tally(countedSlices(store.counted));
    view.badge =
      refused > 0 ? { value: refused, tooltip: plural(refused, "refused call") } : undefined;
    const message = this.describe();
    if (message !== view.message) view.message = message;
    setContext("hasRuns", store.runs.length > 0);
    setContext("hasOpenedRuns", store.opened.length > 0);
    setContext("refusalsOnly", options.refusalsOnly);
    setContext("filtered", isFiltered(options));

    // Drawing a node closes the hovers of all that is under it.
    const wait = hovered.until - Date.now();
    if (wait > 0) this.redrawIn(wait);
    const stale = this.drawn.stale((node) => wait > 0 && hovered.id.startsWith(`${node.id}\n`));
    if (stale === "all") this.changed.fire(undefined);
    else if (stale.length > 0) this.changed.fire(stale);
  }

  /** A message, as the only view of a container has no description. It hides the welcome text. */
  private describe(): string | undefined {
    const { options, store } = this;
    const { groupBy, acrossRuns, refusalsOnly, text } = options;
    const filters = [refusalsOnly && "refusals", text && `"${text}"`].filter(Boolean);
    const shown = [
      (groupBy !== "step" || acrossRuns) &&
        `Grouped by ${groupBy}, ${acrossRuns ? "across all runs" : "in each run"}.`,
      filters.length > 0 && `Showing only ${filters.join(" that match ")}.`,
    ];
    const isEmpty =
      store.runs.length === 0 || (filters.length > 0 && this.pageOf(undefined).length === 0);
    return (
      asText([store.failure, ...(isEmpty ? [] : shown)].filter(Boolean).join(" ")) || undefined
    );
  }
}
