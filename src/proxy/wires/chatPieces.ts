import { isObject, type JsonObject, listOf } from "../../core/json";

/** An event that only adds to the arguments of a call. */
interface Piece {
  event: JsonObject;
  choice: JsonObject;
  part: JsonObject;
  text: string;
}

/** Fewer events, in which a reader finds the same calls. A long call comes in thousands of pieces. */
export function withPiecesJoined(events: readonly JsonObject[]): JsonObject[] {
  const kept: JsonObject[][] = [];
  let run: Piece[] = [];
  for (const event of events) {
    const piece = pieceOf(event);
    const [first] = run;
    if (first && !(piece && isOfSameCall(piece, first))) {
      kept.push(joined(run));
      run = [];
    }
    if (piece) run.push(piece);
    else kept.push([event]);
  }
  return [...kept, joined(run)].flat();
}

/** Some servers send all of the text so far each time. The pieces that tell this stay apart, and so does the last. */
function joined(run: readonly Piece[]): JsonObject[] {
  const events = run.map(({ event }) => event);
  const from = run.findIndex(({ text }, at) => !text.startsWith(run[at - 1]?.text ?? "")) + 1;
  const middle = from > 0 ? run.slice(from, -1) : [];
  if (!middle[0]) return events;
  const { event, choice, part } = middle[0];
  const text = middle.map((piece) => piece.text).join("");
  const delta = { tool_calls: [{ ...part, function: { arguments: text } }] };
  return events.toSpliced(from, middle.length, { ...event, choices: [{ ...choice, delta }] });
}

function isOfSameCall(one: Piece, other: Piece): boolean {
  return (
    one.event.id === other.event.id &&
    one.choice.index === other.choice.index &&
    one.part.index === other.part.index
  );
}

function pieceOf(event: JsonObject): Piece | undefined {
  const choice = onlyItemOf(event.choices);
  if (!choice || choice.finish_reason || choice.message || !isObject(choice.delta))
    return undefined;
  const { delta } = choice;
  for (const key in delta)
    if (delta[key] && key !== "tool_calls" && key !== "role") return undefined;
  const part = onlyItemOf(delta.tool_calls);
  if (!part || part.id || part.custom || part.type === "custom" || !isObject(part.function))
    return undefined;
  const { name, arguments: text } = part.function;
  return !name && typeof text === "string" && text !== ""
    ? { event, choice, part, text }
    : undefined;
}

function onlyItemOf(value: unknown): JsonObject | undefined {
  const list = listOf(value);
  return list.length === 1 && isObject(list[0]) ? list[0] : undefined;
}
