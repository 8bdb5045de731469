import { type Branch, itemShape } from "./branch";
import type { Field } from "./fieldRepairs";
import { equalJson, isObject, type JsonObject, type Key, own, parseJson } from "./json";
import { ARRAY, BOOLEAN, NULL, NUMBER, OBJECT, STRING, typeOf } from "./jsonTypes";
import { Memo } from "./memo";
import type { Profile } from "./profiles";
import type { Shape } from "./schema";
import { replacesState, type Scope } from "./stateReplacing";
import type { Mended, Step } from "./steps";
import { findTwins, withTwinsRenamed } from "./twins";
import { fits, fitsBranch, fitsOutside, type Walk, withinDepth } from "./validate";

/**
 * Repairs the failing fields of `input`, copying only what it changes. What it cannot repair stays,
 * so the result must be validated again. Undefined if nothing was repaired.
 */
export function mendFields(
  shape: Shape,
  input: JsonObject,
  profile: Profile,
  scope: Scope,
  walk: Walk,
): Mended | undefined {
  const first = new Mender(profile, scope, walk, profile.renames ? "required" : "none");
  const mended = first.mend(shape, input, ROOT, 0);
  if (!mended || !profile.renames || !renamesField(mended.steps)) return mended;

  // A model that misnames a required field misnames optional ones too, and `dry_run` must not be lost.
  const second = new Mender(profile, scope, walk, "all");
  const renamed = second.mend(shape, input, ROOT, 0);
  if (!second.metAmbiguousTwin) return renamed;
  return new Mender(profile, scope, walk, "none").mend(shape, input, ROOT, 0);
}

function renamesField(steps: readonly Step[]): boolean {
  return steps.some((step) =>
    step.kind === "inside" ? renamesField(step.steps) : step.kind === "field-name-case",
  );
}

/** Where a value sits in its parent. */
interface Slot {
  key: Key | undefined;
  optional: boolean;
}

const ROOT: Slot = { key: undefined, optional: false };
const ITEM: Slot = { key: 0, optional: false };
const EACH_TYPE = [STRING, NUMBER, BOOLEAN, NULL, ARRAY, OBJECT];
const MAX_CHAIN = 4;

class Mender {
  metAmbiguousTwin = false;
  private unions: Map<Key | undefined, Memo<Mended | undefined>> | undefined = undefined;
  private parsed: Map<string, unknown> | undefined = undefined;

  constructor(
    private readonly profile: Profile,
    private readonly scope: Scope,
    private readonly walk: Walk,
    private readonly twins: "none" | "required" | "all",
  ) {}

  mend(shape: Shape, value: unknown, slot: Slot, depth: number): Mended | undefined {
    const only = shape.branches.length === 1 ? shape.branches[0] : undefined;
    if (only) {
      return fitsOutside(only, value)
        ? this.mendInside(shape, only, value, depth)
        : this.mendFailing(shape, value, slot, depth);
    }
    const fitsAlready = fits(shape, value, depth, this.walk);
    if (typeof value !== "object" || value === null) {
      return fitsAlready ? undefined : this.mendFailing(shape, value, slot, depth);
    }
    if (fitsAlready && this.twins !== "all") return undefined;

    this.unions ??= new Map();
    const memo = this.unions.get(slot.key) ?? new Memo();
    this.unions.set(slot.key, memo);
    return memo.recall(shape, value, () =>
      fitsAlready
        ? this.renameInUnion(shape, value, depth)
        : this.mendFailing(shape, value, slot, depth),
    );
  }

  private mendFailing(shape: Shape, value: unknown, slot: Slot, depth: number): Mended | undefined {
    const { profile } = this;
    const guarded = replacesState(this.scope, slot.key, shape);
    const drop = slot.optional && profile.drops.find((one) => one.applies(value, shape, guarded));
    if (drop)
      return { value: undefined, steps: [{ kind: drop.kind, before: value, after: undefined }] };

    if (!profile.chains) {
      const branch = shape.branches[0] as Branch;
      return this.repairOnce(value, {
        shape,
        branch,
        isItem: slot === ITEM,
        replacesState: guarded,
        parse: parseJson,
      });
    }
    return this.chooseReading(shape, value, slot, guarded, depth);
  }

  /** Repairs the value for each branch and type, and takes the result only if all that fit agree. */
  private chooseReading(
    shape: Shape,
    value: unknown,
    slot: Slot,
    guarded: boolean,
    depth: number,
  ): Mended | undefined {
    const parse = (text: string): unknown => this.parse(text);
    const readings: { branch: Branch; mended: Mended }[] = [];
    for (const branch of shape.branches) {
      const consider = (mended: Mended | undefined): unknown =>
        mended && readings.push({ branch, mended });
      const field = {
        shape,
        branch,
        isItem: slot === ITEM,
        replacesState: guarded,
        parse,
      };
      if (fitsOutside(branch, value)) consider(this.mendInside(shape, branch, value, depth));
      else if (slot !== ROOT)
        for (const type of EACH_TYPE) consider(this.repairAs(type, value, field, depth));
    }
    const [first] = readings;
    if (!first || (readings.length === 1 && shape.branches.length === 1)) return first?.mended;

    const fitting = readings.filter(({ branch, mended }) =>
      fitsBranch(branch, mended.value, depth, this.walk),
    );
    if (fitting.length > 0) return agreed(fitting.map(({ mended }) => mended));
    // The call will be refused. A partial repair still lets the message name only what is left.
    return fits(shape, first.mended.value, depth, this.walk) ? undefined : first.mended;
  }

