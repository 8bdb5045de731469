import { APIS } from "../../src/apis";
import { conversationIn } from "../../src/apis/conversation";
import { anthropic, createFetch, gemini, openaiChat, openaiResponses } from "../../src/loop";
import { ALL_APIS } from "../proxy/apis";
import { lines } from "./scratch";

// An agent that talks to a scripted model through `createFetch`, and the logs that it might have kept.

const TOOLS = [{ name: "read", inputSchema: { type: "object", required: ["path"] } }];
const say = (content) => ({ role: "user", content });
const OVERLOADED = { message: "Overloaded" };

const FORMS = {
  chat: { path: "chat/completions", provider: openaiChat, error: { error: OVERLOADED } },
  responses: {
    path: "responses",
    provider: openaiResponses,
    error: { type: "response.failed", response: { status: "failed", error: OVERLOADED } },
  },
  messages: { path: "messages", provider: anthropic, error: { type: "error", error: OVERLOADED } },
  ollama: { path: "api/chat", provider: openaiChat, error: { error: "Overloaded" } },
  gemini: {
    path: "models/glm:generateContent",
    provider: gemini,
    error: { error: OVERLOADED },
    user: (text) => ({ role: "user", parts: [{ text }] }),
  },
};

const eventsOf = (text) =>
  [...text.matchAll(/^(?:data: )?(\{.*)/gm)].map(([, json]) => JSON.parse(json));

export function startAgent(name, stream, runsFolder) {
  const { path, provider, error, user = say } = FORMS[name];
  const api = APIS.find((known) => known.path.test(`/${path}`));
  const { read, answers } = conversationIn(api);
  const exchanges = [];
  const send = createFetch({
    runsFolder,
    watch: true,
    fetch: async () => new Response(exchanges.at(-1).text, { status: exchanges.at(-1).status }),
  });

  /** With `breaksAt`, a stream ends before the event that has that text, and then `fails` if it is to. */
  function write(step) {
    if (step.status) return JSON.stringify({ error: OVERLOADED });
    let text = ALL_APIS[name].write({ tokens: [1001, 5], ...step }, exchanges.length, stream);
    if (step.sameId) text = text.replace(/"c\d+"/g, '"call_0"');
    if (!step.breaksAt) return text;
    const frames = text.split(name === "ollama" ? /(?<=\n)/ : /(?<=\n\r?\n)/);
    const sent = frames.slice(
      0,
      frames.findIndex((frame) => frame.includes(step.breaksAt)),
    );
    const last = step.fails ? api.framing.frameOf(JSON.stringify(error), error) : "";
    return sent.join("") + last;
  }

  /** `shape` turns each request into the one that is sent. It also gets the reply before. */
  function talk(opening, shape = (request) => request) {
    const history = [user(opening)];
    let previous;
    return {
      history,
      say: (words) => history.push(user(words)),
      async turn(step) {
        const whole = { model: "glm", stream, tools: provider.definitions(TOOLS) };
        const request = structuredClone(shape({ ...whole, [api.history]: history }, previous));
        const [text, status = 200] = [write(step), step.status];
        const isStream = stream && status === 200;
        const body = isStream ? eventsOf(text) : JSON.parse(text);
        exchanges.push({ id: `q${exchanges.length}`, request, status, text, body, isStream });
        const init = { method: "POST", body: JSON.stringify(request) };
        await (await send(`http://127.0.0.1/v1/${path}`, init)).text();
        if (step.status || step.breaksAt) return;
        const { calls, turn } = read({}, body);
        const [content, isError] = step.fails ? ["Error: no such file", true] : ["ok", false];
        history.push(...turn);
        previous = { id: `r${exchanges.length - 1}`, length: history.length };
        history.push(...answers(calls.map(({ id, name }) => ({ id, name, content, isError }))));
      },
    };
  }

  return { talk, exchanges, close: send.close };
}

export const LOG_SHAPES = {
  "pairs.jsonl": (exchanges) =>
    lines(...exchanges.map(({ request, status, body }) => ({ request, status, response: body }))),
  "ids.jsonl": (exchanges) =>
    lines(
      ...exchanges.flatMap(({ id: request_id, request, status, body, isStream }) => [
        { request_id, request },
        ...(isStream
          ? body.map((chunk) => ({ request_id, chunk }))
          : [{ request_id, status, response: body }]),
      ]),
    ),
  "apart.jsonl": (exchanges) => lines(...apart(exchanges)),
  "apart.json": apart,
  "raw.log": (exchanges) =>
    exchanges.map(({ request, text }) => `${JSON.stringify(request)}\n${text}\n`).join(""),
  "browser.har": (exchanges) => ({
    log: {
      entries: exchanges.map(({ request, status, text }) => ({
        request: { postData: { mimeType: "application/json", text: JSON.stringify(request) } },
        response: { status, content: { mimeType: "text/plain", text } },
      })),
    },
  }),
};

function apart(exchanges) {
  return exchanges.flatMap(({ request, status, text }) => [
    { type: "request", body: request },
    { type: "response", status, body: text },
  ]);
}
