import { basename } from "node:path";
import type { CheckedCall } from "../check/call";
import { UserError } from "../io/problem";
import type { Definition } from "../project/definition";
import { FileContext } from "../project/fileContext";
import { isFixture } from "../project/fixtureName";
import { CONFIG_FILE } from "../project/settings";
import type { CallsRef } from "../protocol";
import { type CheckedDocument, callsNear, checkDocument } from "./file";
import type { Session } from "./session";
import { pathOfUri } from "./uris";

interface Resolved {
  file: CheckedDocument;
  calls: CheckedCall[];
  /** A call's line in the real file, counted from 1. */
  lineOf(call: CheckedCall): number;
}

/** The calls that the client means. Throws if their file cannot be read. */
export function resolveCalls(
  session: Session,
  { uri, position, identity, lines }: CallsRef,
): Resolved {
  if (lines) {
    const file = checkDocument(
      session.project,
      uri,
      lines.map(({ text }) => `${text}\n`).join(""),
      "named",
    );
    return { file, calls: file.calls, lineOf: ({ record }) => lines[record.firstLine]?.line ?? 1 };
  }
  const file = session.read(uri);
  return {
    file,
    calls: select(file, { uri, position, identity }),
    // A copy of one event says in its fragment which line it was.
    lineOf: ({ record, path }) => Number(/#L(\d+)$/.exec(uri)?.[1] ?? record.lineAt(path) + 1),
  };
}

function select(file: CheckedDocument, { position, identity }: CallsRef): CheckedCall[] {
  // With an id, the position only says where the call once was.
  const near = position && !identity?.id ? callsNear(file, { start: position, end: position }) : [];
  // A line of a log is one exchange, whereas cases have nothing to do with each other.
  if (near.length > 0) return near[0]?.case ? near.slice(0, 1) : near;
  if (!identity) return position ? [] : file.calls;
  const found = file.tracker.find(file, identity);
  return typeof found === "string" ? [] : [found];
}

/** `resolveCalls` for a command, which must not pass over a call that it cannot find. */
export function requireCalls(session: Session, ref: CallsRef): Resolved {
  const resolved = resolveCalls(session, ref);
  if (resolved.calls.length > 0) return resolved;
  if (ref.identity) throw new UserError("That call is no longer in its file, or cannot be read.");
  if (ref.position) throw new UserError("Put the cursor on a tool call first.");
  return resolved;
}

/** The tools that a file defines or, for a fixture or a toolmend.json, can name. */
export function toolsOf(session: Session, uri: string): Definition[] {
  const path = pathOfUri(uri);
  const loaded = isFixture(path)
    ? session.read(uri).tools()
    : basename(path) === CONFIG_FILE
      ? new FileContext(session.project, path).available([])
      : session.project.toolsFile(path);
  return Array.isArray(loaded) ? loaded.filter(({ inputSchema }) => inputSchema) : [];
}

/** Why the settings or the tools files that apply to a file cannot be read. */
export function problemsWithTools(session: Session, uri: string): string[] {
  const context = new FileContext(session.project, pathOfUri(uri));
  context.available([]);
  return [context.unusable ?? [], ...context.problems].flat();
}
