import { isBlank, isObject, type JsonObject, type Key, own } from "../json";
import { MAX_REPAIRS_TRIED } from "../limits";
import { type Branch, itemSchema } from "../schema/branch";
import { typeOf } from "../schema/jsonTypes";
import { Memo } from "../schema/memo";
import { isForbidden, type Schema } from "../schema/schema";
import { fits, fitsBranch, fitsOutside, type Walk, withinDepth } from "../schema/validate";
import { blankUnknownField } from "./dropRepairs";
import type { RepairEntry } from "./entry";
import { fallbackFor, holdsUnknownValue } from "./missingFields";
import { parseExactly } from "./parseExactly";
import type { Profile } from "./profiles";
import { type Candidate, hasOtherReading } from "./readings";
import { type Repaired, withChanges } from "./repaired";
import { agreed, repairOnce, repairsByType } from "./repairValue";
import { mayReplaceState, replacesState, type Scope } from "./stateReplacing";

/**
 * Repairs the failing fields of `input`, copying only what it changes. What it cannot repair stays,
 * so the result must be validated again. Undefined if nothing was repaired.
 */
export function repairFields(
  schema: Schema,
  input: JsonObject,
  profile: Profile,
  scope: Scope,
  walk: Walk,
): Repaired | undefined {
  const root = { holder: input, key: undefined, optional: false, depth: 0 };
  return new FieldRepairer(profile, scope, walk).repair(schema, input, root);
}

/** Where a value sits. The root has no key. */
interface Slot {
  holder: object;
  key: Key | undefined;
  optional: boolean;
  depth: number;
}

/** What the strings of one slot have parsed to. It also stands for that slot in the memo. */
type Parsed = Map<string, unknown>;

class FieldRepairer {
  /** Inside a union, each branch comes to the same slots, and must find the same objects there. */
  private unions = 0;
  private tried = 0;
  private slots: Map<object, Map<Slot["key"], Parsed>> | undefined = undefined;
  private memo: Memo<Repaired | undefined> | undefined = undefined;

  constructor(
    private readonly profile: Profile,
    private readonly scope: Scope,
    private readonly walk: Walk,
  ) {}

  repair(schema: Schema, value: unknown, slot: Slot): Repaired | undefined {
    const { repeatedKey } = this.profile;
    const inner =
      typeof slot.key === "string" ? repeatedKey?.applyToField(value, schema, slot.key) : undefined;
    const usual = this.repairAsItStands(schema, value, slot);
    if (
      !repeatedKey ||
      inner === undefined ||
      !isObject(value) ||
      fits(schema, value, slot.depth, this.walk)
    )
      return usual;

    const repaired = this.repairAsItStands(schema, inner, {
      ...slot,
      holder: value,
      optional: false,
    });
    const unwrapped = repaired ? repaired.value : inner;
    if (!fits(schema, unwrapped, slot.depth, this.walk)) return usual;
    if (usual && fits(schema, usual.value, slot.depth, this.walk)) return undefined;
    const unwrapping = { kind: repeatedKey.kind, before: value, after: inner };
    return { value: unwrapped, repairs: [unwrapping, ...(repaired?.repairs ?? [])] };
  }

  private repairAsItStands(schema: Schema, value: unknown, slot: Slot): Repaired | undefined {
    const { only } = schema.rules();
    const hasInside = typeof value === "object" && value !== null;
    if (only && hasInside && fitsOutside(only, value)) {
      return this.repairInside(schema, only, value, slot.depth);
    }
    if (!(only && hasInside) && fits(schema, value, slot.depth, this.walk)) return undefined;

    // Past the limit nothing more is repaired, so the call is refused.
    if (++this.tried > MAX_REPAIRS_TRIED) return undefined;
    const { profile } = this;
    const guarded = (): boolean => replacesState(this.scope, slot.key, schema);
    const drop =
      slot.optional && profile.drops.find((repair) => repair.applies(value, schema, guarded));
    if (drop) return dropped(drop, value);
    if (profile.chains || !only) {
      return this.onceFor(schema, slot, (parsed) =>
        this.chooseCandidate(schema, value, slot, guarded, parsed),
      );
    }
    if (slot.key === undefined) return undefined;
    return repairOnce(profile, value, {
      schema,
      branch: only,
      key: slot.key,
      replacesState: guarded,
      mayReplaceState: guarded,
      parse: parseExactly,
    });
  }

