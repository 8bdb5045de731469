import { once } from "node:events";
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { isIP } from "node:net";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { apiFor } from "../apis";
import { ModelRequest, pathOf } from "../apis/request";
import type { Settings } from "../core/types";
import { codeOf, messageOf } from "../io/problem";
import { CallRecorder } from "../traffic/callRecorder";
import { Lessons } from "../traffic/mender";
import { readUpToLimit } from "../traffic/receive";
import { type RelayOptions, relay } from "../traffic/relay";
import type { Body, Connection, UpstreamReply } from "../traffic/transport";
import type { Token } from "./token";
import { decoderOf, readableEncodings, Upstream, withoutHeaders } from "./upstream";

export interface ServerOptions extends Omit<RelayOptions, "settings"> {
  /** Asked once for each request to a model. */
  settings(): Settings;
  upstream: URL;
  /** The names that an agent may know the proxy by, besides its addresses. */
  hostNames: readonly string[];
  /** Where there is one, every request needs it. */
  token: Token | undefined;
  /** After each request: why the upstream could not be reached, if it could not. */
  onReach?(failure: string | undefined): void;
}

/** What the proxy tells an editor that has started it, at the first request and whenever it changes. */
export interface ProxyState {
  failure: string | undefined;
}

/** A local model can think for longer than any limit. */
export const SERVER_OPTIONS = { requestTimeout: 0, keepAliveTimeout: 0 };

const HEALTH_PATH = "/toolmend/health";

/** Stands in for the upstream's origin. */
export function proxyHandler(options: ServerOptions): RequestListener {
  const { token } = options;
  const upstream = new Upstream(options.upstream, token?.path);
  const lessons = new Lessons();
  return (request, response) => {
    // A probe has no token, and learns nothing but that the proxy answers.
    if (pathOf(request.url ?? "") === HEALTH_PATH)
      return void response
        .writeHead(200, { "content-type": "application/json" })
        .end('{"status":"ok"}');
    if (token && !token.admit(request))
      return refuse(response, 401, "needs its token, as the first part of the base URL's path");
    const refusal = whyRefused(request, options.hostNames);
    if (refusal) return refuse(response, 403, refusal);
    const hungUp = new AbortController();
    response.on("close", () => response.writableFinished || hungUp.abort());
    forward(request, response, upstream, hungUp.signal, options, lessons).then(
      () => options.onReach?.(undefined),
      (error: unknown) => {
        const cause = codeOf(error) || messageOf(error);
        if (hungUp.signal.aborted) return;
        options.warn(`The connection to ${upstream.url.host} failed: ${cause}.`);
        // A reply that has begun must not look whole.
        if (response.headersSent) return void response.socket?.destroySoon();
        options.onReach?.(cause);
        refuse(response, 502, `got no answer from ${upstream.url.host}: ${cause}`);
      },
    );
  };
}

function refuse(response: ServerResponse, status: number, cause: string): void {
  response
    .writeHead(status, { "content-type": "application/json" })
    .end(JSON.stringify({ error: { message: `Toolmend's proxy ${cause}.` } }));
}

/** A web page can reach loopback too: by its own origin, or by a name that it has pointed here. */
function whyRefused(
  { headers, url, socket }: IncomingMessage,
  names: readonly string[],
): string | undefined {
  const name = (headers.host ?? "")
    .toLowerCase()
    .replace(/:\d+$/, "")
    .replace(/^\[|\]$/g, "");
  const isOwnAddress =
    isIP(name) !== 0 && [name, `::ffff:${name}`].includes(socket.localAddress ?? "");
  if (!isOwnAddress && !["localhost", "127.0.0.1", "::1", ...names].includes(name))
    return "does not answer to that Host. See --allow-host";
  if (/^(https?:|null$)/i.test(headers.origin ?? "") || headers["sec-fetch-site"] === "cross-site")
    return "takes no request from a web page";
  return url?.startsWith("/") ? undefined : "talks only to its upstream";
}

async function forward(
  incoming: IncomingMessage,
  response: ServerResponse,
  upstream: Upstream,
  signal: AbortSignal,
  options: ServerOptions,
  lessons: Lessons,
): Promise<void> {
  if (/websocket/i.test(incoming.headers.upgrade ?? "")) {
    // On this status Codex falls back to HTTP.
    response.writeHead(426, { connection: "close" }).end();
    return;
  }
  const headers = withoutHeaders(incoming.headers);
  const pieces = options.token?.hideInEach(incoming) ?? incoming;
  const api = apiFor(incoming.method, incoming.url ?? "");
  if (!api)
    return passOn(
      await upstream.send(incoming, { ...headers, ...framingOf(incoming) }, pieces, signal),
      response,
    );

  const chunks: Body = pieces[Symbol.asyncIterator]();
  const { bytes, isWhole } = await readUpToLimit(chunks);
  options.token?.hideIn(bytes);
  const request =
    isWhole && !headers["content-encoding"]
      ? new ModelRequest(api, bytes, incoming.url)
      : undefined;
  const { host } = upstream.url;
  if (!request) {
    new CallRecorder(options.log.current, { conversation: "", provider: host }).recordUnchecked();
    return passOn(
      await upstream.send(incoming, headers, isWhole ? bytes : followedBy(bytes, chunks), signal),
      response,
    );
  }

  headers["accept-encoding"] = readableEncodings(incoming.headers["accept-encoding"]);
  const connection: Connection = {
    host,
    signal,
    header: (name) => incoming.headers[name]?.toString(),
    write: (chunk) =>
      response.write(chunk) ? undefined : once(response, "drain", { signal }).then(() => {}),
    async get(url, limit) {
      const plain = withoutHeaders(headers, "content-length", "accept-encoding");
      return text(await upstream.send({ method: "GET", url }, plain, Buffer.alloc(0), limit));
    },
    async send(body) {
      const own = body ? withoutHeaders(headers, "content-length", "idempotency-key") : headers;
      const sent = body ? Buffer.from(body) : bytes;
      return replyFor(await upstream.send(incoming, own, sent, signal), response);
    },
  };
  await relay(request, connection, { ...options, settings: options.settings() }, lessons);
  response.end();
}

function replyFor(reply: IncomingMessage, response: ServerResponse): UpstreamReply {
  const { statusCode: status = 502, statusMessage, headers } = reply;
  const decode = decoderOf(reply);
  return {
    status,
    open: decode && (() => decode()[Symbol.asyncIterator]()),
    begin(type) {
      const isStale = type || status === 200 || headers["content-encoding"];
      const kept = withoutHeaders(
        headers,
        "content-encoding",
        ...(isStale ? ["content-length"] : []),
      );
      if (type) response.writeHead(200, { ...kept, "content-type": type });
      else response.writeHead(status, statusMessage, kept);
      response.flushHeaders();
    },
    passOn: () => passOn(reply, response),
    discard: () => reply.destroy(),
  };
}

/** Node sends a body of unknown length with a `DELETE` or a `GET` only when it is told to. */
function framingOf({ headers }: IncomingMessage): Record<string, string> {
  return headers["transfer-encoding"] ? { "transfer-encoding": "chunked" } : {};
}

async function* followedBy(head: Buffer, rest: Body): AsyncGenerator<Uint8Array> {
  yield head;
  yield* { [Symbol.asyncIterator]: () => rest };
}

function passOn(reply: IncomingMessage, response: ServerResponse): Promise<void> {
  response
    .writeHead(reply.statusCode ?? 502, reply.statusMessage, withoutHeaders(reply.headers))
    .flushHeaders();
  return pipeline(reply, response);
}
