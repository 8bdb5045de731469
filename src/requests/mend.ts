import { MendedTools, WRAPPER } from "../apis/mendedTools";
import { copyKeepingDigits, parseKeepingDigits, RawJson, stringify } from "../apis/rawJson";
import { definitionsOf } from "../apis/reply";
import { ModelRequest } from "../apis/request";
import type { StoredCall } from "../apis/storedHistory";
import {
  isBlank,
  isObject,
  type JsonObject,
  listOf,
  nonEmpty,
  parseJson,
  valueAt,
  writeJson,
} from "../core/json";
import { judge } from "../core/judge";
import { findTool } from "../core/names";
import type { RequestFault, Rule } from "./fault";
import { HISTORY_RULES } from "./historyRules";
import { HistoryMender, type Note } from "./mendHistory";
import { acceptedName } from "./names";
import { wrapped } from "./schemaEdits";
import { faultsOfTool, mendTool, type ToolFault } from "./toolFaults";
import type { SentTool } from "./toolRule";
import { TOOL_RULES } from "./toolRules";

export const RULES: readonly Rule[] = [...Object.values(HISTORY_RULES), ...TOOL_RULES];

/** All that some provider would reject. The request stays as it is. */
export function faultsOf(request: ModelRequest): RequestFault[] {
  const draft = new Draft(request);
  draft.visitTools((tool) => [...faultsOfTool(tool, TOOL_RULES)]);
  draft.mendHistory(new Set(RULES));
  return draft.faults;
}

/** The request that breaks none of these rules, and what was changed. Undefined if nothing was. */
export function mend(
  request: ModelRequest,
  rules: ReadonlySet<Rule>,
): { request: ModelRequest; faults: RequestFault[] } | undefined {
  const draft = new Draft(request);
  const toolRules = TOOL_RULES.filter((rule) => rules.has(rule));
  draft.visitTools((tool) => mendTool(tool, toolRules));
  draft.mendHistory(rules);
  const { body, faults, names, wrappedSchemas } = draft;
  // A reply of several choices is passed on unread, so nothing could be taken off its calls.
  const staysHidden = !request.wantsSeveralReplies || names.size + wrappedSchemas.size === 0;
  if (faults.length === 0 || !staysHidden) return undefined;
  const tools = new MendedTools(request, names, wrappedSchemas);
  return { request: new ModelRequest(request.api, stringify(body), request.url, tools), faults };
}

/** A copy of a request, which is changed in place. */
class Draft {
  readonly body: JsonObject;
  readonly faults: RequestFault[] = [];
  /** From the agent's names to those that are sent. */
  readonly names = new Map<string, string>();
  readonly wrappedSchemas = new Map<string, object>();

  constructor(private readonly request: ModelRequest) {
    const body = parseKeepingDigits(request.text);
    this.body = isObject(body) ? body : {};
  }

  visitTools(visit: (tool: SentTool) => ToolFault[]): void {
    const { body, request } = this;
    for (const { definition, site } of definitionsOf(request.api.format, { tools: body.tools })) {
      const { name, strict = false, schemaAt = [], inputSchema } = definition;
      const holderAt = [...site.path, ...schemaAt.slice(0, -1)];
      const [holder, key] = [valueAt(body, holderAt), String(schemaAt.at(-1))];
      if (!isObject(holder) || holder.name !== name || !inputSchema) continue;
      const schema = holder[key];
      const tool: SentTool = {
        name,
        strict,
        schema: isObject(schema) ? copyKeepingDigits(schema) : { type: "object", properties: {} },
      };
      const faults = visit(tool);
      for (const { rule, path, keyword, problem, change, clue = keyword } of faults) {
        const inside = rule.isOfName ? ["name"] : [key, ...path, ...(keyword ? [keyword] : [])];
        this.faults.push({
          rule,
          path: [...holderAt, ...inside],
          tool: name,
          problem,
          change,
          clue,
        });
      }
      if (isObject(schema)) holder[key] = tool.schema;
      if (strict) holder.strict = tool.strict;
      if (tool.name !== name) this.names.set(name, tool.name);
      holder.name = tool.name;
      if (tool.isWrapped) this.wrappedSchemas.set(name, wrapped({ ...inputSchema }));
    }
    this.rename(body.tool_choice ?? body.toolConfig ?? body.tool_config);
  }

