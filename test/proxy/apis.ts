import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { Ollama } from "ollama";
import OpenAI from "openai";
import { anthropic, gemini, openaiChat, openaiResponses } from "../../src/live";

// For each API: how a server writes a step `{ text, calls, cutOff, signed, tokens }`, and what its own SDK makes of it.

const pieces = (text = "") => text.match(/.{1,7}/gsu) ?? [];
const sse = (events) =>
  events
    .map((item) => `${item.type ? `event: ${item.type}\n` : ""}data: ${JSON.stringify(item)}\n\n`)
    .join("");
const user = [{ role: "user", content: "go" }];
const clientOptions = (options) => ({ apiKey: "sk-secret", maxRetries: 0, ...options });

const chat = {
  write({ text, calls = [], cutOff, signed, tokens: [read, wrote] = [10, 5] }, turn, stream) {
    const head = { id: `r${turn}`, created: 1, model: "glm", extra: "kept" };
    const finish_reason = cutOff ? "length" : calls.length > 0 ? "tool_calls" : "stop";
    const usage = { prompt_tokens: read, completion_tokens: wrote, total_tokens: read + wrote };
    const reasoning = signed && { reasoning_details: [{ type: "reasoning.text", signature: "s" }] };
    const entries = calls.map(([name, sent], at) => ({
      id: `c${turn}${at}`,
      type: "function",
      function: { name, arguments: sent },
    }));
    const message = {
      role: "assistant",
      content: text ?? null,
      ...reasoning,
      tool_calls: calls.length > 0 ? entries : undefined,
    };
    if (!stream)
      return JSON.stringify({
        ...head,
        object: "chat.completion",
        choices: [{ index: 0, message, finish_reason }],
        usage,
      });
    const deltas = [
      { role: "assistant", ...reasoning },
      ...pieces(text).map((content) => ({ content })),
      ...entries.flatMap(({ function: { name, arguments: sent }, ...entry }, index) => [
        { tool_calls: [{ index, ...entry, function: { name, arguments: "" } }] },
        ...pieces(sent).map((piece) => ({
          tool_calls: [{ index, function: { arguments: piece } }],
        })),
      ]),
    ];
    const choices = [
      ...deltas.map((delta) => [{ index: 0, delta }]),
      [{ index: 0, delta: {}, finish_reason }],
      [],
    ];
    const chunks = choices.map((item) => ({
      ...head,
      object: "chat.completion.chunk",
      choices: item,
      usage: item.length > 0 ? null : usage,
    }));
    return `${sse(chunks)}data: [DONE]\n\n`;
  },
  async ask(options, tools, stream) {
    const { completions } = new OpenAI(clientOptions(options)).chat;
    const request = { model: "glm", messages: user, tools: openaiChat.definitions(tools) };
    const reply = await (stream
      ? completions.stream(request).finalChatCompletion()
      : completions.create(request));
    const [{ message, finish_reason }] = reply.choices;
    return {
      text: message.content ?? "",
      calls: (message.tool_calls ?? []).map(({ function: item }) => [
        item.name,
        JSON.parse(item.arguments),
      ]),
      ids: (message.tool_calls ?? []).map(({ id }) => id),
      ending: { tool_calls: "calls", stop: "stop", length: "cut" }[finish_reason],
      tokens: [reply.usage.prompt_tokens, reply.usage.completion_tokens],
      extra: reply.extra,
    };
  },
};

