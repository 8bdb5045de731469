import { copyKeepingDigits } from "../apis/rawJson";
import { isObject, type JsonObject } from "../core/json";
import { resolverFor } from "../core/schema/references";
import { merge } from "./schemaEdits";
import { DEFINITIONS, subschemas } from "./subschemas";

/** References that share their targets could otherwise grow without bound. */
const MAX_INLINED = 500;

/** The `$ref`s of one schema, as it was before any change. */
export class References {
  private readonly resolve: (source: JsonObject) => unknown;
  /** Below an `$id`, a reference is read from there, which a copy elsewhere would not be. */
  readonly hasOtherBases: boolean;
  private inlined = 0;

  readonly leadsToRoot: boolean;

  constructor(schema: JsonObject) {
    const root = copyKeepingDigits(schema);
    const nodes = Array.from(subschemas(root), ([node]) => node);
    this.resolve = resolverFor(root);
    this.hasOtherBases = nodes.some((node) => node !== root && node.$id);
    this.leadsToRoot = nodes.some((node) => this.targetOf(node) === root);
  }

  /** Undefined if it is remote or leads nowhere. */
  targetOf({ $ref }: JsonObject): unknown {
    return this.resolve({ $ref });
  }

  /** Writes out a node's reference and all those below it. One that leads back into itself keeps only its type. */
  inline(node: JsonObject, within: readonly unknown[] = []): void {
    const target = this.targetOf(node);
    delete node.$ref;
    if (!isObject(target) || this.hasOtherBases) return;
    if (within.includes(target) || ++this.inlined > MAX_INLINED) {
      merge(node, target.type ? { type: target.type } : {});
      return;
    }
    const copy = copyKeepingDigits(target);
    for (const key of [...DEFINITIONS, "$id", "$anchor", "$schema"]) delete copy[key];
    const sources = Array.from(subschemas(copy), ([inner]) => inner).filter(({ $ref }) => $ref);
    for (const source of sources) this.inline(source, [...within, target]);
    merge(node, copy);
  }

  /** A schema with no reference at its top. */
  readonly written = (schema: unknown): unknown => {
    if (!isObject(schema) || !schema.$ref) return schema;
    const copy = copyKeepingDigits(schema);
    this.inline(copy);
    return copy;
  };
}
