// What a relay needs of a connection. The proxy's server and `createFetch` each provide it.

/** A request or a reply over this size is passed on unchecked. */
export const MAX_BODY_BYTES = 32 * 2 ** 20;

/** A successful reply's decoded bytes. It throws where the connection breaks. */
export type Body = AsyncIterator<Uint8Array>;

export interface Connection {
  /** The upstream's host. */
  host: string;
  /** Aborted once the agent has hung up. */
  signal: AbortSignal;
  header(name: string): string | undefined;
  /** Sends the same request with another body. It gives the status of a reply that is no success. */
  askAgain(body: string): Promise<Body | number>;
  /** To the agent. It resolves once the agent is ready for more, and rejects if it has hung up. */
  write(bytes: Uint8Array): Promise<void> | undefined;
}
