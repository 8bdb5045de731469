import { expect, test } from "vitest";
import { openaiChat } from "../../src/live";
import { createFetch } from "../../src/loop";
import { APIS } from "../proxy/apis";
import { serve } from "../support/proxy";
import { scratch } from "../support/scratch";
import { chatRequest, RUN_BASH } from "../support/shapes";

// A reply that is nothing but one call, in plain JSON.

const fenced = (json) => `\`\`\`json\n${json}\n\`\`\``;
function read(content, request = chatRequest()) {
  const reply = { choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }] };
  return openaiChat.read(request, reply).calls;
}

const RESCUED = [
  fenced('{"name": "run_bash", "arguments": {"command": "ls"}}'),
  '{"tool_name": "run_bash", "parameters": {"command": "ls"}}',
  '{"tool_call": "run_bash", "args": {"command": "ls"}}',
  '{"tool_call": {"name": "run_bash", "arguments": {"command": "ls"}}}',
  '{"function": "run_bash", "command": "ls"}',
  fenced(
    '{\n  "thought": "Look.",\n  "action": "run_bash",\n  "action_input": {"command": "ls"}\n}',
  ),
];

test.each([...RESCUED, `<think>Look.</think>\n${RESCUED[1]}`])("%j is rescued", (text) => {
  const [call, ...others] = read(text);
  expect([call.inText, call.name, JSON.parse(call.arguments), others]).toEqual([
    "recovered",
    "run_bash",
    { command: "ls" },
    [],
  ]);
});

test.each([
  '{"action": "run_bash"}',
  '{"action": "run_bash", "action_input": "ls"}',
  '{"tool_name": "run_bash", "cmd": "ls"}',
  '{"function": "run_bash", "command": "ls", "dry_run": true}',
  '{"function": "run_bash", "args": {"command": "ls"}, "dry_run": true}',
  fenced('{"name": "run_bash", "arguments": {"cmd": "ls"}}'),
])("%j, in which only the name fits, is asked again", (text) => {
  expect(read(text)).toMatchObject([
    { name: "run_bash", inText: expect.stringMatching(/other-syntax|fenced/) },
  ]);
});

test.each([
  '{"action": "Final Answer", "action_input": "Done."}',
  '{"name": "run_bash", "about": "Runs a command."}',
  `For example:\n${RESCUED[0]}`,
  `${RESCUED[0]}\nis how it looks.`,
])("%j is an answer", (text) => expect(read(text)).toEqual([]));

test.each(Object.entries(APIS))("a stream of %s shows the agent none of it", async (_name, api) => {
  for (const text of RESCUED) {
    const upstream = await serve(async (response, turn) => {
      response.setHeader("content-type", "text/event-stream");
      for (const event of api.write({ text }, turn, true).split(/(?<=\n\n)/)) {
        await new Promise((sent) => response.write(event, () => setTimeout(sent, 1)));
      }
      response.end();
    });
    const fetch = createFetch({ runsFolder: scratch().root });
    expect(await api.ask({ baseURL: upstream.url, fetch }, [RUN_BASH], true)).toMatchObject({
      text: "",
      calls: [["run_bash", { command: "ls" }]],
    });
  }
});