  private repairOnce(value: unknown, field: Field): Mended | undefined {
    const { types, typeList } = field.branch;
    if (typeList.length === 0 || types & typeOf(value)) return undefined;
    const step = this.firstRepair(types, value, field);
    return step && { value: step.after, steps: [step] };
  }

  /** Chains repairs until the value is of `type`, then reaches inside it. */
  private repairAs(type: number, sent: unknown, whole: Field, depth: number): Mended | undefined {
    if ((whole.branch.types & type) === 0) return undefined;
    const branch = { ...whole.branch, types: whole.branch.types & type };
    const field = { ...whole, branch };
    const steps: Step[] = [];
    let value = sent;
    while (!fitsOutside(branch, value)) {
      const step = steps.length < MAX_CHAIN ? this.firstRepair(type, value, field) : undefined;
      if (!step) return undefined;
      steps.push(step);
      value = step.after;
    }
    const inside = this.mendInside(field.shape, branch, value, depth);
    return inside ? { value: inside.value, steps: [...steps, ...inside.steps] } : { value, steps };
  }

  private firstRepair(
    types: number,
    before: unknown,
    field: Field,
  ): Exclude<Step, { kind: "inside" }> | undefined {
    const { fields, stateReplacingFields } = this.profile;
    for (const repair of field.replacesState ? stateReplacingFields : fields) {
      const after = repair.expects & types ? repair.apply(before, field) : undefined;
      if (after !== undefined) return { kind: repair.kind, before, after };
    }
    return undefined;
  }

  /** A value that fits a union may still hold the twins of optional fields. */
  private renameInUnion(shape: Shape, value: object, depth: number): Mended | undefined {
    const renamed = shape.branches
      .filter((branch) => fitsBranch(branch, value, depth, this.walk))
      .flatMap((branch) => this.mendInside(shape, branch, value, depth) ?? []);
    const result = agreed(renamed);
    if (renamed.length > 0 && !result) this.metAmbiguousTwin = true;
    return result;
  }

  private mendInside(
    shape: Shape,
    branch: Branch,
    value: unknown,
    depth: number,
  ): Mended | undefined {
    if (typeof value !== "object" || value === null) return undefined;
    if (!withinDepth(depth + 1, this.walk)) return undefined;
    return isObject(value)
      ? this.mendProperties(shape, branch, value, depth + 1)
      : this.mendItems(branch, value as unknown[], depth + 1);
  }

  private mendItems(branch: Branch, array: unknown[], depth: number): Mended | undefined {
    let copy: unknown[] | undefined;
    const steps: Step[] = [];
    for (let index = 0; index < array.length; index++) {
      const shape = itemShape(branch, index);
      if (!shape) break;
      const mended = this.mend(shape, array[index], ITEM, depth);
      if (!mended) continue;
      copy ??= [...array];
      copy[index] = mended.value;
      steps.push({ kind: "inside", key: index, steps: mended.steps });
    }
    return copy && { value: copy, steps };
  }

  private mendProperties(
    shape: Shape,
    branch: Branch,
    sent: JsonObject,
    depth: number,
  ): Mended | undefined {
    const twins =
      this.twins === "none" ? undefined : findTwins(shape, branch, sent, this.twins === "all");
    if (twins?.ambiguous) this.metAmbiguousTwin = true;
    let copy = twins?.sentAs.size ? withTwinsRenamed(sent, twins) : undefined;
    const steps: Step[] = [];
    for (const { name, shape, required } of branch.properties) {
      const value = own(copy ?? sent, name);
      if (value === undefined) continue;
      const before = twins?.sentAs.get(name);
      if (before !== undefined) {
        steps.push({
          kind: "inside",
          key: name,
          steps: [{ kind: "field-name-case", before, after: name }],
        });
      }
      const mended = this.mend(shape, value, { key: name, optional: !required }, depth);
      if (!mended) continue;
      // The copy has `name` as its own property, so this is safe for `__proto__` too.
      copy ??= { ...sent };
      if (mended.value === undefined) delete copy[name];
      else copy[name] = mended.value;
      steps.push({ kind: "inside", key: name, steps: mended.steps });
    }
    return copy && { value: copy, steps };
  }

  /** The branches of a union meet the same text, and must get the same object for it. */
  private parse(text: string): unknown {
    this.parsed ??= new Map();
    if (!this.parsed.has(text)) this.parsed.set(text, parseJson(text));
    return this.parsed.get(text);
  }
}

/** Where two readings differ there is no repair. */
function agreed([first, ...others]: Mended[]): Mended | undefined {
  return others.every((other) => equalJson(other.value, first?.value)) ? first : undefined;
}
