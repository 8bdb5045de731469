import type { Readable, Writable } from "node:stream";
import { LineWriter, type Piece, piecesOf } from "./pipe";
import { type McpSession, readMessage } from "./session";

interface Peer {
  /** What this side says. */
  from: Readable;
  to: Writable;
}

export interface Server extends Peer {
  /** With its exit status. */
  exited: Promise<number>;
  stop(signal: NodeJS.Signals): void;
}

/** Carries lines both ways, each no faster than it is read. Resolves when all the server said has been written. */
export async function relayLines(client: Peer, server: Peer, session: McpSession): Promise<void> {
  const toClient = new LineWriter(client.to);
  const toServer = new LineWriter(server.to);
  // A server that has stopped reading says why by its exit status.
  server.to.on("error", () => undefined);

  async function carry({ bytes, whole }: Piece): Promise<void> {
    const routed = whole ? session.fromClient(bytes) : { to: "server", bytes };
    await (routed.to === "client" ? toClient.insert(routed.bytes) : toServer.pass(routed.bytes));
  }

  async function carryRequests(): Promise<void> {
    /** While a call waits for its schema, what follows it waits in turn. */
    let queue: Promise<void> | undefined;
    for await (const piece of piecesOf(untilBroken(client.from))) {
      const { bytes, whole } = piece;
      if (whole) queue ??= session.askForTools(bytes, (line) => toServer.insert(line));
      if (!queue) {
        await carry(piece);
      } else if (whole && isAnswer(bytes)) {
        // The server may need it before it can list its tools.
        await toServer.insert(bytes);
      } else {
        const carried: Promise<void> = queue
          .then(() => carry(piece))
          .then(() => {
            if (queue === carried) queue = undefined;
          });
        queue = carried;
      }
    }
    await queue;
    server.to.end();
  }

  void carryRequests();
  for await (const { bytes, whole } of piecesOf(untilBroken(server.from))) {
    if (!whole || session.fromServer(bytes)) await toClient.pass(bytes);
  }
}

function isAnswer(line: Buffer): boolean {
  const { method, id } = readMessage(line)?.message ?? {};
  return method === undefined && id !== undefined;
}

/** To the other side, a pipe that breaks is one that ends. */
async function* untilBroken(stream: Readable): AsyncGenerator<Buffer> {
  try {
    yield* stream;
  } catch {
    return;
  }
}
