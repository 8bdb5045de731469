import { PassThrough } from "node:stream";
import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import { isObject, type JsonObject, parseJson, valueAt } from "../core/json";
import { isNewest } from "./call";
import {
  type HttpTarget,
  httpFailure,
  httpTransport,
  INTERNAL_ERROR,
  markNumbers,
  unmarkedText,
  unmarkNumbers,
} from "./httpTransport";
import { piecesOf } from "./pipe";
import type { Server } from "./relay";
import type { McpTools } from "./tools";

/** How long the server has to hear that the session is over. */
const GOODBYE_MS = 1000;
const METHOD_NOT_FOUND = -32601;

/** A Streamable HTTP server, as if it spoke in lines over standard input and output. */
export class HttpServer implements Server {
  readonly from = new PassThrough();
  readonly to = new PassThrough();
  readonly exited: Promise<number>;
  private readonly transport;
  private isStopped = false;
  private status = 0;
  private onAnswer = (): void => {};
  /** By their ids. */
  private readonly unanswered = new Map<
    unknown,
    { request: JsonObject; cancel: AbortController }
  >();

  constructor(
    private readonly target: HttpTarget,
    private readonly tools: McpTools,
    private readonly warn: (message: string) => void,
  ) {
    this.transport = httpTransport(target);
    this.transport.onmessage = (message) => this.deliver(message);
    this.exited = this.serve();
  }

  stop(): void {
    this.isStopped = true;
    this.to.end();
    this.onAnswer();
  }

  private async serve(): Promise<number> {
    const { transport } = this;
    await transport.start();
    for await (const { bytes } of piecesOf(this.to, Infinity)) {
      const message = parseJson(markNumbers(bytes.toString()));
      if (!isObject(message)) {
        if (bytes.toString().trim()) this.warn("A line that is no MCP message was left out.");
      } else if (message.method !== undefined && message.id !== undefined) {
        void this.request(message);
        // Its answer names the session.
        if (message.method === "initialize") await this.untilAnswered();
      } else if (!this.cancels(message)) {
        // In turn, since a server takes no request before `notifications/initialized`.
        await transport
          .send(message as JSONRPCMessage)
          .catch((error) => this.warn(httpFailure(this.target, error).message));
      }
    }
    await this.untilAnswered();
    const timer = setTimeout(() => transport.close(), GOODBYE_MS);
    await transport.terminateSession().catch(() => undefined);
    clearTimeout(timer);
    this.unanswered.clear();
    await transport.close();
    this.from.end();
    return this.status;
  }

  /** A subscription never is. */
  private async untilAnswered(): Promise<void> {
    const isDue = (): boolean =>
      [...this.unanswered.values()].some(
        ({ request }) => request.method !== "subscriptions/listen",
      );
    while (!this.isStopped && isDue()) {
      await new Promise<void>((resolve) => {
        this.onAnswer = resolve;
      });
    }
  }

  private async request(request: JsonObject): Promise<void> {
    const [{ id, params }, cancel] = [request, new AbortController()];
    const fail = (error: object): void => {
      if (this.unanswered.get(id)?.request !== request) return;
      this.deliver({ jsonrpc: "2.0", id, error });
    };
    this.unanswered.set(id, { request, cancel });
    const isCall = request.method === "tools/call" && isNewest(request);
    const tool = isCall ? this.tools.find(String(valueAt(params, ["name"]))) : undefined;
    await this.transport
      .send(request as JSONRPCMessage, {
        headers: Object.fromEntries(headersOf(tool?.inputSchema, valueAt(params, ["arguments"]))),
        requestSignal: cancel.signal,
        onRequestStreamEnd: () =>
          fail({
            code: INTERNAL_ERROR,
            message: `${this.target.url.host} ended its reply with no answer.`,
          }),
      })
      .catch((error) => {
        const failure = httpFailure(this.target, error);
        fail(failure);
        // Some servers answer a method that they lack with that status too.
        const isUnknown =
          valueAt(error, ["data", "status"]) === 404 && failure.code !== METHOD_NOT_FOUND;
        if (isUnknown && this.transport.sessionId) this.expire();
      });
  }

  /** Only the client can begin a new session, which it does when its server has ended. */
  private expire(): void {
    if (this.isStopped) return;
    this.warn(`${this.target.url.host} has ended the session.`);
    this.status = 1;
    this.stop();
  }

  /** In the newest revision, a request is cancelled by hanging up. */
  private cancels({ method, params }: JsonObject): boolean {
    const id = valueAt(params, ["requestId"]);
    const open = method === "notifications/cancelled" ? this.unanswered.get(id) : undefined;
    if (!open) return false;
    this.unanswered.delete(id);
    if (isNewest(open.request)) open.cancel.abort();
    return isNewest(open.request);
  }

  private deliver(message: JsonObject): void {
    if (message.method === undefined) {
      const version = valueAt(message, ["result", "protocolVersion"]);
      const isHandshake = this.unanswered.get(message.id)?.request.method === "initialize";
      if (isHandshake && typeof version === "string") this.transport.setProtocolVersion(version);
      this.unanswered.delete(message.id);
      this.onAnswer();
    }
    if (this.from.writable) this.from.write(`${unmarkNumbers(JSON.stringify(message))}\n`);
  }
}

/** A schema may ask for an argument in a header too, which a client over standard input never sends. */
function headersOf(schema: unknown, value: unknown): [name: string, value: string][] {
  const [name, properties] = [valueAt(schema, ["x-mcp-header"]), valueAt(schema, ["properties"])];
  if (value === undefined || value === null) return [];
  if (typeof name !== "string") {
    return Object.entries(isObject(properties) ? properties : {}).flatMap(([key, inner]) =>
      headersOf(inner, valueAt(value, [key])),
    );
  }
  const text = unmarkedText(value);
  const isPlain = /^[!-~]([ -~]*[!-~])?$/.test(text) && !text.startsWith("=?base64?");
  return [
    [`Mcp-Param-${name}`, isPlain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`],
  ];
}
