import { isObject, type JsonObject, writeJson } from "../core/json";
import { qualifiedName } from "../core/names";
import { saysItReplaces } from "../core/repairs/stateReplacing";
import type { PreparedInput, Settings, ToolCall, ToolDefinition } from "../core/types";
import type { FoundCall } from "../formats/format";
import { nestsTooDeep } from "../json/nesting";
import type { Action } from "./eventFormat";
import type { RunTools } from "./runTools";
import { withSecretsMasked } from "./secrets/mask";

/** A call, its verdict, and all that it takes to reach that verdict again. */
export interface Entry {
  call: ToolCall & Pick<FoundCall, "asLogged" | "rejection" | "masked">;
  model: string;
  prepared: PreparedInput;
  tool: ToolDefinition | undefined;
  /** The tools on offer, for a call to none of them. */
  toolNames: readonly string[] | undefined;
  settings: Settings;
  /** For an imported call: where it was found. */
  origin?: string;
  /** When it was made, in milliseconds. Default: now. */
  time?: number;
  action?: Action;
  /** Only its verdict is known, so it cannot be judged again. */
  isVerdictOnly?: boolean;
  /** The arguments as the tool gets them, if they were repaired. */
  repaired?: string;
}

const MAX_CAPTURED_BYTES = 256 * 1024;

/** What an event keeps of a call. `unsavedSettings` are those that the run's toolmend.json does not give. */
export function capturedCall(
  { call, model, tool, toolNames, isVerdictOnly }: Entry,
  tools: RunTools,
  unsavedSettings: Settings | undefined,
): object | undefined {
  if (isVerdictOnly) return undefined;
  // An agent that refused a call may have logged none, and they are never made up.
  const sent = call.arguments === undefined && !call.rejection ? "" : call.arguments;
  if (sent !== undefined && !fitsInEvent(sent)) return undefined;
  const schema = tool && tools.schemaOf(tool);
  const unsaved = tool && tools.isUnsaved(tool) ? tool : undefined;
  return {
    id: call.id,
    tool: call.sentName ?? call.name,
    namespace: call.namespace,
    model,
    arguments: sent,
    truncated: call.truncated === true,
    cutOff: call.cutOff,
    inText: call.inText,
    rejection: call.rejection,
    masked: call.masked || undefined,
    // Null says that the call was checked against no definition, whatever tools.json gains later.
    schemaId: schema?.schemaId ?? null,
    // So that it can be judged again even if the process is killed before tools.json is written.
    inputSchema: unsaved && schema?.inputSchema,
    description: saysItReplaces(unsaved?.description) ? unsaved?.description : undefined,
    strict: unsaved?.strict || undefined,
    toolNames: call.sentName === undefined ? toolNames : [qualifiedName(call)],
    ...unsavedSettings,
  };
}

/** All of the line at once, since its message may quote a part of a secret that its call holds whole. */
export function maskedLine(line: JsonObject, callKey: "call" | "next"): JsonObject {
  const masked = withSecretsMasked(line);
  const [call, maskedCall] = [line[callKey], masked[callKey]];
  if (masked !== line && isObject(call) && isObject(maskedCall)) {
    if (writeJson(call.arguments) !== writeJson(maskedCall.arguments)) maskedCall.masked = true;
  }
  return masked;
}

function fitsInEvent(sent: unknown): boolean {
  if (typeof sent === "string") return Buffer.byteLength(sent) <= MAX_CAPTURED_BYTES;
  const text = writeJson(sent);
  return text !== undefined && fitsInEvent(text) && !nestsTooDeep(`[[${text}]]`);
}
