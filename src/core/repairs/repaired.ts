import type { Key, Path } from "../json";
import type { RepairKind } from "../types";
import { type AppliedRepair, repairAt } from "../verdict";

/** A repaired value. Repairs are relative to it, so a union can reuse the result at any path. */
export interface Repaired {
  /** Undefined when the property is dropped. */
  value: unknown;
  repairs: readonly RepairNode[];
}

export type RepairNode =
  | { kind: RepairKind; before: unknown; after: unknown }
  | { kind: "inside"; key: Key; repairs: readonly RepairNode[] };

/** A copy of an object or a list, with its repaired children. Undefined if there are none. */
export function withChanges(
  sent: object,
  changes: ReadonlyMap<Key, Repaired>,
): Repaired | undefined {
  if (changes.size === 0) return undefined;
  const copy = Array.isArray(sent) ? [...sent] : { ...sent };
  const repairs: RepairNode[] = [];
  for (const [key, { value, repairs: inside }] of changes) {
    if (value === undefined) {
      Reflect.deleteProperty(copy, key);
    } else if (key === "__proto__") {
      Object.defineProperty(copy, key, {
        value,
        enumerable: true,
        writable: true,
        configurable: true,
      });
    } else {
      Reflect.set(copy, key, value);
    }
    repairs.push({ kind: "inside", key, repairs: inside });
  }
  return { value: copy, repairs };
}

export function listRepairs(nodes: readonly RepairNode[], path: Path, into: AppliedRepair[]): void {
  for (const node of nodes) {
    if (node.kind === "inside") {
      listRepairs(node.repairs, [...path, node.key], into);
    } else {
      into.push(repairAt(path, node.kind, node.before, node.after));
    }
  }
}

export function countRepairs(nodes: readonly RepairNode[]): number {
  let count = 0;
  for (const node of nodes) count += node.kind === "inside" ? countRepairs(node.repairs) : 1;
  return count;
}
