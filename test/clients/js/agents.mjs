// An agent on the OpenAI Agents SDK: agents.mjs API MODE URL
import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from "@openai/agents";
import OpenAI from "openai";
import { createFetch } from "toolmend/loop";
import { got, tools } from "./tools.mjs";

const [api, mode, baseURL] = process.argv.slice(2);
// Traces would go to OpenAI.
setTracingDisabled(true);
const runner = new Runner({
  modelProvider: new OpenAIProvider({
    openAIClient: new OpenAI({ baseURL, maxRetries: 0, fetch: createFetch() }),
    useResponses: api === "responses",
  }),
});
const agent = new Agent({
  name: "agent",
  model: "glm",
  tools: tools.map(({ run, schema, ...rest }) =>
    tool({ ...rest, parameters: schema, execute: run }),
  ),
});
const result = await runner.run(agent, "go", { stream: mode === "streamed", maxTurns: 25 });
if (mode === "streamed") {
  for await (const _event of result);
  await result.completed;
}
console.log(JSON.stringify({ got, text: result.finalOutput }));