const responses = {
  write({ text, calls = [], cutOff, signed, tokens: [read, wrote] = [10, 5] }, turn, stream) {
    const part = { type: "output_text", text, annotations: [] };
    const output = [
      ...(signed ? [{ type: "reasoning", id: "rs", summary: [], encrypted_content: "s" }] : []),
      ...(text
        ? [
            {
              type: "message",
              id: `m${turn}`,
              role: "assistant",
              status: "completed",
              content: [part],
            },
          ]
        : []),
      ...calls.map(([name, sent], at) => ({
        type: "function_call",
        id: `f${turn}${at}`,
        call_id: `c${turn}${at}`,
        name,
        arguments: sent,
        status: "completed",
      })),
    ];
    const status = cutOff ? "incomplete" : "completed";
    const response = {
      id: `r${turn}`,
      object: "response",
      model: "glm",
      extra: "kept",
      status,
      incomplete_details: cutOff ? { reason: "max_output_tokens" } : null,
      output,
      usage: { input_tokens: read, output_tokens: wrote },
    };
    if (!stream) return JSON.stringify(response);
    const inside = {
      reasoning: () => [{}, []],
      message: () => [
        { content: [] },
        [
          ["content_part.added", { part: { ...part, text: "" } }],
          ...pieces(text).map((delta) => ["output_text.delta", { delta }]),
          ["output_text.done", { text }],
          ["content_part.done", { part }],
        ],
      ],
      function_call: ({ arguments: sent }) => [
        { arguments: "" },
        [
          ...pieces(sent).map((delta) => ["function_call_arguments.delta", { delta }]),
          ["function_call_arguments.done", { arguments: sent }],
        ],
      ],
    };
    const events = [
      [
        "created",
        {
          response: {
            ...response,
            status: "in_progress",
            incomplete_details: null,
            output: [],
            usage: null,
          },
        },
      ],
      ...output.flatMap((item, output_index) => {
        const [blank, middle] = inside[item.type](item);
        return [
          ["output_item.added", { item: { ...item, ...blank, status: "in_progress" } }],
          ...middle,
          ["output_item.done", { item }],
        ].map(([type, rest]) => [
          type,
          { output_index, item_id: item.id, content_index: 0, ...rest },
        ]);
      }),
      [status, { response }],
    ];
    return sse(
      events.map(([type, rest], sequence_number) => ({
        type: `response.${type}`,
        sequence_number,
        ...rest,
      })),
    );
  },
  async ask(options, tools, stream) {
    const { responses } = new OpenAI(clientOptions(options));
    const request = { model: "glm", input: "go", tools: openaiResponses.definitions(tools) };
    // Codex goes by the items as they are done, and others by the last copy, so both must agree.
    const [done, deltas] = [[], []];
    const reply = await (stream
      ? responses
          .stream(request)
          .on("response.output_item.done", ({ item }) => done.push(item))
          .on("response.output_text.delta", ({ delta }) => deltas.push(delta))
          .finalResponse()
      : responses.create(request));
    const read = (items) => {
      const calls = items.filter(({ type }) => type === "function_call");
      return {
        text: items.flatMap(({ content = [] }) => content.map(({ text }) => text)).join(""),
        calls: calls.map((call) => [call.name, JSON.parse(call.arguments)]),
        ids: calls.map(({ call_id }) => call_id),
      };
    };
    const found = read(reply.output);
    if (
      stream &&
      JSON.stringify([read(done), deltas.join("")]) !== JSON.stringify([found, found.text])
    )
      throw new Error("The stream disagrees with its last event.");
    return {
      ...found,
      ending: reply.status === "incomplete" ? "cut" : found.calls.length > 0 ? "calls" : "stop",
      tokens: [reply.usage.input_tokens, reply.usage.output_tokens],
      extra: reply.extra,
    };
  },
};

