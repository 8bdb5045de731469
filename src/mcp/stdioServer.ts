import { once } from "node:events";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { spawn } from "cross-spawn";
import { causeOf, UserError } from "../io/problem";
import type { Server } from "./relay";

/** How long a server's own children may keep its output open after it. */
const LINGER_MS = 1000;

export async function spawnServer(command: string, args: readonly string[]): Promise<Server> {
  const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  await once(child, "spawn").catch((error: unknown) => {
    throw new UserError(`Cannot start ${command}: ${causeOf(error)}.`);
  });
  const exited = new Promise<number>((resolve) =>
    child.on("exit", (status, signal) =>
      resolve(signal ? 128 + constants.signals[signal] : (status ?? 1)),
    ),
  );
  void exited.then(async () => {
    // Its last words may be waiting for a slow client.
    do await sleep(LINGER_MS, undefined, { ref: false });
    while (child.stdout.readableLength > 0);
    child.stdout.destroy();
  });
  return { from: child.stdout, to: child.stdin, exited, stop: (signal) => child.kill(signal) };
}
