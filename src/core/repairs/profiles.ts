import type { SchemaMode } from "../schema/schema";
import type { ProfileName, Settings } from "../types";
import { bareToken } from "./bareToken";
import type { RepairEntry } from "./entry";
import { fieldAlias } from "./fieldAliases";
import type { KeyRepair } from "./fieldNames";
import { fieldNameCase } from "./fieldNames";
import * as field from "./fieldRepairs";
import { pathLink } from "./pathLinks";
import { swallowedParameters } from "./swallowedParameters";
import { textCall } from "./textCall";
import * as text from "./textRepairs";
import type { NameRepair } from "./toolNames";
import { toolAlias, toolNameCase, toolNameMarkup } from "./toolNames";
import * as whole from "./wholeRepairs";

/** Each list is in order: the first repair that applies wins. */
export interface Profile {
  name: "default" | "standard";
  mode: SchemaMode;
  /** For text that does not parse. Each works on the last one's result. */
  text: readonly text.TextRepair[];
  whole: readonly whole.WholeRepair[];
  drops: readonly field.DropRepair[];
  fields: readonly field.FieldRepair[];
  /** Takes the place of `fields` on a state-replacing field. */
  stateReplacingFields?: readonly field.FieldRepair[];
  /** Repairs may follow one another, and a value that two types could read is refused. */
  chains: boolean;
  keys?: KeyRepair;
  repeatedKey?: whole.KeyWrapperRepair;
  /** For a name that is not on offer. The first that finds any name decides. */
  names: readonly NameRepair[];
  /** Calls that are left in a reply's text are recovered or refused. */
  readsText?: true;
}

export const DEFAULT: Profile = {
  name: "default",
  mode: "full",
  text: [
    text.codeFence,
    // Before the repairs below, which know a string only by its double quotes.
    text.pythonLiteral,

    text.rawControlCharacter,
    text.trailingComma,
    text.repeatedObject,
    bareToken,
    text.surplusCloser,
  ],
  whole: [
    whole.nullArguments,
    whole.doubleEncoded,
    whole.argumentsWrapper,
    whole.keyWrapper,
    swallowedParameters,
  ],
  drops: [field.nullForOptional, field.blankForOptional],
  fields: [
    field.nestedItemWrapper,
    field.jsonArrayParse,
    field.plainStringWrap,
    field.jsonObjectParse,
    field.pythonLiteral,
    field.controlCharacterInside,
    field.nullString,
    field.booleanString,
    field.numericString,
    field.enumCase,
    field.itemWrapper,
    field.singleItemWrap,
    field.quotedEnum,
  ],
  stateReplacingFields: [field.jsonArrayParse],
  chains: true,
  keys: fieldNameCase,
  repeatedKey: whole.keyWrapper,
  names: [toolAlias, toolNameMarkup, toolNameCase],
  readsText: true,
};

export const STANDARD: Profile = {
  name: "standard",
  mode: "plain",
  text: [],
  whole: [],
  drops: [field.nullForOptional],
  fields: [field.jsonArrayParse, field.emptyPlaceholder, field.bareStringWrap],
  chains: false,
  names: [toolAlias],
};

/** Each kind of repair once. */
export function allRepairs(): RepairEntry[] {
  const entries = [STANDARD, DEFAULT].flatMap((profile) => [
    ...profile.text,
    ...profile.whole,
    ...profile.drops,
    ...profile.fields,
    ...profile.names,
    ...(profile.keys ? [profile.keys] : []),
  ]);
  return [
    ...new Map(
      [...entries, pathLink, fieldAlias, textCall].map((entry) => [entry.kind, entry]),
    ).values(),
  ];
}

export function isProfileName(value: unknown): value is ProfileName {
  return ["default", "standard", "extended", "latest"].some((name) => name === value);
}

export function profileOf(settings: Settings | undefined): Profile {
  return settings?.profile === "standard" ? STANDARD : DEFAULT;
}

export const PROFILE_RULE = 'must be "default" or "standard"';
