import { CodeLensRefreshRequest, type Diagnostic, DiagnosticSeverity } from "vscode-languageserver";
import { faultFinding } from "../check/call";
import { CODES_PAGE, docsLink } from "../check/docs";
import { type CallFinding, findingsOf } from "../check/findings";
import { equalJson, plural } from "../core/json";
import { printable } from "../io/printable";
import { lineRange } from "../json/record";
import { ChangedNotification } from "../protocol";
import type { CheckedDocument } from "./file";
import type { Session } from "./session";

/** VS Code keeps 1,000 for a file, and one more here says how many were left out. */
const MAX_DIAGNOSTICS = 999;

const SEVERITIES = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  info: DiagnosticSeverity.Information,
};

export function diagnosticsOf(file: CheckedDocument | undefined): Diagnostic[] {
  if (!file) return [];
  const findings: CallFinding[] = file.findings.map(({ range, ...note }) => ({
    ...note,
    locate: () => range,
  }));
  for (const call of file.calls) findings.push(...findingsOf(call));
  const left = findings.length - MAX_DIAGNOSTICS;
  if (left > 0) {
    findings.sort((a, b) => SEVERITIES[a.severity] - SEVERITIES[b.severity]);
    const message = `${plural(left, "more finding")} ${left === 1 ? "is" : "are"} not shown. \`toolmend check\` lists them all.`;
    findings.splice(MAX_DIAGNOSTICS, left, {
      severity: "info",
      code: "too-many",
      message,
      locate: () => lineRange(0),
    });
  }
  return findings.map(toDiagnostic);
}

function toDiagnostic(finding: CallFinding): Diagnostic {
  const { severity, code, message, locate } = finding;
  return {
    range: locate(),
    severity: SEVERITIES[severity],
    code,
    codeDescription: { href: docsLink(CODES_PAGE, code) },
    source: "toolmend",
    message: printable(message),
  };
}

/** Checks what has gone stale once typing pauses. A file that is slow to check waits that much longer. */
export function publishDiagnostics(session: Session): void {
  const { connection } = session;
  const pending = new Set<string>();
  const published = new Set<string>();
  /** Diagnostics that come again make VS Code cancel a quick fix that the user has just asked for. */
  const lastSent = new WeakMap<object, object>();
  let timer: NodeJS.Timeout | undefined;
  let delay = 0;

  function publish(): void {
    const start = performance.now();
    const uris = [...pending];
    pending.clear();
    for (const uri of uris) {
      const diagnostics = diagnosticsOrFailure(session, uri);
      const document = session.documents.get(uri);
      const params = { uri, version: document?.version, diagnostics };
      if (document ? !equalJson(lastSent.get(document), params) : published.has(uri))
        void connection.sendDiagnostics(params);
      if (document) lastSent.set(document, params);
      if (diagnostics.length > 0) {
        published.add(uri);
      } else {
        published.delete(uri);
      }
    }
    delay = Math.min(1000, (performance.now() - start) / 2);
    if (session.client.hasExtension) {
      void connection.sendNotification(ChangedNotification, { uris });
    }
    // A client asks again for the lenses of a document that it edits, but not of those that depend on it.
    if (uris.length > 1 && session.client.capabilities.workspace?.codeLens?.refreshSupport) {
      connection.sendRequest(CodeLensRefreshRequest.type).catch(() => undefined);
    }
  }

  session.onStale((uris) => {
    for (const uri of uris) pending.add(uri);
    clearTimeout(timer);
    timer = setTimeout(publish, delay);
  });
}

/** A fault of the server's own must neither end it nor leave a file looking clean. */
function diagnosticsOrFailure(session: Session, uri: string): Diagnostic[] {
  try {
    return diagnosticsOf(session.fileAt(uri));
  } catch (error) {
    const { range, ...finding } = faultFinding(error);
    return [toDiagnostic({ ...finding, locate: () => range })];
  }
}
