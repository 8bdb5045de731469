import { basename, relative } from "node:path";
import { type CheckedCall, titleOf } from "../check/call";
import { describeDrift, pinDiff, pinState } from "../check/fixtures/pin";
import { isHiddenByMask, MASK_DECIDES } from "../check/masked";
import { lacksArguments } from "../check/rejection";
import { cut, equalJson, isShallow, plural } from "../core/json";
import { draftFixture } from "../generate/fixtures";
import { addLibrary, hasLibrary } from "../generate/library";
import type { ProjectTools } from "../generate/projectTools";
import {
  isTestable,
  settingsFolderOf,
  type WrittenTests,
  writeRegressionTests,
} from "../generate/regressionTest";
import type { TestProject } from "../generate/testProject";
import type { TestContext } from "../generate/testSource";
import { UserError } from "../io/problem";
import { isFixture } from "../project/fixtureName";
import { type CallsRef, RunNotification } from "../protocol";
import { applyAndSave, ask, show, showMessage, tellFailure, warnOfUnsaved } from "./client";
import { settleTools, warnOfOtherOutcome } from "./followTools";
import { requireCalls } from "./resolve";
import type { Session } from "./session";

export async function createTests(session: Session, ref: CallsRef): Promise<void> {
  const drifted = await settleDrift(session, ref);
  if (!drifted) return;
  const { file, calls } = requireCalls(session, ref);
  const fromFixture = isFixture(file.path);
  const usable = calls.filter((call) => !lacksArguments(call) && isShallow(call.arguments));
  const tools = fromFixture
    ? session.projectToolsOf(file.path)
    : await settleTools(session, file.path, usable);
  if (!tools) return;
  const tested = fromFixture ? calls : asSaved(session, tools, usable);
  const testable = tested.filter(isTestable);
  if (testable.length === 0) {
    throw new UserError(
      tested.some(isHiddenByMask)
        ? `${MASK_DECIDES} So there is nothing to test.`
        : "There is no call with a tool definition here, so there is nothing to test.",
    );
  }
  const written = writeRegressionTests(tools, testable, drifted);
  await show(session, written.path, written.line);
  warnOfUnsaved(session, file);
  const name = basename(written.path);
  const leftOut =
    tested.length - testable.length + (fromFixture ? 0 : calls.length - usable.length);
  const warnings = [
    leftOut > 0 &&
      `Left out: ${plural(leftOut, "call")} with no tool definition, or that cannot be checked.`,
    !written.isIncluded &&
      `The project's test settings seem to leave out ${relative(tools.project.root, written.path)}. Add it to them, or it will not run with the other tests.`,
  ];
  for (const warning of warnings) if (warning) showMessage(session, "Warning", warning);
  const news =
    written.added > 0
      ? `Added ${plural(written.added, "test")} to ${name}.`
      : `${name} already has ${testable.length === 1 ? "this test" : "these tests"}.`;
  // The command is done, and the offer may never be answered.
  offerToRun(session, tools.project, written, news).catch((error) => tellFailure(session, error));
}

/** A logged call is tested as Save as Fixture would keep it: masked, and with the project's tools. */
function asSaved(
  session: Session,
  tools: ProjectTools,
  calls: readonly CheckedCall[],
): CheckedCall[] {
  const origins = new Map(calls.map((call) => [call, undefined]));
  const draft = draftFixture(tools, settingsFolderOf(tools), origins);
  warnOfOtherOutcome(session, draft);
  return draft.calls.map(({ saved }) => ({ ...saved, case: undefined }));
}

/** A drift may be the very regression that a test should catch. Undefined if the user does not say. */
async function settleDrift(
  session: Session,
  ref: CallsRef,
): Promise<TestContext["drifted"] | undefined> {
  const driftedCalls = (): CheckedCall[] =>
    requireCalls(session, ref).calls.filter(
      (call) => isTestable(call) && pinState(call) === "drifted",
    );
  const asked = driftedCalls();
  const [first] = asked;
  if (!first) return "now";
  const others = asked.length > 1 ? `, and ${plural(asked.length - 1, "other")} too` : "";
  const answer = await ask(
    session,
    "Warning",
    `The pin of "${cut(titleOf(first), 80)}" has drifted${others}. Which outcome should a test expect? With the pinned one, it fails for now. ${cut(describeDrift(first), 160)}`,
    ["Pinned Outcome", "New Outcome"],
  );
  if (!answer) return undefined;
  if (!equalJson(driftedCalls().map(pinDiff), asked.map(pinDiff))) {
    throw new UserError("The case or its outcome has changed since that question. Try again.");
  }
  return answer === "Pinned Outcome" ? "pinned" : "now";
}

async function offerToRun(
  session: Session,
  project: TestProject,
  { command }: WrittenTests,
  news: string,
): Promise<void> {
  const { hasExtension } = session.client;
  const howToRun = `Run with: ${command}`;
  if (hasLibrary(project)) {
    if (!hasExtension) return showMessage(session, "Info", `${news} ${howToRun}`);
    if (!(await ask(session, "Info", `${news} ${howToRun}`, ["Run"]))) return;
  } else {
    const answer = await ask(
      session,
      "Warning",
      `${news} Tests need the toolmend library, which can be added to this project with no download. ${howToRun}`,
      hasExtension ? ["Add Library and Run", "Add Library"] : ["Add Library"],
    );
    if (!answer) return;
    // The offer may have been made twice.
    if (!hasLibrary(project)) await install(session, project);
    if (answer === "Add Library") return;
  }
  await session.connection.sendNotification(RunNotification, { command, folder: project.root });
}

async function install(session: Session, project: TestProject): Promise<void> {
  const { manifest, tarball, relock } = addLibrary(session.project.workspace, project);
  if (manifest) await applyAndSave(session, manifest);
  const added = tarball
    ? `Added the library. Commit ${basename(tarball)} too.`
    : "Copied the library into node_modules.";
  if (relock) {
    showMessage(session, "Warning", `${added} Run \`${relock}\` once, to update the lock file.`);
  } else {
    showMessage(session, "Info", added);
  }
}
