import { readFileSync, statSync } from "node:fs";
import { checkText } from "../check/checkText";
import { pinEdits } from "../check/fixtures/pin";
import { UserError } from "../io/problem";
import { rewriteFile } from "../io/replaceFile";
import { decode, MAX_FIXTURE_BYTES } from "../io/text";
import { applyEdits } from "../json/edits";
import type { Project } from "../project/project";

/** Writes every missing or drifted pin of a fixture on disk, and says how many. Throws if it cannot. */
export function updatePins(project: Project, path: string): number {
  if (statSync(path).size > MAX_FIXTURE_BYTES) return 0;
  const text = decode(readFileSync(path));
  const { calls, editable } = checkText(project, path, text, "named");
  const edits = calls.map(pinEdits).filter((ofCall) => ofCall.length > 0);
  if (edits.length === 0) return 0;
  if (!editable) {
    throw new UserError("the file has a syntax error, so a pin could land in the wrong place");
  }
  rewriteFile(path, applyEdits(text, edits.flat()));
  return edits.length;
}
