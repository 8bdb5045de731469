import type { Api, Flow, Received } from "../apis/api";
import { type Frame, FrameReader, JSON_LINES } from "../apis/framing";
import type { ModelRequest } from "../apis/request";
import { isObject, type JsonObject, parseJson } from "../core/json";
import { type Body, MAX_BODY_BYTES } from "./transport";

/** Whoever gets a reply's bytes as they are read. Each byte is in one frame, or in `pass`, or in what is `kept`. */
export interface Listener {
  onFrame?(frame: Frame, flow: Flow): void;
  /** After each piece of a stream. */
  onProgress?(): Promise<void> | undefined;
  /** White space, which some servers send while a whole reply is on its way. */
  pass?(bytes: Uint8Array): Promise<void> | undefined;
}

export interface Reception {
  /** Undefined for a reply that cannot be read, or is too large. */
  received: Received | undefined;
  /** The bytes of a whole reply, or those after a stream's last frame. */
  kept: Buffer;
}

/** Each token of a stream may come in an event of its own, whose first bytes do not count as the reply's. */
const [MAX_EVENTS, EVENT_BYTES] = [500_000, 400];

/** Reads a reply to its last event, or until it turns out to be unreadable. The body may go on. */
export async function receive(
  request: ModelRequest,
  body: Body,
  listener: Listener = {},
): Promise<Reception> {
  const { api } = request;
  const isLines = api.framing === JSON_LINES && request.isStream;
  for (let next = await body.next(); !next.done; next = await body.next()) {
    const bytes = next.value;
    // Servers label a stream as JSON, and answer a request for a stream with a whole reply.
    const first = bytes.find((byte) => byte > 0x20);
    if (first === "{".charCodeAt(0) && !isLines) return receiveWhole(bytes, body);
    // Gemini streams one long list to a client that does not ask for events.
    if (first === "[".charCodeAt(0)) return { received: undefined, kept: Buffer.from(bytes) };
    if (first !== undefined) return receiveStream(api, bytes, body, listener);
    await listener.pass?.(bytes);
  }
  return { received: undefined, kept: Buffer.alloc(0) };
}

async function receiveWhole(first: Uint8Array, body: Body): Promise<Reception> {
  const { bytes, isWhole } = await readUpToLimit(body, first);
  const text = isWhole ? bytes.toString() : "";
  const reply = parseJson(text);
  const received = isObject(reply) ? { events: [reply], text, callTexts: [text] } : undefined;
  return { received, kept: bytes };
}

export async function readUpToLimit(
  body: Body,
  ...read: Uint8Array[]
): Promise<{ bytes: Buffer; isWhole: boolean }> {
  let size = read[0]?.length ?? 0;
  while (size <= MAX_BODY_BYTES) {
    const next = await body.next();
    if (next.done) break;
    size += next.value.length;
    read.push(next.value);
  }
  return { bytes: Buffer.concat(read), isWhole: size <= MAX_BODY_BYTES };
}

async function receiveStream(
  api: Api,
  first: Uint8Array,
  body: Body,
  listener: Listener,
): Promise<Reception> {
  const frames = new FrameReader(api.framing);
  const events: JsonObject[] = [];
  const callTexts: string[] = [];
  let size = 0;
  let isOver = false;
  let isReadable = true;
  const take = (frame: Frame): void => {
    const flow =
      frame.is === "event"
        ? api.flowOf(frame.event)
        : frame.is === "comment"
          ? "keep-alive"
          : "last";
    if (frame.is === "event") events.push(frame.event);
    if (frame.is === "event" && flow !== "now" && typeof flow === "string")
      callTexts.push(frame.json);
    isOver ||= flow === "last";
    listener.onFrame?.(frame, flow);
  };

  for (
    let next: IteratorResult<Uint8Array> = { value: first };
    !next.done;
    next = await body.next()
  ) {
    size += next.value.length;
    for (const frame of frames.push(next.value)) {
      isReadable &&= isOver || frame.is !== "garbage";
      take(frame);
    }
    if (
      isOver ||
      events.length > MAX_EVENTS ||
      size - events.length * EVENT_BYTES > MAX_BODY_BYTES
    ) {
      const received =
        isReadable && isOver ? { events, text: undefined, callTexts, isOver } : undefined;
      return { received, kept: Buffer.from(frames.rest().raw) };
    }
    await listener.onProgress?.();
  }
  take(frames.rest());
  return {
    received: events.length > 0 ? { events, text: undefined, callTexts } : undefined,
    kept: Buffer.alloc(0),
  };
}
