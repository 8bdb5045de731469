import { isObject, isUnsafeNumber, type JsonObject, type Key, own } from "../json";
import { MAX_DEPTH } from "../limits";
import { type Branch, schemaAt } from "../schema/branch";
import { Issues } from "../schema/issues";
import { NUMBER, typeOf } from "../schema/jsonTypes";
import { contradicts } from "../schema/meant";
import type { Schema } from "../schema/schema";
import { findAliased } from "./fieldAliases";
import { findMisnamed, foldKey, type KeyReading } from "./fieldNames";
import { closingTag, mayHoldMarkup, strayClosers, swallowed, valueBefore } from "./leakedMarkup";
import type { IsRounded } from "./parseExactly";
import type { Repaired, RepairNode } from "./repaired";
import { hidesField } from "./wholeRepairs";

// A call can fit its schema and still not be what the model meant. This is the one walk that looks for that.

export interface ReviewRules {
  aliases: ReadonlyMap<string, string>;
  /** Undefined where only aliases apply. */
  isRounded: IsRounded | undefined;
  /** The call goes on as text, in which an integer keeps every digit. */
  keepsText: boolean;
}

interface Review {
  /** With its misnamed keys renamed and its stray tags removed. Undefined if it had none. */
  repaired: Repaired | undefined;
  /** What has no single reading, by its path in the repaired input. */
  doubts: Issues;
}

export function review(schema: Schema, input: JsonObject, rules: ReviewRules): Review {
  const reviewer = new Reviewer(rules);
  return { repaired: reviewer.visit([schema.full], input), doubts: reviewer.doubts };
}

/** False where a review could find nothing in the values, which is far quicker to tell. */
export function mayHoldDamage(value: unknown, depth = 0): boolean {
  if (typeof value === "string") return mayHoldMarkup(value);
  if (typeof value !== "object" || value === null) return isUnsafeNumber(value);
  if (depth > MAX_DEPTH) return true;
  if (Array.isArray(value)) return value.some((item) => mayHoldDamage(item, depth + 1));
  for (const key in value) if (mayHoldDamage((value as JsonObject)[key], depth + 1)) return true;
  return false;
}

const ROUNDED = `is a number beyond ${Number.MAX_SAFE_INTEGER}, so it would reach the tool with other digits. Send it as a string if the field takes one. If it does not, tell the user.`;

const WRAPS_FIELDS =
  "holds fields of this tool, which would not see them there. Send them at the top level.";

class Reviewer {
  readonly doubts = new Issues();
  private readonly path: Key[] = [];
  /** What was met past the depth limit, each once, since input that was built in code may hold itself. */
  private readonly beyond = new Set<object>();

  constructor(private readonly rules: ReviewRules) {}

  visit(schemas: readonly Schema[], value: object): Repaired | undefined {
    if (schemas.length === 0 && !this.rules.isRounded) return undefined;
    if (this.path.length > MAX_DEPTH || (schemas.length === 0 && this.beyond.size > 0)) {
      return this.findRounded(value);
    }
    const branches = branchesFor(schemas, value);
    const readings = isObject(value) ? this.readKeys(value, branches) : undefined;
    const repairs: RepairNode[] = [];
    const changes = new Map<Key, [Key, unknown]>();
    for (const before of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const child: unknown = Reflect.get(value, before);
      const reading = typeof before === "string" ? readings?.get(before) : undefined;
      if (!reading && typeof child !== "object" && !mayHoldDamage(child)) continue;
      const key = reading && "name" in reading ? reading.name : before;
      this.path.push(key);
      if (reading && "doubt" in reading) this.doubt(child, reading.doubt);
      if (reading && "name" in reading) {
        repairs.push({
          kind: "inside",
          key,
          repairs: [{ kind: reading.kind, before, after: key }],
        });
      }
      const inside = this.visitChild(branches, value, key, child);
      this.path.pop();
      if (inside) repairs.push({ kind: "inside", key, repairs: inside.repairs });
      if (inside || key !== before) changes.set(before, [key, inside ? inside.value : child]);
    }
    if (changes.size === 0) return undefined;
    const copy = Array.isArray(value)
      ? value.map((item, at) => changes.get(at)?.[1] ?? item)
      : Object.fromEntries(Object.entries(value).map((entry) => changes.get(entry[0]) ?? entry));
    return { value: copy, repairs };
  }

