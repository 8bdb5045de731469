import { createHash } from "node:crypto";
import type { ModelRequest } from "../apis/request";
import type { Connection } from "./transport";

const SESSION_HEADERS = [
  "x-opencode-session-id",
  "x-claude-code-session-id",
  "session-id",
  "session_id",
  "x-session-id",
];

export type ConversationKey = { session: string | undefined; conversation: string };

/** A conversation is known by the agent's `session` header, or else by what the user said first. */
export function conversationOf(request: ModelRequest, connection: Connection): ConversationKey {
  const session = SESSION_HEADERS.map(connection.header).find(Boolean);
  const conversation = createHash("sha256")
    .update(session ?? request.opening)
    .digest("base64");
  return { session, conversation };
}
