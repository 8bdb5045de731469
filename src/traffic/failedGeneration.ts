import type { Received } from "../apis/api";
import { readFailedGeneration, readReply } from "../apis/reply";
import type { ModelRequest } from "../apis/request";
import { isObject, type JsonObject, parseJson } from "../core/json";
import { UNNAMED } from "../core/names";
import type { Settings } from "../core/types";
import { isError } from "../formats/envelope";
import { errorWordsIn, type Words } from "../formats/messages";
import { newCallId } from "../formats/replyText";
import { Attempt } from "./attempt";
import type { Rejection } from "./rejection";

// An error that says that the model's call could not be read is judged as the reply that it stands for.

/** With any other, the host has trouble of its own. */
export const GENERATION_STATUSES: readonly unknown[] = [400, 422, 500];

/** Of a reply with status 200, which may end in such an error. */
export function attemptOf(request: ModelRequest, received: Received, settings: Settings): Attempt {
  const body = received.events.findLast(isError);
  const before =
    received.text === undefined ? received.events.filter((event) => !isError(event)) : undefined;
  const error: Words = { is: "error", text: errorWordsIn(body) ?? "" };
  return (
    (body && attemptOfError(request, body, error, before, settings)) ??
    new Attempt(request, received, settings)
  );
}

/** Undefined for any other error. */
export function attemptOfRejection(
  request: ModelRequest,
  rejection: Rejection,
  settings: Settings,
): Attempt | undefined {
  const { status } = rejection.reply;
  const body = GENERATION_STATUSES.includes(status) && parseJson(rejection.bytes.toString());
  const before = request.isStream ? [] : undefined;
  return isObject(body)
    ? attemptOfError(request, body, rejection.failure, before, settings)
    : undefined;
}

/** `before` are the events of a stream up to the error. */
function attemptOfError(
  request: ModelRequest,
  body: JsonObject,
  error: Words,
  before: JsonObject[] | undefined,
  settings: Settings,
): Attempt | undefined {
  const { api } = request;
  // The agent would go on from a reply that the server does not have, or want several.
  if (api.keeps?.(request.offer) || request.wantsSeveralReplies) return undefined;
  const read = readFailedGeneration(api, body, request.offer, settings);
  if (!read) return undefined;
  // The error may hold the calls that were streamed before it, or others.
  if (before && readReply(api, before).calls.length > 0)
    read.calls = [{ name: UNNAMED, arguments: read.answer, inText: "rejected" }];
  const empty = api.emptyReply(`toolmend_${newCallId()}`, request.model ?? "");
  const closing = before && api.closingEvents(before, empty);
  if (before && !closing) return undefined;
  const received = closing
    ? { events: [...before, ...closing], text: undefined, isOver: true }
    : { events: [empty], text: JSON.stringify(empty) };
  return new Attempt(request, received, settings, { ...read, error, body });
}
