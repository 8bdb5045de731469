import type { JsonObject } from "../core/json";
import { isEmptyObject, isObject } from "../core/json";
import { isEmptyText, textOfBlocks } from "../formats/blocks";
import { type Ending, endCall, endCalls } from "../formats/endings";
import {
  callsAmong,
  type Joined,
  type Match,
  type Site,
  type StreamJoiner,
} from "../formats/format";
import { addDelta } from "./history";

/** A reply that streams as numbered content blocks, as Anthropic's and Bedrock's do. */
export interface BlockDialect {
  read(event: JsonObject): BlockEvent | undefined;
  /** The block that a whole reply would have for these joined pieces. */
  finish(joined: JsonObject, input: string): JsonObject;
}

export type BlockEvent =
  /** With `isFallback`, the model has declined, and another starts the reply afresh. */
  | { does: "start"; index: unknown; piece: JsonObject; call?: Match; isFallback?: boolean }
  /** `input` is a piece of a call's arguments. */
  | { does: "add"; index: unknown; piece: JsonObject; input?: unknown }
  | { does: "stop"; ending: Ending; announcesCall?: boolean };

interface OpenBlock extends Joined {
  index: unknown;
  joined: JsonObject;
  input: string;
}

export function joinBlocks(dialect: BlockDialect): StreamJoiner {
  let open: OpenBlock[] = [];
  let last: OpenBlock | undefined;

  function finish(ending: Ending, announcesCall?: boolean, site = open[0]?.site): Joined[] {
    if (!site) return [];
    const calls = open.filter(({ match }) => match);
    for (const { match, input } of calls) {
      if (match?.is !== "call") continue;
      // Some servers send the whole input with the block's start.
      const { arguments: atStart } = match.call;
      const isWhole = input === "" && isObject(atStart) && !isEmptyObject(atStart);
      match.call.arguments = isWhole ? atStart : input;
    }
    if (last?.match) endCalls(callsAmong(calls), ending);
    const blocks = open.map(({ joined, input }) => dialect.finish(joined, input));
    const text = { ...textOfBlocks(blocks, undefined, ending), announcesCall };
    [open, last] = [[], undefined];
    return [
      ...calls,
      { match: { is: "text", text }, site },
      { match: { is: "streamed", blocks }, site },
    ];
  }

  function blockFor({ does, index }: BlockEvent & { index: unknown }, site: () => Site): OpenBlock {
    const known = does === "add" ? open.findLast((block) => block.index === index) : undefined;
    if (known) return known;
    const started = { index, joined: {}, input: "", match: undefined, site: site() };
    open.push(started);
    return started;
  }

  return {
    end: () => finish("unfinished"),
    push(raw, site) {
      const event = dialect.read(raw);
      if (!event) return [];
      if (event.does === "stop")
        return finish(event.ending, event.announcesCall, open[0]?.site ?? site());
      const starts = event.does === "start" ? event : undefined;
      // A call's number comes again only in the next reply.
      const isNext =
        starts?.call && open.some(({ index, match }) => match && index === starts.index);
      const earlier = isNext ? finish("unfinished") : [];
      if (starts?.isFallback) for (const call of callsAmong(open)) endCall(call, "content-filter");
      const block = blockFor(event, site);
      addDelta(block.joined, event.piece);
      block.match ??= starts?.call;
      if (event.does === "add" && typeof event.input === "string") block.input += event.input;
      // An empty text block after a call does not show that the model wrote on.
      if (!isEmptyText(event.piece)) last = block;
      return earlier;
    },
  };
}
