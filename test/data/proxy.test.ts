import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createFetch } from "../../src/loop";
import { readJsonLines } from "../support/cases";
import { scratch } from "../support/scratch";
import { DATA } from "./shared";

const CONVERSATIONS = join(DATA, "conversations");
const PATHS = {
  "openai-chat": "chat/completions",
  "openai-responses": "responses",
  anthropic: "messages",
};

const sse = (events, newline) =>
  events
    .map(
      (item) =>
        `${item.type ? `event: ${item.type}${newline}` : ""}data: ${JSON.stringify(item)}${newline}${newline}`,
    )
    .join("");

function inPieces(bytes, size) {
  let at = 0;
  return new ReadableStream({
    pull: (controller) => {
      if (at >= bytes.length) return controller.close();
      controller.enqueue(bytes.subarray(at, at + size));
      at += size;
    },
  });
}

test("every recorded reply whose calls are valid comes through byte for byte, however it is cut", async () => {
  let upstream;
  const mended = createFetch({
    retries: 0,
    runsFolder: scratch().root,
    fetch: async () => new Response(upstream),
  });
  const changed = [];
  let compared = 0;
  for (const name of readdirSync(CONVERSATIONS).filter((file) => file.endsWith(".jsonl"))) {
    const { calls } = scratch().json("check", join(CONVERSATIONS, name));
    const faulty = new Set(
      calls
        .filter(({ history, outcome }) => !history && ["repaired", "invalid"].includes(outcome))
        .map(({ line }) => line),
    );
    for (const [index, { api, request, response, stream }] of readJsonLines(
      CONVERSATIONS,
      name,
    ).entries()) {
      if (!PATHS[api] || faulty.has(index + 1) || !(stream ?? response)) continue;
      for (const [size, newline] of [
        [Infinity, "\n"],
        [61, "\r\n"],
        [1, "\n"],
      ]) {
        const sent = Buffer.from(stream ? sse(stream, newline) : JSON.stringify(response, null, 1));
        // A byte at a time cuts inside every character, and is kept for the replies that it can finish.
        upstream = inPieces(sent, size === 1 && sent.length > 4000 ? 17 : size);
        const reply = await mended(`http://127.0.0.1/v1/${PATHS[api]}`, {
          method: "POST",
          body: JSON.stringify(request),
        });
        if (!sent.equals(Buffer.from(await reply.arrayBuffer())))
          changed.push(`${name}:${index + 1}`);
      }
      compared++;
    }
  }
  // Its call has no `arguments`, which clients cannot parse, and gets `{}`.
  expect([...new Set(changed)]).toEqual(["pydantic-ai-other-models.jsonl:35"]);
  expect(compared).toBe(450);
});
