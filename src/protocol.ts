import { NotificationType, RequestType } from "vscode-languageserver-protocol";
import type { Preview } from "./check/explain";
import type { PinState } from "./check/fixtures/pin";
import type { Counts } from "./check/summary";
import type { Position, Range } from "./json/record";

// What the extension and the language server say to each other, beyond the standard protocol.

export interface InitializationOptions {
  /** The client has the extension's own commands, so hovers and lenses may link to them. */
  hasExtension?: boolean;
  /** The copy of the sample, which keeps what is made from it to itself. */
  sampleFolder?: string;
}

/** The language that "Check This File" gives a document whose own the server does not follow. */
export const LOG_LANGUAGE = "toolmend-log";

/** A read-only copy of one event. Its path is that of the events file. */
export const EVENT_SCHEME = "toolmend-event";

/** Calls of a file: the one with `identity`, those at `position`, or all of them. */
export interface CallsRef {
  uri: string;
  position?: Position;
  /** Finds the call wherever edits have moved it. */
  identity?: CallIdentity;
  /** Lines of the file to read in its place, as the file may be too large to open. */
  lines?: { line: number; text: string }[];
}

export interface CallIdentity {
  /** Lasts through edits. The other keys stand in for it after a rename or a restart. */
  id?: string;
  /** Only if no other case has it. */
  name: string | undefined;
  index: number;
  count: number;
}

/** Why a call is not found: an error that may be half typed hides it, or it was removed. */
export type Absence = "hidden" | "removed";

export interface CallView {
  title: string;
  identity: CallIdentity;
  /** Markdown. */
  hover: string;
  preview: Preview;
  pin: { state: PinState; expected: string; actual: string; canWrite: boolean };
}

export interface PinnedCase {
  title: string;
  outcome: string;
  identity: CallIdentity;
  range: Range;
  drift: { message: string; expected: string; actual: string; range: Range } | undefined;
}

export interface ToolRef {
  /** The file that defines it. */
  uri: string;
  name: string;
}

export interface Pins {
  cases: PinnedCase[];
  problems: { message: string; range: Range }[];
}

/** One call, as the previews and the tree show it. Null if there is none at that place. */
export const CallRequest = new RequestType<CallsRef, CallView | null, void>("toolmend/call");

/** A call that was seen before, as it is now. */
export const FollowRequest = new RequestType<
  CallsRef & { identity: CallIdentity },
  CallView | Absence,
  void
>("toolmend/follow");

/** A fixture's pinned cases, for the Test Explorer. */
export const PinsRequest = new RequestType<{ uri: string }, Pins, void>("toolmend/pins");

/** What an open file holds. With `named`, it is from now on told all its faults. */
export const CountsRequest = new RequestType<
  { uri: string; named?: boolean },
  Counts & { problems: number },
  void
>("toolmend/counts");

/** The tools that these files define or can name, and what keeps others from being read. */
export const ToolsRequest = new RequestType<
  { uris: string[] },
  { tools: (ToolRef & { description?: string })[]; problems: string[] },
  void
>("toolmend/tools");

/** From the server: the verdicts of these files may have changed. */
export const ChangedNotification = new NotificationType<{ uris: string[] }>("toolmend/changed");

/** From the server: it has edited this file for the user, who is not looking at it. */
export const SaveNotification = new NotificationType<{ uri: string }>("toolmend/save");

/** From the server: the user has asked to run this shell command. */
export const RunNotification = new NotificationType<{ command: string; folder: string }>(
  "toolmend/run",
);

/** The server's commands and the one argument of each. They work from any editor, and say whether they succeeded. */
export interface ServerCommands {
  "toolmend.server.createTests": CallsRef;
  /** With `reviewed`, nothing is written unless that is still the call's diff. */
  "toolmend.server.pin": CallsRef & { reviewed?: { expected: string; actual: string } };
  /** `more` are calls of other files, for the same fixture. */
  "toolmend.server.saveFixture": CallsRef & { more?: CallsRef[] };
  "toolmend.server.openSchema": CallsRef;
  "toolmend.server.newFixture": ToolRef;
  "toolmend.server.probe": ToolRef;
  "toolmend.server.startToolsFile": CallsRef;
  "toolmend.server.useToolsFile": { uri: string; toolsFile: string };
  "toolmend.server.openFile": { uri: string };
  "toolmend.server.markStateReplacing": { uri: string; tool: string; field: string };
}
