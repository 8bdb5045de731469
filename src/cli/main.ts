#!/usr/bin/env node
import { version } from "../../package.json";
import { causeOf, codeOf, messageOf } from "../io/problem";
import { EXIT, UsageError } from "./command";
import { print, warn } from "./terminal";

const HELP = `Usage: toolmend <command> [options]

  check [paths]          Check fixtures and logs. Default: this folder. "-" is standard input.
    --tools FILE           Tool definitions. May be repeated.
    --profile NAME         default or standard, where a fixture sets none.
    --for PROVIDER         Whose rules a saved request must keep, as for tools.
    --update               Write missing and drifted pins.
    --strict               Fail if a call or a file could not be checked.
    --json                 The same as --format json.
    --format NAME          text, json or github.
    --stdin-filename NAME  Read standard input as if it were this file.
  stats [paths]          Say what went wrong in runs, and sum them. Default: .local/runs.
    --json                 Print one JSON document.
    --limit CAUSE=MOST     Only say whether a limit holds, such as tool-failed=5%. May be repeated.
    --baseline PATH        Only say whether the other runs are worse or better than these.
    --markdown FILE        Add that answer to a file, such as a job's summary.
    --html FILE            Write the report as one self-contained page.
  show [run]             Print a conversation. Default: the last run, and its costliest failure's.
    --conversation N       This one. --list names them all.
    --failures             Only the steps that failed.
    --full                 Long texts whole, and reasoning too.
    --search TEXT          List the steps that hold it, in all the runs there.
    --html FILE            Write it as one self-contained page.
    --atif PATH            Write it as an ATIF file or, into a folder, every conversation.
  import [logs]          Turn logs into a new run folder. Takes --tools, --profile and --json.
    --agent NAME           In place of logs, this project's sessions of claude, codex, opencode,
                           pi or qwen, as one run a day.
    --no-prompts           Keep only the outline, and the text of what failed.
    --out FOLDER           Where the run folder goes. Default: .local/runs.
  pin [runs]             Turn the calls that were repaired or refused into pinned fixtures, and write
                         the tools file that they need. Default: .local/runs.
    --out FOLDER           Default: test/toolmend, or tests/toolmend beside a folder tests.
  tools [files]          Find what providers reject in tools files. Default: this project's.
    --for PROVIDER         openai, anthropic, gemini, mistral, moonshot, llama.cpp or ollama. May be repeated.
                           Default: those of toolmend.json, or else of the latest runs.
    --format NAME          text or github.
  tools -- <command>     Start an MCP server and print its tools as a tools file. With --for, check them.
    --url URL              In place of the command, as for mcp.
    --timeout SECONDS      How long it may take. Default: 30.
  proxy [-- command]     Stand between an agent and its model: repair its calls, and record a run.
    --upstream URL         The model endpoint's base URL.
    --api NAME             Whose base URL and key the command points at it: openai, anthropic,
                           azure, gemini, ollama, both or none. Default: both on this machine, else what the URL shows.
    --port N               Default: a free one.
    --watch                Record, and change nothing.
    --retries N            How often the model is asked again about a refused call. Default: 2.
    --profile NAME         default or standard, in place of that of toolmend.json.
    --out FOLDER           Where runs go. Default: .local/runs.
    --prompts              Keep the text of every message, and the request of each bad call.
    --host ADDRESS         Where to listen. Default: 127.0.0.1. Off loopback the base URL holds a
                           token: that of TOOLMEND_PROXY_TOKEN, or else a new one.
    --allow-host NAME      Another name that agents reach it by. May be repeated.
    --max-disk MIB         Stop recording when the runs take this much. Default: 5120.
    --keep-days N          Delete the proxy's runs after so many days. Default: never.
    --otel                 Export spans and metrics, as the OTEL_* variables say.
    --json                 Print the base URL as JSON on standard output.
  mcp -- <command>       Stand between an MCP client and this server. It takes --watch, --prompts,
                         --profile and --out.
    --url URL              In place of the command, a Streamable HTTP server.
    --key-env NAME         The environment variable that holds its bearer token.
    --header "NAME: TEXT"  Another header for it. May be repeated.
  replay <logs or runs>  Send the requests whose calls failed again, and record the replies as a run.
    --upstream URL         The model endpoint's base URL.
    --key-env NAME         The environment variable that holds its API key.
    --model NAME           Ask this model instead.
    --tools FILE           Replace the definitions of the same name. May be repeated.
    --compare              Send them unchanged too, and compare the two runs.
    --baseline URL         The same, with the unchanged ones going here. Takes --baseline-key-env.
    --samples N            How often each is sent. Default: 1.
    --all                  Also the requests whose calls did not fail.
    --only TOOL            Only those whose call to this tool failed.
    --limit N              Only the first so many.
    --concurrency N        How many are under way at once. Default: 4.
    --anthropic-version V  That header, for Anthropic Messages. So too --anthropic-beta.
    --timeout SECONDS      How long each reply may take. Default: 600.
    --yes                  Do not ask first. It also takes --profile, --prompts, --out, --json.
  lsp --stdio            Run the language server.

Exit status: 0 all is well; 1 a drifted pin or an unpinned refusal; 2 wrong usage, an unreadable
file, a malformed case, or nothing could be checked (with --strict, anything).
`;

/** Loaded on demand, so that one command does not pay for another's libraries. */
const COMMANDS = new Map<string, () => Promise<(args: string[]) => Promise<number>>>([
  ["check", async () => (await import("./check")).check],
  ["stats", async () => (await import("./stats")).stats],
  ["show", async () => (await import("./show")).show],
  ["import", async () => (await import("./import")).importCommand],
  ["pin", async () => (await import("./pin")).pin],
  ["tools", async () => (await import("./tools")).tools],
  ["proxy", async () => (await import("./proxy")).proxy],
  ["mcp", async () => (await import("./mcp")).mcp],
  ["replay", async () => (await import("./replay")).replayCommand],
  ["lsp", async () => (await import("./lsp")).lsp],
]);

async function main([name = "", ...args]: string[]): Promise<number> {
  const own = [name, ...(args.includes("--") ? args.slice(0, args.indexOf("--")) : args)];
  const wantsHelp = name === "help" || own.includes("--help") || own.includes("-h");
  if (wantsHelp || name === "--version") {
    await print(wantsHelp ? HELP : `${version}\n`);
    return EXIT.ok;
  }
  const load = COMMANDS.get(name);
  if (!load) throw new UsageError(name ? `There is no command "${name}".` : "Name a command.");
  return (await load())(args);
}

// A reader such as `head` may stop early. The check is then unfinished, which is not success.
process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") warn(causeOf(error));
  process.exit(EXIT.unusable);
});

main(process.argv.slice(2)).then(
  (status) => {
    process.exitCode = status;
  },
  (error: unknown) => {
    const usage = error instanceof UsageError || codeOf(error).startsWith("ERR_PARSE_ARGS");
    warn(usage ? `${messageOf(error)} See \`toolmend --help\`.` : causeOf(error));
    process.exitCode = EXIT.unusable;
  },
);
