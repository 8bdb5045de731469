import * as vscode from "vscode";
import type { CallsRef } from "../../protocol";
import { inform } from "../ui";
import type { Node } from "./node";
import { eventsOf } from "./tree";

const MAX_SAVED_EVENTS = 5000;

/** The events of a node that hold their arguments, for the server to check where they lie. */
export async function capturedCalls(node: Node): Promise<CallsRef> {
  const captured = (node.is === "event" ? [node] : node.is === "row" ? eventsOf(node) : []).filter(
    ({ place }) => place.captured,
  );
  const run = captured[0]?.run;
  if (!run) throw new Error("This event holds no arguments, and Toolmend never makes them up.");
  const places = captured
    .filter((event) => event.run === run)
    .map(({ place }) => place)
    .slice(0, MAX_SAVED_EVENTS);
  if (places.length < captured.length)
    inform(`Taking the first ${places.length} of ${captured.length} events, from ${run.id}.`);
  const texts = await run.log.linesAt(places);
  return {
    uri: vscode.Uri.file(run.log.path).toString(),
    lines: places.map(({ line }, at) => ({ line, text: texts[at] ?? "" })),
  };
}
