import { groupBy } from "../../core/collections";
import {
  equalJson,
  isBlank,
  isEmptyObject,
  isObject,
  isShallow,
  type JsonObject,
  type Path,
  valueAt,
} from "../../core/json";
import { quote } from "../../core/messages/wording";
import { foldName } from "../../core/repairs/fieldNames";
import { replacesState } from "../../core/repairs/stateReplacing";
import { childSchemas, type Schema, schemaOf, schemasUnder } from "../../core/schema/schema";
import type { Settings } from "../../core/types";
import { mergeSettings } from "../../project/settings";
import { partsOf } from "../eventSet";
import { rejudge, rejudgeAsIs, wouldRun } from "../rejudge";
import { type CapturedCall, inputOf } from "../sample";
import { type Evidence, howOften, type Proposal } from "../suggestion";

/** A key that the schema does not declare, and the field that it seems to stand for. */
interface AliasPair {
  alias: string;
  field: string;
  /** The names have nothing in common. */
  isGuess: boolean;
  replacesState: boolean;
  /** It is an optional field's own name in another spelling, which only goes along with the others. */
  isRespelling?: boolean;
  /** Whether the model's next call moved this value to the field. Undefined if that call does not tell. */
  hasMoved?: boolean;
}

/** One proposal for each set of aliases that makes refused calls run. */
export function proposeAliases({ sample, refused, context: { settings } }: Evidence): Proposal[] {
  const paired = refused.map((call) => ({
    call,
    tool: call.event.group.detail.tool,
    pairs: pairsIn(call, settings),
  }));
  const found = paired.flatMap(({ call, tool, pairs }) => {
    const table = Object.fromEntries(pairs.map(({ alias, field }) => [alias, field]));
    const change = { aliases: { fields: { [tool]: table } } };
    const rescues = pairs.length > 0 && wouldRun(rejudge(call, settings, change));
    return rescues ? [{ call, tool, pairs, change }] : [];
  });
  const uses = groupBy(found, ({ tool, pairs }) =>
    JSON.stringify([tool, pairs.map(({ alias, field }) => [alias, field]).sort()]),
  );
  const ofTool = groupBy(sample.calls, ({ event }) => event.group.detail.tool);
  return [...uses.values()].flatMap((alike) => {
    if (!alike[0]) return [];
    const { tool, pairs, change } = alike[0];
    const seen = paired.flatMap((use) => (use.tool === tool ? use.pairs : []));
    if (!pairs.every((pair) => pair.isRespelling || isConfirmedByRetries(pair, seen))) return [];
    const others = found.flatMap((evidence) => (evidence.tool === tool ? evidence.pairs : []));
    if (pairs.some((pair) => isContradicted(pair, others, ofTool.get(tool) ?? []))) return [];
    const counted = {
      events: partsOf(alike.map(({ call }) => call.event)),
      sampled: sample.leftOut > 0,
    };
    const list = (key: "alias" | "field"): string =>
      new Intl.ListFormat("en").format(pairs.map((pair) => quote(pair[key])));
    const [was, aliases] = pairs.length > 1 ? ["were", "aliases"] : ["was", "alias"];
    return {
      kind: "alias",
      tool,
      message: `${list("alias")} ${was} sent to ${tool} ${howOften(counted)} where ${list("field")} ${was} missing`,
      action: `Add the ${aliases}`,
      advice: pairs.flatMap(doubtsAbout),
      change,
      ...counted,
    };
  });
}

/** Like names show nothing: `exclude_paths` is not `paths`. Most of the model's own corrections must. */
function isConfirmedByRetries({ alias, field }: AliasPair, seen: readonly AliasPair[]): boolean {
  const telling = seen.filter(
    (use) => use.alias === alias && use.field === field && use.hasMoved !== undefined,
  );
  return telling.filter((use) => use.hasMoved).length * 2 > telling.length;
}

/** `next` is the object at the same place in the model's next call. */
function hasMoved(
  { alias, field }: AliasPair,
  sent: JsonObject,
  next: unknown,
): boolean | undefined {
  if (!isObject(next) || !Object.hasOwn(next, field)) return undefined;
  const value = sent[alias];
  // A model that renames a key may also mend its type: `"a"` to `["a"]`, or `"5"` to `5`.
  const forms = [value, [value], inputOf(value)];
  if (Object.hasOwn(next, alias) || !forms.some((form) => equalJson(form, next[field])))
    return false;
  return isCommonValue(value) && foldName(alias) !== foldName(field) ? undefined : true;
}

/** Two keys that have nothing to do with each other often share such a value. */
function isCommonValue(value: unknown): boolean {
  return (
    value === null ||
    typeof value === "boolean" ||
    isBlank(value) ||
    isEmptyObject(value) ||
    equalJson(value, [])
  );
}

function doubtsAbout(pair: AliasPair): string[] {
  const [alias, field] = [quote(pair.alias), quote(pair.field)];
  return [
    pair.isGuess &&
      `The names ${alias} and ${field} have nothing in common. Read the values before you add the alias.`,
    pair.replacesState &&
      `${field} replaces the tool's state, so a model that means ${alias} as an addition would wipe the rest.`,
  ].filter((doubt) => doubt !== false);
}

