import type { JsonObject } from "../../core/json";
import {
  equalJson,
  isBlank,
  isEmptyObject,
  isObject,
  nonEmpty,
  parseJson,
  valueAt,
} from "../../core/json";
import type { ToolCall } from "../../core/types";
import type { Ending } from "../../formats/endings";
import { endCall } from "../../formats/endings";
import type { Site } from "../../formats/format";
import { addDelta } from "../history";

/** A call of a Chat stream, as far as it has come. */
export interface OpenCall extends Pick<ToolCall, "truncated" | "cutOff"> {
  index: unknown;
  id: string | undefined;
  name: string;
  arguments: unknown;
  /** The last piece of its arguments. */
  piece: string;
  /** Each piece so far has begun with the one before it. */
  cumulative: boolean;
  /** Only the name came again, with no id, so it is a call only if arguments follow. */
  tentative: boolean;
  /** It is to a free-text tool. */
  custom: boolean;
  /** A piece of it came after a later call had started, so that call does not show it to be whole. */
  interleaved: boolean;
  /** Whatever else its pieces held, such as a signature. */
  rest: JsonObject;
  /** Each piece had the form and the number that OpenAI's own have. */
  isRegular: boolean;
  site: Site;
}

/** Real deltas lack `index`, reuse it for the next call, and send `id: ""` or `name: ""` later. */
export function addPart(calls: OpenCall[], part: JsonObject, site: () => Site): void {
  const inner: JsonObject = isObject(part.function) ? part.function : {};
  const [id, name, piece] = [nonEmpty(part.id), nonEmpty(inner.name), inner.arguments];
  const index = part.index ?? undefined;
  let current = index === undefined ? calls.at(-1) : calls.findLast((open) => open.index === index);
  if (id && !name) {
    current =
      calls.findLast((open) => open.id === id && open.index === index) ??
      current ??
      // Some gateways count the index up with each delta.
      calls.findLast((open) => open.id === id && !isWhole(open));
  }
  const isHead = !current || startsAnother(current, part, name, piece);
  if (!current || isHead) {
    const tentative = !id && index !== undefined && current?.name === name;
    current = {
      index,
      id,
      name: "",
      arguments: "",
      piece: "",
      cumulative: true,
      tentative,
      custom: false,
      interleaved: false,
      rest: {},
      isRegular: true,
      site: site(),
    };
    calls.push(current);
  }
  const { index: _index, id: _id, function: _function, ...rest } = part;
  addDelta(current.rest, rest);
  // Clients join every string of a later piece, a repeated id or name too.
  current.isRegular &&=
    calls[Number(index)] === current &&
    (isHead ? Boolean(id && name && part.type) : !id && !name) &&
    typeof (piece ?? "") === "string";
  current.custom ||= isObject(part.custom) || part.type === "custom";
  current.id ??= id;
  if (name && name !== current.name && isBlank(current.arguments)) {
    // A name may come in pieces too, or under its id as all of it so far.
    current.name = id && name.startsWith(current.name) ? name : current.name + name;
  }
  current.name ||= name ?? "";
  if (typeof piece !== "string") {
    current.arguments = piece ?? current.arguments;
  } else if (piece !== "" && typeof current.arguments === "string") {
    current.arguments += piece;
    current.cumulative &&= piece.startsWith(current.piece);
    current.piece = piece;
    current.interleaved ||= current !== calls.at(-1);
  }
}

function startsAnother(
  current: OpenCall,
  part: JsonObject,
  name: string | undefined,
  piece: unknown,
): boolean {
  if (current.custom ? name : valueAt(part, ["custom", "name"])) return true;
  if (!name || !current.name) return false;
  const id = nonEmpty(part.id);
  const isUnnumbered = (part.index ?? undefined) === undefined;
  // A server that gives ids would give one to the next call too.
  const mayGoOn = current.id !== undefined && name === current.name;
  if (id ? id !== current.id : isUnnumbered && !mayGoOn) return true;
  if (name !== current.name) return !isBlank(current.arguments);
  // An empty object is often a placeholder, and a server that gives ids gives one to each call.
  if (id || (current.id !== undefined && current.arguments === "{}")) return false;
  // Some servers repeat the name in every delta, and others number every call 0.
  if (typeof current.arguments !== "string") return true;
  const mayStart = typeof piece !== "string" || piece === "" || piece.trimStart().startsWith("{");
  return mayStart && isWhole(current);
}

function isWhole(call: OpenCall): boolean {
  if (typeof call.arguments !== "string") return true;
  return (
    call.piece.trimEnd().endsWith("}") &&
    isObject(parseJson(argumentsOf(call, "finished") as string))
  );
}

/** A stray `{}` under a number of its own, or a name that came again with nothing after it. */
export function isNoCall(
  { name, arguments: sent, tentative, custom }: OpenCall,
  count: number,
): boolean {
  const isEmpty = isBlank(sent) || isEmptyObject(typeof sent === "string" ? parseJson(sent) : sent);
  return (tentative && sent === "") || (count > 1 && name === "" && !custom && isEmpty);
}

/** Blank arguments do not mean none where the next entry may be only a piece of their call. */
export function markStrayedArguments(calls: readonly OpenCall[]): void {
  for (const [at, call] of calls.entries()) {
    const next = calls[at + 1];
    if (!next || call.cutOff || !isBlank(call.arguments) || isBlank(next.arguments)) continue;
    const isPiece = next.name === "" || (next.name === call.name && next.index === call.index);
    if (isPiece) endCall(call, "unknown");
  }
}

/** The pieces joined or, where that is no JSON, the last one if it holds all that came before it. */
export function argumentsOf(
  { arguments: joined, piece, cumulative }: OpenCall,
  ending: Ending,
): unknown {
  if (typeof joined !== "string" || joined === piece || parseJson(joined) !== undefined)
    return joined;
  // In a stream that broke off, `{"a":` and `{"a":1}` may as well be the start of a nested object.
  if (ending === "unfinished" || ending === "unknown") return joined;
  const whole = parseJson(piece);
  const repeats = isObject(whole) && equalJson(parseJson(joined.slice(0, -piece.length)), whole);
  return cumulative || repeats ? piece : joined;
}
