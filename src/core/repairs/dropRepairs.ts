import { isBlank } from "../json";
import { ARRAY, NULL, STRING } from "../schema/jsonTypes";
import { membersLike, type Schema, typesOf } from "../schema/schema";
import type { RepairEntry } from "./entry";

/** Drops an optional property whose schema rejects its value. */
export interface DropRepair extends RepairEntry {
  applies(value: unknown, schema: Schema, replacesState: () => boolean): boolean;
}

export const nullForOptional: DropRepair = {
  kind: "null-for-optional",
  description: "An optional field was null, which its schema rejects. The key is dropped.",
  example: {
    tool: "run_bash",
    sent: '{"command":"ls","timeout_ms":null}',
    runs: '{"command":"ls"}',
  },
  applies: (value) => value === null,
};

export const blankForOptional: DropRepair = {
  kind: "blank-for-optional",
  description:
    "An optional field was a blank string, which its schema rejects. The key is dropped.",
  example: {
    tool: "run_bash",
    sent: '{"command":"ls","timeout_ms":""}',
    runs: '{"command":"ls"}',
  },
  applies(value, schema, replacesState) {
    // Where a string is taken, a tab or a space may be the value, such as a delimiter.
    const mayBeMeant = value === "" ? ARRAY : ARRAY | STRING;
    return isBlank(value) && !replacesState() && (typesOf(schema) & mayBeMeant) === 0;
  },
};

export const nullStringForOptional: DropRepair = {
  kind: "null-string-for-optional",
  description:
    'An optional field was the string "null", which its schema rejects. The key is dropped.',
  example: { tool: "grep", sent: '{"pattern":"x","format":"null"}', runs: '{"pattern":"x"}' },
  applies(value, schema, replacesState) {
    if (value !== "null" || replacesState()) return false;
    const types = typesOf(schema);
    const isMember = membersLike(schema, value).length > 0;
    // Where null is the only thing that the string can be, `null-string` makes it that.
    return !isMember && (types & ARRAY) === 0 && (types & (NULL | STRING)) !== NULL;
  },
};

export const blankUnknownField: RepairEntry = {
  kind: "blank-unknown-field",
  description: "A field that the schema forbids was null or blank. The key is dropped.",
  example: {
    tool: "create_ticket",
    sent: '{"title":"Bug","priority":1,"due":null,"page":""}',
    runs: '{"title":"Bug","priority":1,"due":null}',
  },
};
