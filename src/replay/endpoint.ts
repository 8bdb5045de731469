import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { anthropicApi } from "../apis/anthropic/api";
import type { Api, ApiVersion, Received } from "../apis/api";
import { choiceOf } from "../apis/chat/write";
import { isFailedGeneration } from "../apis/reply";
import { ModelRequest } from "../apis/request";
import { cut, type JsonObject, listOf, parseJson, valueAt } from "../core/json";
import { errorWordsIn } from "../formats/messages";
import { codeOf, messageOf, UserError } from "../io/problem";
import { anthropicPathOf } from "../proxy/endpoints";
import { decoderOf, Upstream } from "../proxy/upstream";
import { describeSeconds } from "../runs/follow/words";
import { GENERATION_STATUSES } from "../traffic/failedGeneration";
import { readUpToLimit, receive } from "../traffic/receive";
import { Pace, waitFor } from "./pace";

export type Answer =
  | { is: "reply"; received: Received }
  /** The host checks calls itself, as Groq does, and has sent an error in place of a bad one. */
  | { is: "bad-call"; received: Received; failure: Failure }
  | Failure;

export interface Failure {
  is: "failure";
  cause: string;
  /** The part of that which the endpoint said itself. */
  words?: string;
  status?: number;
  /** What it says of the endpoint, where other requests would fare no better. */
  fault?: "key" | "quota" | "busy" | "gateway";
}

/** How often a request is sent again while the endpoint takes no other. */
const MAX_TRIES = { busy: 5, gateway: 2 };
const MAX_WAIT_MS = 120_000;
const BROKEN_OFF = ["ECONNRESET", "EPIPE"];

/** A model's base URL with the key for it, which goes nowhere else. */
export class Endpoint {
  private readonly upstream: Upstream;
  readonly #key: string | undefined;
  readonly pace = new Pace();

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

  /** Rejects only when it is aborted. A wait for a busy endpoint does not count towards the timeout. */
  async ask(
    request: ModelRequest,
    { signal, waitSignal }: Record<"signal" | "waitSignal", AbortSignal>,
    seconds: number,
  ): Promise<Answer> {
    let timeout: AbortSignal | undefined;
    try {
      const { pace } = this;
      for (let [waits, taken] = [0, pace.taken]; ; waits++) {
        await pace.turn(waitSignal);
        timeout = AbortSignal.timeout(seconds * 1000);
        const either = AbortSignal.any([signal, timeout]);
        const { answer, headers } = await this.tryOnce(request, either);
        if (answer.is !== "failure") pace.speedUp();
        if (answer.is !== "failure" || (answer.fault !== "busy" && answer.fault !== "gateway"))
          return answer;
        // Others have got through meanwhile, so this one's turn will come.
        if (answer.fault === "busy" && pace.taken > taken) [waits, taken] = [0, pace.taken];
        const wait = waitFor(headers, waits);
        if (wait > MAX_WAIT_MS) {
          const cause = `${answer.cause}; it asks for a wait of ${describeSeconds(wait / 1000)}`;
          return { ...answer, cause, fault: "busy" };
        }
        if (waits >= MAX_TRIES[answer.fault]) return answer;
        pace.slowDown(wait);
      }
    } catch (error) {
      waitSignal.throwIfAborted();
      if (timeout?.aborted) return { is: "failure", cause: `no whole reply came in ${seconds} s` };
      return connectionFailure(error);
    }
  }

  /** Rejects if it is aborted, or its connection fails in a way that a second try would not mend. */
  private async tryOnce(
    request: ModelRequest,
    signal: AbortSignal,
  ): Promise<{ answer: Answer; headers: IncomingHttpHeaders }> {
    const { api, url, text } = request;
    const sent = { "content-type": "application/json", ...api.headers(this.#key, this.version) };
    const target = { method: "POST", url };
    try {
      const reply = await this.upstream.send(target, sent, Buffer.from(text), signal);
      return { answer: await this.read(request, reply), headers: reply.headers };
    } catch (error) {
      if (signal.aborted || !BROKEN_OFF.includes(codeOf(error))) throw error;
      return { answer: connectionFailure(error, "gateway"), headers: {} };
    }
  }

  private async read(request: ModelRequest, reply: IncomingMessage): Promise<Answer> {
    const decoded = decoderOf(reply)?.();
    const chunks = (decoded ?? reply)[Symbol.asyncIterator]();
    try {
      if (!decoded || reply.statusCode !== 200) {
        const text = (await readUpToLimit(chunks)).bytes.toString();
        const isPlain = reply.headers["content-type"]?.startsWith("text/plain");
        const body = parseJson(text) ?? (isPlain && text);
        const failure = this.failure(request, reply, body);
        return GENERATION_STATUSES.includes(reply.statusCode) && isFailedGeneration(body)
          ? { is: "bad-call", received: { events: [body], text }, failure }
          : failure;
      }
      const { received } = await receive(request, chunks);
      // A router reports its provider's error with status 200.
      const error = received?.events
        .flatMap((event) => [event, choiceOf(event)])
        .find((holder) => holder.error);
      if (received && error) {
        const failure = this.failure(request, reply, error);
        return isFailedGeneration(error) ? { is: "bad-call", received, failure } : failure;
      }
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
  ): Failure {
    // The answer to a wrong key quotes a part of it.
    const said = status === 401 ? undefined : errorWordsIn(body);
    const quoted = said && cut(this.withoutSecrets(said).trim(), 200);
    // A wrong base URL shows in the whole path.
    const where = status === 404 ? ` at ${url}` : "";
    const cause = [status === 200 ? "an error" : `status ${status}${where}`, quoted].filter(
      Boolean,
    );
    const fault = faultOf(status, body);
    return { is: "failure", cause: cause.join(": "), words: quoted ?? "", status, fault };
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

function connectionFailure(error: unknown, fault?: Failure["fault"]): Answer {
  const cause = `the connection failed: ${codeOf(error) || messageOf(error)}`;
  return { is: "failure", cause, fault };
}

export function faultOfKey(key: string): string | undefined {
  return /[^ -~]/.test(key.trim())
    ? "The API key has a line break or another character that no key has. Copy it again."
    : undefined;
}

function faultOf(status: number | undefined, body: unknown): Failure["fault"] {
  const [error] = [body].flat().map((part) => valueAt(part, ["error"]));
  const said = [valueAt(error, ["code"]), valueAt(error, ["type"]), errorWordsIn(body)].join(" ");
  // A router gives its provider's status in the body of a 200.
  const code = status === 200 ? Number(valueAt(error, ["code"])) : status;
  if (code === 402 || /insufficient.(quota|balance)|credit balance/i.test(said)) return "quota";
  const blamesKey = /api.?key|authenticat/i.test(said);
  if (code === 401 || ((code === 400 || code === 403) && blamesKey)) return "key";
  // OpenAI and Groq say so of one request that alone is over the limit.
  if (/request too large/i.test(said)) return undefined;
  if (code === 429 || code === 503 || code === 529) return "busy";
  if (status === 200 && /rate.?limit|overloaded/i.test(said)) return "busy";
  return code === 500 || code === 502 || code === 504 ? "gateway" : undefined;
}

function isWholeReply({ choices, candidates, output, content, done }: JsonObject): boolean {
  return (
    listOf(choices ?? candidates).length > 0 ||
    done === true ||
    [output, content].some(Array.isArray)
  );
}
