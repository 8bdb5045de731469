// One turn of a coding agent. Each has a mark, which every piece of its reply repeats.
const TEXT_EVENTS = 147;
const ARGUMENT_EVENTS = 50;

export const tools = Array.from({ length: 30 }, (_, index) => ({
  type: "function",
  function: {
    name: `tool_${index}`,
    description: `Tool ${index}. ${"It works on the files of the project. ".repeat(15)}`,
    parameters: {
      type: "object",
      properties: {
        path: { type: "string", description: "A path, from the project's root." },
        lines: { type: "array", items: { type: "string" }, description: "What to write." },
        mode: { type: "string", enum: ["replace", "append"] },
        [`limit_${index}`]: { type: "integer", minimum: 1 },
      },
      required: ["path", "lines"],
    },
  },
}));

export const history = [{ role: "system", content: "You are a careful engineer.\n".repeat(100) }];
history.push({ role: "user", content: "Tidy the project." });
for (let turn = 0; JSON.stringify([tools, history]).length < 200_000; turn++) {
  const id = `call_${turn}`;
  const input = JSON.stringify({ path: `src/${turn}.ts`, lines: ["export {};"] });
  const call = { id, type: "function", function: { name: `tool_${turn % 30}`, arguments: input } };
  history.push(
    { role: "assistant", content: "I will look at the next file.", tool_calls: [call] },
    { role: "tool", tool_call_id: id, content: `  const value = read("${turn}");\n`.repeat(80) },
  );
}

export function requestFor(mark) {
  const messages = [...history, { role: "user", content: `Go on, <${mark}>.` }];
  return Buffer.from(JSON.stringify({ model: "bench", stream: true, tools, messages }));
}

/** No two are alike, since LiteLLM ends a stream that repeats itself. */
export const wordsFor = (mark) =>
  Array.from({ length: TEXT_EVENTS }, (_, index) => `${mark}-${index} `);

/** The reply's text and its call's input, as the agent must get them. */
export const meantFor = (mark) => ({
  text: wordsFor(mark).join(""),
  input: { path: `${mark}.md`, lines: Array(ARGUMENT_EVENTS).fill(mark) },
});

/** A mark that starts with "sloppy" gets its list as a string. */
export function argumentsFor(mark) {
  const { input } = meantFor(mark);
  const isSloppy = mark.startsWith("sloppy");
  return JSON.stringify(isSloppy ? { ...input, lines: JSON.stringify(input.lines) } : input);
}

const head = (mark) => ({ id: `reply-${mark}`, created: 1, model: "bench" });
const callOf = (mark, sent) => ({
  id: `call_${mark}`,
  type: "function",
  function: { name: "tool_7", arguments: sent },
});

/** 200 events, and the end mark. */
export function eventsFor(mark) {
  const sent = argumentsFor(mark);
  const cut = (index) => Math.floor((index * sent.length) / ARGUMENT_EVENTS);
  const deltas = [
    { role: "assistant" },
    ...wordsFor(mark).map((content) => ({ content })),
    { tool_calls: [{ index: 0, ...callOf(mark, "") }] },
    ...Array.from({ length: ARGUMENT_EVENTS }, (_, index) => ({
      tool_calls: [{ index: 0, function: { arguments: sent.slice(cut(index), cut(index + 1)) } }],
    })),
  ];
  return [
    ...deltas.map((delta) => ({ index: 0, delta, finish_reason: null })),
    { index: 0, delta: {}, finish_reason: "tool_calls" },
  ]
    .map((item) =>
      JSON.stringify({ ...head(mark), object: "chat.completion.chunk", choices: [item] }),
    )
    .concat("[DONE]")
    .map((data) => `data: ${data}\n\n`);
}

export function wholeReplyFor(mark) {
  const message = {
    role: "assistant",
    content: meantFor(mark).text,
    tool_calls: [callOf(mark, argumentsFor(mark))],
  };
  return JSON.stringify({
    ...head(mark),
    object: "chat.completion",
    choices: [{ index: 0, message, finish_reason: "tool_calls" }],
    usage: { prompt_tokens: 50_000, completion_tokens: 200, total_tokens: 50_200 },
  });
}

export function readStream(stream) {
  const deltas = stream
    .split("\n")
    .filter((line) => line.startsWith("data: {"))
    .map((line) => JSON.parse(line.slice("data: ".length)).choices?.[0]?.delta ?? {});
  const sent = deltas.map((delta) => delta.tool_calls?.[0].function.arguments ?? "").join("");
  return {
    text: deltas.map((delta) => delta.content ?? "").join(""),
    input: sent ? JSON.parse(sent) : undefined,
  };
}
