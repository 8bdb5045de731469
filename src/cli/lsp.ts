import { createConnection } from "vscode-languageserver/node";
import { startServer } from "../server/server";
import { EXIT, UsageError } from "./command";

/** Returns once the server listens. The connection keeps the process alive. */
export async function lsp(args: string[]): Promise<number> {
  // `--node-ipc` is how the extension starts it. The library reads these flags itself.
  if (!args.includes("--stdio") && !args.includes("--node-ipc")) {
    throw new UsageError("lsp needs --stdio.");
  }
  startServer(createConnection());
  return EXIT.ok;
}
