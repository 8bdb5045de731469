import * as http from "node:http";
import * as https from "node:https";
import { unescape as decode } from "node:querystring";
import { pipeline, type Readable, type Transform } from "node:stream";
import { urlToHttpOptions } from "node:url";
import { constants, createBrotliDecompress, createUnzip } from "node:zlib";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import { getProxyForUrl } from "proxy-from-env";
import { UserError } from "../io/problem";
import { isOnThisMachine } from "./baseUrls";

/** They are about one connection, and not about the request. */
const HOP_HEADERS = [
  "connection",
  "keep-alive",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
  "expect",
  "host",
];

const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });

/** As other clients do, they take a body that was flushed and never finished. */
const DECODERS = new Map<string, () => Transform>([
  ["gzip", unzip],
  ["deflate", unzip],
  ["br", () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
]);

/**
 * An idle connection is let go before a server's usual five seconds. An active one has no limit. Node
 * would give up on each of a host's addresses after 250 ms, which a distant host exceeds.
 */
const POOL = { keepAlive: true, timeout: 4000, autoSelectFamilyAttemptTimeout: 2500 };

/** The proxy that `HTTPS_PROXY` or `HTTP_PROXY` names, but for `NO_PROXY` and this machine. Throws if it cannot be used. */
export function companyProxyFor(url: URL): string | undefined {
  const proxy = isOnThisMachine(url) ? "" : getProxyForUrl(url.origin);
  // The address may hold a password, so it is not quoted.
  if (proxy !== "" && !(/^https?:\/\//i.test(proxy) && URL.canParse(proxy)))
    throw new UserError("HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http or https URL.");
  return proxy || undefined;
}

function agentFor(url: URL): http.Agent {
  const [isSecure, proxy] = [url.protocol === "https:", companyProxyFor(url)];
  if (!proxy) return new (isSecure ? https : http).Agent(POOL);
  return isSecure ? new HttpsProxyAgent(proxy, POOL) : new HttpProxyAgent(proxy, POOL);
}

/** The one server that the proxy talks to. It follows no redirect. */
export class Upstream {
  private readonly client: typeof http | typeof https;
  private readonly options: http.RequestOptions;

  /** `prefix` is what the proxy's own paths have before the upstream's. */
  constructor(
    readonly url: URL,
    private readonly prefix = "",
  ) {
    this.client = url.protocol === "https:" ? https : http;
    const { hostname, port } = urlToHttpOptions(new URL(url.origin));
    // Node's own reading throws on a password with a bare percent sign.
    const auth = url.username || url.password ? decode(`${url.username}:${url.password}`) : null;
    this.options = { hostname, port, auth, agent: agentFor(url) };
  }

  /** Sends an agent's request with this body. It rejects if no reply begins. */
  send(
    { method, url = "/" }: Pick<http.IncomingMessage, "method" | "url">,
    headers: http.OutgoingHttpHeaders,
    body: Buffer | AsyncIterable<Uint8Array>,
    signal: AbortSignal,
  ): Promise<http.IncomingMessage> {
    const path = withQuery(url, this.url.search);
    return new Promise((resolve, reject) => {
      const request = this.client
        .request({ ...this.options, method, path, headers, signal }, (reply) =>
          resolve(this.withOwnLocation(reply)),
        )
        .on("error", reject)
        .on("socket", (socket) => {
          // An abort just as a reply ends reaches the socket after Node has stopped listening to it.
          if (!request.reusedSocket) socket.on("error", () => undefined);
        });
      if (Buffer.isBuffer(body)) {
        request.end(body);
      } else {
        pipeline(body, request, (error) => error && reject(error));
      }
    });
  }

  /** An agent that followed a redirect to the upstream's own origin would leave the proxy, and drop its key. */
  private withOwnLocation(reply: http.IncomingMessage): http.IncomingMessage {
    const { location = "" } = reply.headers;
    const { origin } = this.url;
    const path = location.startsWith(`${origin}/`) ? location.slice(origin.length) : location;
    // A path that begins with two slashes would name a host.
    if (/^\/(?!\/)/.test(path)) reply.headers.location = this.prefix + path;
    return reply;
  }
}

/** Adds those of the upstream's parameters that the agent has not sent itself. */
function withQuery(url: string, search: string): string {
  const own = new URLSearchParams(/\?.*/s.exec(url)?.[0]);
  const isNew = (pair: string): boolean =>
    pair !== "" && !own.has(decode(pair.replace(/=.*/s, "")));
  const more = search.slice(1).split("&").filter(isNew).join("&");
  return more ? `${url}${url.includes("?") ? "&" : "?"}${more}` : url;
}

export function withoutHeaders(
  headers: http.IncomingHttpHeaders,
  ...names: string[]
): http.IncomingHttpHeaders {
  const kept = { ...headers };
  for (const name of [...HOP_HEADERS, ...names]) delete kept[name];
  return kept;
}

/** Of the encodings that an agent accepts, those that the proxy can read too. */
export function readableEncodings(accepted = ""): string {
  return (
    accepted
      .split(",")
      .filter((encoding) => DECODERS.has(encoding.replace(/;.*/, "").trim()))
      .join()
      .trim() || "identity"
  );
}

/** What gives a reply's decoded bytes. Undefined for one in another encoding. */
export function decoderOf(reply: http.IncomingMessage): (() => Readable) | undefined {
  const { "content-encoding": encoding = "identity" } = reply.headers;
  if (encoding === "identity") return () => reply;
  const decoder = DECODERS.get(encoding.toLowerCase());
  // Whoever reads the decoder gets the error.
  return decoder && (() => pipeline(reply, decoder(), () => {}));
}
