import { merged } from "../core/collections";
import type { Path } from "../core/json";
import type { FoundDefinition } from "../formats/exchange";
import type { Site, WrittenDefinition } from "../formats/format";
import { Scanner } from "../formats/scanner";
import type { JsonRecord } from "../json/record";
import { splitRecords } from "../json/split";
import { KNOWN_FORMATS } from "./knownFormats";

export interface Definition extends WrittenDefinition {
  /** The tools file. Undefined for a definition in the file that is being checked. */
  file: string | undefined;
  record: JsonRecord;
  path: Path;
}

/** The definitions in `value`, in any provider's dialect. `value` sits at `path` in `record`. */
export function definitionsIn(
  value: unknown,
  record: JsonRecord,
  path: Path,
  file?: string,
): Definition[] {
  return new Scanner(KNOWN_FORMATS)
    .scan({ tools: value }, record)
    .flatMap(({ definitions }) => definitions)
    .map(({ definition, site }) => ({
      ...definition,
      file,
      record,
      path: [...path, ...site.path.slice(1)],
    }));
}

export function toDefinition({ definition, site }: FoundDefinition): Definition {
  return merged(definition, { file: undefined, record: recordOf(site), path: site.path });
}

export const NO_DEFINITION = "it holds no tool definition";

export function parseToolsFile(file: string, text: string): Definition[] | { cause: string } {
  const definitions: Definition[][] = [];
  for (const { record, error } of splitRecords(file, text)) {
    if (error) return { cause: `${error.cause} at line ${error.range.start.line + 1}` };
    if (record) definitions.push(definitionsIn(record.value, record, [], file));
  }
  const found = definitions.flat();
  return found.length > 0 || /\[\s*\]/.test(text) ? found : { cause: NO_DEFINITION };
}

/** Whoever scans a file gives each of its records as the origin. */
export function recordOf({ origin }: Site): JsonRecord {
  return origin as JsonRecord;
}
