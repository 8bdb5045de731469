import { checkText } from "../../src/check/checkText";
import { findingsOf } from "../../src/check/findings";
import { Project } from "../../src/project/project";
import { disk } from "../../src/project/workspace";
import { scratch } from "./scratch";

/** The calls that an editor finds in a log that it merely has open. */
export function callsIn(text, name = "log.jsonl") {
  return checkText(new Project(disk), scratch().path(name), text, "found").calls;
}

export function problemsIn(text) {
  const { findings } = checkText(new Project(disk), scratch().path("log.jsonl"), text, "named");
  return findings.filter(({ severity }) => severity === "error").map(({ message }) => message);
}

/** One line for each call. */
export function verdictsIn(text) {
  return callsIn(text).map(({ model, name, verdict, history }) =>
    [model, name, verdict.reason ?? verdict.outcome, history && "history"]
      .filter(Boolean)
      .join(" "),
  );
}

/** The text under each of their diagnostics, without the backslashes of its quoting. */
export function markedIn(text) {
  return callsIn(text)
    .flatMap((call) => findingsOf(call))
    .filter(({ severity }) => severity !== "info")
    .map(({ locate }) => {
      const { start, end } = locate();
      return text
        .split("\n")
        [start.line].slice(start.character, end.character)
        .replaceAll("\\", "");
    });
}
