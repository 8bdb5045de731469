import { isUtf8 } from "node:buffer";
import { isObject, type JsonObject, nonEmpty, parseJson, valueAt } from "../core/json";
import { judgeParsed } from "../core/judge";
import { type Judged, judgeCall, toolboxOf } from "../core/judgeCall";
import { unknownTool } from "../core/messages/retryMessage";
import type { Settings, ToolDefinition } from "../core/types";
import { contentText } from "../formats/content";
import { errorWordsIn } from "../formats/messages";
import type { Result } from "../formats/results";
import { causeOf } from "../io/problem";
import { nestsTooDeep } from "../json/nesting";
import { UNKNOWN } from "../runs/detailLine";
import type { ModelTurn } from "../runs/steps/conversationLog";
import { Thread } from "../runs/steps/thread";
import { CallRecorder } from "../traffic/callRecorder";
import type { RunLog } from "../traffic/runLog";
import { McpCall, META } from "./call";
import { McpTools } from "./tools";
import { ToolsQuery } from "./toolsQuery";

interface SessionOptions {
  settings(): Settings;
  watch: boolean;
  /** Called for each call, and not before the first. */
  openLog(client: McpClient): RunLog;
  warn(message: string): void;
}

export interface McpClient {
  name: string;
  /** One that calls a tool without it knows the tools from another process. */
  hasListed: boolean;
}

type RecordResult = (result: Result, text: string) => void;

/** What takes the place of a client's line. */
export interface Routed {
  to: "server" | "client";
  bytes: Buffer;
}

/** Decides what becomes of each line between one client and one server. It never throws. */
export class McpSession {
  readonly tools = new McpTools();
  private readonly query = new ToolsQuery();
  private readonly client: McpClient = { name: "mcp", hasListed: false };
  /** The calls that the server has yet to answer, by their ids in the protocol. */
  private readonly unanswered = new Map<unknown, { key: string; record: RecordResult }>();
  /** Those for which it wants more input, by name and arguments. The client sends them again, with it. */
  private readonly unfinished = new Map<string, RecordResult>();
  private readonly thread = new Thread();
  private turn: ModelTurn | undefined;

  constructor(private readonly options: SessionOptions) {}

  fromClient(bytes: Buffer): Routed {
    return this.guarded(() => this.route(bytes)) ?? { to: "server", bytes };
  }

  /** If this line is a call whose schema is not known for sure: asks for the tools, and resolves when it may go on. */
  askForTools(bytes: Buffer, send: (line: Buffer) => unknown): Promise<void> | undefined {
    const { tools } = this;
    if (tools.isSettled && !tools.hasExpired) return undefined;
    const { method, id, params } = readMessage(bytes)?.message ?? {};
    if (method !== "tools/call" || id === undefined || !isObject(params)) return undefined;
    if (typeof params.name !== "string") return undefined;
    // A call that fits an old schema goes on as it is, so only another needs the new one.
    const tool = tools.hasExpired ? tools.find(params.name) : undefined;
    const isInDoubt = tool && judgeParsed(tool, params.arguments).outcome !== "valid";
    if (!isInDoubt && !tools.shouldAskFor(params.name)) return undefined;
    const { changes } = tools;
    return this.query
      .ask(params._meta, send)
      .then((listed) => this.guarded(() => tools.replace(listed, changes)));
  }

  /** Whether the line is for the client. None is changed. */
  fromServer(bytes: Buffer): boolean {
    const isAwaited = this.unanswered.size > 0 || this.query.isWaiting;
    const message =
      isAwaited || this.tools.mayLearnFrom(bytes) ? readMessage(bytes)?.message : undefined;
    if (!message) return true;
    if (this.query.takes(message)) return false;
    this.guarded(() => {
      this.tools.fromServer(message);
      this.recordResult(message);
    });
    return true;
  }

  private recordResult({ method, id, result, error }: JsonObject): void {
    // The server's own requests have ids of their own.
    const call = method === undefined ? this.unanswered.get(id) : undefined;
    if (!call) return;
    const { key, record } = call;
    this.unanswered.delete(id);
    if (valueAt(result, ["resultType"]) === "input_required") {
      this.unfinished.set(key, record);
      return;
    }
    const content = valueAt(result, ["content"]);
    const failed = error !== undefined || valueAt(result, ["isError"]) === true;
    // A task comes before the tool has finished.
    const outcome = failed ? "failed" : Array.isArray(content) ? "succeeded" : "answered";
    record(outcome, errorWordsIn(error) ?? contentText(content ?? result));
  }

