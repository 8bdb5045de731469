import { isObject, type JsonObject, type Path } from "../core/json";
import { Scanner } from "../providers/scanner";
import { text } from "../providers/shapes";
import { ALL_SHAPES } from "../providers/table";
import { type SentCall, sentCall } from "./call";
import { readPin } from "./pin";
import type { JsonRecord } from "./text/record";
import { type Definition, definitionsIn, toDefinition } from "./tools/definition";
import { isTextList, type Malformed, readSettings, type Settings } from "./tools/settings";

export interface Case {
  call: SentCall;
  settings: Settings;
  /** Definitions written in the case itself. */
  definitions: Definition[];
  toolNames: string[] | undefined;
  /** It is a bare `{name, arguments}`, whose `name` may be a title and not a tool. */
  plain: boolean;
}

export const NO_TOOL = 'it needs "tool" and "arguments", or a call in a provider\'s shape';

/** Other keys are free for notes, but these would silently turn a check off. */
const NEAR_MISS =
  /^(expect(s|ed)|expec|Expect|profil|profiles|state_replacing|statereplacing|truncate)$/;

export function readCase(value: unknown, record: JsonRecord, path: Path): Case | Malformed {
  if (!isObject(value)) return { key: "", cause: "it must be an object" };
  const misspelt = Object.keys(value).find((key) => NEAR_MISS.test(key));
  if (misspelt) {
    return {
      key: misspelt,
      cause: `"${misspelt}" would be ignored. The keys are expect, profile, stateReplacing and truncated`,
    };
  }
  const settings = readSettings(value);
  if ("cause" in settings) return settings;
  const pin = value.expect === undefined ? undefined : readPin(value.expect);
  if (pin && "cause" in pin) return { key: "expect", cause: pin.cause };
  const { truncated, toolNames } = value;
  if (truncated !== undefined && typeof truncated !== "boolean") {
    return { key: "truncated", cause: '"truncated" must be true or false' };
  }
  if (toolNames !== undefined && !isTextList(toolNames)) {
    return { key: "toolNames", cause: '"toolNames" must be a list of names' };
  }

  const found =
    "tool" in value && !("callID" in value)
      ? readOwnShape(value, record, path)
      : readPasted(value, record, path);
  if ("cause" in found) return found;
  const { call } = found;
  // In most providers' shapes, `name` is the tool.
  const name =
    call.nameAt.length === path.length + 1 && call.nameAt.at(-1) === "name"
      ? undefined
      : text(value.name);
  call.path = path;
  call.model = text(value.model) ?? call.model;
  call.truncated = truncated ?? call.truncated;
  call.case = { name, pin };
  return { call, definitions: found.definitions, plain: found.plain, settings, toolNames };
}

type Found = Pick<Case, "call" | "definitions" | "plain"> | Malformed;

function readOwnShape(value: JsonObject, record: JsonRecord, path: Path): Found {
  const { tool } = value;
  const definitions = isObject(tool) ? definitionsIn(tool, record, [...path, "tool"]) : [];
  const name = definitions.length === 1 ? definitions[0]?.name : text(tool);
  if (name === undefined) {
    return {
      key: "tool",
      cause: '"tool" must be a name, or one definition with a name and a schema',
    };
  }
  if (!("arguments" in value)) {
    return { key: "", cause: 'it has no "arguments" (write "" for none)' };
  }
  const shape = {
    id: undefined,
    name,
    arguments: value.arguments,
    argumentsAt: ["arguments"],
    nameAt: ["tool"],
  };
  return { call: sentCall(shape, record, path), definitions, plain: false };
}

function readPasted(
  { expect: _pin, ...pasted }: JsonObject,
  record: JsonRecord,
  path: Path,
): Found {
  const scanner = new Scanner(ALL_SHAPES);
  const exchanges = [...scanner.scan(pasted, record), scanner.end()];
  const [only, ...others] = exchanges.flatMap(({ calls }) => calls);
  if (!only) return { key: "", cause: NO_TOOL };
  if (others.length > 0) {
    return { key: "", cause: `it holds ${others.length + 1} calls, and a case is one` };
  }
  const call = { ...sentCall(only.shape, record, [...path, ...only.site.path]), model: only.model };
  const definitions = exchanges
    .flatMap((exchange) => exchange.definitions)
    .filter(({ shape }) => shape.name === call.tool)
    .map((found) =>
      toDefinition({ ...found, site: { origin: record, path: [...path, ...found.site.path] } }),
    );
  return { call, definitions, plain: only.shape.plain === true };
}
