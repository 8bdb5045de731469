// What the proxy needs of a connection. `server.ts` and `fetch.ts` each provide it.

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
  /** Sends the same request with another body. Undefined unless the upstream accepts it. */
  askAgain(body: Buffer): Promise<Body | undefined>;
  /** To the agent. It resolves once the agent is ready for more, and rejects if it has hung up. */
  write(bytes: Uint8Array): Promise<void> | undefined;
}

export function bufferOf({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}
