import { parseJson } from "../core/json";
import { errorWordsIn, type Words } from "../formats/messages";
import { codeOf, messageOf } from "../io/problem";
import { readUpToLimit } from "./receive";
import type { Body, Connection, UpstreamReply } from "./transport";

/** A reply with an error's status, read to its end or to the limit. */
export class Rejection {
  private constructor(
    readonly reply: UpstreamReply,
    readonly bytes: Buffer,
    private readonly rest: Body | undefined,
  ) {}

  static async read(reply: UpstreamReply): Promise<Rejection> {
    const body = reply.open?.();
    const { bytes } = body ? await readUpToLimit(body) : { bytes: Buffer.alloc(0) };
    return new Rejection(reply, bytes, body);
  }

  get failure(): Words {
    const { status } = this.reply;
    const text = this.bytes.toString();
    // The answer to a wrong key quotes a part of it. A gateway's page is no message.
    const words = errorWordsIn(parseJson(text) ?? (/^\s*</.test(text) ? "" : text)) ?? "";
    return { is: "error", status, text: status === 401 ? withoutKeyParts(words) : words };
  }

  /** The agent gets it as it came. */
  async passOn(connection: Connection): Promise<void> {
    const { reply, bytes, rest } = this;
    if (!rest) return reply.passOn();
    reply.begin();
    if (bytes.length > 0) await connection.write(bytes);
    for (let next = await rest.next(); !next.done; next = await rest.next())
      await connection.write(next.value);
  }
}

function withoutKeyParts(words: string): string {
  return words.replace(/\S*[\d*]\S*|[\w-]{20,}/g, "…");
}

/** How an exchange ended whose connection broke. */
export function failureOfBreak({ signal }: Connection, error: unknown): Words {
  if (signal.aborted) return { is: "aborted", text: "The agent hung up." };
  const cause = error instanceof Error && error.cause ? error.cause : error;
  return { is: "error", text: `The connection failed: ${codeOf(cause) || messageOf(cause)}` };
}