const messages = {
  write({ text, calls = [], cutOff, signed, tokens: [read, wrote] = [10, 5] }, turn, stream) {
    const stop_reason = cutOff ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
    const head = {
      id: `r${turn}`,
      type: "message",
      role: "assistant",
      model: "glm",
      extra: "kept",
    };
    const blocks = [
      ...(signed ? [[{ type: "thinking", thinking: "", signature: "s" }, []]] : []),
      ...(text
        ? [
            [
              { type: "text", text: stream ? "" : text },
              pieces(text).map((item) => ({ type: "text_delta", text: item })),
            ],
          ]
        : []),
      ...calls.map(([name, sent], at) => [
        { type: "tool_use", id: `c${turn}${at}`, name, input: stream ? {} : `@${at}` },
        pieces(sent).map((partial_json) => ({ type: "input_json_delta", partial_json })),
      ]),
    ];
    const usage = { input_tokens: read, output_tokens: wrote };
    if (!stream)
      return JSON.stringify({
        ...head,
        content: blocks.map(([block]) => block),
        stop_reason,
        usage,
      }).replace(/"@(\d)"/g, (_found, at) => calls[at][1]);
    return sse([
      {
        type: "message_start",
        message: { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
      },
      ...blocks.flatMap(([content_block, deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "ping" },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: wrote } },
      { type: "message_stop" },
    ]);
  },
  async ask({ baseURL, ...options }, tools, stream) {
    const client = new Anthropic(
      clientOptions({ baseURL: baseURL.replace(/\/v1$/, ""), ...options }),
    );
    const request = {
      model: "glm",
      max_tokens: 99,
      messages: user,
      tools: anthropic.definitions(tools),
    };
    const reply = await (stream
      ? client.messages.stream(request).finalMessage()
      : client.messages.create(request));
    if (reply.content.some(({ text }) => text === ""))
      throw new Error("The API rejects a history with an empty text block.");
    const calls = reply.content.filter(({ type }) => type === "tool_use");
    return {
      text: reply.content.map(({ text = "" }) => text).join(""),
      calls: calls.map(({ name, input }) => [name, input]),
      ids: calls.map(({ id }) => id),
      ending: { tool_use: "calls", end_turn: "stop", max_tokens: "cut" }[reply.stop_reason],
      tokens: [reply.usage.input_tokens, reply.usage.output_tokens],
      extra: reply.extra,
    };
  },
};

/** These APIs send parsed arguments. Text that is no JSON can only stand in a string. */
function withArguments(value, calls) {
  return JSON.stringify(value).replace(/"@(\d)"/g, (_found, at) => {
    const [, sent] = calls[at];
    try {
      return JSON.parse(sent) && sent.replace(/[\r\n]/g, " ");
    } catch {
      return JSON.stringify(sent);
    }
  });
}

const ollama = {
  write({ text, calls = [], cutOff, signed, tokens: [read, wrote] = [10, 5] }, turn, stream) {
    const chunk = (message, more) => ({
      ...{ model: "glm", created_at: "2026-01-01T00:00:00Z", extra: "kept" },
      ...{ message: { role: "assistant", content: "", ...message }, done: false, ...more },
    });
    const entries = calls.map(([name], index) => ({
      id: `c${turn}${index}`,
      function: { index, name, arguments: `@${index}` },
    }));
    const said = [
      ...(signed ? [{ thinking: "s" }] : []),
      ...(stream ? pieces(text) : [text ?? ""]).map((content) => ({ content })),
      ...(stream ? entries.map((item) => [item]) : [entries])
        .filter((some) => some.length > 0)
        .map((tool_calls) => ({ tool_calls })),
    ];
    const end = { done: true, done_reason: cutOff ? "length" : "stop" };
    const last = chunk(stream ? {} : Object.assign({}, ...said), end);
    return [
      ...(stream ? said : []).map((message) => chunk(message)),
      { ...last, prompt_eval_count: read, eval_count: wrote },
    ]
      .map((item) => withArguments(item, calls) + (stream ? "\n" : ""))
      .join("");
  },
  async ask({ baseURL, fetch }, tools, stream) {
    const headers = { authorization: "Bearer sk-secret" };
    const client = new Ollama({ host: baseURL.replace(/\/v1$/, ""), fetch, headers });
    const request = { model: "glm", messages: user, tools: openaiChat.definitions(tools), stream };
    const reply = await client.chat({ ...request, options: { temperature: 0.5 } });
    const chunks = [];
    for await (const chunk of stream ? reply : [reply]) chunks.push(chunk);
    const calls = chunks.flatMap(({ message }) => message.tool_calls ?? []);
    const last = chunks.at(-1);
    return {
      text: chunks.map(({ message }) => message.content).join(""),
      calls: calls.map(({ function: item }) => [item.name, item.arguments]),
      ids: calls.map(({ id }) => id),
      ending: last.done_reason === "length" ? "cut" : calls.length > 0 ? "calls" : "stop",
      tokens: [last.prompt_eval_count, last.eval_count],
      extra: last.extra,
    };
  },
};

const generateContent = {
  write({ text, calls = [], cutOff, signed, tokens: [read, wrote] = [10, 5] }, turn, stream) {
    const parts = [
      ...(stream ? pieces(text) : text ? [text] : []).map((piece) => ({ text: piece })),
      ...calls.map(([name], at) => ({
        functionCall: { id: `c${turn}${at}`, name, args: `@${at}` },
        thoughtSignature: signed && at === 0 ? "s" : undefined,
      })),
    ];
    const groups = stream ? [...parts.map((part) => [part]), [{ text: "" }]] : [parts];
    const chunks = groups.map((own, at) => ({
      candidates: [
        {
          content: { role: "model", parts: own },
          ...(at === groups.length - 1 && { finishReason: cutOff ? "MAX_TOKENS" : "STOP" }),
          index: 0,
        },
      ],
      usageMetadata: {
        promptTokenCount: read,
        candidatesTokenCount: wrote,
        totalTokenCount: read + wrote,
      },
      // Its SDK drops fields that it does not know.
      modelVersion: "kept",
      responseId: `r${turn}`,
    }));
    const texts = chunks.map((chunk) => withArguments(chunk, calls));
    return stream ? texts.map((json) => `data: ${json}\r\n\r\n`).join("") : texts[0];
  },
  async ask({ baseURL, fetch }, tools, stream) {
    const httpOptions = { baseUrl: baseURL.replace(/\/v1$/, ""), fetch };
    const { models } = new GoogleGenAI({ apiKey: "sk-secret", httpOptions });
    const request = { model: "glm", contents: "go", config: { tools: gemini.definitions(tools) } };
    const chunks = [];
    const reply = stream
      ? await models.generateContentStream(request)
      : [models.generateContent(request)];
    for await (const chunk of reply) chunks.push(chunk);
    const parts = chunks.flatMap(({ candidates }) => candidates[0].content.parts);
    const calls = parts.flatMap(({ functionCall }) => functionCall ?? []);
    const { candidates, usageMetadata: usage, modelVersion } = chunks.at(-1);
    return {
      text: parts.map(({ text = "" }) => text).join(""),
      calls: calls.map(({ name, args }) => [name, args]),
      ids: calls.map(({ id }) => id),
      signatures: parts.flatMap(({ thoughtSignature }) => thoughtSignature ?? []),
      ending: { STOP: calls.length > 0 ? "calls" : "stop", MAX_TOKENS: "cut" }[
        candidates[0].finishReason
      ],
      tokens: [usage.promptTokenCount, usage.candidatesTokenCount],
      extra: modelVersion,
    };
  },
};

/** Those whose calls have ids, and whose streams bring a call in pieces. */
export const APIS = { chat, responses, messages };

export const ALL_APIS = { ...APIS, ollama, gemini: generateContent };
