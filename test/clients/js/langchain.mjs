// A LangChain.js agent: langchain.mjs API MODE URL
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { createFetch } from "toolmend/loop";
import { got, tools } from "./tools.mjs";

const [api, mode, baseURL] = process.argv.slice(2);
const agent = createAgent({
  model: new ChatOpenAI({
    model: "glm",
    maxRetries: 0,
    useResponsesApi: api === "responses",
    configuration: { baseURL, fetch: createFetch() },
  }),
  tools: tools.map(({ run, ...definition }) => tool(run, definition)),
});
const input = { messages: [{ role: "user", content: "go" }] };
// Asking for "messages" makes the model stream. Its `streaming` option would download a tokenizer.
const streamMode = mode === "streamed" ? ["values", "messages"] : ["values"];
let messages;
for await (const [kind, value] of await agent.stream(input, { streamMode, recursionLimit: 50 })) {
  if (kind === "values") messages = value.messages;
}
console.log(JSON.stringify({ got, text: messages.at(-1).text }));
