import { apiFor } from "../apis";
import { ModelRequest } from "../apis/request";
import { settingsOf } from "../core/settings";
import type { Settings } from "../core/types";
import { checkOptions } from "../live/admit";
import { CallRecorder } from "../traffic/callRecorder";
import { Lessons } from "../traffic/mender";
import { DEFAULT_RETRIES, type RelayOptions, relay } from "../traffic/relay";
import { RunLog } from "../traffic/runLog";
import { type Body, type Connection, MAX_BODY_BYTES } from "../traffic/transport";

export interface FetchOptions extends Settings {
  /** How often the model is asked again about a refused call. Default: 2. */
  retries?: number;
  /** Record, and change nothing. */
  watch?: boolean;
  /** Usually `.local/runs`. Without it, each detail line goes to standard error. */
  runsFolder?: string;
  /** Keep the text of every message in the run. */
  prompts?: boolean;
  /** What sends the requests. Default: the global `fetch`. */
  fetch?: typeof fetch;
}

export type ToolmendFetch = typeof fetch & {
  /** Ends the run, which the process's exit also does. A later call begins another. */
  close(): void;
};

const openLogs = new Set<RunLog>();

function finishLogs(): void {
  for (const log of openLogs) log.finish();
}

/** The proxy as a `fetch` function, for a client in this process. */
export function createFetch(options: FetchOptions = {}): ToolmendFetch {
  checkOptions(options);
  const { retries = DEFAULT_RETRIES, watch = false, runsFolder, prompts } = options;
  if (!Number.isInteger(retries) || retries < 0)
    throw new TypeError('In Toolmend\'s options, "retries" must be a whole number.');
  const log = new RunLog({ runsFolder, name: "fetch", watch, prompts });
  const keepUntilExit = (): void => {
    if (runsFolder === undefined || openLogs.has(log)) return;
    if (openLogs.add(log).size === 1) process.on("exit", finishLogs);
  };
  const close = (): void => {
    log.finish(true);
    if (openLogs.delete(log) && openLogs.size === 0) process.off("exit", finishLogs);
  };
  keepUntilExit();
  const settings = settingsOf(options);
  const warn = (message: string): void => console.error(`toolmend: ${message}`);
  const relaying: RelayOptions = { settings, retries, watch, log, warn };
  const lessons = new Lessons();
  // Taken now, since the result may be put in its place.
  const { fetch: send = fetch } = options;

  const relayed: typeof fetch = async (input, init) => {
    const given = input instanceof Request ? input : undefined;
    const url = given?.url ?? String(input);
    const api = apiFor((init?.method ?? given?.method)?.toUpperCase(), url);
    if (!api) return send(input, init);
    keepUntilExit();
    const headers = new Headers(init?.headers ?? given?.headers);
    const bytes = headers.has("content-encoding") ? undefined : await bodyOf(init?.body ?? given);
    const request =
      bytes && bytes.length <= MAX_BODY_BYTES
        ? new ModelRequest(api, bytes.toString(), url)
        : undefined;
    // A `fetch` of the user's own may take a URL with no host.
    const host = URL.canParse(url) ? new URL(url).host : "";
    if (!request) {
      new CallRecorder(log.current, { conversation: "", provider: host }).recordUnchecked();
      return send(input, init);
    }

    for (const name of ["content-length", "idempotency-key"]) headers.delete(name);
    const hungUp = new AbortController();
    const signal = AbortSignal.any([hungUp.signal, init?.signal ?? given?.signal ?? hungUp.signal]);
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    const writer = writable.getWriter();
    writer.closed.catch(() => hungUp.abort());
    return new Promise<Response>((resolve, reject) => {
      /** A client's timeout runs until it has the response, so a whole reply's waits for the retries. */
      let begun: Response | undefined;
      const respond = (): void => begun && resolve(begun);
      const connection: Connection = {
        host,
        signal,
        header: (name) => headers.get(name) ?? undefined,
        write(chunk) {
          respond();
          return writer.write(chunk);
        },
        get: async (other, limit) => (await send(other, { headers, signal: limit })).text(),
        async send(body) {
          const reply = await (body === undefined
            ? send(input, init)
            : send(url, { ...init, method: "POST", headers, body, signal }));
          const { status, body: stream } = reply;
          return {
            status,
            open: stream ? () => chunksOf(stream, signal) : undefined,
            begin(type) {
              begun = withBody(reply, readable, type);
              if (request.isStream || watch || retries === 0 || !request.mayOfferTools) respond();
            },
            passOn: async () => resolve(reply),
            discard: () => void (stream?.locked || stream?.cancel().catch(() => {})),
          };
        },
      };
      relay(request, connection, relaying, lessons)
        .then(
          () => {
            if (signal.aborted) reject(signal.reason);
            respond();
            return signal.aborted ? writer.abort(signal.reason) : writer.close();
          },
          (error) => {
            reject(error);
            return writer.abort(error);
          },
        )
        .catch(() => {});
    });
  };
  return Object.assign(relayed, { close });
}

/** Undefined for a body that can be read only once. */
async function bodyOf(source: RequestInit["body"] | Request): Promise<Buffer | undefined> {
  if (typeof source === "string" || source instanceof Uint8Array) return Buffer.from(source);
  return source instanceof Request ? Buffer.from(await source.clone().arrayBuffer()) : undefined;
}

function chunksOf(stream: ReadableStream<Uint8Array>, signal: AbortSignal): Body {
  const reader = stream.getReader();
  const cancel = (): Promise<void> => reader.cancel().catch(() => {});
  signal.addEventListener("abort", cancel);
  return {
    async next() {
      const next = await reader.read();
      signal.throwIfAborted();
      return next.done ? { done: true, value: undefined } : next;
    },
    async return() {
      signal.removeEventListener("abort", cancel);
      await cancel();
      return { done: true, value: undefined };
    },
  };
}

function withBody(
  { status, statusText, headers: sent, url }: Response,
  body: ReadableStream<Uint8Array>,
  type: string | undefined,
): Response {
  const headers = new Headers(sent);
  for (const name of ["content-length", "content-encoding"]) headers.delete(name);
  if (type) headers.set("content-type", type);
  const head = type ? { headers } : { status, statusText, headers };
  return Object.defineProperty(new Response(body, head), "url", { value: url });
}
