import type { Readable, Writable } from "node:stream";
import { LineWriter, piecesOf } from "./pipe";
import type { McpSession } from "./session";

interface Peer {
  /** What this side says. */
  from: Readable;
  to: Writable;
}

/** Carries lines both ways, each no faster than it is read. Resolves when all the server said has been written. */
export async function relay(client: Peer, server: Peer, session: McpSession): Promise<void> {
  const toClient = new LineWriter(client.to);
  const toServer = new LineWriter(server.to);
  // A server that has stopped reading says why by its exit status.
  server.to.on("error", () => undefined);

  async function carryRequests(): Promise<void> {
    for await (const { bytes, whole } of piecesOf(untilBroken(client.from))) {
      const routed = whole ? session.fromClient(bytes) : { to: "server", bytes };
      await (routed.to === "client" ? toClient.insert(routed.bytes) : toServer.pass(routed.bytes));
    }
    server.to.end();
  }

  void carryRequests();
  for await (const { bytes, whole } of piecesOf(untilBroken(server.from))) {
    if (whole) session.fromServer(bytes);
    await toClient.pass(bytes);
  }
}

/** To the other side, a pipe that breaks is one that ends. */
async function* untilBroken(stream: Readable): AsyncGenerator<Buffer> {
  try {
    yield* stream;
  } catch {
    return;
  }
}
