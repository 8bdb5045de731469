import { advisoriesOn } from "../check/advice/advisories";
import type { CheckedCall } from "../check/call";
import { pinState } from "../check/fixtures/pin";
import { isWritable } from "../core/json";
import { fieldName, toPrepared } from "../core/verdict";
import { hasCheckedAny, type Reporter } from "./checkReporter";
import { NOTHING_FOUND } from "./inputs";
import { jsonText, warn } from "./terminal";

const OPENING = '{"calls":[';

/** `calls` comes first, one a line, since the summary is known only at the end. */
export function jsonReporter(): Reporter {
  const notes: object[] = [];
  const requestFaults: object[] = [];
  let separator = OPENING;
  return {
    batch(file, batch) {
      for (const { severity, range, code, message, isOfRequest } of batch.findings) {
        const note = { file, line: range.start.line + 1, code, message };
        if (severity !== "error" && code !== "skipped") notes.push(note);
        else if (isOfRequest) requestFaults.push(note);
      }
      let text = "";
      for (const call of batch.calls) {
        text += `${separator}\n${jsonText(entryFor(file, call))}`;
        separator = ",";
      }
      return text;
    },
    end(result) {
      const { summary, problems, pinsWritten, gaps } = result;
      if (summary.calls === 0 && problems.length === 0 && !hasCheckedAny(result))
        warn(NOTHING_FOUND);
      const rest = jsonText({
        summary: { ...summary, pinsWritten },
        problems,
        requestFaults,
        skipped: gaps.skipped,
        advisories: notes,
      });
      return `${separator === OPENING ? OPENING : ""}\n],${rest.slice(1)}\n`;
    },
  };
}

function entryFor(file: string, call: CheckedCall): object {
  const { verdict } = call;
  return {
    file,
    line: call.record.lineAt(call.path) + 1,
    id: call.id,
    name: call.case?.name,
    tool: call.name,
    namespace: call.namespace,
    model: call.model,
    profile: call.options.profile,
    ...(verdict.outcome === "unchecked" ? verdict : toPrepared(verdict)),
    input: "input" in verdict && isWritable(verdict.input) ? verdict.input : undefined,
    asLogged: call.asLogged,
    agentError: call.rejection?.error,
    agentResult: call.result,
    history: call.history,
    pin: pinState(call),
    advisories: advisoriesOn(call).map(({ code, path, message }) => ({
      code,
      field: fieldName(path),
      message,
    })),
  };
}
