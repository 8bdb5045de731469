import type { JsonObject } from "../core/json";
import { isBlank, isEmptyObject, isObject, nonEmpty, valueAt } from "../core/json";
import type { Ending } from "../formats/endings";
import { endCall, endCalls } from "../formats/endings";
import type { Joined, Match, Site, StreamJoiner } from "../formats/format";
import { callsAmong } from "../formats/format";

/** An event of a reply that streams as numbered content blocks, as Anthropic's and Bedrock's do. */
export type BlockEvent =
  | { does: "start-call"; index: unknown; call: Match | undefined }
  /** A block goes on, or one that is no call starts. `text` is a call's, and `said` the reply's. */
  | { does: "add-text"; index: unknown; text?: unknown; said?: unknown }
  /** The model has declined, and another starts the reply afresh. */
  | { does: "fall-back"; index: unknown }
  | { does: "stop"; ending: Ending };

interface OpenBlock extends Joined {
  text: string;
}

/** An empty text block after a call does not show that the model wrote on. */
function addsNothing(event: BlockEvent): boolean {
  return (
    event.does === "add-text" && event.text === undefined && isBlank(valueAt(event.said, ["text"]))
  );
}

export function joinBlocks(read: (event: JsonObject) => BlockEvent | undefined): StreamJoiner {
  const blocks = new Map<unknown, OpenBlock>();
  let lastIndex: unknown;
  let said: { answer: string; reasoning: string; site: Site } | undefined;

  function finish(ending: Ending): Joined[] {
    const joined = [...blocks.values()];
    for (const { match, text } of joined) {
      if (match?.is !== "call") continue;
      // Some servers send the whole input with the block's start.
      const { arguments: atStart } = match.call;
      const whole = text === "" && isObject(atStart) && !isEmptyObject(atStart);
      match.call.arguments = whole ? atStart : text;
    }
    if (blocks.has(lastIndex)) endCalls(callsAmong(joined), ending);
    blocks.clear();
    if (!said) return joined;
    const { site, ...words } = said;
    said = undefined;
    return [
      ...joined,
      { match: { is: "text", text: { ...words, hasCalls: joined.length > 0, ending } }, site },
    ];
  }

  return {
    end: () => finish("unfinished"),
    push(raw, site) {
      const event = read(raw);
      if (!event) return [];
      if (event.does === "stop") return finish(event.ending);
      // A block number comes again only in the next reply.
      const earlier =
        event.does === "start-call" && blocks.has(event.index) ? finish("unfinished") : [];
      if (!addsNothing(event)) lastIndex = event.index;
      if (event.does === "start-call") {
        blocks.set(event.index, { match: event.call, text: "", site: site() });
      } else if (event.does === "fall-back") {
        for (const call of callsAmong([...blocks.values()])) endCall(call, "content-filter");
      } else {
        const [answer, reasoning] = ["text", "thinking"].map(
          (key) => nonEmpty(valueAt(event.said, [key])) ?? "",
        );
        if (answer || reasoning) {
          said ??= { answer: "", reasoning: "", site: site() };
          said.answer += answer;
          said.reasoning += reasoning;
        }
        const block = blocks.get(event.index);
        if (block && typeof event.text === "string") block.text += event.text;
      }
      return earlier;
    },
  };
}
