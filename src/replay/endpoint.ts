import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { anthropicApi } from "../apis/anthropic/api";
import type { Api, ApiVersion, Received } from "../apis/api";
import { isFailedGeneration } from "../apis/reply";
import { ModelRequest } from "../apis/request";
import { cut, type JsonObject, listOf, parseJson } from "../core/json";
import { errorWordsIn } from "../formats/messages";
import { codeOf, messageOf, UserError } from "../io/problem";
import { anthropicPathOf } from "../proxy/endpoints";
import { decoderOf, Upstream } from "../proxy/upstream";
import { readUpToLimit, receive } from "../traffic/receive";

export type Answer =
  | { is: "reply"; received: Received }
  /** The host checks calls itself, as Groq does, and has sent an error in place of a bad one. */
  | { is: "bad-call" }
  | { is: "failure"; cause: string; status?: number };

/** Too many requests, and the two ways to say that a server is overloaded. */
const BUSY = [429, 503, 529];
const MAX_WAITS = 5;
const MAX_WAIT_MS = 120_000;

const SILENT_LISTENER = { onFrame() {}, onProgress: () => undefined, pass: () => undefined };

/** A model's base URL with the key for it, which goes nowhere else. */
export class Endpoint {
  private readonly upstream: Upstream;
  readonly #key: string | undefined;
  /** One request that is told to wait holds back the others too. */
  private busyUntil = 0;

  constructor(
    private readonly url: URL,
    key: string | undefined,
    private readonly version: ApiVersion = {},
  ) {
    this.upstream = new Upstream(url);
    this.#key = key?.trim() || undefined;
    const fault = faultOfKey(key ?? "");
    if (fault) throw new UserError(fault);
  }

  get host(): string {
    return this.url.host;
  }

  /** Without a user name or a query, which may hold a key. */
  get shown(): string {
    return this.url.origin + this.basePath;
  }

  get hasKey(): boolean {
    return this.#key !== undefined;
  }

  /** How much longer it has been told to wait. */
  get waitMs(): number {
    return Math.max(0, this.busyUntil - Date.now());
  }

  /** Rejects only when it is aborted. A wait for a busy endpoint does not count towards the timeout. */
  async ask(request: ModelRequest, signal: AbortSignal, seconds: number): Promise<Answer> {
    const { api, url, text } = request;
    const [target, body] = [{ method: "POST", url }, Buffer.from(text)];
    const headers = { "content-type": "application/json", ...api.headers(this.#key, this.version) };
    let timeout: AbortSignal | undefined;
    try {
      for (let waits = 0; ; waits++) {
        signal.throwIfAborted();
        while (this.waitMs > 0) await sleep(this.waitMs, undefined, { signal });
        timeout = AbortSignal.timeout(seconds * 1000);
        const either = AbortSignal.any([signal, timeout]);
        const reply = await this.upstream.send(target, headers, body, either);
        const wait = BUSY.includes(reply.statusCode ?? 0) ? waitFor(reply, waits) : Infinity;
        if (waits === MAX_WAITS || wait > MAX_WAIT_MS) return await this.read(request, reply);
        reply.destroy();
        this.busyUntil = Math.max(this.busyUntil, Date.now() + wait);
      }
    } catch (error) {
      signal.throwIfAborted();
      const cause = timeout?.aborted
        ? `no whole reply came in ${seconds} s`
        : `the connection failed: ${codeOf(error) || messageOf(error)}`;
      return { is: "failure", cause };
    }
  }

  private async read(request: ModelRequest, reply: IncomingMessage): Promise<Answer> {
    const decoded = decoderOf(reply)?.();
    const chunks = (decoded ?? reply)[Symbol.asyncIterator]();
    try {
      if (!decoded || reply.statusCode !== 200) {
        const text = (await readUpToLimit(chunks)).bytes.toString();
        const isPlain = reply.headers["content-type"]?.startsWith("text/plain");
        return this.failure(request, reply, parseJson(text) ?? (isPlain && text));
      }
      const { received } = await receive(request, chunks, SILENT_LISTENER);
      // A router reports its provider's error with status 200.
      const error = received?.events.find((event) => event.error);
      if (error) return this.failure(request, reply, error);
      return received?.events.some((event) => received.text === undefined || isWholeReply(event))
        ? { is: "reply", received }
        : { is: "failure", cause: "what came back is no model's reply" };
    } finally {
      await chunks.return?.();
    }
  }

  private failure(
    { url }: ModelRequest,
    { statusCode: status }: IncomingMessage,
    body: unknown,
  ): Answer {
    if (isFailedGeneration(body)) return { is: "bad-call" };
    // The answer to a wrong key quotes a part of it.
    const said = status === 401 ? undefined : errorWordsIn(body);
    const quoted = said && cut(this.withoutSecrets(said).trim(), 200);
    // A wrong base URL shows in the whole path.
    const where = status === 404 ? ` at ${url}` : "";
    const cause = [status === 200 ? "an error" : `status ${status}${where}`, quoted].filter(
      Boolean,
    );
    return { is: "failure", cause: cause.join(": "), status };
  }

  private withoutSecrets(text: string): string {
    const { password, searchParams } = this.url;
    return [this.#key ?? "", password, ...searchParams.values()].reduce(
      (rest, secret) => (secret ? rest.replaceAll(secret, "…") : rest),
      text,
    );
  }

  requestFor(api: Api, body: JsonObject): ModelRequest {
    const own = api === anthropicApi ? anthropicPathOf(this.url) : undefined;
    return ModelRequest.under(own ?? this.basePath, api, body);
  }

  private get basePath(): string {
    return this.url.pathname.replace(/\/+$/, "");
  }
}

export function faultOfKey(key: string): string | undefined {
  return /[^ -~]/.test(key.trim())
    ? "The API key has a line break or another character that no key has. Copy it again."
    : undefined;
}

/** What the server asks for, in seconds or as a date. Otherwise about 1, 2, 4, 8 and 16 seconds. */
function waitFor(
  { headers: { "retry-after": after = "" } }: IncomingMessage,
  waits: number,
): number {
  const asked = /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now();
  return Number.isNaN(asked) ? 2 ** waits * (750 + Math.random() * 500) : asked;
}

function isWholeReply({ choices, candidates, output, content, done }: JsonObject): boolean {
  return (
    listOf(choices ?? candidates).length > 0 ||
    done === true ||
    [output, content].some(Array.isArray)
  );
}
