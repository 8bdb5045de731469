import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { SdkHttpError, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { withNumbersMarked } from "../apis/rawJson";
import { parseJson, valueAt } from "../core/json";
import { errorWordsIn } from "../formats/messages";
import { codeOf, messageOf } from "../io/problem";
import { Upstream } from "../proxy/upstream";
import { piecesOf } from "./pipe";

export interface HttpTarget {
  url: URL;
  headers: Headers;
}

export const INTERNAL_ERROR = -32603;

// The SDK parses every message, which would round a long number. So inside it, such a number is a
// string that begins with this mark.
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]*)"`, "g");

export function markNumbers(json: string): string {
  const mayBeRounded = /[\d.]{16}/.test(json) && parseJson(json) !== undefined;
  return mayBeRounded ? withNumbersMarked(json, MARK) : json;
}

/** A value of a message as text, with no mark. */
export function unmarkedText(value: unknown): string {
  return String(value).replace(MARK, "");
}

export function unmarkNumbers(json: string): string {
  return json.replace(MARKED, "$1");
}

/** It connects as the proxy does: through a company's proxy, and with no limit on a tool's time. */
export function httpTransport({ url, headers }: HttpTarget): StreamableHTTPClientTransport {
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

/** As a JSON-RPC error. It names only the host, since the rest of a URL may hold a key, and quotes no header. */
export function httpFailure(
  { url, headers }: HttpTarget,
  error: unknown,
): { code: number; message: string; data?: unknown } {
  const failure = (message: string) => ({ code: INTERNAL_ERROR, message });
  if (!(error instanceof SdkHttpError))
    return failure(`The request to ${url.host} failed: ${codeOf(error) || messageOf(error)}.`);
  const { status, text } = error.data;
  const answered = `${url.host} answered with status ${status}`;
  if (status === 401 || status === 403)
    return failure(`${answered}. Give its key with --key-env or --header.`);
  const secrets = [...headers.values(), ...url.searchParams.values()].flatMap(
    (value) => value.match(/\S{8,}/g) ?? [],
  );
  const body = parseJson(
    secrets.reduce((rest, secret) => rest.replaceAll(secret, "…"), String(text)),
  );
  const [said, code] = [errorWordsIn(body), valueAt(body, ["error", "code"])];
  const message = `${answered}${said ? `: ${said}` : "."}`;
  return typeof code === "number"
    ? { code, message, data: valueAt(body, ["error", "data"]) }
    : failure(message);
}

async function bodyOf(reply: IncomingMessage): Promise<ReadableStream | string | null> {
  if (!reply.headers["content-type"]?.startsWith("text/event-stream"))
    return markNumbers(await text(reply)) || null;
  async function* marked(): AsyncGenerator<Buffer> {
    for await (const { bytes, whole } of piecesOf(reply)) {
      const data = whole && /^data:([^\r\n]*)/.exec(bytes.toString())?.[1];
      yield data ? Buffer.from(`data:${markNumbers(data)}\n`) : bytes;
    }
  }
  return Readable.toWeb(Readable.from(marked())) as ReadableStream;
}
