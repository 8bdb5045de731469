import { isObject, type JsonObject, parseJson } from "../core/json";
import { dataOfEvents } from "../formats/serverSentEvents";
import { stringify } from "./rawJson";

/** One piece of a stream, with its text as it came, so that it can go on unchanged. */
export type Frame = { raw: string } & (
  | { is: "event"; event: JsonObject; json: string }
  | { is: "comment" | "done" | "garbage" }
);

/** How an API's stream is cut into events. */
export interface Framing {
  contentType: string;
  /** What ends a frame. */
  separator: RegExp;
  /** Undefined for a comment. */
  dataOf(raw: string): string | undefined;
  frameOf(json: string, event: JsonObject): string;
  /** What keeps a connection alive where no event can stand. */
  filler: string;
  /** What follows a stream's last event. */
  lastFrame?: string;
}

export const SERVER_SENT_EVENTS: Framing = {
  contentType: "text/event-stream",
  separator: /\r?\n\r?\n|\r\r/g,
  dataOf: (raw) => dataOfEvents(raw).at(-1),
  // An event with a `type` is named by it, as Anthropic's SDK requires.
  frameOf: (json, { type }) =>
    `${typeof type === "string" ? `event: ${type}\n` : ""}data: ${json}\n\n`,
  filler: ": keep-alive\n\n",
};

export const JSON_LINES: Framing = {
  contentType: "application/x-ndjson",
  separator: /\n/g,
  dataOf: (raw) => raw.trim(),
  frameOf: (json) => `${json}\n`,
  filler: "",
};

export function frameFor(framing: Framing, event: JsonObject): string {
  // Arguments that keep their text may have line breaks between their values.
  return framing.frameOf(stringify(event).replace(/[\r\n]/g, " "), event);
}

const LOOK_BACK = 3;

/** Cuts a stream into frames, wherever its pieces were cut. */
export class FrameReader {
  private readonly decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  private pending = "";
  /** The end of `pending`, kept apart so that a long frame is searched only once. */
  private recent = "";

  constructor(private readonly framing: Framing) {}

  push(bytes: Uint8Array): Frame[] {
    const text = this.recent + this.decoder.decode(bytes, { stream: true });
    const frames: Frame[] = [];
    let from = 0;
    for (const { index, 0: end } of text.matchAll(this.framing.separator)) {
      frames.push(this.read(this.pending + text.slice(from, index + end.length)));
      this.pending = "";
      from = index + end.length;
    }
    const split = Math.max(from, text.length - LOOK_BACK);
    this.pending += text.slice(from, split);
    this.recent = text.slice(split);
    return frames;
  }

  /** Takes what no separator has ended yet, up to the last whole character. */
  rest(): Frame {
    const frame = this.read(this.pending + this.recent);
    [this.pending, this.recent] = ["", ""];
    return frame;
  }

  private read(raw: string): Frame {
    const json = this.framing.dataOf(raw.replace(/^\uFEFF/, ""));
    if (!json) return { raw, is: "comment" };
    if (json.startsWith("[DONE]")) return { raw, is: "done" };
    const event = parseJson(json);
    return isObject(event) ? { raw, is: "event", event, json } : { raw, is: "garbage" };
  }
}
