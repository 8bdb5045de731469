// A stand-in for a model: a Chat Completions endpoint on loopback that replays a script.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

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
    call("read_file", { path: "notes.md", max_lines: 20 }),
    call("todo_write", { todos: todos("done") }),
    call("todo_write", { todos: todos("completed") }),
  ],
};

/** Answers each request with the script's next call, whole or streamed, and keeps the requests. */
export async function serveScript(script) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const turn = requests.push(body);
    const { name, arguments: text, finish = "stop" } = script[turn - 1] ?? {};
    const head = { id: `reply-${turn}`, created: 0, model: body.model };
    const started = {
      index: 0,
      id: `call-${turn}`,
      type: "function",
      function: { name, arguments: text },
    };
    if (!body.stream) {
      const message = {
        role: "assistant",
        content: name ? null : "Done.",
        tool_calls: name && [started],
      };
      response.setHeader("content-type", "application/json");
      response.end(
        JSON.stringify({
          ...head,
          object: "chat.completion",
          choices: [{ index: 0, message, finish_reason: finish }],
        }),
      );
      return;
    }
    const deltas = name
      ? [
          { role: "assistant", tool_calls: [{ ...started, function: { name, arguments: "" } }] },
          ...(text.match(/.{1,8}/gsu) ?? []).map((piece) => ({
            tool_calls: [{ index: 0, function: { arguments: piece } }],
          })),
        ]
      : [{ role: "assistant", content: "Done." }];
    response.setHeader("content-type", "text/event-stream");
    for (const choice of [
      ...deltas.map((delta) => ({ delta })),
      { delta: {}, finish_reason: finish },
    ]) {
      response.write(
        `data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", choices: [{ index: 0, ...choice }] })}\n\n`,
      );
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
