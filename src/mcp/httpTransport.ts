import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { SdkHttpError, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { parseKeepingDigits, RawJson } from "../apis/rawJson";
import { parseJson } from "../core/json";
import { errorWordsIn } from "../formats/messages";
import { codeOf, messageOf } from "../io/problem";
import { Upstream } from "../proxy/upstream";
import { piecesOf } from "./pipe";

// The SDK parses every message, which would round a long number. So inside it, such a number is a
// string that begins with this mark.
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]*)"`, "g");

export function markNumbers(json: string): string {
  const value = /\d{16}/.test(json) ? parseKeepingDigits(json) : undefined;
  if (value === undefined) return json;
  return JSON.stringify(value, (_key, part: unknown) =>
    part instanceof RawJson ? MARK + part.text : part,
  );
}

export function unmarkNumbers(json: string): string {
  return json.replace(MARKED, "$1");
}

/** It connects as the proxy does: through a company's proxy, and with no limit on a tool's time. */
export function httpTransport(url: URL, headers: Headers): StreamableHTTPClientTransport {
  const upstream = new Upstream(url);
  return new StreamableHTTPClientTransport(url, {
    requestInit: { headers },
    async fetch(target, { method, headers, body = "", signal } = {}) {
      const { pathname, search } = new URL(target);
      const reply = await upstream.send(
        { method, url: pathname + search },
        Object.fromEntries(new Headers(headers)),
        Buffer.from(unmarkNumbers(String(body))),
        signal ?? new AbortController().signal,
      );
      const { statusCode: status, statusMessage: statusText, headersDistinct } = reply;
      const pairs = Object.entries(headersDistinct).map(([name, all]) => [name, String(all)]);
      return new Response(await bodyOf(reply), {
        status,
        statusText,
        headers: Object.fromEntries(pairs),
      });
    },
  });
}

/** It names only the host, since the rest of a URL may hold a key. */
export function httpFailure({ host }: URL, error: unknown): string {
  if (!(error instanceof SdkHttpError))
    return `The request to ${host} failed: ${codeOf(error) || messageOf(error)}.`;
  const { status, text } = error.data;
  if (status === 401 || status === 403)
    return `${host} answered with status ${status}. Give its key with --key-env or --header.`;
  const said = errorWordsIn(parseJson(String(text)));
  return `${host} answered with status ${status}${said ? `: ${said}` : "."}`;
}

async function bodyOf(reply: IncomingMessage): Promise<ReadableStream | string | null> {
  if (!reply.headers["content-type"]?.startsWith("text/event-stream"))
    return markNumbers(await text(reply)) || null;
  async function* marked(): AsyncGenerator<Buffer> {
    for await (const { bytes, whole } of piecesOf(reply)) {
      const data = whole && /^data:(.*)/.exec(bytes.toString())?.[1];
      yield data ? Buffer.from(`data:${markNumbers(data)}\n`) : bytes;
    }
  }
  return Readable.toWeb(Readable.from(marked())) as ReadableStream;
}