  /** A tool reads a `number` as a double in any language, but may read an `integer` whole. */
  private losesDigits(value: number, schemas: readonly Schema[]): boolean {
    const { isRounded, keepsText } = this.rules;
    const isDouble = schemas.some(({ branches }) =>
      branches.some(({ typeList }) => typeList.includes(NUMBER)),
    );
    return (!keepsText || isDouble) && isRounded?.(value) === true;
  }

  /** For what lies too deep to have a path of its own. */
  private findRounded(top: object): undefined {
    const { beyond } = this;
    for (const pending: unknown[] = [top]; pending.length > 0; ) {
      const value = pending.pop();
      if (isUnsafeNumber(value) && this.losesDigits(value, []))
        return this.doubt(top, `holds what ${ROUNDED}`);
      if (typeof value !== "object" || value === null || beyond.has(value)) continue;
      beyond.add(value);
      for (const child of Object.values(value)) pending.push(child);
    }
  }

  private readKeys(
    object: JsonObject,
    branches: readonly Branch[],
  ): Map<string, KeyReading> | undefined {
    const { aliases, isRounded } = this.rules;
    if (branches.every(({ byName }) => byName.size === 0)) return undefined;
    const unknown = Object.keys(object).filter(
      (key) => object[key] !== undefined && !branches.some(({ byName }) => byName.has(key)),
    );
    if (unknown.length === 0) return undefined;
    const aliased = findAliased(object, unknown, branches, aliases);
    if (!isRounded) return aliased;
    const taken = [...aliased].flatMap(([key, reading]) =>
      "name" in reading ? [[reading.name, object[key]]] : [],
    );
    const rest = unknown.filter((key) => !aliased.has(key));
    const withAliased = taken.length > 0 ? { ...object, ...Object.fromEntries(taken) } : object;
    const wrappers = (this.path.length === 0 ? rest : [])
      .filter((key) => hidesField(object, key, branches))
      .map((key): [string, KeyReading] => [key, { doubt: WRAPS_FIELDS }]);
    return new Map([...wrappers, ...aliased, ...findMisnamed(withAliased, rest, branches)]);
  }

  private visitChild(
    branches: readonly Branch[],
    holder: object,
    key: Key,
    child: unknown,
  ): Repaired | undefined {
    if (typeof child === "object" && child !== null)
      return this.visit(schemasAt(branches, key), child);
    const { isRounded } = this.rules;
    if (isUnsafeNumber(child) && this.losesDigits(child, schemasAt(branches, key))) {
      this.doubt(child, ROUNDED);
    }
    if (typeof child !== "string" || !isRounded || !mayHoldMarkup(child)) return undefined;
    const isMember = schemasAt(branches, key).some((schema) =>
      schema.branches.some(({ members }) => members?.includes(child)),
    );
    return isMember ? undefined : this.visitText(branches, holder, child);
  }

  private visitText(
    branches: readonly Branch[],
    holder: object,
    text: string,
  ): Repaired | undefined {
    const field = String(this.path.findLast((key) => typeof key === "string"));
    const declared = new Set(branches.flatMap(({ byName }) => [...byName.keys()].map(foldKey)));
    const other = swallowed(text, field, {
      isDeclared: (name) => declared.has(foldKey(name)),
      isSent: (name) => isObject(holder) && own(holder, name) !== undefined,
    });
    if (other !== undefined) {
      const words = `runs on into the markup of ${other}. Send each of them as a field of its own, with no tags.`;
      return this.doubt(text, words);
    }
    const closers = strayClosers(text, field);
    if (!closers) return undefined;
    const after = valueBefore(closers, field);
    if (after !== undefined) {
      return { value: after, repairs: [{ kind: closingTag.kind, before: text, after }] };
    }
    const words = `ends in ${closers.tag}, which closes nothing in it and looks like markup of the call. Send the value without it. If the tag does belong there, include its opening tag or the text after it.`;
    return this.doubt(text, words);
  }

  private doubt(value: unknown, words: string): undefined {
    this.doubts.add(this.path, value, { is: "doubt", words });
  }
}

function branchesFor(schemas: readonly Schema[], value: object): Branch[] {
  const all: Branch[] = [];
  for (const { branches } of schemas) {
    for (const branch of branches) if (branch.types & typeOf(value)) all.push(branch);
  }
  const tagged =
    all.length > 1 && isObject(value) ? all.filter((branch) => !contradicts(value, branch)) : all;
  return tagged.length > 0 ? tagged : all;
}

function schemasAt(branches: readonly Branch[], key: Key): Schema[] {
  const schemas: Schema[] = [];
  for (const branch of branches) {
    const schema = schemaAt(branch, key);
    if (schema && !schemas.includes(schema)) schemas.push(schema);
  }
  return schemas;
}
