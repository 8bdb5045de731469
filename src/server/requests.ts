import type { RequestType } from "vscode-languageserver";
import { advisoriesOn } from "../check/advice/advisories";
import { type CheckedCall, describeVerdict, rangeOf, titleOf } from "../check/call";
import { explainCall, previewOf } from "../check/explain";
import { describeDrift, driftRange, pinDiff, pinState } from "../check/fixtures/pin";
import { countCall, emptyCounts } from "../check/summary";
import type { CallView, PinnedCase } from "../protocol";
import { CallRequest, CountsRequest, FollowRequest, PinsRequest, ToolsRequest } from "../protocol";
import { canPin } from "./actions";
import { type CheckedDocument, mostInteresting } from "./file";
import { guarded } from "./guarded";
import { problemsWithTools, resolveCalls, toolsOf } from "./resolve";
import type { Session } from "./session";
import { uriOf } from "./uris";

export function answerRequests(session: Session): void {
  const answer = <Params, Result>(
    type: RequestType<Params, Result, void>,
    handler: (params: Params) => NoInfer<Result>,
  ): void => void session.connection.onRequest<unknown, void>(type.method, guarded(handler));

  answer(CallRequest, (ref) => {
    const { file, calls } = resolveCalls(session, ref);
    const call = mostInteresting(calls);
    return call ? viewOf(file, call) : null;
  });
  answer(FollowRequest, ({ uri, identity, lines }) => {
    const { file } = resolveCalls(session, { uri, lines });
    const found = file.tracker.find(file, identity);
    return typeof found === "string" ? found : viewOf(file, found);
  });
  answer(PinsRequest, ({ uri }) => {
    const file = session.readAfresh(uri);
    return {
      cases: file.calls.filter((call) => call.case?.pin).map((call) => pinnedCase(file, call)),
      problems: file.findings.filter(({ severity }) => severity === "error"),
    };
  });
  answer(CountsRequest, ({ uri, named }) => {
    if (named) session.markNamed(uri);
    const { calls = [], findings = [] } = session.fileAt(uri) ?? {};
    const counts = emptyCounts();
    for (const call of calls) countCall(counts, call);
    return { ...counts, problems: findings.filter(({ severity }) => severity === "error").length };
  });
  answer(ToolsRequest, ({ uris }) => ({
    problems: uris.flatMap((uri) => problemsWithTools(session, uri)),
    tools: uris.flatMap((uri) =>
      toolsOf(session, uri).map(({ name, description, file }) => ({
        uri: file ? uriOf(file) : uri,
        name,
        description,
      })),
    ),
  }));
}

function viewOf(file: CheckedDocument, call: CheckedCall): CallView {
  return {
    title: titleOf(call),
    identity: file.tracker.identify(file, call),
    hover: explainCall(call, advisoriesOn(call), file.path).join("\n\n"),
    preview: previewOf(call),
    pin: { state: pinState(call), ...pinDiff(call), canWrite: canPin(file, call) },
  };
}

function pinnedCase(file: CheckedDocument, call: CheckedCall): PinnedCase {
  const drift =
    pinState(call) === "drifted"
      ? {
          message: describeDrift(call),
          ...pinDiff(call),
          range: driftRange(call),
        }
      : undefined;
  return {
    title: titleOf(call),
    outcome: describeVerdict(call.verdict),
    identity: file.tracker.identify(file, call),
    range: rangeOf(call),
    drift,
  };
}
