import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { UserError } from "../io/problem";

/** Not a flag, since every user of a machine can read a command's arguments. */
export const TOKEN_VARIABLE = "TOOLMEND_PROXY_TOKEN";

/** The proxy's password. It is the first part of the path, since every client can set a base URL. */
export class Token {
  readonly #text: string;

  constructor(text = randomBytes(16).toString("hex")) {
    if (!/^[\w-]{16,256}$/.test(text)) {
      throw new UserError(`${TOKEN_VARIABLE} takes 16 to 256 letters, digits, "-" and "_".`);
    }
    this.#text = text;
  }

  get path(): string {
    return `/${this.#text}`;
  }

  /** Whether a request has the token. If so, it is taken out of its URL and its headers. */
  admit(request: IncomingMessage): boolean {
    const [, given = "", rest = ""] = /^\/([^/?]*)\/?(.*)/s.exec(request.url ?? "") ?? [];
    if (!timingSafeEqual(digestOf(given), digestOf(this.#text))) return false;
    request.url = `/${rest.replaceAll(this.#text, "")}`;
    // A `Referer` repeats the URL, and so do the headers that a reverse proxy adds.
    for (const [name, value] of Object.entries(request.headers))
      if (String(value).includes(this.#text)) delete request.headers[name];
    return true;
  }

  /**
   * Writes stars over it, in place. An agent that prints its environment has it in its history, from
   * where the model could copy it into a call, and so into the run.
   */
  hideIn(bytes: Buffer): Buffer {
    const text = this.#text;
    for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text, at))
      bytes.fill("*", at, at + text.length);
    return bytes;
  }

  /** The same for a body that comes in pieces, whose borders may cut the token in two. */
  async *hideInEach(pieces: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let held: Buffer = Buffer.alloc(0);
    for await (const piece of pieces) {
      const bytes = this.hideIn(Buffer.concat([held, piece]));
      held = bytes.subarray(1 - this.#text.length);
      yield bytes.subarray(0, bytes.length - held.length);
    }
    yield held;
  }
}

/** Digests have one length, so that not even the token's shows in the time that a comparison takes. */
function digestOf(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
