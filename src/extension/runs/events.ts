import * as vscode from "vscode";
import { groupBy } from "../../core/collections";
import { parseJson, valueAt } from "../../core/json";
import { UserError } from "../../io/problem";
import type { CallsRef } from "../../protocol";
import { inform } from "../ui";
import type { Node } from "./node";
import { eventsOf } from "./tree";

const MAX_CALLS = 5000;
const BATCH = 200;

/** A node's distinct events that hold their arguments, run by run, for the server to check where they lie. */
export async function capturedCalls(node: Node): Promise<CallsRef & { more: CallsRef[] }> {
  const events = node.is === "event" ? [node] : node.is === "row" ? eventsOf(node.rows) : [];
  const seen = new Set<string>();
  const refs: CallsRef[] = [];
  for (const [run, own] of groupBy(
    events.filter(({ place }) => place.captured),
    (event) => event.run,
  )) {
    const lines: CallsRef["lines"] = [];
    for (let start = 0; start < own.length && seen.size < MAX_CALLS; start += BATCH) {
      const places = own.slice(start, start + BATCH).map(({ place }) => place);
      for (const [at, text] of (await run.log.linesAt(places)).entries()) {
        const call = JSON.stringify({
          ...(valueAt(parseJson(text), ["call"]) as object),
          id: undefined,
        });
        if (!seen.has(call)) lines.push({ line: places[at]?.line ?? 1, text });
        seen.add(call);
      }
    }
    if (lines.length > 0) refs.push({ uri: vscode.Uri.file(run.log.path).toString(), lines });
  }
  const [first, ...more] = refs;
  if (!first)
    throw new UserError("This event holds no arguments, and Toolmend never makes them up.");
  if (seen.size >= MAX_CALLS) inform(`Taking only the first ${seen.size} distinct calls.`);
  return { ...first, more };
}
