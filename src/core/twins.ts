import type { Branch } from "./branch";
import { type JsonObject, own } from "./json";
import type { Shape } from "./schema";

/** Unknown keys that equal a missing property's name, ignoring case, `_` and `-`. */
export interface Twins {
  /** The key that was sent, by the name that the schema declares. */
  sentAs: Map<string, string>;
  /** Some key could be two properties, or some property two keys. */
  ambiguous: boolean;
}

export function findTwins(
  shape: Shape,
  branch: Branch,
  object: JsonObject,
  includeOptional: boolean,
): Twins | undefined {
  const missing = branch.properties.filter(({ name }) => own(object, name) === undefined);
  const wanted = includeOptional ? missing : missing.filter(({ required }) => required);
  if (wanted.length === 0) return undefined;

  const declared = new Set(shape.branches.flatMap((one) => one.properties.map(({ name }) => name)));
  const unknown = new Map<string, string[]>();
  for (const key of Object.keys(object)) {
    if (declared.has(key)) continue;
    const folded = foldName(key);
    unknown.set(folded, [...(unknown.get(folded) ?? []).slice(0, 1), key]);
  }

  const twins: Twins = { sentAs: new Map(), ambiguous: false };
  for (const { name } of wanted) {
    const folded = foldName(name);
    const [key, rival] = unknown.get(folded) ?? [];
    if (key === undefined) continue;
    const contested = missing.some(
      (other) => other.name !== name && foldName(other.name) === folded,
    );
    if (rival !== undefined || contested) twins.ambiguous = true;
    else twins.sentAs.set(name, key);
  }
  return twins;
}

export function withTwinsRenamed(object: JsonObject, { sentAs }: Twins): JsonObject {
  const names = new Map([...sentAs].map(([name, key]) => [key, name]));
  return Object.fromEntries(
    Object.entries(object)
      .filter(([key]) => !sentAs.has(key))
      .map(([key, value]) => [names.get(key) ?? key, value]),
  );
}

export function foldName(name: string): string {
  return name.replace(/[_-]/g, "").toLowerCase();
}
