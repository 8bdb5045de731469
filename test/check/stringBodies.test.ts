import { describe, expect, test } from "vitest";
import { markedIn, problemsIn, verdictsIn } from "../support/marked";
import { lines } from "../support/scratch";
import { chatChunk, chatReply, chatRequest } from "../support/shapes";

const SENT = '{"command":"né 🙂","timeout_ms":null}';
const [request, reply] = [chatRequest(), { choices: chatReply(SENT).choices }];
const [requestText, replyText] = [request, reply].map((body) => JSON.stringify(body));

test.each([
  ["keys of the logger's own", lines({ sent: requestText, got: replyText })],
  ["a logger's message", lines({ msg: requestText }, { level: 30, msg: replyText })],
  [
    "a proxy's content",
    lines({ request: { content: requestText }, response: { text: replyText } }),
  ],
  ["a string in a string", lines({ log: JSON.stringify({ req: requestText, res: replyText }) })],
  [
    "the arguments and result of a traced function",
    lines({ name: "create", arguments: request, result: reply }),
  ],
  ["the same, as strings", lines({ name: "create", arguments: requestText, result: replyText })],
  ["several keys at once", lines({ request, raw: replyText, response: reply })],
])("a body is read from %s, and the field is marked", (_name, text) => {
  expect(verdictsIn(text)).toEqual(["glm run_bash repaired"]);
  expect(markedIn(text)).toEqual(['"timeout_ms":null']);
});

test("a body is read where its quotes are written by number, and where it is a stream", () => {
  const numbered = JSON.stringify({ sent: requestText, got: JSON.stringify(chatReply("{}")) });
  expect(verdictsIn(numbered.replaceAll('\\"', "\\u0022"))).toEqual([
    "glm run_bash schema-mismatch",
  ]);
  const chunk = chatChunk({ index: 0, function: { name: "run_bash", arguments: SENT } }, "stop");
  const got = `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`;
  expect(verdictsIn(lines({ sent: requestText, got }))).toEqual(["glm run_bash repaired"]);
});

test.each([
  ["data on several lines", (stream) => stream.replaceAll('"choices":', '\ndata: "choices":')],
  ["lone carriage returns", (stream) => `: hello\r${stream.replaceAll("\n", "\r")}`],
  ["no blank lines", (stream) => stream.replaceAll("\n\n", "\n")],
])("a logged stream with %s is read", (_name, written) => {
  const chunk = chatChunk({ index: 0, function: { name: "run_bash", arguments: "{}" } }, "stop");
  const response = written(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  expect(verdictsIn(lines({ request, response }))).toEqual(["glm run_bash schema-mismatch"]);
});

describe("a reply that its log has damaged", () => {
  const piece = (text, name?) => ({ index: 0, function: { name, arguments: text } });
  const events = (id) =>
    [
      chatChunk(piece('{"command":"rm -r ', "run_bash"), null, id),
      chatChunk(piece("build/"), null, id),
      chatChunk(piece('*"}'), "tool_calls", id),
    ].map((chunk) => JSON.stringify(chunk));
  const stream = (all) => [...all, "[DONE]"].map((data) => `data: ${data}\n\n`).join("");
  const damaged = stream(events("a").with(1, events("a")[1].slice(0, -9)));
  const whole = stream(events("b"));

  test.each([
    ["in a string", lines({ request, response: damaged }, { request, response: whole })],
    ["on lines", lines(request) + damaged + whole],
  ])("%s is a problem, and its call is not checked", (_name, text) => {
    expect(verdictsIn(text)).toEqual(["glm run_bash unchecked", "glm run_bash valid"]);
    expect(problemsIn(text)).toEqual([expect.stringMatching(/^Cannot read/)]);
  });

  test.each([
    ["a whole reply", replyText.slice(0, -9)],
    ["Ollama's stream", '{"model":"glm","message":{},"done":false}\n{"model":"glm","message":{"to'],
  ])("%s that is cut off is a problem", (_name, response) => {
    expect(problemsIn(lines({ request, response }))).toEqual([
      "Cannot read all of this reply: the log has it damaged or cut off.",
    ]);
  });

  test("a word between its events is no damage", () => {
    const text = lines({ request, response: stream(events("a").toSpliced(1, 0, "ping")) });
    expect([verdictsIn(text), problemsIn(text)]).toEqual([["glm run_bash valid"], []]);
  });
});

test("each row of an export has its own request", () => {
  const other = JSON.stringify({ ...request, model: "qwen" });
  const rows = [requestText, other].map((sent) => ({ sent, got: replyText }));
  expect(verdictsIn(lines({ rows }))).toEqual(["glm run_bash repaired", "qwen run_bash repaired"]);
});

test.each([
  ["a user's message", { role: "user", content: replyText }],
  ["a message of a request", { messages: [{ note: replyText }] }],
  ["a block of text", { type: "text", text: replyText }],
  [
    "a reply's text",
    { candidates: [{ content: { role: "model", parts: [{ text: replyText }] } }] },
  ],
  ["a tool's result", { role: "tool", content: replyText }],
  ["what a command printed", { stdout: replyText }],
  [
    "a tool's arguments",
    { name: "ask", arguments: { messages: [], example: reply }, result: "ok" },
  ],
])("a reply that is only quoted in %s holds no call", (_name, record) => {
  // A model that writes out a whole reply is asked for the call, which never runs from there.
  const asked = "candidates" in record ? ["glm run_bash call-in-text"] : [];
  expect(verdictsIn(lines(request, record))).toEqual(asked);
});

test("equal calls in a list of replies stay two, though the record keeps a copy of each", () => {
  const cut = { choices: chatReply(SENT, "length").choices };
  const items = [reply, cut].map(({ choices }) => choices[0].message);
  expect(verdictsIn(lines(request, { replies: [reply, cut], items }))).toEqual([
    "glm run_bash repaired",
    "glm run_bash truncated",
  ]);
});
