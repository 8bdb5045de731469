import { type Key, valueAt } from "../json";
import { declaredAt } from "../schema/branch";
import type { Schema } from "../schema/schema";
import { fitsBranch, type Walk } from "../schema/validate";
import type { RepairEntry } from "./entry";
import { type Repaired, withChanges } from "./repaired";

/** The one repair that touches a valid call, in every profile, so that a gate sees the real path. */
export const pathLink: RepairEntry = {
  kind: "markdown-autolink-path",
  description: "A path was written as a Markdown link to itself. The link is unwrapped.",
  example: {
    tool: "write_file",
    sent: '{"path":"docs/[plan.md](http://plan.md)","content":""}',
    runs: '{"path":"docs/plan.md","content":""}',
  },
};

/** Unwraps the auto-linked paths that any of `schemas` declares. Undefined if there are none. */
export function unwrapPaths(
  schemas: readonly Schema[],
  value: unknown,
  depth: number,
  walk: Walk,
): Repaired | undefined {
  if (typeof value !== "object" || value === null || schemas.length === 0) return undefined;
  const branches = [...new Set(schemas)].flatMap(({ branches }) =>
    branches.length === 1
      ? branches
      : branches.filter((branch) => fitsBranch(branch, value, depth, walk)),
  );
  const keys = Array.isArray(value)
    ? value.keys()
    : new Set(branches.flatMap(({ byName }) => [...byName.keys()]));
  const changes = new Map<Key, Repaired>();
  for (const key of keys) {
    const child = valueAt(value, [key]);
    const declared = branches.flatMap((branch) => declaredAt(branch, key) ?? []);
    const isPath =
      typeof key === "string" && branches.some(({ byName }) => byName.get(key)?.isPath);
    const repaired =
      isPath && typeof child === "string"
        ? unwrapPath(declared, child)
        : unwrapPaths(declared, child, depth + 1, walk);
    if (repaired) changes.set(key, repaired);
  }
  return withChanges(value, changes);
}

function unwrapPath(schemas: readonly Schema[], before: string): Repaired | undefined {
  // A member of an enum is meant as it is written.
  if (schemas.some(({ branches }) => branches.some(({ members }) => members?.includes(before)))) {
    return undefined;
  }
  const after = unwrapLinks(before);
  if (after === before) return undefined;
  return { value: after, repairs: [{ kind: pathLink.kind, before, after }] };
}

/** Turns each `[T](http://T)` into `T`. Brackets are paired, since `[id].tsx` is a file name too. */
function unwrapLinks(path: string): string {
  if (!path.includes("](http")) return path;
  let result = "";
  let from = 0;
  const opened: number[] = [];
  for (let at = 0; at < path.length; at++) {
    if (path[at] === "[") opened.push(at);
    if (path[at] !== "]") continue;
    const open = opened.pop();
    const scheme = ["](http://", "](https://"].find((start) => path.startsWith(start, at));
    if (open === undefined || scheme === undefined) continue;
    // No link text holds another link, so each character is compared at most once.
    opened.length = 0;
    const text = path.slice(open + 1, at);
    const target = at + scheme.length;
    if (text === "" || !path.startsWith(`${text})`, target)) continue;
    result += path.slice(from, open) + text;
    at = target + text.length;
    from = at + 1;
  }
  return result + path.slice(from);
}
