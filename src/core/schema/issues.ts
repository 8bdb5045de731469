import { isObject, type JsonObject, type Key, type Path, valueAt } from "../json";
import { MAX_ISSUES } from "../limits";
import type { Assertion } from "./assertions";
import { type Branch, schemaAt } from "./branch";
import { typeOf } from "./jsonTypes";
import { mayBeMeant } from "./meant";
import { isForbidden, type Schema } from "./schema";
import { brokenBy, fits, fitsOutside, subschemaTest, type Walk, withinDepth } from "./validate";

/** What is wrong at one place. `value` is undefined for a required field that is missing. */
export type RawIssue = { path: Path; value: unknown } & Fault;

type Fault =
  /** It is missing, or has the wrong type or is no member of the enum, or has too few items. */
  | { is: "mismatch"; schema: Schema }
  /** For each branch, the assertions that it breaks: none where its very type is wrong. */
  | { is: "assertion"; options: { branch: Branch; broken: Assertion[] }[] }
  /** It may be meant for any of these, and lacks something else for each. */
  | { is: "undecided"; branches: readonly Branch[] }
  | { is: "unknown-key"; branch: Branch }
  /** The schema takes it, but the model cannot have meant it. `words` follow the field's name. */
  | { is: "doubt"; words: string };

export class Issues {
  /** The first `MAX_ISSUES`, in the schema's property order, depth first. */
  readonly kept: RawIssue[] = [];
  count = 0;

  add(path: Path, value: unknown, fault: Fault): void {
    if (this.count++ < MAX_ISSUES) this.kept.push({ path: path.slice(), value, ...fault });
  }

  /** These and the doubts, each of which says more than any other issue at its place. */
  with(doubts: Issues): Issues {
    if (doubts.count === 0) return this;
    const places = new Set(doubts.kept.map(({ path }) => JSON.stringify(path)));
    const others = this.kept.filter(({ path }) => !places.has(JSON.stringify(path)));
    const all = new Issues();
    all.kept.push(...[...doubts.kept, ...others].slice(0, MAX_ISSUES));
    all.count = doubts.count + this.count - (this.kept.length - others.length);
    return all;
  }
}

export function findIssues(schema: Schema, input: unknown, walk: Walk): Issues {
  const finder = new IssueFinder(walk);
  finder.visit(schema, input);
  return finder.issues;
}

class IssueFinder {
  readonly issues = new Issues();
  private readonly path: Key[] = [];
  /** The schemas that conditions have put on the value at each depth, which may lead back to themselves. */
  private readonly imposed: { schema: Schema; depth: number }[] = [];

  constructor(private readonly walk: Walk) {}

  visit(schema: Schema, value: unknown): void {
    const { path, issues, walk } = this;
    const { scalars, only, branches } = schema.rules();
    if (scalars & typeOf(value) || (!only && fits(schema, value, path.length, walk))) return;
    const ofItsType = branches.filter((branch) => fitsOutside(branch, value));
    const [branch, rival] = mayBeMeant(ofItsType, value);
    const before = issues.count;
    if (branch && !only && (typeof value !== "object" || value === null)) {
      const options = branches.map((option) => ({
        branch: option,
        broken: ofItsType.includes(option) ? brokenBy(option, value, path.length, walk) : [],
      }));
      issues.add(path, value, { is: "assertion", options });
    } else if (rival) {
      this.visitUndecided(schema, mayBeMeant(ofItsType, value), value as object);
    } else if (branch) {
      this.visitBranch(schema, branch, value);
    }
    const fails = !branch || !only;
    if (fails && issues.count === before) issues.add(path, value, { is: "mismatch", schema });
  }