/** A key means something else if it stands for two fields, or is sent beside its field with another value. */
function isContradicted(
  { alias, field }: AliasPair,
  others: readonly AliasPair[],
  calls: readonly CapturedCall[],
): boolean {
  const hasBoth = (value: unknown): boolean =>
    (isObject(value) &&
      Object.hasOwn(value, alias) &&
      Object.hasOwn(value, field) &&
      !equalJson(value[alias], value[field])) ||
    (typeof value === "object" && value !== null && Object.values(value).some(hasBoth));
  return (
    others.some((other) => other.alias === alias && other.field !== field) ||
    calls
      .flatMap(({ sent, next }) => [inputOf(sent.arguments), next])
      .some((input) => isShallow(input) && hasBoth(input))
  );
}

function pairsIn(call: CapturedCall, project: Settings): AliasPair[] {
  const [judged] = rejudgeAsIs(call, project);
  if (!judged?.tool || judged.verdict.outcome !== "invalid") return [];
  const { name: toolName, inputSchema } = judged.tool;
  const { aliases, stateReplacing } = mergeSettings(call.settings, project);
  const isTaken = (key: string): boolean =>
    ["*", toolName].some((tool) => valueAt(aliases?.fields, [tool, key]) !== undefined);
  const input = inputOf(call.sent.arguments);
  const missing = judged.verdict.issues.filter(({ path }) => valueAt(input, path) === undefined);
  const objects = groupBy(missing, ({ path }) => JSON.stringify(path.slice(0, -1)));
  const pairs = [...objects.values()].flatMap((issues) => {
    const path: Path = issues[0]?.path.slice(0, -1) ?? [];
    const object = valueAt(input, path);
    if (!isObject(object)) return [];
    const schemas = schemasUnder(schemaOf(inputSchema, "full"), path);
    const required = issues.map((issue) => String(issue.path.at(-1)));
    return pairUp(object, schemas, required, isTaken).map((pair) => {
      const replaces = childSchemas(schemas, pair.field).some((schema) =>
        replacesState({ toolName, stateReplacing }, pair.field, schema),
      );
      return {
        ...pair,
        replacesState: replaces,
        isRespelling: !required.includes(pair.field),
        hasMoved: hasMoved(pair, object, valueAt(call.next, path)),
      };
    });
  });
  // Each item of a list gives the same pair, and one of them may be the one that tells.
  return [...groupBy(pairs, ({ alias, field }) => JSON.stringify([alias, field])).values()].flatMap(
    (alike) => alike.find((pair) => pair.hasMoved !== undefined) ?? alike.slice(0, 1),
  );
}

const MAX_STRAY_KEYS = 50;
const PLAIN_NAME = /^[\p{L}\p{N}_$@.-]{1,64}$/u;

/** By spelling, then by a shared word, and last the one key that is left with the one missing field. */
function pairUp(
  object: JsonObject,
  schemas: readonly Schema[],
  required: readonly string[],
  isTaken: (key: string) => boolean,
): AliasPair[] {
  const branches = schemas.flatMap((schema) => schema.branches);
  const declared = new Set(branches.flatMap(({ byName }) => [...byName.keys()]));
  const stray = new Set(Object.keys(object).filter((key) => !declared.has(key) && !isTaken(key)));
  // A key that holds markup shows that the server cut the call in the wrong places.
  if (stray.size > MAX_STRAY_KEYS || [...stray].some((key) => !PLAIN_NAME.test(key))) return [];
  const absent = new Set([...declared].filter((name) => !Object.hasOwn(object, name)));
  const pairs: AliasPair[] = [];
  const match = (likeness: (alias: string, field: string) => number, isGuess = false): void => {
    const all = [...stray]
      .flatMap((alias) =>
        [...absent].map((field) => ({ alias, field, like: likeness(alias, field) })),
      )
      .filter(({ like }) => like > 0);
    for (const candidate of all) {
      const { alias, field, like } = candidate;
      const rivals = all.filter((other) => other.alias === alias || other.field === field);
      if (rivals.some((other) => other !== candidate && other.like >= like)) continue;
      pairs.push({ alias, field, isGuess, replacesState: false });
      stray.delete(alias);
      absent.delete(field);
    }
  };
  // An optional field's twin goes too, or a rescued call would run without its `dry_run`.
  match((alias, field) => Number(foldName(alias) === foldName(field)));
  match((alias, field) => sharedWords(alias, field) * Number(required.includes(field)));
  // In an open object, any key may be meant as it stands.
  if (!branches.some(({ open }) => open))
    match((_, field) => Number(required.includes(field)), true);
  return pairs;
}

function sharedWords(first: string, second: string): number {
  const wordsOf = (name: string): string[] =>
    name.split(/[\W_]+|(?<=[a-z])(?=[A-Z])/).flatMap((word) => word.toLowerCase() || []);
  return wordsOf(first).filter((word) => wordsOf(second).includes(word)).length;
}