  mendHistory(rules: ReadonlySet<Rule>): void {
    const { body, faults } = this;
    const { stored: form, history: key } = this.request.api;
    const history = listOf(body[key]);
    if (!history.every(isObject) || history.length === 0) return;
    const note: Note = (fault) =>
      rules.has(fault.rule) && faults.push({ ...fault, path: [key, ...fault.path] }) > 0;
    const before = faults.length;
    const parts = form.split(history);
    for (const call of parts.flatMap(({ calls }) => calls)) this.mendArguments(call, note);
    const mended = new HistoryMender(form, note, form.keptByServer?.(body) ?? []).mend(parts);
    for (const { role, value, calls } of mended) {
      for (const call of calls) this.mendName(call, note);
      for (const key of role === "result" ? ["name", "tool_name"] : [])
        if (this.names.has(String(value[key]))) value[key] = this.names.get(String(value[key]));
    }
    if (faults.length > before) body[key] = form.join(mended);
  }

  private mendArguments({ fields, at }: StoredCall, note: Note): void {
    if (!fields) return;
    const { keys, hasTextArguments, mayOmit } = this.request.api.stored;
    const name = String(fields.name);
    const stored = fields[keys.arguments];
    const text = typeof stored === "string" ? stored : stringify(stored ?? {});
    const store = (json: string): void => {
      fields[keys.arguments] = hasTextArguments ? json : new RawJson(json);
    };
    const value = parseJson(text);
    if (this.wrappedSchemas.has(name) && value !== undefined) {
      store(`{"${WRAPPER}":${text}}`);
      return;
    }
    if (mayOmit && (stored ?? undefined) === undefined) return;
    if (hasTextArguments ? typeof stored === "string" && isObject(value) : isObject(stored)) return;
    const read = isObject(value)
      ? text
      : isBlank(text) || value === null
        ? "{}"
        : this.repaired(name, text);
    const problem = `This call's arguments are not a JSON object${hasTextArguments ? " in a string" : ""}.`;
    const change = read ? "Repaired them." : "Kept them as text inside an object.";
    const rule =
      value === undefined || mayOmit ? HISTORY_RULES.arguments : HISTORY_RULES.argumentsForm;
    if (note({ rule, path: at, tool: name, problem, change }))
      store(read ?? JSON.stringify({ unparsed_arguments: text }));
  }

  private repaired(name: string, text: string): string | undefined {
    const tool = findTool(this.request.toolsFor([]), { name });
    const verdict = judge(tool ?? { name }, text);
    return verdict.outcome === "invalid" ? undefined : writeJson(verdict.input);
  }

  private mendName({ fields, at }: StoredCall, note: Note): void {
    if (!fields) return;
    const name = nonEmpty(fields.name) ?? "";
    const offered = this.names.get(name) ?? findTool(this.request.toolsFor([]), { name })?.name;
    const fault = {
      path: at,
      tool: name,
      problem: "This call's name is none that a tool may have.",
    };
    const change = `Named it "${acceptedName(name)}".`;
    if (offered !== undefined) fields.name = offered;
    else if (!/^[\w-]{1,128}$/.test(name) && note({ rule: HISTORY_RULES.name, ...fault, change }))
      fields.name = acceptedName(name);
  }

  /** Wherever a `tool_choice` names a tool. */
  private rename(value: unknown): void {
    if (typeof value !== "object" || value === null) return;
    for (const [key, inner] of Object.entries(value)) {
      const sent = (key === "name" || Array.isArray(value)) && this.names.get(inner);
      if (sent) Reflect.set(value, key, sent);
      this.rename(inner);
    }
  }
}
