import type { Rule } from "./fault";

// A source in quotes is the provider's own error, since its docs do not state the rule.

const rule = (code: string, providers: Rule["providers"], more?: Partial<Rule>): Rule => ({
  code,
  about: "history",
  providers,
  ...more,
});

export const HISTORY_RULES = {
  // vLLM, _postprocess_messages in entrypoints/chat_utils.py, and llama.cpp, func_args_not_string in
  // common/chat.cpp, parse the arguments for the model's template.
  arguments: rule("stored-arguments", "any"),
  // Anthropic: "tool_use.input: Input should be a valid dictionary". Groq takes "null".
  argumentsForm: rule("stored-arguments", ["anthropic"]),
  // OpenAI: "Invalid 'messages[1].tool_calls[0].function.name': string does not match pattern".
  name: rule("stored-name", ["openai", "anthropic", "mistral"]),
  // OpenAI: "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'".
  // Anthropic: "`tool_use` ids were found without `tool_result` blocks immediately after".
  noResult: rule("call-without-result", "any"),
  apart: rule("result-apart", "any"),
  // Gateways that turn the Responses API into Chat Completions.
  apartInItems: rule("result-apart", [], { varies: true }),
  // OpenAI: "No tool call found for function call output".
  noCall: rule("result-without-call", "any"),
  noId: rule("call-id", "any"),
  // Anthropic: "`tool_use` ids must be unique". Many servers number the calls of each reply from 0.
  repeatedId: rule("call-id", ["anthropic"]),
  // Anthropic: "String should match pattern '^[a-zA-Z0-9_-]+$'".
  oddId: rule("call-id", ["anthropic"]),
  // The API's `maxIdLength`.
  longId: rule("call-id", ["openai"]),
  // mistral-common, protocol/instruct/validator.py. Its later tokenizers dropped these two rules.
  nineLetters: rule("call-id", ["mistral"], { isCommon: true, varies: true }),
  afterResult: rule("message-after-result", ["mistral"], { isCommon: true, varies: true }),
  // Gemini: "Function call is missing a thought_signature in functionCall parts". Older models take it.
  unsigned: rule("call-signature", ["gemini"], { isCommon: true, varies: true }),
  // Anthropic: "text content blocks must be non-empty". Moonshot: "the message … must not be empty".
  // Mistral: _validate_assistant_message, in the file above.
  empty: rule("empty-content", ["anthropic", "moonshot", "mistral"]),
  // OpenAI: "Invalid 'messages[1].tool_calls': empty array".
  noCalls: rule("empty-content", ["openai"]),
} satisfies Record<string, Rule>;
