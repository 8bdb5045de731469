import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { constants } from "node:os";
import { parseArgs } from "node:util";
import { spawn } from "cross-spawn";
import { plural } from "../core/json";
import { causeOf, codeOf, logFaultsTo, UserError } from "../io/problem";
import { MIB } from "../io/text";
import {
  type ApiVendor,
  apisFor,
  COMMON_APIS,
  describeRedirect,
  VENDORS,
  variablesFor,
} from "../proxy/baseUrls";
import { drain } from "../proxy/drain";
import { isLoopback } from "../proxy/loopback";
import { type ProxyState, proxyHandler, SERVER_OPTIONS } from "../proxy/server";
import { startTelemetry } from "../proxy/telemetry";
import { TOKEN_VARIABLE, Token } from "../proxy/token";
import { companyProxyFor } from "../proxy/upstream";
import { DiskLimit } from "../runs/diskLimit";
import { describeRetries, NO_RETRIES, plusRetry, type RetryCost } from "../runs/follow/retryCost";
import { DEFAULT_RETRIES } from "../traffic/relay";
import { RunLog } from "../traffic/runLog";
import { noticeBypass } from "./bypassNotice";
import { EXIT, STOP_SIGNALS, UsageError } from "./command";
import { followSettings, PROXY_OPTIONS, upstreamFrom, wholeNumber } from "./proxyOptions";
import { jsonText, print, shownPath, warn } from "./terminal";

const OPTIONS = {
  ...PROXY_OPTIONS,
  upstream: { type: "string" },
  api: { type: "string" },
  port: { type: "string", default: "0" },
  host: { type: "string", default: "127.0.0.1" },
  "allow-host": { type: "string", multiple: true },
  retries: { type: "string", default: String(DEFAULT_RETRIES) },
  "max-disk": { type: "string", default: "5120" },
  "keep-days": { type: "string" },
  otel: { type: "boolean" },
  json: { type: "boolean" },
} as const;

const API_CHOICES = new Map<string, readonly ApiVendor[]>([
  ...VENDORS.map((api): [string, ApiVendor[]] => [api, [api]]),
  ["both", COMMON_APIS],
  ["none", []],
]);

const MAX_KEPT_WARNINGS = 20;
const RUN_NAME = "proxy";
/** Kubernetes kills a process 30 seconds after it has asked it to end. */
const DRAIN_MS = 25_000;

export async function proxy(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({ args, allowPositionals: true, options: OPTIONS });
  const [command, ...commandArgs] = positionals;
  if (command !== undefined && (!command || args[args.length - positionals.length - 1] !== "--"))
    throw new UsageError("Give the agent's command after --.");
  const upstream = upstreamFrom(values.upstream);
  const companyProxy = companyProxyFor(upstream);
  const apis = apisFrom(values.api, upstream, command !== undefined);
  const port = wholeNumber("--port", values.port, 65_535);
  const retries = wholeNumber("--retries", values.retries, 10);
  const maxBytes = wholeNumber("--max-disk", values["max-disk"], 2 ** 30, 1) * MIB;
  const days = values["keep-days"];
  const keepDays = days === undefined ? undefined : wholeNumber("--keep-days", days, 100_000, 1);
  const { host, watch, prompts } = values;
  const written = process.env[TOKEN_VARIABLE];
  const givenToken = written ? new Token(written) : undefined;

  // An agent draws on the same terminal, so what there is to say waits for its end.
  const warnings = new Set<string>();
  const say = (message: string): void => {
    if (command === undefined) warn(message);
    else if (warnings.size < MAX_KEPT_WARNINGS) warnings.add(message);
  };
  if (command !== undefined) logFaultsTo(say);
  const settings = followSettings(values, say);
  const disk = new DiskLimit({
    runsFolder: values.out,
    maxBytes,
    keepDays,
    name: RUN_NAME,
    warn: say,
  });
  await disk.watch();
  const outcomes: Record<string, number> = {};
  let retried = NO_RETRIES;
  const telemetry = values.otel ? await startTelemetry(say) : undefined;
  // A port that is taken must leave no run behind.
  const server = createServer(SERVER_OPTIONS);
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    throw new UserError(
      `Cannot listen on ${host}:${port}: ${codeOf(error) === "EADDRINUSE" ? "that port is taken" : causeOf(error)}.`,
    );
  });
  const bound = server.address() as AddressInfo;
  const token = givenToken ?? (isLoopback(bound.address) ? undefined : new Token());
  const log = new RunLog({
    runsFolder: values.out,
    name: RUN_NAME,
    isDiskFull: () => disk.isFull,
    watch,
    prompts,
    onCall(call) {
      outcomes[call.outcome] = (outcomes[call.outcome] ?? 0) + 1;
      telemetry?.count(call);
    },
    onRetry(retry) {
      retried = plusRetry(retried, retry);
    },
  });
  let wasReached = false;
  const endNotice = command === undefined ? undefined : noticeBypass();
  let failure: string | undefined;
  const tellEditor = (): unknown =>
    process.connected && process.send?.({ failure } satisfies ProxyState);
  server.once("request", () => {
    wasReached = true;
    endNotice?.();
    tellEditor();
  });
  const hostNames = [host, ...(values["allow-host"] ?? [])].map((name) => name.toLowerCase());
  server.on(
    "request",
    proxyHandler({
      upstream,
      hostNames,
      token,
      settings,
      retries,
      watch,
      log,
      warn: say,
      tracerFor: telemetry?.tracerFor,
      onReach(cause) {
        if (cause === failure) return;
        failure = cause;
        tellEditor();
      },
    }),
  );

  const url = baseUrl(bound, upstream, token?.path);
  // The user has that token already, and standard error often goes to a log.
  const shownUrl = givenToken ? baseUrl(bound, upstream, `/$${TOKEN_VARIABLE}`) : url;
  const env = variablesFor(url, upstream, apis);
  const stopped = command === undefined ? untilStopped(server) : undefined;
  if (values.json) await print(`${jsonText({ url, run: log.folder, env })}\n`);
  warn(
    `${watch ? "Watching" : "Repairing"} calls from ${upstream.host}. The agent's base URL is ${shownUrl}`,
  );
  if (companyProxy) warn(`Requests go through ${new URL(companyProxy).host}.`);
  if (token && !givenToken) {
    warn(
      `Other machines can reach this port, so that URL holds a token. Keep it secret. To keep it from one start to the next, set ${TOKEN_VARIABLE}.`,
    );
  }
  if (command !== undefined) warn(describeRedirect(apis, upstream));
  let status: number | undefined;
  try {
    status = await (stopped ?? runAgent(command ?? "", commandArgs, env));
    return status;
  } finally {
    endNotice?.();
    server.close().closeAllConnections();
    // With the agent, its conversations have ended.
    log.finish(command !== undefined);
    await telemetry?.stop();
    for (const message of warnings) warn(message);
    if (status !== undefined) warn(summaryOf(outcomes, retried, watch, log.kept, wasReached));
  }
}

