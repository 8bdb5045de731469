export const RUN_BASH = {
  name: "run_bash",
  inputSchema: {
    type: "object",
    properties: { command: { type: "string" }, timeout_ms: { type: "integer" } },
    required: ["command"],
  },
};

export const chatTool = ({ name, inputSchema }) => ({
  type: "function",
  function: { name, parameters: inputSchema },
});

export const chatMessage = (...calls) => ({
  role: "assistant",
  tool_calls: calls.map(([name, sent]) => ({
    id: "1",
    type: "function",
    function: { name, arguments: sent },
  })),
});

export const chatReply = (sent, finish_reason = "tool_calls", name = "run_bash") => ({
  model: "served-as",
  choices: [{ index: 0, message: chatMessage([name, sent]), finish_reason }],
});

export const chatRequest = (...messages) => ({
  model: "glm",
  tools: [chatTool(RUN_BASH)],
  messages: [{ role: "user", content: "go" }, ...messages],
});

export const chatChunk = (part, finish_reason = null, id = "a") => ({
  id,
  choices: [{ index: 0, delta: part ? { tool_calls: [part] } : {}, finish_reason }],
});

export const event = (detail, rest = {}) => ({
  type: `worker:tool-input-${detail.includes("_invalid:") ? "invalid" : "repaired"}`,
  agentId: "coder",
  detail,
  ...rest,
});