  /** MCP marks no replies. Calls that arrive together cannot have seen each other's results. */
  private guessTurn(): ModelTurn {
    if (!this.turn) {
      setImmediate(() => {
        this.turn = undefined;
      });
    }
    this.turn ??= { isGuess: true, at: Date.now() };
    return this.turn;
  }

  private guarded<Result>(work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      this.options.warn(`A message was passed on unchecked: ${causeOf(error)}.`);
      return undefined;
    }
  }

  /** Undefined for a line that passes as it is. */
  private route(bytes: Buffer): Routed | undefined {
    const read = readMessage(bytes);
    if (!read) return undefined;
    const { line, message } = read;
    const { method, id, params } = message;
    this.tools.fromClient(message);
    this.client.hasListed ||= method === "tools/list";
    if (!isObject(params)) return undefined;
    const client = params.clientInfo ?? valueAt(params, ["_meta", `${META}clientInfo`]);
    this.client.name = nonEmpty(valueAt(client, ["name"])) ?? this.client.name;
    if (method === "notifications/cancelled") this.unanswered.delete(params.requestId);
    if (method !== "tools/call" || id === undefined || typeof params.name !== "string") {
      return undefined;
    }

    const request = new McpCall(line, message);
    const settings = this.options.settings();
    const judged = this.judge(
      typeof id === "string" ? id : request.id,
      params.name,
      request,
      settings,
    );
    const { watch, openLog } = this.options;
    const routed = judged && !watch ? replacementOf(request, judged) : undefined;
    const key = params.name + request.arguments;
    const resumed =
      (params.inputResponses ?? params.requestState) !== undefined && this.unfinished.get(key);
    if (resumed) {
      this.unfinished.delete(key);
      this.unanswered.set(id, { key, record: resumed });
      return routed;
    }

    const run = openLog(this.client).current;
    const agent = this.client.name;
    const conversation = run.conversationOf(this.thread, agent);
    // MCP does not say which model made a call.
    const caller = { conversation: "mcp", agent, provider: "mcp", model: UNKNOWN };
    const recorder = new CallRecorder(run, caller, conversation);
    const turn = this.guessTurn();
    const done = routed?.to === "client" ? "asked-again" : routed ? "repaired" : "passed-on";
    const how = { settings, action: watch ? "watched" : done } as const;
    const call = { name: params.name, arguments: request.arguments };
    const open = judged
      ? recorder.record(judged, this.tools.definitions, how, turn)
      : recorder.recordUnchecked({ call, turn });
    if (open && routed?.to !== "client") {
      const record: RecordResult = (result, text) =>
        run.within(conversation, (log) => log.addResult(open, { result, text }));
      this.unanswered.set(id, { key, record });
    }
    return routed;
  }

  /** Undefined for a call that cannot be checked. No name is repaired: a server may have tools that it does not list. */
  private judge(
    id: string,
    name: string,
    request: McpCall,
    settings: Settings,
  ): Judged<ToolDefinition> | undefined {
    const call = { id, name, arguments: request.arguments };
    const tool = this.tools.find(name);
    if (!tool) {
      const names = this.tools.definitions.map((listed) => listed.name);
      return this.tools.lacks(name) ? { call, tool, verdict: unknownTool(name, names) } : undefined;
    }
    const judged = judgeCall(call, toolboxOf([tool]), { ...settings, keepsText: true });
    const reason = judged.verdict.outcome === "invalid" && judged.verdict.reason;
    // These are Toolmend's limits, and need not be the server's.
    return reason === "too-large" || reason === "misconfigured" ? undefined : judged;
  }
}

function replacementOf(
  request: McpCall,
  { tool, verdict }: Judged<ToolDefinition>,
): Routed | undefined {
  if (verdict.outcome === "repaired") {
    return { to: "server", bytes: Buffer.from(request.repaired(verdict.repairs)) };
  }
  return verdict.outcome === "invalid" && tool && request.canBeAnswered
    ? { to: "client", bytes: Buffer.from(request.refusal(verdict.message)) }
    : undefined;
}

export function readMessage(bytes: Buffer): { line: string; message: JsonObject } | undefined {
  if (!isUtf8(bytes)) return undefined;
  const line = bytes.toString();
  const message = nestsTooDeep(line) ? undefined : parseJson(line);
  return isObject(message) ? { line, message } : undefined;
}
