import { type Hover, MarkupKind } from "vscode-languageserver";
import { advisoriesOn } from "../check/advice/advisories";
import type { CheckedCall } from "../check/call";
import { rangeOf } from "../check/call";
import { captureGuide } from "../check/docs";
import { explainCall, explainEvent } from "../check/explain";
import { commandLink } from "../io/commandLink";
import type { Position } from "../json/record";
import { parseLine } from "../json/split";
import { EVENT_SCHEME } from "../protocol";
import { detailOfEvent, readEventLine } from "../runs/eventLine";
import {
  pickToolsAction,
  pinAction,
  previewAction,
  reviewAction,
  saveAction,
  testAction,
} from "./actions";
import { type CheckedDocument, callAt } from "./file";
import type { Session } from "./session";

export function hoverAt(session: Session, file: CheckedDocument, position: Position): Hover | null {
  const call = callAt(file, position);
  const paragraphs = call
    ? explainWithLinks(file, call, session.client.hasExtension === true)
    : explainEventAt(session, file, position);
  if (!paragraphs) return null;
  // A range of many lines would put the hover above the whole case, far from the pointer.
  const range = call && rangeOf(call);
  const contents = { kind: MarkupKind.Markdown, value: paragraphs.join("\n\n") };
  return range && range.start.line === range.end.line ? { contents, range } : { contents };
}

function explainWithLinks(
  file: CheckedDocument,
  call: CheckedCall,
  hasExtension: boolean,
): string[] {
  const [heading = "", ...body] = explainCall(call, advisoriesOn(call), file.path);
  const actions = hasExtension
    ? [reviewAction, previewAction, pickToolsAction, pinAction, saveAction, testAction]
    : [];
  const links = actions
    .flatMap((action) => action(file, call) ?? [])
    .map(({ title, command, arguments: args }) => commandLink(title, command, args));
  // The links come first, since a long hover scrolls.
  return [heading, ...(links.length > 0 ? [links.join(" · ")] : []), ...body];
}

function explainEventAt(
  session: Session,
  { uri, text }: CheckedDocument,
  { line }: Position,
): string[] | undefined {
  const range = { start: { line, character: 0 }, end: { line: line + 1, character: 0 } };
  const source = uri.startsWith(`${EVENT_SCHEME}:`)
    ? text
    : (session.documents.get(uri)?.getText(range) ?? "");
  const event = readEventLine(parseLine(source, line)?.record?.value);
  const detail = event && detailOfEvent(event);
  return detail && explainEvent(detail, captureGuide());
}
