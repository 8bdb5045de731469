import { isObject, type JsonObject } from "./json";
import { MAX_REPAIRS } from "./limits";
import * as refuse from "./messages/retryMessage";
import { aliasesFor } from "./repairs/fieldAliases";
import { foldKey } from "./repairs/fieldNames";
import type { IsRounded } from "./repairs/parseExactly";
import { unwrapPaths } from "./repairs/pathLinks";
import { countRepairs, listRepairs, type Repaired } from "./repairs/repaired";
import { repairFields } from "./repairs/repairFields";
import { mayHoldDamage, type ReviewRules, review } from "./repairs/review";
import { findIssues, Issues } from "./schema/issues";
import { fits, type Walk } from "./schema/validate";
import { type AppliedRepair, repairAt, type Verdict } from "./verdict";

const MAX_WRAPPERS = 4;

/** Takes one call's parsed arguments through the repairs, to a verdict. */
export class Repairer {
  private readonly rules: ReviewRules;
  /** Of the input as it was last reviewed. */
  private doubts = new Issues();
  private hasTooManyRepairs = false;

  constructor(
    private readonly subject: refuse.RefusedTool,
    isRounded: IsRounded,
    private readonly walk: Walk,
    private readonly repairs: AppliedRepair[] = [],
  ) {
    const { toolName, aliases, profile, defined } = subject;
    this.rules = {
      aliases: aliasesFor(toolName, aliases),
      isRounded: profile.reviews && defined ? isRounded : undefined,
      keepsText: subject.keepsText,
    };
  }

  repair(value: unknown): Verdict {
    const { subject, walk } = this;
    const { schema, profile } = subject;
    const sent = this.unwrapped(value);
    if (!isObject(sent)) return refuse.notAnObject(subject, value);

    let input = sent;
    let isValid = fits(schema, input, 0, walk);
    // A repair may open a string that holds misnamed keys, whose values may need repairs in turn.
    for (let mayGoOn = true; mayGoOn && !isValid && !walk.tooDeep; ) {
      const repaired = this.take(repairFields(schema, input, profile, subject, walk));
      if (!repaired) break;
      input = this.reviewed(repaired);
      mayGoOn = input !== repaired;
      isValid = fits(schema, input, 0, walk);
    }
    if (this.hasTooManyRepairs) return refuse.tooManyRepairs(subject);
    if (isValid && this.doubts.count === 0) return this.accept(input);
    const issues = isValid || walk.tooDeep ? new Issues() : findIssues(schema, input, walk);
    if (!isValid && walk.tooDeep) return refuse.tooDeep(subject);
    return refuse.schemaMismatch(subject, issues.with(this.doubts), sent, input);
  }

  /** Undefined if a review finds anything, or if all that is wrong is a key that would be lost. */
  acceptIfUndamaged(input: JsonObject): Verdict | undefined {
    const { subject, walk } = this;
    if (subject.profile.reviews) {
      const { repaired, doubts } = review(subject.schema, input, this.rules);
      const { kept } = findIssues(subject.schema, input, walk);
      const losesKey = kept.length > 0 && kept.every(({ is }) => is === "unknown-key");
      if (repaired || doubts.count > 0 || losesKey) return undefined;
    }
    walk.mayHoldLink = true;
    return this.accept(input);
  }

  /** The arguments out of whatever they were wrapped in, and reviewed. */
  private unwrapped(value: unknown): unknown {
    const { subject, walk } = this;
    let sent = isObject(value) ? this.reviewed(value) : value;
    for (let round = 0; round < MAX_WRAPPERS && !walk.tooDeep; round++) {
      const unwrapping = this.unwrapOnce(sent);
      if (!unwrapping) break;
      const after = unwrapping.after as JsonObject;
      // Where every field is optional, the wrapper is valid, and the tool would run with none.
      const isValid = isObject(sent) && fits(subject.schema, sent, 0, walk);
      if (isValid && !this.holdsFields(after)) break;
      this.repairs.push(unwrapping);
      sent = this.reviewed(after);
    }
    return sent;
  }

  private unwrapOnce(value: unknown): AppliedRepair | undefined {
    const { schema, toolName, profile } = this.subject;
    for (const { kind, apply } of profile.whole) {
      const after = apply(value, schema, toolName);
      if (after) return repairAt([], kind, value, after);
    }
    return undefined;
  }

  private holdsFields(object: JsonObject): boolean {
    const keys = new Set(Object.keys(object).map(foldKey));
    return this.subject.schema.branches.some(({ properties }) =>
      properties.some(({ name }) => keys.has(foldKey(name))),
    );
  }

  private reviewed(input: JsonObject): JsonObject {
    const { rules } = this;
    if (!rules.isRounded && rules.aliases.size === 0) return input;
    const { subject, walk } = this;
    // Validation is far quicker, and says whether there is any key to look at.
    if (fits(subject.schema, input, 0, walk) && !walk.mayHoldOtherKey && !mayHoldDamage(input)) {
      this.doubts = new Issues();
      return input;
    }
    const { repaired, doubts } = review(subject.schema, input, rules);
    this.doubts = doubts;
    return this.take(repaired) ?? input;
  }

  private accept(fitting: JsonObject): Verdict {
    const { subject, walk, repairs } = this;
    const unwrapped = walk.mayHoldLink
      ? unwrapPaths([subject.schema], fitting, 0, walk)
      : undefined;
    const input = this.take(unwrapped) ?? fitting;
    if (this.hasTooManyRepairs) return refuse.tooManyRepairs(subject);
    return repairs.length > 0
      ? { outcome: "repaired", input, repairs }
      : { outcome: "valid", input };
  }

  /** Notes the repairs, and gives the input that they made. */
  private take(repaired: Repaired | undefined): JsonObject | undefined {
    this.hasTooManyRepairs ||=
      repaired !== undefined && countRepairs(repaired.repairs) > MAX_REPAIRS;
    if (!repaired || this.hasTooManyRepairs) return undefined;
    listRepairs(repaired.repairs, [], this.repairs);
    return repaired.value as JsonObject;
  }
}
