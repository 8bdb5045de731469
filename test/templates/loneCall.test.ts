import { expect, test } from "vitest";
import { openaiChat } from "../../src/live";
import { APIS } from "../proxy/apis";
import { closingFetch } from "../support/fetch";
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

test.each([
  '{"tool": "drop", "id": "7", "args": {}}',
  '{"tool": "drop", "input": "{}"}',
  '{"id": "7", "function": {"name": "drop", "arguments": {}}}',
])("%j is asked again, since a key around its arguments may be one of them", (text) => {
  const parameters = { properties: { id: { type: "string" }, input: { type: "string" } } };
  const tools = [{ type: "function", function: { name: "drop", parameters } }];
  const request = { ...chatRequest(), tools };
  expect(read(text, request)).toMatchObject([{ inText: "other-syntax" }]);
  expect(read('{"id": "call_1", "tool": "drop", "args": {"id": "7"}}', request)).toMatchObject([
    { inText: "recovered" },
  ]);
});

test.each([{ response_format: { type: "json_schema" } }, { format: { type: "object" } }])(
  "an answer in the very form of a call is no call, where the request has %j",
  (wants) => {
    const content = '{"name": "run_bash", "arguments": {"command": "ls"}}';
    expect(read(content, chatRequest())).toMatchObject([{ inText: "recovered" }]);
    expect(read(content, { ...chatRequest(), ...wants })).toEqual([]);
  },
);

test.each(["json_object", "json_schema"])(
  "an answer that the request wants as %s is no call, though it names a tool",
  async (type) => {
    const content = '{"action": "run_bash", "command": "ls"}';
    const request = { ...chatRequest(), response_format: { type } };
    const response = {
      object: "chat.completion",
      choices: [{ index: 0, message: { role: "assistant", content }, finish_reason: "stop" }],
    };
    expect(read(content, request)).toEqual([]);
    expect(read(fenced(content), request)).not.toMatchObject([{ inText: "recovered" }]);
    const folder = scratch({ "log.json": JSON.stringify({ request, response }) });
    expect(folder.json("check", "log.json").calls).toEqual([]);

    const upstream = await serve((reply) => {
      reply.setHeader("content-type", "application/json");
      reply.end(JSON.stringify(response));
    });
    const answer = await closingFetch({ runsFolder: folder.root })(
      `${upstream.url}/v1/chat/completions`,
      {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(request),
      },
    );
    expect(await answer.json()).toEqual(response);
  },
);

test.each(Object.entries(APIS))("a stream of %s shows the agent none of it", async (_name, api) => {
  for (const text of RESCUED) {
    const upstream = await serve(async (response, turn) => {
      response.setHeader("content-type", "text/event-stream");
      for (const event of api.write({ text }, turn, true).split(/(?<=\n\n)/)) {
        await new Promise((sent) => response.write(event, () => setTimeout(sent, 1)));
      }
      response.end();
    });
    const fetch = closingFetch({ runsFolder: scratch().root });
    expect(await api.ask({ baseURL: upstream.url, fetch }, [RUN_BASH], true)).toMatchObject({
      text: "",
      calls: [["run_bash", { command: "ls" }]],
    });
  }
});
