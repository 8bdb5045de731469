import { once } from "node:events";
import type { Server } from "node:http";

const LOOK_MS = 50;

/** Takes no new connection, and resolves once the replies under way have ended, or at `limit`. */
export async function drain(server: Server, limit: AbortSignal): Promise<void> {
  const closed = once(server.close(), "close", { signal: limit });
  // A connection that is kept alive outlasts its reply.
  const timer = setInterval(() => server.closeIdleConnections(), LOOK_MS);
  await closed.catch(() => {});
  clearInterval(timer);
}
