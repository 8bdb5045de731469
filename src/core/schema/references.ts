import { isObject, type JsonObject, own } from "../json";

/** The schema that a `$ref` points at. Undefined if it is remote or leads nowhere. */
export type Resolve = (source: JsonObject) => unknown;

export function resolverFor(root: unknown): Resolve {
  let index: SchemaIndex | undefined;
  return (source) => {
    if (typeof source.$ref !== "string" || !isObject(root)) return undefined;
    index ??= indexSchema(root);
    const address = absolute(source.$ref, index.bases.get(source) ?? ROOT);
    const [document = "", fragment = ""] = address.split("#");
    return fragment === "" || fragment.startsWith("/")
      ? followPointer(index.named.get(document), fragment)
      : index.named.get(address);
  };
}

/** Stands for the address of a schema that has no `$id`. */
const ROOT = "tool:/schema";

interface SchemaIndex {
  /** The address against which each schema's `$ref` is read. */
  bases: Map<object, string>;
  /** By the address that an `$id` or an `$anchor` gives. */
  named: Map<string, object>;
}

function indexSchema(root: JsonObject): SchemaIndex {
  const bases = new Map<object, string>([[root, ROOT]]);
  const named = new Map<string, object>([[ROOT, root]]);
  for (const [node, outer] of bases) {
    const { $id, $anchor } = node as JsonObject;
    const address = typeof $id === "string" ? absolute($id, outer).replace(/#$/, "") : undefined;
    const base = address?.split("#")[0] ?? outer;
    bases.set(node, base);
    if (address && !named.has(address)) named.set(address, node);
    if (typeof $anchor === "string") named.set(`${base}#${$anchor}`, node);
    for (const child of Object.values(node)) {
      if (typeof child === "object" && child !== null && !bases.has(child)) bases.set(child, base);
    }
  }
  return { bases, named };
}

function absolute(reference: string, base: string): string {
  if (reference.startsWith("#")) return base + reference;
  return URL.canParse(reference, base) ? new URL(reference, base).href : reference;
}

function followPointer(root: unknown, fragment: string): unknown {
  let pointer: string;
  try {
    pointer = decodeURIComponent(fragment);
  } catch {
    return undefined;
  }
  let node = root;
  for (const escaped of pointer.split("/").slice(1)) {
    const key = escaped.replaceAll("~1", "/").replaceAll("~0", "~");
    node = Array.isArray(node) ? node[Number(key)] : isObject(node) ? own(node, key) : undefined;
  }
  return node;
}