  /** Repairs the value for each branch and type, and takes the result only if all that fit agree. */
  private chooseCandidate(
    schema: Schema,
    value: unknown,
    { key, depth }: Slot,
    guarded: () => boolean,
    parsed: Parsed,
  ): Repaired | undefined {
    const parse = (text: string): unknown => {
      if (!parsed.has(text)) parsed.set(text, parseExactly(text));
      return parsed.get(text);
    };
    const candidates: Candidate[] = [];
    for (const branch of schema.branches) {
      const field = {
        schema,
        branch,
        key,
        replacesState: guarded,
        mayReplaceState: () => mayReplaceState(this.scope, key, schema),
        parse,
      };
      const outsides = fitsOutside(branch, value)
        ? [{ value, repairs: [] }]
        : key === undefined
          ? []
          : repairsByType(this.profile, value, field);
      for (const outside of outsides) {
        // Validation is far quicker, and what was in a string mostly fits once it is parsed.
        const isDone =
          outside.repairs.length > 0 && fitsBranch(branch, outside.value, depth, this.walk);
        const inside = isDone ? undefined : this.repairInside(schema, branch, outside.value, depth);
        const repaired = inside
          ? { value: inside.value, repairs: [...outside.repairs, ...inside.repairs] }
          : outside;
        candidates.push({ branch, repaired });
      }
    }
    const changed = candidates.filter(({ repaired }) => repaired.repairs.length > 0);
    const [first] = changed;
    if (!first) return undefined;
    const alone = candidates.length === 1 && schema.branches.length === 1;
    const fitting = alone
      ? changed
      : changed.filter(({ branch, repaired }) =>
          fitsBranch(branch, repaired.value, depth, this.walk),
        );
    const [chosen] = fitting;
    if (chosen) {
      const rivals = candidates.filter((candidate) => !fitting.includes(candidate));
      if (hasOtherReading(schema, value, chosen, rivals, depth, this.walk)) return undefined;
      return agreed(fitting.map(({ repaired }) => repaired));
    }
    // The call will be refused. A partial repair still lets the message name only what is left.
    return fits(schema, first.repaired.value, depth, this.walk) ? undefined : first.repaired;
  }

  /** Keyed by slot and not by value, or two equal strings would become one shared object. */
  private onceFor(
    schema: Schema,
    { holder, key }: Slot,
    work: (parsed: Parsed) => Repaired | undefined,
  ): Repaired | undefined {
    const run = (parsed: Parsed): Repaired | undefined => {
      this.unions += schema.branches.length - 1;
      const repaired = work(parsed);
      this.unions -= schema.branches.length - 1;
      return repaired;
    };
    if (this.unions === 0) return run(new Map());
    this.slots ??= new Map();
    this.memo ??= new Memo();
    const byKey = this.slots.get(holder) ?? new Map<Slot["key"], Parsed>();
    const parsed = byKey.get(key) ?? new Map();
    this.slots.set(holder, byKey.set(key, parsed));
    return this.memo.recall(schema, parsed, () => run(parsed));
  }

  private repairInside(
    schema: Schema,
    branch: Branch,
    value: unknown,
    depth: number,
  ): Repaired | undefined {
    if (typeof value !== "object" || value === null || !withinDepth(depth + 1, this.walk)) {
      return undefined;
    }
    return isObject(value)
      ? this.repairProperties(schema, branch, value, depth + 1)
      : this.repairItems(branch, value as unknown[], depth + 1);
  }

  private repairItems(branch: Branch, array: unknown[], depth: number): Repaired | undefined {
    const changes = new Map<Key, Repaired>();
    for (let key = 0; key < array.length; key++) {
      const schema = itemSchema(branch, key);
      if (!schema) break;
      const slot = { holder: array, key, optional: false, depth };
      const repaired = this.repair(schema, array[key], slot);
      if (repaired) changes.set(key, repaired);
    }
    return withChanges(array, changes);
  }

  private repairProperties(
    parent: Schema,
    branch: Branch,
    sent: JsonObject,
    depth: number,
  ): Repaired | undefined {
    const changes = new Map<string, Repaired>();
    const mayFill = this.profile.reviews && branch.requiredCount > 0;
    for (const property of branch.properties) {
      const { name: key, schema, required } = property;
      const value = own(sent, key);
      if (value === undefined ? !required : schema.rules().scalars & typeOf(value)) continue;
      const isNoValue = value === undefined || value === null || typeof value === "string";
      const fallback =
        mayFill && required && isNoValue && !holdsUnknownValue(sent, branch)
          ? fallbackFor(property, parent, this.scope)
          : undefined;
      const slot = { holder: sent, key, optional: !required || fallback !== undefined, depth };
      const repaired = value === undefined ? undefined : this.repair(schema, value, slot);
      if (fallback && (repaired ? repaired.value : value) === undefined) {
        const filling = { kind: fallback.kind, before: undefined, after: fallback.value };
        changes.set(key, {
          value: fallback.value,
          repairs: [...(repaired?.repairs ?? []), filling],
        });
      } else if (repaired) {
        changes.set(key, repaired);
      }
    }
    const { otherKey, byName } = branch;
    for (const [key, value] of otherKey ? Object.entries(sent) : []) {
      const schema = byName.has(key) || value === undefined ? undefined : otherKey?.(key);
      const repaired =
        schema && this.repairOtherKey(schema, value, { holder: sent, key, optional: false, depth });
      if (repaired) changes.set(key, repaired);
    }
    return withChanges(sent, changes);
  }

  private repairOtherKey(schema: Schema, value: unknown, slot: Slot): Repaired | undefined {
    if (!isForbidden(schema)) return this.repair(schema, value, slot);
    return value === null || isBlank(value) ? dropped(blankUnknownField, value) : undefined;
  }
}

function dropped({ kind }: RepairEntry, before: unknown): Repaired {
  return { value: undefined, repairs: [{ kind, before, after: undefined }] };
}