  private visitBranch(schema: Schema, branch: Branch, value: unknown): void {
    const { path, issues, walk } = this;
    const before = issues.count;
    if (Array.isArray(value) && value.length < branch.minItems) {
      issues.add(path, value, { is: "mismatch", schema });
    }
    if (typeof value === "object" && value !== null && withinDepth(path.length + 1, walk)) {
      for (const key of keysUnder([branch], value)) {
        const child = schemaAt(branch, key);
        if (child) this.visitChild(child, branch, value, key);
      }
    }
    if (branch.assertions.length === 0) return;
    const all = brokenBy(branch, value, path.length, walk);
    const broken = all.filter(({ imposes }) => !imposes);
    if (broken.length > 0)
      issues.add(path, value, { is: "assertion", options: [{ branch, broken }] });
    // A condition may read otherwise once the rest is corrected.
    if (issues.count === before && all[0]) this.visitCondition(branch, all[0], value);
  }

  private visitCondition(branch: Branch, condition: Assertion, value: unknown): void {
    const { path, issues, imposed } = this;
    const depth = path.length;
    const before = issues.count;
    const schema = condition.imposes?.(value as never, subschemaTest(value, depth, this.walk));
    if (schema && !imposed.some((open) => open.schema === schema && open.depth === depth)) {
      imposed.push({ schema, depth });
      this.visit(schema, value);
      imposed.pop();
    }
    // A condition that requires a field seldom says again what its type is.
    for (const issue of issues.kept.slice(before)) {
      const declared = branch.byName.get(String(issue.path[depth]))?.schema;
      const isBare = issue.is === "mismatch" && issue.schema.sources.length === 0;
      if (isBare && declared && issue.path.length === depth + 1) issue.schema = declared;
    }
    if (issues.count > before) return;
    issues.add(path, value, { is: "assertion", options: [{ branch, broken: [condition] }] });
  }

  /** Names what is wrong whichever branch was meant, and then all the branches if that is not enough. */
  private visitUndecided(schema: Schema, branches: readonly Branch[], value: object): void {
    const { path, issues, walk } = this;
    if (!withinDepth(path.length + 1, walk)) return;
    const stillFailing = new Set<Branch>();
    const before = issues.count;
    for (const key of keysUnder(branches, value)) {
      const child = valueAt(value, [key]);
      const failing = branches.filter((branch) => {
        const expected = schemaAt(branch, key);
        if (child === undefined) return branch.byName.get(String(key))?.required;
        return expected && !fits(expected, child, path.length + 1, walk);
      });
      if (failing[0] && failing.length === branches.length) {
        const expected = branches.flatMap((branch) => schemaAt(branch, key) ?? []);
        this.visitChild(schema.family.unionOf(expected), failing[0], value, key);
      } else {
        for (const branch of failing) stillFailing.add(branch);
      }
    }
    if (stillFailing.size < branches.length && issues.count > before) return;
    const options = branches.map((branch) => ({
      branch,
      broken: brokenBy(branch, value, path.length, walk),
    }));
    if (options.every(({ broken }) => broken.length > 0)) {
      issues.add(path, value, { is: "assertion", options });
    } else if (isObject(value)) {
      issues.add(path, value, { is: "undecided", branches });
    }
  }

  private visitChild(schema: Schema, branch: Branch, holder: object, key: Key): void {
    const { path, issues } = this;
    const child = valueAt(holder, [key]);
    const property = typeof key === "string" ? branch.byName.get(key) : undefined;
    path.push(key);
    if (child === undefined && typeof key === "string") {
      if (property?.required) issues.add(path, child, { is: "mismatch", schema });
    } else if (typeof key === "string" && !property && isForbidden(schema)) {
      issues.add(path, child, { is: "unknown-key", branch });
    } else {
      this.visit(schema, child);
    }
    path.pop();
  }
}

/** The declared keys first, sent or not. */
function keysUnder(branches: readonly Branch[], value: object): Iterable<Key> {
  if (Array.isArray(value)) return value.keys();
  const declared = branches.flatMap(({ byName }) => [...byName.keys()]);
  const others = branches.some(({ otherKey }) => otherKey) ? Object.keys(value as JsonObject) : [];
  return branches.length === 1 && others.length === 0
    ? declared
    : new Set([...declared, ...others]);
}
