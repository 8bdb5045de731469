import type { SchemaMode } from "../schema/schema";
import type { ProfileName, Settings } from "../types";
import { bareToken } from "./bareToken";
import * as drop from "./dropRepairs";
import type { RepairEntry } from "./entry";
import { fieldAlias } from "./fieldAliases";
import { fieldNameCase, fieldNameMarkup } from "./fieldNames";
import * as field from "./fieldRepairs";
import { invalidEscape } from "./invalidEscape";
import { closingTag } from "./leakedMarkup";
import { missingDefault, missingNullable } from "./missingFields";
import { pathLink } from "./pathLinks";
import * as scalar from "./scalarRepairs";
import { swallowedParameters } from "./swallowedParameters";
import * as syntax from "./syntaxRepairs";
import { textCall } from "./textCall";
import * as text from "./textRepairs";
import { type NameRepair, toolAlias, toolNameCase, toolNameMarkup } from "./toolNames";
import * as whole from "./wholeRepairs";

/** Each list is in order: the first repair that applies wins. */
export interface Profile {
  name: "default" | "standard";
  mode: SchemaMode;
  /** For text that does not parse. Each works on the last one's result. */
  text: readonly text.TextRepair[];
  whole: readonly whole.WholeRepair[];
  drops: readonly drop.DropRepair[];
  fields: readonly field.FieldRepair[];
  /** Takes the place of `fields` on a state-replacing field. */
  stateReplacingFields?: readonly field.FieldRepair[];
  /** Repairs may follow one another, and a value that two types could read is refused. */
  chains: boolean;
  /** A call that fits its schema is still reviewed, and a missing field may be filled. */
  reviews?: true;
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
    // These three come before the rest, which know a string only by its pair of double quotes.
    text.pythonText,
    syntax.doubledOpening,
    syntax.keyQuote,

    syntax.templateToken,
    syntax.outerBraces,
    invalidEscape,
    text.rawControlCharacter,
    text.trailingComma,
    text.repeatedObject,
    bareToken,
    text.pythonConstant,
    text.surplusCloser,
    syntax.surroundingJunk,
  ],
  whole: [
    whole.nullArguments,
    whole.doubleEncoded,
    whole.argumentsWrapper,
    whole.keyWrapper,
    swallowedParameters,
  ],
  drops: [drop.nullForOptional, drop.blankForOptional, drop.nullStringForOptional],
  fields: [
    field.nestedItemWrapper,
    field.jsonArrayParse,
    field.plainStringWrap,
    field.jsonObjectParse,
    field.pythonLiteral,
    field.controlCharacterInside,
    scalar.nullString,
    scalar.booleanString,
    scalar.numericString,
    scalar.enumCase,
    field.itemWrapper,
    field.singleItemWrap,
    scalar.quotedEnum,
  ],
  stateReplacingFields: [field.jsonArrayParse],
  chains: true,
  reviews: true,
  repeatedKey: whole.keyWrapper,
  names: [toolAlias, toolNameMarkup, toolNameCase],
  readsText: true,
};

export const STANDARD: Profile = {
  name: "standard",
  mode: "plain",
  text: [],
  whole: [],
  drops: [drop.nullForOptional],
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
  ]);
  const ofKeys = [fieldNameCase, fieldNameMarkup, fieldAlias, drop.blankUnknownField];
  const others = [missingDefault, missingNullable, closingTag, pathLink, textCall];
  return [
    ...new Map([...entries, ...ofKeys, ...others].map((entry) => [entry.kind, entry])).values(),
  ];
}

export function isProfileName(value: unknown): value is ProfileName {
  return ["default", "standard", "extended", "latest"].some((name) => name === value);
}

export function profileOf(settings: Settings | undefined): Profile {
  return settings?.profile === "standard" ? STANDARD : DEFAULT;
}

export const PROFILE_RULE = 'must be "default" or "standard"';
