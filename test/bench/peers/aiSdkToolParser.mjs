import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import {
  hermesToolMiddleware,
  morphXmlToolMiddleware,
  qwen3CoderToolMiddleware,
  yamlXmlToolMiddleware,
} from "@ai-sdk-tool/parser";
import { generateText, jsonSchema, streamText, tool, wrapLanguageModel } from "ai";
import { asReplyCase, fitsSchema, responseTo } from "./replies.mjs";

const MIDDLEWARE = [
  hermesToolMiddleware,
  qwen3CoderToolMiddleware,
  morphXmlToolMiddleware,
  yamlXmlToolMiddleware,
];

/**
 * `@ai-sdk-tool/parser` around the AI SDK's OpenAI-compatible provider, with ajv as each tool's
 * validator. A user picks the middleware that suits the model, so each case gets the first one that
 * finds a call to run.
 *
 * @returns {Promise<import("./replies.mjs").PeerResult[]>}
 */
export async function aiSdkToolParser(cases) {
  const results = [];
  for (const replyCase of cases.map(asReplyCase)) {
    const tried = [];
    for (const middleware of MIDDLEWARE) tried.push(await resultUnder(middleware, replyCase));
    const first = (kind) => tried.find(({ is }) => is === kind);
    results.push(first("calls") ?? first("refusal") ?? { is: "silence" });
  }
  return results;
}

async function resultUnder(middleware, replyCase) {
  const { type, body } = responseTo(replyCase);
  const provider = createOpenAICompatible({
    name: "recorded",
    baseURL: "http://recorded.invalid",
    fetch: async () => new Response(body, { headers: { "content-type": type } }),
  });
  let hasFailed = false;
  const onError = () => {
    hasFailed = true;
  };
  const request = {
    model: wrapLanguageModel({ model: provider("m"), middleware }),
    prompt: "Go on.",
    tools: Object.fromEntries(
      replyCase.tools.map((each) => [each.name, validated(each.inputSchema)]),
    ),
    toolChoice: replyCase.request?.tool_choice,
    maxRetries: 0,
    providerOptions: { toolCallMiddleware: { onError } },
  };
  const calls = await toolCallsOf(request, replyCase.chunks !== undefined, onError).catch(onError);
  const valid = (calls ?? []).filter(({ invalid }) => !invalid);
  if (valid.length > 0) {
    return { is: "calls", calls: valid.map(({ toolName, input }) => ({ name: toolName, input })) };
  }
  return { is: hasFailed || calls.length > 0 ? "refusal" : "silence" };
}

async function toolCallsOf(request, isStreamed, onError) {
  return (isStreamed ? streamText({ ...request, onError }) : await generateText(request)).toolCalls;
}

function validated(schema) {
  const validate = (value) =>
    fitsSchema(schema, value)
      ? { success: true, value }
      : { success: false, error: new Error("No fit") };
  return tool({ inputSchema: jsonSchema(schema, { validate }) });
}
