import { parseArgs } from "node:util";
import { Client, ProtocolError, type RequestOptions } from "@modelcontextprotocol/client";
import {
  StdioClientTransport,
  type StdioServerParameters,
} from "@modelcontextprotocol/client/stdio";
import { version } from "../../package.json";
import { isObject, listOf, nonEmpty, valueAt } from "../core/json";
import { readInputSchema } from "../core/schema/source";
import { causeOf, codeOf, isForeseen, messageOf, UserError } from "../io/problem";
import { checkListedTools, checkToolsFiles } from "./checkTools";
import { EXIT, UsageError } from "./command";
import { projectFrom } from "./inputs";
import { jsonText, print, warn } from "./terminal";

export async function tools(args: string[]): Promise<number> {
  const dashes = args.includes("--") ? args.indexOf("--") : args.length;
  const { values, positionals: files } = parseArgs({
    args: args.slice(0, dashes),
    allowPositionals: true,
    options: {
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
  if (command === undefined && dashes === args.length)
    return checkToolsFiles(project, files, format);
  if (command === undefined || files.length > 0) {
    throw new UsageError(
      "Give tools files, or else the command that starts the MCP server, after --.",
    );
  }
  const timeout = Math.ceil(Number(values.timeout) * 1000);
  if (!(timeout > 0 && timeout < 2 ** 31)) {
    throw new UsageError("--timeout takes a number of seconds.");
  }

  // The user typed the command, so it gets the environment that their shell would give it.
  const env = Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, value]],
    ),
  );
  const limits = { signal: AbortSignal.timeout(timeout), timeout };
  const server = { command, args: commandArgs, env };
  try {
    const listed = (await listTools(server, limits)).filter(isUsable);
    if (listed.length === 0) warn("The server has no tools.");
    const text = `${jsonText({ tools: listed }, 2)}\n`;
    if (values.for) return await checkListedTools(project, text);
    await print(text);
    return EXIT.ok;
  } catch (error) {
    if (limits.signal.aborted || codeOf(error) === "REQUEST_TIMEOUT") {
      throw new UserError(`${command} did not list its tools within ${values.timeout} s.`);
    }
    if (codeOf(error) === "CONNECTION_CLOSED") {
      throw new UserError(`${command} ended before it had listed its tools.`);
    }
    throw new UserError(
      `Cannot get tools from ${command}: ${isForeseen(error) ? causeOf(error) : messageOf(error)}.`,
    );
  }
}

/**
 * The older handshake comes first. Asking which version a server speaks starts it twice, and waits
 * in vain on one that ignores the question.
 */
async function listTools(
  server: StdioServerParameters,
  limits: RequestOptions,
  mode: "legacy" | "auto" = "legacy",
): Promise<unknown[]> {
  const transport = new StdioClientTransport(server);
  // The time-out bounds the paging, in place of the client's limit on pages.
  const client = new Client(
    { name: "toolmend", version },
    { versionNegotiation: { mode }, listMaxPages: 0 },
  );
  try {
    await client.connect(transport, limits);
  } catch (error) {
    await transport.close();
    if (mode === "auto" || !(error instanceof ProtocolError)) throw error;
    return listTools(server, limits, "auto");
  }
  const listed: unknown[] = [];
  const deliver = transport.onmessage;
  // The client rejects a whole page for one bad tool, so the tools are taken out before it looks.
  transport.onmessage = (message) => {
    const page = valueAt(message, ["result"]);
    if (isObject(page)) for (const tool of listOf(page.tools).splice(0)) listed.push(tool);
    deliver?.(message);
  };
  try {
    if (client.getServerCapabilities()?.tools) await client.listTools(undefined, limits);
    return listed;
  } finally {
    await transport.close();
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
