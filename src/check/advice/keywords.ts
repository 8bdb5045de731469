import type { JsonObject } from "../../core/json";
import { describeIssue } from "../../core/messages/problems";
import { findIssues } from "../../core/schema/issues";
import { schemaOf } from "../../core/schema/schema";
import { startWalk } from "../../core/schema/validate";
import { type Advisory, MAX_ADVISORIES } from "./advisory";

/** The rules of its schema that an input breaks, and that the standard profile has let pass. */
export function adviseOnKeywords(inputSchema: object, input: JsonObject): Advisory[] {
  const schema = schemaOf(inputSchema, "full");
  const scope = { toolName: "", stateReplacing: undefined };
  const find = (): Advisory[] =>
    findIssues(schema, input, startWalk())
      .kept.slice(0, MAX_ADVISORIES)
      .map((issue) => ({
        code: "schema-keyword",
        path: issue.path,
        message: `${describeIssue(issue, scope, input)} The standard profile lets it pass.`,
      }));
  const { timeLimit } = schema.family;
  return (timeLimit ? timeLimit.run(find) : find()) ?? [TOO_SLOW];
}

const TOO_SLOW: Advisory = {
  code: "unchecked-field",
  path: [],
  message: "The input was not checked against the patterns of its schema, which took too long.",
};
