import {
  isObject,
  isWritable,
  type JsonObject,
  listOf,
  nonEmpty,
  parseJson,
  valueAt,
} from "../core/json";
import { spanOf } from "../core/jsonText";
import type { JudgedTool } from "../core/judge";
import { findTool, type Named } from "../core/names";
import type { ToolCall } from "../core/types";
import { roleOf, systemPromptOf } from "../formats/messages";
import type { Api } from "./api";
import type { MendedTools } from "./mendedTools";
import { parseKeepingDigits, stringify } from "./rawJson";
import { definitionsOf, quotedCalls } from "./reply";

export interface OfferedTool extends JudgedTool, Named {}

/** What an agent asked of a model. */
export class ModelRequest {
  /** The request without its history, which is all that bears on calls in a reply's text. */
  readonly offer: JsonObject;
  /** A tool search defines tools in the history too, and a body that does not parse may hold some. */
  readonly mayOfferTools: boolean;
  /** Its reply goes on from an assistant's message, so it is no turn of its own. */
  readonly isPrefilled: boolean;
  /** A history is large, and seldom read again while the model thinks. So its memory may be taken back. */
  private parsed: WeakRef<JsonObject> | undefined;
  private offered: OfferedTool[] | undefined;

  constructor(
    readonly api: Api,
    private readonly sent: string | Buffer,
    /** Where it is sent. */
    readonly url = "",
    /** Set where this is sent in place of the agent's own request. */
    readonly mended?: MendedTools,
  ) {
    this.offer = { ...this.body, [api.history]: [] };
    this.mayOfferTools = sent.includes('"tools"');
    this.isPrefilled = /^(assistant|model)$/.test(String(valueAt(this.history.at(-1), ["role"])));
  }

  get length(): number {
    return this.sent.length;
  }

  get text(): string {
    return this.sent.toString();
  }

  get body(): JsonObject {
    const parsed = this.parsed?.deref() ?? parseJson(this.text);
    const body = isObject(parsed) ? parsed : {};
    this.parsed = new WeakRef(body);
    return body;
  }

  /** With each number that parsing would round as it was written. */
  get exactBody(): JsonObject {
    const body = isWritable(this.body) ? this.body : parseKeepingDigits(this.text);
    return isObject(body) ? body : {};
  }

  /** A logged request, for a base URL with this path. */
  static under(base: string, api: Api, logged: JsonObject): ModelRequest {
    const { model, ...rest } = logged;
    const url = api.pathUnder(base, nonEmpty(model) ?? "");
    const body = api.path.exec(url)?.groups?.model ? rest : logged;
    return new ModelRequest(api, stringify(body), url);
  }

  get model(): string | undefined {
    return this.inPath.model ?? nonEmpty(this.offer.model);
  }

  get isStream(): boolean {
    return Boolean(this.offer.stream ?? this.inPath.stream ?? this.api.streamsByDefault);
  }

  get wantsSeveralReplies(): boolean {
    return Number(this.offer.n ?? valueAt(this.offer, ["generationConfig", "candidateCount"])) > 1;
  }

  private get inPath(): Partial<Record<string, string>> {
    return this.api.path.exec(pathOf(this.url))?.groups ?? {};
  }

  get history(): unknown[] {
    const history = this.body[this.api.history];
    return typeof history === "string" ? [{ role: "user", content: history }] : listOf(history);
  }

  /** What the user said first. A system prompt may hold the time of day, so it tells no conversation. */
  get opening(): string {
    const first = this.history.find((message) => roleOf(message) === "user");
    const content = valueAt(first, ["content"]) ?? valueAt(first, ["parts"]);
    // An agent moves its cache marks, and with them the form of a message, from one request to the next.
    const parts = listOf(content).map((part) => nonEmpty(valueAt(part, ["text"])) ?? "");
    return nonEmpty(content) ?? parts.join("");
  }

  /** As the model is shown them. */
  get sentTools(): OfferedTool[] {
    return this.mended ? toolsIn(this.api, { tools: this.offer.tools }) : this.toolsFor([]);
  }

  /** The history is searched only for a call that needs it. */
  toolsFor(calls: readonly Named[]): OfferedTool[] {
    if (this.mended) return this.mended.toolsFor(calls);
    const tools = this.offered ?? toolsIn(this.api, { tools: this.offer.tools });
    this.offered = tools;
    return calls.every((call) => findTool(tools, call)) ? tools : toolsIn(this.api, this.body);
  }

  get system(): string {
    return systemPromptOf(this.body);
  }

  /** The calls in one item of its history. */
  callsAt(index: number): ToolCall[] {
    return quotedCalls(this.api, this.history[index]);
  }

  /** The same text, with more at the end of the history. Writing it all again would round long numbers. */
  followedBy(turns: readonly unknown[]): ModelRequest {
    const { text, api } = this;
    const [start, end] = spanOf(text, [api.history]);
    const earlier = text[start] === "[" ? text.slice(start, end) : JSON.stringify(this.history);
    const items = [earlier.slice(1, -1).trim(), ...turns.map(stringify)];
    const history = `[${items.filter(Boolean).join()}]`;
    const longer = text.slice(0, start) + history + text.slice(end);
    return new ModelRequest(api, longer, this.url, this.mended);
  }
}

/** Without its query, or a slash at its end. */
export function pathOf(url: string): string {
  return url.replace(/\/?(?:[?#].*)?$/s, "");
}

function toolsIn({ format }: Api, request: JsonObject): OfferedTool[] {
  const defined = definitionsOf(format, request).map(({ definition }) => definition);
  const builtIn = listOf(request.tools).flatMap((tool) => {
    const name = nonEmpty(valueAt(tool, ["name"]));
    const isGroup = valueAt(tool, ["type"]) === "namespace";
    return name && !isGroup && !defined.some((other) => other.name === name) ? [{ name }] : [];
  });
  return [...defined, ...builtIn];
}
