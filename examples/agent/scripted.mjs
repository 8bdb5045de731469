// A stand-in for a model: a Chat Completions endpoint on loopback that follows a script.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

const call = (name, input, finish = "tool_calls") => ({
  name,
  arguments: typeof input === "string" ? input : JSON.stringify(input),
  finish,
});
const todos = (status) => [{ content: "Write the notes", status }];
const notes = { path: "notes.md", content: "# Notes\n" };
const wellFormed = [
  call("write_file", { path: "config.json", content: '{"retries": [1, 2, 3]}' }),
  call("read_file", { path: "config.json" }),
  call("list_files", {}),
];

const misnamed = (path) => call("write_file", { file_path: path, content: notes.content });
const cutOff = (path) =>
  call("write_file", `{"path":"${path}","content":"# Notes\\n\\nThe first thi`, "length");
const together = (...calls) => ({ ...calls.at(-1), before: calls.slice(0, -1) });
const inText = (name, input) => ({
  text: `Let me look.\n<tool_call>\n${JSON.stringify({ name, arguments: input })}\n</tool_call>`,
});

export const SCRIPTS = {
  sloppy: [
    call("todo_write", { todos: JSON.stringify(todos("pending")) }),
    ...wellFormed,
    call("write_file", { file_path: notes.path, content: notes.content }),
    call("write_file", { ...notes, path: "[notes.md](http://notes.md)" }),
    call("read_file", { path: "notes.md", max_lines: null }),
    call("list_files", { globs: "*.md" }),
    call("write_file", '{"path":"notes.md","content":"# Notes\\n\\nThe first thi', "length"),
    call("read_file", { path: "/etc/[passwd](http://passwd)" }),
    call("todo_write", { todos: {} }),
    call("todo_write", { todos: JSON.stringify(todos("completed")) }),
  ],
  careful: [
    call("todo_write", { todos: todos("pending") }),
    ...wellFormed,
    call("write_file", notes),
    call("read_file", { path: "notes.md", max_lines: null }),
    call("list_files", { globs: {} }),
    call("todo_write", { todos: todos("completed") }),
  ],
  stringly: [
    call("todo_write", { todos: JSON.stringify(todos("pending")) }),
    ...wellFormed,
    call("create_file", notes),
    call("write_file", notes),
    call("read_file", { path: "notes.md", max_lines: "20" }),
    call("read_file", { path: "config.json", max_lines: "5" }),
    call("read_file", { path: "config.json", max_lines: 5 }),
    call("todo_write", { todos: todos("done") }),
    call("todo_write", { todos: todos("completed") }),
  ],
  stubborn: [
    call("todo_write", { todos: todos("pending") }),
    misnamed("notes.md"),
    misnamed("notes.md"),
    misnamed("notes.md"),
    call("write_file", notes),
    inText("read_file", { path: "notes.md" }),
    call("read_file", { path: "notes.md" }),
    misnamed("plan.md"),
    call("write_file", { path: "plan.md", content: notes.content }),
    inText("list_files", {}),
    call("list_files", { globs: "*.md" }),
    call("read_file", { path: "summary.md", max_lines: null }),
    cutOff("summary.md"),
    cutOff("summary.md"),
  ],
  // Several calls in a reply.
  hasty: [
    call("write_file", notes),
    together(call("read_file", { max_lines: 5 }), call("read_file", { path: "notes.md" })),
    call("read_file", { path: "notes.md", max_lines: 5 }),
    together(...["a.md", "b.md"].map((path) => call("write_file", { path }))),
    together(...["a.md", "b.md"].map((path) => call("write_file", { ...notes, path }))),
    call("todo_write", { todos: todos("done") }),
  ],
  // The stubborn model, once nothing makes it try again.
  unhindered: [
    call("todo_write", { todos: todos("pending") }),
    misnamed("notes.md"),
    call("read_file", { path: "notes.md" }),
    misnamed("plan.md"),
    call("list_files", { globs: "*.md" }),
    misnamed("summary.md"),
    call("todo_write", { todos: todos("completed") }),
  ],
};

/** Ollama, llama.cpp, and Qwen's and MiniMax's APIs reject such a history. */
function holdsBrokenArguments({ messages }) {
  return messages
    .flatMap((message) => message.tool_calls ?? [])
    .some((call) => {
      try {
        JSON.parse(call.function.arguments);
        return false;
      } catch {
        return true;
      }
    });
}

/** A step is one call with perhaps others `before` it, or a `text`. */
function replyTo({ id, name, arguments: sent, before = [], text, finish = "stop" } = {}, turn) {
  const calls = (name ? [...before, { id, name, arguments: sent }] : []).map((call, index) => ({
    index,
    id: call.id ?? `call-${turn}${index > 0 ? `-${index}` : ""}`,
    type: "function",
    function: { name: call.name, arguments: call.arguments },
  }));
  return { content: text ?? (name ? null : "Done."), calls, finish };
}

function chunksOf({ content, calls, finish }) {
  const pieces = (text) => text?.match(/.{1,8}/gsu) ?? [];
  const deltas = [
    { role: "assistant" },
    ...pieces(content).map((piece) => ({ content: piece })),
    ...calls.flatMap(({ function: { name, arguments: sent }, ...call }) => [
      { tool_calls: [{ ...call, function: { name, arguments: "" } }] },
      ...pieces(sent).map((piece) => ({
        tool_calls: [{ index: call.index, function: { arguments: piece } }],
      })),
    ]),
  ];
  return [...deltas.map((delta) => ({ delta })), { delta: {}, finish_reason: finish }];
}

/** At four characters a token. */
function usageOf(request, reply) {
  const [prompt_tokens, completion_tokens] = [request, reply].map((part) =>
    Math.ceil(JSON.stringify(part).length / 4),
  );
  return { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens };
}

/** Answers each request with the script's next step, whole or streamed, and keeps the requests. */
export async function serveScript(script, { msPerToken = 0 } = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = request.method === "POST" ? await json(request) : {};
    const send = (status, value) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (!body.messages) return send(404, { error: { message: "This is no Chat request." } });
    if (holdsBrokenArguments(body)) {
      return send(400, {
        error: { message: "A call's arguments in the history are not JSON." },
      });
    }
    const turn = requests.push(body);
    const reply = replyTo(script[turn - 1], turn);
    const usage = usageOf(body, reply);
    if (msPerToken > 0) await setTimeout(usage.completion_tokens * msPerToken);
    const head = { id: `reply-${turn}`, created: 0, model: body.model };
    if (!body.stream) {
      const { content, calls, finish } = reply;
      const message = {
        role: "assistant",
        content,
        tool_calls: calls.length > 0 ? calls : undefined,
      };
      return send(200, {
        ...head,
        object: "chat.completion",
        choices: [{ index: 0, message, finish_reason: finish }],
        usage,
      });
    }
    response.setHeader("content-type", "text/event-stream");
    for (const choice of chunksOf(reply)) {
      const chunk = {
        ...head,
        object: "chat.completion.chunk",
        choices: [{ index: 0, ...choice }],
        usage: choice.finish_reason && usage,
      };
      response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    }
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