function baseUrl({ address, port }: AddressInfo, { pathname }: URL, prefix = ""): string {
  const host = ["0.0.0.0", "::"].includes(address)
    ? "127.0.0.1"
    : address.includes(":")
      ? `[${address}]`
      : address;
  return `http://${host}:${port}${prefix}${pathname.replace(/\/+$/, "")}`;
}

/** The APIs to point at the proxy. A command is not started on a guess, which could misdirect a key. */
function apisFrom(
  choice: string | undefined,
  upstream: URL,
  hasCommand: boolean,
): readonly ApiVendor[] {
  const choices = `${VENDORS.join(", ")}, both or none`;
  const apis = choice === undefined ? apisFor(upstream, process.env) : API_CHOICES.get(choice);
  if (!apis) throw new UsageError(`--api takes ${choices}.`);
  if (!("doubt" in apis)) return apis;
  if (!hasCommand) return [];
  throw new UsageError(
    `Say with --api whose key is meant for ${upstream.host}, since ${apis.doubt}: ${choices}.`,
  );
}

/** An editor that starts the proxy gives it a channel, which closes however the editor ends. */
async function untilStopped(server: Server): Promise<number> {
  const nextStop = (): Promise<string> =>
    new Promise((resolve) => {
      for (const event of [...STOP_SIGNALS, "disconnect"])
        process.once(event, () => resolve(event));
      process.channel?.unref();
    });
  if ((await nextStop()) === "SIGTERM") {
    const limit = new AbortController();
    setTimeout(() => limit.abort(), DRAIN_MS).unref();
    void nextStop().then(() => limit.abort());
    await drain(server, limit.signal);
  }
  return EXIT.ok;
}

async function runAgent(
  command: string,
  args: string[],
  env: Record<string, string>,
): Promise<number> {
  const agent = spawn(command, args, { stdio: "inherit", env: { ...process.env, ...env } });
  // A terminal sends Ctrl-C to the agent too, and an agent may well go on after it.
  process.on("SIGINT", () => process.stdin.isTTY || agent.kill("SIGINT"));
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => agent.kill(signal));
  const [status, signal] = await once(agent, "exit").catch((error: unknown) => {
    throw new UserError(`Cannot start ${command}: ${causeOf(error)}.`);
  });
  return status ?? 128 + constants.signals[signal as NodeJS.Signals];
}

function summaryOf(
  { valid = 0, repaired = 0, invalid = 0, unchecked = 0 }: Record<string, number>,
  retried: RetryCost,
  watch: boolean,
  { folders, isWhole }: RunLog["kept"],
  wasReached: boolean,
): string {
  const calls = valid + repaired + invalid + unchecked;
  const last = folders.at(-1);
  return [
    calls === 0
      ? `No tool call came through.${wasReached ? "" : " Does the agent use that base URL?"}`
      : `${plural(calls, "call")}: ${valid} valid, ${repaired} repaired, ${invalid} refused, ${unchecked} unchecked.`,
    describeRetries(retried),
    watch && calls > 0 && "Nothing was changed.",
    !isWhole && calls > 0 && "Some of them were in a run that has been deleted.",
    last && folders.length === 1 && `The run is in ${shownPath(last)}`,
    last && folders.length > 1 && `The last of ${folders.length} runs is in ${shownPath(last)}`,
  ]
    .filter(Boolean)
    .join(" ");
}
