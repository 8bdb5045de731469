import { parseArgs } from "node:util";
import type { Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { nonEmpty, valueAt } from "../core/json";
import { readInputSchema } from "../core/schema/source";
import { causeOf, codeOf, isForeseen, messageOf, UserError } from "../io/problem";
import { httpFailure, httpTransport, unmarkNumbers } from "../mcp/httpTransport";
import { listTools } from "../mcp/listTools";
import { checkListedTools, checkToolsFiles } from "./checkTools";
import { EXIT, UsageError } from "./command";
import { projectFrom } from "./inputs";
import { HTTP_OPTIONS, httpServerFrom } from "./mcpOptions";
import { jsonText, print, warn } from "./terminal";

export async function tools(args: string[]): Promise<number> {
  const dashes = args.includes("--") ? args.indexOf("--") : args.length;
  const { values, positionals: files } = parseArgs({
    args: args.slice(0, dashes),
    allowPositionals: true,
    options: {
      ...HTTP_OPTIONS,
      timeout: { type: "string", default: "30" },
      for: { type: "string", multiple: true },
      format: { type: "string", default: "text" },
    },
  });
  const project = projectFrom({ for: values.for });
  const { format } = values;
  if (format !== "text" && format !== "github")
    throw new UsageError("--format takes text or github.");
  const [command, ...commandArgs] = args.slice(dashes + 1);
  const http = httpServerFrom(values, command);
  const server = http?.url.host ?? command;
  if (server === undefined && dashes === args.length)
    return checkToolsFiles(project, files, format);
  if (server === undefined || files.length > 0) {
    throw new UsageError(
      "Give tools files, or else an MCP server's --url, or the command that starts it, after --.",
    );
  }
  const timeout = Math.ceil(Number(values.timeout) * 1000);
  if (!(timeout > 0 && timeout < 2 ** 31)) {
    throw new UsageError("--timeout takes a number of seconds.");
  }

  // The user typed the command, so it gets the environment that their shell would give it.
  const env = process.env as Record<string, string>;
  const limits = { signal: AbortSignal.timeout(timeout), timeout };
  const connect = (): Transport =>
    http
      ? httpTransport(http)
      : new StdioClientTransport({ command: server, args: commandArgs, env });
  try {
    const listed = (await listTools(connect, limits)).filter(isUsable);
    if (listed.length === 0) warn("The server has no tools.");
    const text = `${unmarkNumbers(jsonText({ tools: listed }, 2))}\n`;
    if (values.for) return await checkListedTools(project, text);
    await print(text);
    return EXIT.ok;
  } catch (error) {
    if (limits.signal.aborted || codeOf(error) === "REQUEST_TIMEOUT") {
      throw new UserError(`${server} did not list its tools within ${values.timeout} s.`);
    }
    if (codeOf(error) === "CONNECTION_CLOSED") {
      throw new UserError(`${server} ended before it had listed its tools.`);
    }
    if (http) throw new UserError(httpFailure(http, error).message);
    throw new UserError(
      `Cannot get tools from ${server}: ${isForeseen(error) ? causeOf(error) : messageOf(error)}.`,
    );
  }
}

function isUsable(tool: unknown, index: number): boolean {
  const name = nonEmpty(valueAt(tool, ["name"]));
  const inputSchema = valueAt(tool, ["inputSchema"]);
  const source = inputSchema ? readInputSchema(inputSchema) : { fault: "is missing" };
  if (name === undefined) {
    warn(`Left out tool ${index + 1}, which has no name.`);
  } else if ("fault" in source) {
    warn(`Left out "${name}": its input schema ${source.fault}.`);
  }
  return name !== undefined && !("fault" in source);
}
