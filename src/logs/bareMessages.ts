import { messagesIn, roleOf } from "../formats/messages";
import { tokensOf } from "../formats/usage";
import type { SessionReader } from "./session";

/** A history saved as it is: a list of messages, or one message on each line. */
export const bareMessagesSession: SessionReader = (record, found, session) => {
  const role = roleOf(record);
  // An agent's own records have types that read like roles, around a message.
  if (!role || "message" in record || found.conversation) return;
  // Without a user's message, what looks like the model's may be a response in a log of requests.
  session.hasBareMessages ||= role === "user" || (role === "system" && "content" in record);
  if (!session.hasBareMessages) return;
  if (role !== "model") {
    session.endReply();
    for (const said of messagesIn(record)) {
      if (said.is === "result") session.answer(said);
      else session.add(said);
    }
    return;
  }
  if (!session.isInReply) session.begin({ tokens: tokensOf(record.usage) });
  if (session.turn) session.turn.isFinished = found.texts[0]?.ending === "finished";
  session.hold(found);
};
