import { createParser } from "eventsource-parser";
import { isObject, type JsonObject, parseJson } from "../core/json";

/** One server-sent event, with its text as it came, so that it can go on unchanged. */
export type Frame = { raw: string } & (
  | { is: "event"; event: JsonObject }
  | { is: "comment" | "done" | "garbage" }
);

const BLANK_LINE = /\r?\n\r?\n|\r\r/g;
const LOOK_BACK = 3;

/** Cuts a stream into frames, wherever its pieces were cut. */
export class FrameReader {
  private readonly decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  private pending = "";
  /** The end of `pending`, kept apart so that a long frame is searched only once. */
  private recent = "";
  private data: string | undefined;
  private readonly parser = createParser({
    onEvent: ({ data }) => {
      this.data = data;
    },
  });

  push(bytes: Uint8Array): Frame[] {
    const text = this.recent + this.decoder.decode(bytes, { stream: true });
    const frames: Frame[] = [];
    let from = 0;
    for (const { index, 0: blank } of text.matchAll(BLANK_LINE)) {
      frames.push(this.frameOf(this.pending + text.slice(from, index + blank.length)));
      this.pending = "";
      from = index + blank.length;
    }
    const split = Math.max(from, text.length - LOOK_BACK);
    this.pending += text.slice(from, split);
    this.recent = text.slice(split);
    return frames;
  }

  /** Takes what no blank line has ended yet, up to the last whole character. */
  rest(): Frame {
    const frame = this.frameOf(this.pending + this.recent);
    [this.pending, this.recent] = ["", ""];
    return frame;
  }

  private frameOf(raw: string): Frame {
    this.parser.feed(`${raw.replace(/^\uFEFF/, "")}\n\n`);
    const { data } = this;
    this.data = undefined;
    if (!data) return { raw, is: "comment" };
    if (data.startsWith("[DONE]")) return { raw, is: "done" };
    const event = parseJson(data);
    return isObject(event) ? { raw, is: "event", event } : { raw, is: "garbage" };
  }
}

/** An event with a `type` is named by it, as Anthropic's SDK requires. */
export function frameFor(event: JsonObject): string {
  const name = typeof event.type === "string" ? `event: ${event.type}\n` : "";
  return `${name}data: ${JSON.stringify(event)}\n\n`;
}
