import type * as vscode from "vscode";
import type { Node } from "./node";

/** Remembers what the view was given, so that a change redraws only the nodes that it alters. */
export class DrawnTree {
  private top: Node[] | undefined;
  private readonly children = new WeakMap<Node, Node[]>();
  private readonly looks = new WeakMap<Node, string>();

  constructor(
    private readonly childrenOf: (parent: Node | undefined) => Node[],
    private readonly itemOf: (node: Node) => vscode.TreeItem,
  ) {}

  draw(parent: Node | undefined): Node[] {
    const nodes = this.childrenOf(parent);
    for (const node of nodes) this.looks.set(node, this.lookOf(node));
    if (parent) this.children.set(parent, nodes);
    else this.top = nodes;
    return nodes;
  }

  /** The highest nodes that need drawing again. Those that are `held` wait for a later call. */
  stale(held: (node: Node) => boolean): Node[] | "all" {
    const visit = (node: Node): Node[] => {
      const look = this.lookOf(node);
      const children = this.children.get(node);
      if (look === this.looks.get(node) && (!children || this.update(children, node))) {
        return children?.flatMap(visit) ?? [];
      }
      if (held(node)) return [];
      this.looks.set(node, look);
      // The view asks for them again if the node is open.
      this.children.delete(node);
      return [node];
    };
    if (!this.top) return [];
    return this.update(this.top, undefined) ? this.top.flatMap(visit) : "all";
  }

  /** In place, since VS Code knows a node by its identity. False if the list itself has changed. */
  private update(drawn: readonly Node[], parent: Node | undefined): boolean {
    const fresh = this.childrenOf(parent);
    const same = fresh.length === drawn.length && fresh.every(({ id }, at) => id === drawn[at]?.id);
    if (same) for (const [at, node] of drawn.entries()) Object.assign(node, fresh[at]);
    return same;
  }

  /** An event's hover is made from its line, which a replaced file changes. */
  private lookOf(node: Node): string {
    const { command: _command, ...item } = this.itemOf(node);
    const line = node.is === "event" && [node.place.offset, node.place.length, node.place.time];
    return JSON.stringify([item, line]);
  }
}
