import { isObject, type JsonObject, type Key, type Path } from "../json";
import { type Expand, expanderFor, NOTHING_FITS } from "./alternatives";
import { type Branch, declaredAt, readBranch, sharesItems } from "./branch";
import { internSchema } from "./intern";
import { ARRAY, OBJECT, readTypes } from "./jsonTypes";
import { mayBacktrack, patternsOf, readPattern, TimeLimit } from "./patterns";
import { type Resolve, resolverFor } from "./references";
import { readInputSchema } from "./source";

/** `plain` reads `type`, `required`, `enum` and `minItems`, through `properties` and `items`. `full` reads all. */
export type SchemaMode = "plain" | "full";

const roots = new WeakMap<object, Schema>();

/** A tool's compiled schema. Equal JSON Schemas share one. Nothing fits what is no schema. */
export function schemaOf(inputSchema: unknown, mode: SchemaMode): Schema {
  const root = roots.get(inputSchema as object) ?? compileRoot(inputSchema);
  return mode === "plain" ? root : root.full;
}

function compileRoot(inputSchema: unknown): Schema {
  const source = readInputSchema(inputSchema);
  const shared = internSchema("fault" in source ? NOTHING_FITS : source.jsonSchema);
  const root = roots.get(shared) ?? new SchemaFamily(shared).schemaOf([shared], "plain");
  roots.set(shared, root);
  if (Object(inputSchema) === inputSchema) roots.set(inputSchema as object, root);
  return root;
}

interface Rules {
  /** A value fits when it fits one of these. The plain mode has exactly one. */
  branches: readonly Branch[];
  /** The one branch, where there is no union. */
  only: Branch | undefined;
  /** The scalar types of which every value fits, which spares the validator a call. */
  scalars: number;
}

/** What some JSON Schemas, its `sources`, together ask of one value. */
export class Schema {
  /** The same sources in the full mode, which words the messages of both profiles. */
  readonly full: Schema;
  private compiled: Rules | undefined = undefined;

  constructor(
    readonly sources: readonly JsonObject[],
    private readonly mode: SchemaMode,
    readonly family: SchemaFamily,
  ) {
    this.full = mode === "full" ? this : family.schemaOf(sources, "full");
  }

  /** Compiles them on first use, so that a recursive schema stays finite. */
  rules(): Rules {
    this.compiled ??= this.compile();
    return this.compiled;
  }

  get branches(): readonly Branch[] {
    return this.rules().branches;
  }

  private compile(): Rules {
    const { family, mode, sources } = this;
    const alternatives = mode === "full" ? family.expand(sources) : [sources];
    const branches = alternatives.map((all) => readBranch(all, mode, family));
    let scalars = 0;
    for (const { types, members, assertions } of branches) {
      const untested = assertions.reduce((left, assertion) => left & ~assertion.types, types);
      scalars |= members ? 0 : untested & ~(ARRAY | OBJECT);
    }
    return { branches, only: branches.length === 1 ? branches[0] : undefined, scalars };
  }
}

/** The schemas of one tool. The same sources give the same object, which lets a walk remember it. */
export class SchemaFamily {
  readonly resolve: Resolve;
  readonly expand: Expand;
  /** Set where some pattern can backtrack. Whatever applies the full mode to a value runs under it. */
  readonly timeLimit: TimeLimit | undefined;
  private readonly ids = new Map<object, number>();
  private readonly schemas = new Map<string, Schema>();
  private readonly unions = new Map<string, Schema>();

  constructor(root: object) {
    this.resolve = resolverFor(root);
    this.expand = expanderFor(this.resolve);
    const mayBeSlow = this.reachedFrom(root).flatMap(patternsOf).some(mayBacktrack);
    this.timeLimit = mayBeSlow ? new TimeLimit() : undefined;
  }

  subschema(source: unknown): Schema {
    return this.schemaOf([source], "full");
  }

  /** What fits any of `schemas`. */
  unionOf(schemas: readonly Schema[]): Schema {
    const distinct = [...new Set(schemas)];
    if (distinct[0] && distinct.length === 1) return distinct[0];
    const key = distinct.map((schema) => this.idOf(schema)).join();
    const union =
      this.unions.get(key) ??
      this.subschema({ anyOf: distinct.map(({ sources }) => ({ allOf: sources })) });
    this.unions.set(key, union);
    return union;
  }

  /** A keyword of `source` itself that the full mode has to pass over. */
  unfollowed(source: JsonObject): string | undefined {
    if (typeof source.$ref === "string" && this.resolve(source) === undefined) return "$ref";
    if (patternsOf(source).some((pattern) => !readPattern(pattern))) return "pattern";
    if ("unevaluatedItems" in source && sharesItems(source)) return "unevaluatedItems";
    return ["$dynamicRef", "$recursiveRef"].find((keyword) => typeof source[keyword] === "string");
  }

  /** Whether all that fits `source` here is valid by it. Elsewhere, what is in doubt fits. */
  isExact(source: unknown): boolean {
    return this.reachedFrom(source).every(
      (schema) =>
        this.unfollowed(schema) === undefined &&
        typeof schema.format !== "string" &&
        !("unevaluatedProperties" in schema) &&
        (typeof schema.type !== "string" || readTypes(schema.type) !== undefined),
    );
  }

  /** Every object in `source`, or behind a `$ref` in it. */
  private reachedFrom(source: unknown): JsonObject[] {
    const reached = new Set([source]);
    for (const node of reached) {
      if (typeof node !== "object" || node === null) continue;
      for (const child of Object.values(node)) reached.add(child);
      if (isObject(node)) reached.add(this.resolve(node));
    }
    return [...reached].filter(isObject);
  }

  schemaOf(candidates: readonly unknown[], mode: SchemaMode): Schema {
    const read = candidates.map((source) =>
      source === false && mode === "full" ? NOTHING_FITS : source,
    );
    const sources = [...new Set(read.filter(isObject))];
    const key = `${mode} ${sources.map((source) => this.idOf(source)).join()}`;
    let schema = this.schemas.get(key);
    if (!schema) {
      schema = new Schema(sources, mode, this);
      this.schemas.set(key, schema);
    }
    return schema;
  }

  private idOf(source: object): number {
    const id = this.ids.get(source) ?? this.ids.size;
    this.ids.set(source, id);
    return id;
  }
}

/** Every type that some branch allows. */
export function typesOf(schema: Schema): number {
  return schema.branches.reduce((types, branch) => types | branch.types, 0);
}

/** The members of its enums that are `text` in any case. */
export function membersLike({ branches }: Schema, text: string): unknown[] {
  const folded = text.toLowerCase();
  return branches
    .flatMap(({ members }) => members ?? [])
    .filter((member) => typeof member === "string" && member.toLowerCase() === folded);
}

/** It allows one value, by which a union's branches are told apart. */
export function isDiscriminator({ branches }: Schema): boolean {
  return branches.every(({ members }) => members?.length === 1);
}

/** It is for a key or an item that must not be there. */
export function isForbidden({ sources }: Schema): boolean {
  return sources.includes(NOTHING_FITS);
}

/** What `root` says at `path`, through every branch of a union. */
export function schemasUnder(root: Schema, path: Path): Schema[] {
  return path.reduce<Schema[]>(childSchemas, [root]);
}

export function childSchemas(schemas: readonly Schema[], key: Key): Schema[] {
  const children = schemas
    .flatMap((schema) => schema.branches)
    .flatMap((branch) => declaredAt(branch, key) ?? []);
  return [...new Set(children)];
}
