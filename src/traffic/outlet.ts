import type { Flow } from "../apis/api";
import { type Frame, frameFor } from "../apis/framing";
import type { ModelRequest } from "../apis/request";
import type { OfferedTools } from "../formats/templates/template";
import { CallTextStream } from "../formats/templates/textCalls";
import type { Connection } from "./transport";

/** An upstream's keep-alive waits this long, so that a quick reply keeps its order to the byte. */
const KEEP_ALIVE_WAIT_MS = 2000;
/** After this long with nothing for the agent while the upstream is at work, it gets one of ours. */
const SILENCE_MS = 10_000;

interface Held {
  frame: Frame;
  flow: Flow;
  /** How long the reply's text is, up to the end of this frame. */
  textEnd: number;
}

/** Passes a stream on to the agent in order, up to the first frame that may be part of a call. */
export class Outlet {
  /** How many of the stream's events, and how much of its text, the agent has. */
  readonly passed = { events: 0, text: 0 };
  isStream = false;
  private readonly held: Held[] = [];
  private readonly text: CallTextStream | undefined;
  private textLength = 0;
  private safeLength = 0;
  /** Many frames can come in one piece, and their text is read at once. */
  private unreadText = "";
  private lastEvent: Frame | undefined;
  private lastWrite = performance.now();
  private timer: NodeJS.Timeout | undefined;

  /** Without `tools`, no text is held. With `holdsNothing`, no call is either. */
  constructor(
    private readonly request: ModelRequest,
    private readonly connection: Connection,
    tools: OfferedTools | undefined,
    private readonly holdsNothing: boolean,
  ) {
    this.text = tools && new CallTextStream(tools);
  }

  add(frame: Frame, flow: Flow): void {
    this.isStream = true;
    if (typeof flow === "object") {
      this.textLength += flow.text.length;
      this.unreadText += flow.text;
    }
    // Beside a structured call, text is only text.
    if (flow === "call") this.safeLength = this.textLength;
    this.held.push({ frame, flow, textEnd: this.textLength });
  }

  /** Writes what is safe. */
  release(): Promise<void> | undefined {
    if (this.safeLength < this.textLength && this.unreadText !== "") {
      this.safeLength = Math.max(
        this.safeLength,
        this.text?.push(this.unreadText) ?? this.textLength,
      );
      this.unreadText = "";
    }
    let count = 0;
    for (const [at, { flow, textEnd }] of this.held.entries()) {
      if (flow === "opens" || (flow === "keep-alive" && count < at)) continue;
      const isSafe =
        typeof flow === "object"
          ? textEnd <= this.safeLength
          : flow === "now" || flow === "keep-alive";
      if (!isSafe) break;
      count = at + 1;
    }
    const ready = this.held.splice(0, this.holdsNothing ? this.held.length : count);
    for (const { frame, textEnd } of ready) {
      if (frame.is === "event") {
        this.passed.events++;
        this.lastEvent = frame;
      }
      this.passed.text = textEnd;
    }
    const isWaiting = this.held.at(-1)?.flow === "keep-alive";
    if (isWaiting) this.timer ??= setTimeout(() => this.sendKeepAlive(), KEEP_ALIVE_WAIT_MS);
    if (ready.length > 0) return this.write(ready.map(({ frame }) => frame.raw).join(""));
    return isWaiting ? undefined : this.showProgress();
  }

  /** The upstream has sent something that the agent does not get yet. If it hangs, so does this. */
  showProgress(): Promise<void> | undefined {
    if (!this.isStream || this.holdsNothing || performance.now() - this.lastWrite < SILENCE_MS)
      return undefined;
    const [passed, held] = [this.lastEvent, this.held[0]?.frame].map((frame) =>
      frame?.is === "event" ? frame.event : undefined,
    );
    const { api, offer } = this.request;
    const event = api.keepAlive({ passed, held }, offer);
    return this.write(event ? frameFor(api.framing, event) : api.framing.filler);
  }

  /** Takes all that is held. */
  close(): Frame[] {
    clearTimeout(this.timer);
    return this.held.splice(0).map(({ frame }) => frame);
  }

  write(raw: string): Promise<void> | undefined {
    this.lastWrite = performance.now();
    return raw === "" ? undefined : this.connection.write(Buffer.from(raw));
  }

  private sendKeepAlive(): void {
    this.timer = undefined;
    const last = this.held.findLast(({ flow }) => flow === "keep-alive");
    // It may be only a comment, so ours are still due. If the agent has hung up, the next write says so.
    if (last) this.connection.write(Buffer.from(last.frame.raw))?.catch(() => {});
  }
}
