import type { Path } from "../../core/json";
import { fieldName } from "../../core/verdict";

/** Something that will run but deserves a look. It never changes a verdict. */
export interface Advisory {
  code:
    | "schema-keyword"
    | "unchecked-field"
    | "unknown-field"
    | "placeholder-list"
    | "leaked-markup"
    | "template-fragment"
    | "html-entities"
    | "escaped-newlines"
    | "list-as-path"
    | "unsafe-integer"
    | "repeated-key";
  path: Path;
  message: string;
}

export const MAX_ADVISORIES = 20;

export function subjectOf(path: Path): string {
  return path.length === 0 ? "The input" : `"${fieldName(path)}"`;
}
