import { isObject, type JsonObject, valueAt } from "../core/json";
import { type CallShape, type DefinitionShape, type Site, text } from "./shapes";

/** What one request, one response, or a record with both holds. */
export interface Exchange {
  /** The request's list of messages. */
  conversation: readonly unknown[] | undefined;
  hasResponse: boolean;
  requestModel: string | undefined;
  /** The last model named anywhere else in it. */
  otherModel: string | undefined;
  calls: FoundCall[];
  definitions: FoundDefinition[];
  /** Replies whose text holds a call that was never made. */
  callTexts: Site[];
}

export interface FoundCall {
  shape: CallShape;
  site: Site;
  /** The position of its message, for a call in the request's conversation. */
  message: number | undefined;
  /** The model named nearest to it. */
  model: string | undefined;
}

export interface FoundDefinition {
  shape: DefinitionShape;
  site: Site;
  inResponse: boolean;
}

export function emptyExchange(): Exchange {
  return {
    conversation: undefined,
    hasResponse: false,
    requestModel: undefined,
    otherModel: undefined,
    calls: [],
    definitions: [],
    callTexts: [],
  };
}

export function isConversation(key: string, value: unknown): value is unknown[] {
  return (key === "messages" || key === "input" || key === "contents") && Array.isArray(value);
}

/** Whether `value` is a request, or an envelope a few levels around one. */
export function holdsRequest(value: unknown, levels = 3): boolean {
  if (!isObject(value) || levels === 0) return false;
  return Object.entries(value).some(
    ([key, child]) =>
      key === "request" || isConversation(key, child) || holdsRequest(child, levels - 1),
  );
}

export function modelOf(node: JsonObject): string | undefined {
  return (
    text(node.model) ??
    text(node.modelId) ??
    text(node.modelVersion) ??
    // opencode names it beside a message's parts.
    (node.info === undefined ? undefined : text(valueAt(node, ["info", "modelID"])))
  );
}
