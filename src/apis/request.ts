import { createHash } from "node:crypto";
import { Recent } from "../core/collections";
import { isObject, type JsonObject, listOf, nonEmpty, parseJson, valueAt } from "../core/json";
import type { JudgedTool } from "../core/judge";
import { findTool, type Named } from "../core/names";
import { type FoundResult, resultsIn } from "../formats/results";
import { LazyBody } from "../proxy/lazyBody";
import type { Connection } from "../traffic/transport";
import { messagesWire } from "./anthropic/write";
import type { SoFar, Wire } from "./api";
import { chatWire } from "./chat/write";
import { definitionsOf } from "./reply";
import { responsesWire } from "./responses/write";

/** The API that a request is for, if the proxy reads that one. */
export function wireFor(method: string | undefined, path: string): Wire | undefined {
  return method === "POST"
    ? [chatWire, responsesWire, messagesWire].find((wire) => wire.path.test(path))
    : undefined;
}

export interface OfferedTool extends JudgedTool, Named {}

const SESSION_HEADERS = [
  "x-opencode-session-id",
  "x-claude-code-session-id",
  "session-id",
  "session_id",
  "x-session-id",
];

/** An agent sends the same tools with each request. The size is in characters of their JSON. */
const offers = new Recent<string, Offer>(2 ** 22);

interface Offer {
  written: unknown;
  tools: OfferedTool[];
}

/** What an agent asked of a model. */
export class ModelRequest {
  private readonly body: LazyBody;
  private offered: Offer | undefined;
  private digest: string | undefined;

  constructor(
    readonly wire: Wire,
    bytes: Buffer,
  ) {
    this.body = new LazyBody(bytes, wire.history);
  }

  get mayOfferTools(): boolean {
    return this.body.bytes.includes('"tools"');
  }

  get model(): string | undefined {
    return nonEmpty(this.body.get("model"));
  }

  /** All that bears on calls in a reply's text. */
  get offer(): JsonObject {
    return { tools: this.readOffer().written, tool_choice: this.body.get("tool_choice") };
  }

  /** The server holds a part of the history, which a retry cannot add to. */
  get isStateful(): boolean {
    return (
      this.wire === responsesWire &&
      ["previous_response_id", "conversation", "store", "background"].some((key) =>
        this.body.get(key),
      )
    );
  }

  /** Its reply goes on from an assistant's message, so it is no turn of its own. */
  get isPrefilled(): boolean {
    return valueAt([...this.history()].at(-1), ["role"]) === "assistant";
  }

  keepAlive(soFar: SoFar): JsonObject | undefined {
    return this.wire.keepAlive(soFar, this.body);
  }

  parse(): JsonObject {
    const value = parseJson(this.body.bytes.toString());
    return isObject(value) ? value : {};
  }

  /** A tool search defines tools in the history, which is read only for a call that needs it. */
  toolsFor(calls: readonly Named[]): OfferedTool[] {
    const { tools } = this.readOffer();
    return calls.every((call) => findTool(tools, call)) ? tools : toolsIn(this.wire, this.parse());
  }

  /** Does now what a verdict will need. */
  readAhead(header: Connection["header"]): void {
    try {
      this.readOffer();
      this.conversation(header);
    } catch {
      // It fails again when the reply is judged, which reports it.
    }
  }

  /** One value for all the requests of a conversation. */
  conversation(header: Connection["header"]): string {
    if (this.digest) return this.digest;
    const session = SESSION_HEADERS.map(header).find(Boolean);
    const hash = createHash("sha256").update(session ?? "");
    for (const message of session ? [] : this.history()) {
      // An agent moves its cache marks, and with them the form of a message, from one request to the next.
      hash.update(textOfMessage(message));
      if (valueAt(message, ["role"]) === "user") break;
    }
    this.digest = hash.digest("base64");
    return this.digest;
  }

  /** The tools' results that follow the model's last turn. Undefined if it opens a conversation. */
  lastResults(): FoundResult[] | undefined {
    const results: FoundResult[] = [];
    for (const item of this.body.historyFromEnd()) {
      if (!isObject(item)) continue;
      if (item.role === "assistant" || item.type === "function_call") return results;
      results.push(...resultsIn(item));
    }
    return results.length > 0 || this.body.get("previous_response_id") ? results : undefined;
  }

  /** The same bytes, with more at the end of the history. */
  followedBy(turns: readonly unknown[]): Buffer {
    const { body, wire } = this;
    const [start, end] = body.spanOf(wire.history) ?? [0, 0];
    const written = body.bytes.toString("utf8", start, end);
    const earlier = written.startsWith("[")
      ? written.slice(1, -1).trim()
      : JSON.stringify([...this.history()][0]);
    const items = [earlier, ...turns.map((turn) => JSON.stringify(turn))].filter(Boolean);
    return Buffer.concat([
      body.bytes.subarray(0, start),
      Buffer.from(`[${items.join()}]`),
      body.bytes.subarray(end),
    ]);
  }

  private *history(): Generator<unknown> {
    for (const item of this.body.history())
      yield typeof item === "string" ? { role: "user", content: item } : item;
  }

  private readOffer(): Offer {
    if (this.offered) return this.offered;
    const key = `${this.wire.path}${this.body.rawOf("tools")}`;
    this.offered = offers.get(key);
    if (!this.offered) {
      const written = this.body.get("tools");
      this.offered = { written, tools: toolsIn(this.wire, { tools: written }) };
      offers.set(key, this.offered, key.length);
    }
    return this.offered;
  }
}

function toolsIn({ format }: Wire, request: JsonObject): OfferedTool[] {
  const defined = definitionsOf(format, request).map(({ definition }) => definition);
  const builtIn = listOf(request.tools).flatMap((tool) => {
    const name = nonEmpty(valueAt(tool, ["name"]));
    return name &&
      valueAt(tool, ["type"]) !== "namespace" &&
      !defined.some((one) => one.name === name)
      ? [{ name }]
      : [];
  });
  return [...defined, ...builtIn];
}

function textOfMessage(message: unknown): string {
  const content = valueAt(message, ["content"]);
  return (
    nonEmpty(content) ??
    listOf(content)
      .map((part) => nonEmpty(valueAt(part, ["text"])) ?? "")
      .join("")
  );
}
