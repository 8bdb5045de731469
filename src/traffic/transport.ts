// What a relay needs of a connection. The proxy's server and `createFetch` each provide it.

/** A request or a reply over this size is passed on unchecked. */
export const MAX_BODY_BYTES = 32 * 2 ** 20;

/** A reply's decoded bytes. It throws where the connection breaks. */
export type Body = AsyncIterator<Uint8Array>;

/** What the upstream has begun to send. */
export interface UpstreamReply {
  status: number;
  /** Undefined if it has none, or one in an encoding that cannot be read. Nothing is read before it is called. */
  open: (() => Body) | undefined;
  /** Gives the agent its status and headers, for a body that `write` then sends. With a `type`, the status is 200. */
  begin(type?: string): void;
  /** Gives the agent all of it, unread. */
  passOn(): Promise<void>;
  discard(): void;
}

export interface Connection {
  /** The upstream's host. */
  host: string;
  /** Aborted once the agent has hung up. */
  signal: AbortSignal;
  header(name: string): string | undefined;
  /** Sends the agent's request, as it is or with another body. It rejects if no reply begins. */
  send(body?: string): Promise<UpstreamReply>;
  /** The text at another of the upstream's URLs, asked for with the agent's headers. */
  get(url: string, signal: AbortSignal): Promise<string>;
  /** To the agent. It resolves once the agent is ready for more, and rejects if it has hung up. */
  write(bytes: Uint8Array): Promise<void> | undefined;
}
