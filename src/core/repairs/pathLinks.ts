import { isObject, type JsonObject, own } from "../json";
import { type Branch, itemSchema } from "../schema/branch";
import type { Schema } from "../schema/schema";
import { fitsBranch, type Walk } from "../schema/validate";
import type { RepairEntry } from "./entry";
import type { Repaired, RepairNode } from "./repaired";

/** The one repair that touches a valid call, in every profile, so that a gate sees the real path. */
export const pathLink: RepairEntry & { apply(path: string): string } = {
  kind: "markdown-autolink-path",
  description: "A path was written as a Markdown link to itself. The link is unwrapped.",
  example: {
    tool: "write_file",
    sent: '{"path":"docs/[plan.md](http://plan.md)","content":""}',
    runs: '{"path":"docs/plan.md","content":""}',
  },
  apply: unwrapLinks,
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
  return isObject(value)
    ? unwrapProperties(branches, value, depth + 1, walk)
    : unwrapItems(branches, value as unknown[], depth + 1, walk);
}

function unwrapProperties(
  branches: readonly Branch[],
  object: JsonObject,
  depth: number,
  walk: Walk,
): Repaired | undefined {
  let copy: JsonObject | undefined;
  const repairs: RepairNode[] = [];
  for (const name of new Set(branches.flatMap(({ byName }) => [...byName.keys()]))) {
    const declared = branches.flatMap(({ byName }) => byName.get(name) ?? []);
    const schemas = declared.map(({ schema }) => schema);
    const value = own(object, name);
    const isPath = typeof value === "string" && declared.some((property) => property.isPath);
    const repaired = isPath ? unwrapPath(schemas, value) : unwrapPaths(schemas, value, depth, walk);
    if (!repaired) continue;
    copy ??= { ...object };
    copy[name] = repaired.value;
    repairs.push({ kind: "inside", key: name, repairs: repaired.repairs });
  }
  return copy && { value: copy, repairs };
}

function unwrapItems(
  branches: readonly Branch[],
  array: unknown[],
  depth: number,
  walk: Walk,
): Repaired | undefined {
  const repairs: RepairNode[] = [];
  const value = array.map((item, index) => {
    const repaired = unwrapPaths(
      branches.flatMap((branch) => itemSchema(branch, index) ?? []),
      item,
      depth,
      walk,
    );
    if (repaired) repairs.push({ kind: "inside", key: index, repairs: repaired.repairs });
    return repaired ? repaired.value : item;
  });
  return repairs.length > 0 ? { value, repairs } : undefined;
}

function unwrapPath(schemas: readonly Schema[], before: string): Repaired | undefined {
  // A member of an enum is meant as it is written.
  if (schemas.some(({ branches }) => branches.some(({ members }) => members?.includes(before)))) {
    return undefined;
  }
  const after = pathLink.apply(before);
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
