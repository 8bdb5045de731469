import { isBlank, type Path } from "../core/json";
import { isOfWholeCall } from "../core/judgeCall";
import type { Span } from "../formats/templates/template";
import { FieldLocator, offsetsOfField, rangeInString } from "../json/locate";
import type { Range } from "../json/record";
import { advisoriesOn } from "./advice/advisories";
import { subjectOf } from "./advice/advisory";
import type { CheckedCall, Finding } from "./call";
import { explainCode, IN_AGENT } from "./catalog";
import { describeDrift, driftRange, pinState } from "./fixtures/pin";
import { wayToSchema } from "./wayToSchema";

const MAX_PER_CALL = 50;

/** A finding whose place costs a tree of its record, and so is worked out only if it is shown. */
export interface CallFinding extends Omit<Finding, "range"> {
  locate(): Range;
}

/** What to show on a call. A pin that holds has been looked at, so it silences all of it. */
export function findingsOf(call: CheckedCall): CallFinding[] {
  const pin = pinState(call);
  if (pin === "holds") return [];
  if (pin === "drifted") {
    const locate = (): Range => driftRange(call);
    return [{ severity: "error", code: "pin-drifted", message: describeDrift(call), locate }];
  }
  const places = call.written ? placesInText(call, call.written) : placesIn(call);
  const findings = verdictFindings(call, places);
  for (const { code, message, path } of advisoriesOn(call)) {
    findings.push({ severity: "info", code, message, locate: places.field(path) });
  }
  return findings;
}

interface CallRanges {
  name(): Range;
  field(path: Path, position?: number): () => Range;
}

function placesIn({
  record,
  nameAt,
  argumentsAt,
  path: callPath,
  arguments: sent,
  options,
}: CheckedCall): CallRanges {
  // The standard profile names a field only in text that has parsed.
  const parsedAsSent =
    options.profile === "standard" && typeof sent === "string" && !isBlank(sent) ? sent : undefined;
  let locator: FieldLocator | undefined;
  return {
    name: () => record.rangeAt(nameAt),
    field: (path, position) => () => {
      if (!argumentsAt) return record.rangeAt(callPath);
      locator ??= new FieldLocator(record, argumentsAt, parsedAsSent);
      return position === undefined ? locator.field(path) : locator.from(position);
    },
  };
}

function placesInText(
  { record, arguments: sent }: CheckedCall,
  written: NonNullable<CheckedCall["written"]>,
): CallRanges {
  const { at, span, nameSpan = span, argumentsSpan, fieldSpans } = written;
  const spanOf = (path: Path, position: number | undefined): Span => {
    if (!argumentsSpan) return fieldSpans?.get(String(path[0])) ?? span;
    const [start, end] = argumentsSpan;
    const inside: Span | undefined =
      position === undefined ? offsetsOfField(String(sent), path) : [position, end - start];
    return inside ? [start + inside[0], start + inside[1]] : argumentsSpan;
  };
  return {
    name: () => rangeInString(record, at, nameSpan),
    field: (path, position) => () => rangeInString(record, at, spanOf(path, position)),
  };
}

function verdictFindings(call: CheckedCall, places: CallRanges): CallFinding[] {
  const { verdict, result } = call;
  const said = result && IN_AGENT[result];
  // That a refused call failed goes without saying.
  const inAgent =
    said && (verdict.outcome === "repaired" || result === "succeeded") ? ` ${said}` : "";
  switch (verdict.outcome) {
    case "valid":
      return [];
    case "unchecked": {
      // Most agent logs hold no schemas, so there it is no cause for a warning on every call.
      const message =
        `"${call.name}" was not checked. ${verdict.why} ${wayToSchema(call) ?? ""}`.trim();
      return [
        {
          severity: call.case ? "warning" : "info",
          code: "unchecked",
          message,
          locate: places.name,
        },
      ];
    }
    case "repaired":
      return verdict.repairs.slice(0, MAX_PER_CALL).map(({ kind, path }) => ({
        severity: "warning",
        code: kind,
        message: `${isOfWholeCall({ kind }) ? "The call" : subjectOf(path)} ${call.isObserved ? "would be" : "is"} repaired. ${explainCode(kind)}${inAgent}`,
        locate: isOfWholeCall({ kind }) ? places.name : places.field(path),
      }));
    case "invalid":
      return verdict.issues.slice(0, MAX_PER_CALL).map(({ problem, path, position }) => ({
        severity: "error",
        code: verdict.reason,
        message: problem + inAgent,
        locate: verdict.reason === "unknown-tool" ? places.name : places.field(path, position),
      }));
  }
}
