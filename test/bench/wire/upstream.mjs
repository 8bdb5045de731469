// A model that takes no time: upstream.mjs PORT [TOGETHER]
// With TOGETHER, it waits for that many requests, and then takes turns between them, event by event.
import { createServer } from "node:http";
import { setImmediate } from "node:timers/promises";
import { eventsFor, wholeReplyFor } from "./conversation.mjs";
import { gemini, ollama } from "./otherApis.mjs";

const [port, together] = process.argv.slice(2).map(Number);
const replies = new Map();
const waiting = [];

async function answerInTurns(streams) {
  for (const index of streams[0].events.keys()) {
    for (const { response, events } of streams) response.write(events[index]);
    await setImmediate();
  }
  for (const { response } of streams) response.end();
}

createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  if (request.method !== "POST") return response.writeHead(404).end();
  // The body is searched and not parsed, since time spent here would flatter every ratio.
  const body = Buffer.concat(await request.toArray());
  const start = body.lastIndexOf("Go on, <") + "Go on, <".length;
  const mark = body.toString("utf8", start, body.indexOf(">", start));
  const other = [ollama, gemini].find(({ path }) => path === request.url);
  if (!other && !body.includes('"stream":true') && !body.includes('"stream": true')) {
    return response.setHeader("content-type", "application/json").end(wholeReplyFor(mark));
  }
  const key = request.url + mark;
  if (!replies.has(key)) replies.set(key, (other?.events ?? eventsFor)(mark));
  const events = replies.get(key);
  response.setHeader(
    "content-type",
    other === ollama ? "application/x-ndjson" : "text/event-stream",
  );
  if (together) {
    if (waiting.push({ response, events }) === together) await answerInTurns(waiting.splice(0));
    return;
  }
  for (const event of events) response.write(event);
  response.end();
}).listen({ port, host: "127.0.0.1", backlog: 2048 });
