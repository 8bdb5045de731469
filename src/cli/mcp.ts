import { parseArgs } from "node:util";
import { relayLines, type Server } from "../mcp/relay";
import { type McpClient, McpSession } from "../mcp/session";
import { spawnServer } from "../mcp/stdioServer";
import { SharedRun } from "../runs/sharedRun";
import { RunLog } from "../traffic/runLog";
import { STOP_SIGNALS, UsageError } from "./command";
import { HTTP_OPTIONS, httpServerFrom } from "./mcpOptions";
import { followSettings, PROXY_OPTIONS } from "./proxyOptions";
import { warn } from "./terminal";

/** After a signal, how long a client that does not read may keep this process. */
const LINGER_MS = 1000;

export async function mcp(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { ...PROXY_OPTIONS, ...HTTP_OPTIONS },
  });
  const [command, ...commandArgs] = positionals;
  const http = httpServerFrom(values, command);
  const settings = followSettings(values, warn);
  const { watch, prompts, out: runsFolder } = values;

  // A client starts its servers for every session, and most make no call.
  let log: RunLog | undefined;
  const openLog = ({ name, hasListed }: McpClient): RunLog => {
    if (log) return log;
    const shared = hasListed ? undefined : SharedRun.of(runsFolder, [name, args]);
    const opened = new RunLog({ runsFolder, name: "mcp", watch, prompts, salt: shared?.salt });
    // Also where the client stops reading, which ends this process at once.
    process.on("exit", () => {
      opened.finish();
      if (opened.folder) shared?.add(opened.folder);
    });
    log = opened;
    return log;
  };
  const session = new McpSession({ settings, watch, openLog, warn });

  let server: Server;
  if (http) {
    const { HttpServer } = await import("../mcp/httpServer");
    server = new HttpServer(http, session.tools, warn);
  } else if (command) {
    server = await spawnServer(command, commandArgs);
  } else {
    throw new UsageError("Give the MCP server's --url, or the command that starts it, after --.");
  }
  for (const signal of STOP_SIGNALS) {
    process.on(signal, () => {
      server.stop(signal);
      void server.exited.then((status) =>
        setTimeout(() => process.exit(status), LINGER_MS).unref(),
      );
    });
  }
  await relayLines({ from: process.stdin, to: process.stdout }, server, session);
  const status = await server.exited;
  process.stdin.destroy();
  return status;
}
