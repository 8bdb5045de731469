import { valueAt } from "../../core/json";
import type { OfferedTools } from "../../formats/templates/template";
import { CallTextStream } from "../../formats/templates/textCalls";
import type { StreamPart } from "./types";

/** Lets a streamed reply's text flow, but for what may turn out to be a call. */
export class HeldText {
  answer = "";
  reasoning = "";
  private readonly stream: CallTextStream;
  private readonly held: StreamPart[] = [];
  /** How much of `answer` has been passed on. */
  private passed = 0;

  constructor(tools: OfferedTools) {
    this.stream = new CallTextStream(tools);
  }

  /** Gives the parts that may be passed on now. */
  push(part: StreamPart): StreamPart[] {
    if (part.type === "reasoning-delta") this.reasoning += part.delta;
    // A block keeps its place before a tool's.
    const mustBegin = part.type.startsWith("tool-") && this.held[0]?.type === "text-start";
    if (!part.type.startsWith("text-")) return [...this.held.splice(0, mustBegin ? 1 : 0), part];
    this.held.push(part);
    const piece = part.type === "text-delta" ? part.delta : "";
    this.answer += piece;
    return this.takeUpTo(this.stream.push(piece));
  }

  /** Gives the rest. With `prose`, the text after that was calls, and is dropped. */
  end(prose: string | undefined): StreamPart[] {
    const parts = this.takeUpTo((prose ?? this.answer).length);
    const idOf = (part: StreamPart): unknown => valueAt(part, ["id"]);
    // A block that has not begun would go into the history empty.
    const emptied = this.held
      .filter(({ type }) => type === "text-start" && prose !== undefined)
      .map(idOf);
    const rest = this.held.filter(
      (part) => part.type !== "text-delta" && !emptied.includes(idOf(part)),
    );
    return [...parts, ...rest];
  }

  private takeUpTo(offset: number): StreamPart[] {
    const parts: StreamPart[] = [];
    for (let [part] = this.held; part; [part] = this.held) {
      const room = Math.max(0, offset - this.passed);
      if (part.type === "text-start" && room === 0) break;
      if (part.type === "text-delta" && part.delta.length > room) {
        if (room > 0) parts.push({ ...part, delta: part.delta.slice(0, room) });
        this.held[0] = { ...part, delta: part.delta.slice(room) };
        this.passed += room;
        break;
      }
      this.passed += part.type === "text-delta" ? part.delta.length : 0;
      parts.push(part);
      this.held.shift();
    }
    return parts;
  }
}
