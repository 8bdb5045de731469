import { isAscii } from "node:buffer";
import { isObject, type JsonObject } from "../core/json";
import { DeltaParser } from "../proxy/deltaParser";

/** One server-sent event. `raw` has a character for each byte, so it goes out exactly as it came. */
export type Frame = { raw: string } & (
  | { is: "event"; event: JsonObject }
  | { is: "comment" | "done" | "garbage" }
);

const BLANK_LINE = /\r?\n\r?\n|\r\r/g;
const LOOK_BACK = 3;

/** Cuts a stream into frames, wherever its pieces were cut. */
export class FrameReader {
  private pending = "";
  /** The end of `pending`, kept apart so that a long frame is searched only once. */
  private recent = "";
  private readonly parser = new DeltaParser();

  push(bytes: Buffer): Frame[] {
    const text = this.recent + bytes.toString("latin1");
    const frames: Frame[] = [];
    const isPlain = isAscii(bytes);
    let from = 0;
    BLANK_LINE.lastIndex = 0;
    while (BLANK_LINE.test(text)) {
      const raw = this.pending + text.slice(from, BLANK_LINE.lastIndex);
      frames.push(frameOf(raw, this.parser, isPlain && from > 0));
      this.pending = "";
      from = BLANK_LINE.lastIndex;
    }
    const split = Math.max(from, text.length - LOOK_BACK);
    this.pending += text.slice(from, split);
    this.recent = text.slice(split);
    return frames;
  }

  /** Takes what no blank line has ended yet. */
  rest(): Frame {
    const frame = frameOf(this.pending + this.recent, this.parser);
    [this.pending, this.recent] = ["", ""];
    return frame;
  }
}

const DATA = /^(?:\xef\xbb\xbf)?data: ?(.*)$/gm;

/** `isPlain` says that the frame is known to be ASCII. */
function frameOf(raw: string, parser: DeltaParser, isPlain = false): Frame {
  const data = dataOf(raw);
  if (!data) return { raw, is: "comment" };
  if (data.startsWith("[DONE]")) return { raw, is: "done" };
  const event = parser.parse(
    isPlain || !/[\x80-\xff]/.test(data) ? data : Buffer.from(data, "latin1").toString(),
  );
  return isObject(event) ? { raw, is: "event", event } : { raw, is: "garbage" };
}

function dataOf(raw: string): string | undefined {
  // Nearly every frame of a Chat stream is this one line.
  if (raw.startsWith("data: ") && raw.indexOf("\n") === raw.length - 2 && !raw.includes("\r"))
    return raw.slice("data: ".length, -2);
  let data: string | undefined;
  DATA.lastIndex = 0;
  for (let line = DATA.exec(raw); line; line = DATA.exec(raw))
    data = data === undefined ? line[1] : `${data}\n${line[1]}`;
  return data;
}

/** An event with a `type` is named by it, as Anthropic's SDK requires. */
export function rawOf(event: JsonObject): string {
  const name = typeof event.type === "string" ? `event: ${event.type}\n` : "";
  return Buffer.from(`${name}data: ${JSON.stringify(event)}\n\n`).toString("latin1");
}
