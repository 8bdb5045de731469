import { isUtf8 } from "node:buffer";
import { isObject, type JsonObject, nonEmpty, parseJson, valueAt } from "../core/json";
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

interface SessionOptions {
  settings(): Settings;
  watch: boolean;
  /** Called for each call, and not before the first. */
  openLog(): RunLog;
  warn(message: string): void;
}

/** What takes the place of a client's line. */
export interface Routed {
  to: "server" | "client";
  bytes: Buffer;
}

/** Decides what becomes of each line between one client and one server. It never throws. */
export class McpSession {
  private readonly tools = new McpTools();
  private client = "mcp";
  /** For each call that the server has yet to answer, by its id in the protocol: what records its result. */
  private readonly unanswered = new Map<unknown, (result: Result, text: string) => void>();
  private readonly thread = new Thread();
  private turn: ModelTurn | undefined;

  constructor(private readonly options: SessionOptions) {}

  fromClient(bytes: Buffer): Routed {
    return this.guarded(() => this.route(bytes)) ?? { to: "server", bytes };
  }

  /** A server's lines are only read. */
  fromServer(bytes: Buffer): void {
    if (this.unanswered.size === 0 && !this.tools.mayLearnFrom(bytes)) return;
    this.guarded(() => {
      const read = readMessage(bytes);
      if (!read) return;
      this.tools.fromServer(read.message);
      this.recordResult(read.message);
    });
  }

  private recordResult({ method, id, result, error }: JsonObject): void {
    // The server's own requests have ids of their own.
    const record = method === undefined ? this.unanswered.get(id) : undefined;
    if (!record) return;
    this.unanswered.delete(id);
    const content = valueAt(result, ["content"]);
    const failed = error !== undefined || valueAt(result, ["isError"]) === true;
    // A task, or a request for more input, comes before the tool has finished.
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
    if (!isObject(params)) return undefined;
    const client = params.clientInfo ?? valueAt(params, ["_meta", `${META}clientInfo`]);
    this.client = nonEmpty(valueAt(client, ["name"])) ?? this.client;
    if (method === "notifications/cancelled") this.unanswered.delete(params.requestId);
    if (method !== "tools/call" || id === undefined || typeof params.name !== "string") {
      return undefined;
    }

    const request = new McpCall(line, message);
    const judged = this.judge(typeof id === "string" ? id : request.id, params.name, request);
    const { watch, openLog } = this.options;
    const settings = this.options.settings();
    const run = openLog().current;
    const conversation = run.conversationOf(this.thread, this.client);
    // MCP does not say which model made a call.
    const caller = { conversation: "mcp", agent: this.client, provider: "mcp", model: UNKNOWN };
    const recorder = new CallRecorder(run, caller, conversation);
    const turn = this.guessTurn();
    const routed = judged && !watch ? replacementOf(request, judged) : undefined;
    const done = routed?.to === "client" ? "asked-again" : routed ? "repaired" : "passed-on";
    const how = { settings, action: watch ? "watched" : done } as const;
    const call = { name: params.name, arguments: request.arguments };
    const open = judged
      ? recorder.record(judged, this.tools.definitions, how, turn)
      : recorder.recordUnchecked({ call, turn });
    if (open && routed?.to !== "client") {
      this.unanswered.set(id, (result, text) =>
        run.within(conversation, (log) => log.addResult(open, { result, text })),
      );
    }
    return routed;
  }

  /** Undefined for a call that cannot be checked. No name is repaired: a server may have tools that it does not list. */
  private judge(id: string, name: string, request: McpCall): Judged<ToolDefinition> | undefined {
    const call = { id, name, arguments: request.arguments };
    const tool = this.tools.find(name);
    if (!tool) {
      const names = this.tools.definitions.map((listed) => listed.name);
      return this.tools.lacks(name) ? { call, tool, verdict: unknownTool(name, names) } : undefined;
    }
    const judged = judgeCall(call, toolboxOf([tool]), {
      ...this.options.settings(),
      keepsText: true,
    });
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

function readMessage(bytes: Buffer): { line: string; message: JsonObject } | undefined {
  if (!isUtf8(bytes)) return undefined;
  const line = bytes.toString();
  const message = nestsTooDeep(line) ? undefined : parseJson(line);
  return isObject(message) ? { line, message } : undefined;
}
