// The same turn in the APIs that send a call in one piece.
import { argumentsFor, history, tools, wordsFor } from "./conversation.mjs";

const asked = (mark) => [...history, { role: "user", content: `Go on, <${mark}>.` }];
const parsed = ({ function: { name, arguments: sent } }) => ({ name, args: JSON.parse(sent) });
const eventsIn = (stream) => stream.match(/\{.*/g).map((json) => JSON.parse(json));

export const ollama = {
  path: "/api/chat",
  request: (mark) => ({
    model: "bench",
    stream: true,
    tools,
    messages: asked(mark).map(({ tool_calls, ...message }) => ({
      ...message,
      tool_calls: tool_calls
        ?.map(parsed)
        .map(({ name, args }) => ({ function: { name, arguments: args } })),
    })),
  }),
  events(mark) {
    const call = { function: { name: "tool_7", arguments: JSON.parse(argumentsFor(mark)) } };
    const chunk = (message, done = false) => ({
      model: "bench",
      message: { role: "assistant", content: "", ...message },
      done,
    });
    return [
      ...wordsFor(mark).map((content) => chunk({ content })),
      chunk({ tool_calls: [call] }),
      { ...chunk({}, true), done_reason: "stop", prompt_eval_count: 50_001, eval_count: 200 },
    ].map((event) => `${JSON.stringify(event)}\n`);
  },
  inputIn: (stream) =>
    eventsIn(stream).flatMap(({ message }) => message.tool_calls ?? [])[0].function.arguments,
};

export const gemini = {
  path: "/v1beta/models/bench:streamGenerateContent?alt=sse",
  request: (mark) => ({
    tools: [{ functionDeclarations: tools.map((tool) => tool.function) }],
    contents: asked(mark).map(({ role, content, tool_calls = [] }) => ({
      role: role === "assistant" ? "model" : "user",
      parts: [
        role === "tool"
          ? { functionResponse: { name: "tool_0", response: { content } } }
          : { text: content },
        ...tool_calls.map((call) => ({ functionCall: parsed(call) })),
      ],
    })),
  }),
  events(mark) {
    const functionCall = { name: "tool_7", args: JSON.parse(argumentsFor(mark)) };
    const candidate = (part) => ({ content: { role: "model", parts: [part] }, index: 0 });
    return [
      ...wordsFor(mark).map((text) => candidate({ text })),
      { ...candidate({ functionCall }), finishReason: "STOP" },
    ].map(
      (candidate) =>
        `data: ${JSON.stringify({ candidates: [candidate], responseId: mark })}\r\n\r\n`,
    );
  },
  inputIn: (stream) =>
    eventsIn(stream).flatMap(
      ({ candidates }) => candidates[0].content.parts[0].functionCall ?? [],
    )[0].args,
};
