import { basename, relative } from "node:path";
import { type CheckedCall, describeVerdict } from "../check/call";
import { cut, plural } from "../core/json";
import { addTools, after } from "../generate/addTools";
import { type DraftFixture, toolsLacking } from "../generate/fixtures";
import type { ProjectTools } from "../generate/projectTools";
import { applyAndSave, ask, showMessage } from "./client";
import type { Session } from "./session";

/**
 * The tools that a fixture or a test of these logged calls will follow. It offers to write those
 * that the project lacks. Undefined if the user does not say.
 */
export async function settleTools(
  session: Session,
  source: string,
  calls: readonly CheckedCall[],
): Promise<ProjectTools | undefined> {
  const before = session.projectToolsOf(source);
  const asked = toolsLacking(before, calls);
  if (asked.length === 0) return before;
  const [change] = addTools(before, asked);
  const name = relative(before.project.root, change.path);
  const write = "create" in change ? `Write ${name}` : `Add to ${name}`;
  const answer = await ask(
    session,
    "Warning",
    `No tools file of this project defines ${cut(asked.map((tool) => tool.name).join(", "), 120)}. A test notices a change to a tool only through such a file, and never with its own copy of the schema.`,
    [write, "Copy the Schema"],
  );
  if (!answer) return undefined;

  // The files may have changed while the question was open.
  const tools = session.projectToolsOf(source);
  const lacking = toolsLacking(tools, calls);
  if (answer !== write || lacking.length === 0) return tools;
  const changes = addTools(tools, lacking);
  const changed = after(tools, changes);
  for (const next of changes) await applyAndSave(session, next);
  showMessage(
    session,
    "Info",
    `Wrote ${plural(lacking.length, "tool")} to ${basename(changes[0].path)}. Keep that file current.`,
  );
  return changed;
}

/** The project's schema may not be the one that the model saw. */
export function warnOfOtherOutcome(session: Session, { calls }: DraftFixture): void {
  const changed = calls.filter(
    ({ logged, saved }) =>
      logged.verdict.outcome !== "unchecked" &&
      describeVerdict(logged.verdict) !== describeVerdict(saved.verdict),
  );
  const [first] = changed;
  if (!first) return;
  const { logged, saved } = first;
  const others =
    changed.length > 1 ? ` So it is with ${plural(changed.length - 1, "other call")}.` : "";
  const why = "why" in saved.verdict ? ` ${saved.verdict.why}` : "";
  showMessage(
    session,
    "Warning",
    `This call to ${saved.name} was ${describeVerdict(logged.verdict)}. By the project's tools and settings it is ${describeVerdict(saved.verdict)}.${why}${others}`,
  );
}
