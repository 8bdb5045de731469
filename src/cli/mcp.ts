import { once } from "node:events";
import { constants } from "node:os";
import { parseArgs } from "node:util";
import { spawn } from "cross-spawn";
import { causeOf, UserError } from "../io/problem";
import { relay } from "../mcp/relay";
import { McpSession } from "../mcp/session";
import { RunLog } from "../traffic/runLog";
import { EXIT, UsageError } from "./command";
import { followSettings, PROXY_OPTIONS } from "./proxyOptions";
import { warn } from "./terminal";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** After a signal, how long a server's own children may keep its output open. */
const LINGER_MS = 1000;

export async function mcp(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: PROXY_OPTIONS,
  });
  const [command, ...commandArgs] = positionals;
  if (!command) throw new UsageError("Give the command that starts the MCP server, after --.");
  const settings = followSettings(values, warn);
  const { watch, prompts, out: runsFolder } = values;

  // A client starts its servers for every session, and most make no call.
  let log: RunLog | undefined;
  const openLog = (): RunLog => (log ??= new RunLog({ runsFolder, name: "mcp", watch, prompts }));
  // Also where the client stops reading, which ends this process at once.
  process.on("exit", () => log?.finish());

  const server = spawn(command, commandArgs, { stdio: ["pipe", "pipe", "inherit"] });
  await once(server, "spawn").catch((error: unknown) => {
    throw new UserError(`Cannot start ${command}: ${causeOf(error)}.`);
  });
  const exited = new Promise<number>((resolve) =>
    server.on("exit", (status, signal) =>
      resolve(signal ? 128 + constants.signals[signal] : (status ?? EXIT.failed)),
    ),
  );
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      server.kill(signal);
      void exited.then((status) => setTimeout(() => process.exit(status), LINGER_MS).unref());
    });
  }
  await relay(
    { from: process.stdin, to: process.stdout },
    { from: server.stdout, to: server.stdin },
    new McpSession({ settings, watch, openLog, warn }),
  );
  const status = await exited;
  process.stdin.destroy();
  return status;
}
