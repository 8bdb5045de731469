import { generateText, jsonSchema, stepCountIs, streamText, ToolLoopAgent, tool } from "ai";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { prepareToolInput } from "../../src/core";
import { createDispatcher, createRecorder, openaiChat } from "../../src/live";
import { withToolmend } from "../../src/live/ai";
import { toolNamed } from "../support/cases";
import { followed } from "../support/followUps";
import { endpoint, onAiSdk, quiet, step } from "../support/loops";
import { scratch } from "../support/scratch";

// This file runs under versions 6 and 7 of the AI SDK.

const TODOS = [{ content: "Ship it", status: "pending" }];
const CONTENT = '{ "a": [1,2,3] }\r\n';

const SCRIPT = [
  step("todo_write", { todos: JSON.stringify(TODOS) }),
  step("write_file", { file_path: "a.json", content: CONTENT }),
  step("write_file", { path: "[a.json](http://a.json)", content: CONTENT }),
  step("todo_write", { todos: {} }),
  step("write_file", '{"path":"a.json","content":"{', "length"),
  step("write", {}),
  step("write_file", { path: "secret", content: "" }),
];

async function onOpenAI(stream, { url }, tools, options) {
  const client = new OpenAI({ baseURL: url, apiKey: "none" });
  const dispatch = createDispatcher({ tools, ...options });
  const messages = [{ role: "user", content: "go" }];
  for (;;) {
    const request = { model: "glm", messages, tools: openaiChat.definitions(tools), stream };
    const answer = await client.chat.completions.create(request);
    const chunks = [];
    if (stream) for await (const chunk of answer) chunks.push(chunk);
    const { calls, turn } = openaiChat.read(request, stream ? chunks : answer, options);
    messages.push(...turn);
    if (calls.length === 0) return;
    for (const call of calls) messages.push(...openaiChat.answers([await dispatch(call)]));
  }
}

const asToolSet = (tools) =>
  Object.fromEntries(
    tools.map(({ name, inputSchema, run }) => [
      name,
      tool({ inputSchema: jsonSchema(inputSchema), execute: run }),
    ]),
  );

test.each([
  ["openai", (...args) => onOpenAI(false, ...args)],
  ["openai, streaming", (...args) => onOpenAI(true, ...args)],
  [
    "generateText",
    (served, tools, options) => onAiSdk(generateText, served, asToolSet(tools), options),
  ],
  [
    "ToolLoopAgent",
    ({ model }, tools, options) =>
      new (withToolmend(ToolLoopAgent, options))({ model, tools: asToolSet(tools) }).generate({
        prompt: "go",
      }),
  ],
  [
    "ToolLoopAgent, streaming",
    async ({ model }, tools, options) => {
      const agent = new (withToolmend(ToolLoopAgent, options))({
        model,
        prepareCall: (call) => ({ ...call, tools: asToolSet(tools) }),
      });
      await (await agent.stream({ prompt: "go" })).text;
    },
  ],
  [
    "streamText",
    (served, tools, options) => onAiSdk(streamText, served, asToolSet(tools), options),
  ],
])("%s: a repair, a refusal, a retry, exact content and no wipe", async (_name, loop) => {
  const folder = scratch();
  const lists = [];
  const recorded = [];
  const tools = [
    { ...toolNamed("todo_write"), run: ({ todos }) => `list ${lists.push(todos)}` },
    {
      ...toolNamed("write_file"),
      run: ({ path, content }) => folder.write(path, content) && "written",
    },
  ];
  const served = await endpoint(SCRIPT);
  const recorder = { record: ({ model }, { outcome }) => recorded.push(`${model} ${outcome}`) };
  await loop(served, tools, { recorder, gate: ({ input }) => input.path !== "secret" });

  const refusal = ({ name, arguments: sent, finish }) =>
    prepareToolInput(toolNamed(name), sent, { truncated: finish === "length" }).message;
  expect(served.results()).toEqual([
    "list 1",
    refusal(SCRIPT[1]),
    "written",
    refusal(SCRIPT[3]),
    refusal(SCRIPT[4]),
    'Error: tool "write" was not run because there is no tool with that name.\nAvailable tools: todo_write, write_file.\nCall one of these tools by its exact name.',
    'Error: tool "write_file" was not run because it was denied.',
  ]);
  expect([lists, folder.read("a.json")]).toEqual([[TODOS], CONTENT]);
  expect(recorded).toEqual(
    ["repaired", "invalid", "repaired", "invalid", "invalid", "invalid", "valid"].map(
      (outcome) => `glm ${outcome}`,
    ),
  );
});

describe.each([
  ["generateText", generateText],
  ["streamText", streamText],
])("with %s", (_name, loop) => {
  const search = (ran) => ({
    search: tool({
      inputSchema: z.object({ globs: z.array(z.string().min(2)), limit: z.number().default(10) }),
      execute: (input) => `ran ${ran.push(input)}`,
    }),
  });

  test("zod's validation and defaults apply after the repair, and history shows a refused call as sent", async () => {
    const ran = [];
    const served = await endpoint([
      step("search", { globs: "*.ts", limit: null }),
      step("search", { globs: "x" }),
      step("search", { globs: 5 }),
    ]);
    await onAiSdk(loop, served, search(ran), { recorder: quiet });
    expect(ran).toEqual([{ globs: ["*.ts"], limit: 10 }]);
    expect(served.results()[1]).toContain("must have at least 2 characters");
    expect(served.requests[3].messages.at(-2).tool_calls[0].function.arguments).toBe('{"globs":5}');
  });

  test("zod, which would strip a misnamed or unknown key, does not overrule the verdict", async () => {
    const ran = [];
    const served = await endpoint([
      step("search", { globs: [], Limit: 3 }),
      step("search", { globs: [], max_results: 3 }),
    ]);
    await onAiSdk(loop, served, search(ran), { recorder: quiet });
    expect(ran).toEqual([{ globs: [], limit: 3 }]);
    expect(served.results()[1]).toContain('"max_results" is not a field');
  });

  test("a tool's strict flag and description bear on its calls", async () => {
    const ran = [];
    const tag = tool({
      description: "Replaces all tags.",
      strict: true,
      inputSchema: z.object({ tags: z.array(z.string()), due: z.string().nullable() }),
      execute: (input) => ran.push(input),
    });
    const served = await endpoint([step("tag", { tags: "a" }), step("tag", { tags: ["b"] })]);
    await onAiSdk(loop, served, { tag }, { recorder: quiet });
    expect(ran).toEqual([{ tags: ["b"], due: null }]);
  });

  test("a provider's built-in tool does not pass the gate by, and valid input keeps its text", async () => {
    const ran = [];
    const execute = (input) => ran.push(input);
    const tools = {
      shell: { type: "provider", id: "scripted.shell", args: {}, inputSchema: z.string(), execute },
      add: tool({ inputSchema: jsonSchema({ properties: { n: { type: "number" } } }), execute }),
    };
    const served = await endpoint([
      step("shell", '"rm -rf x"'),
      step("shell", '"ls"'),
      step("add", '{"n":-0}'),
    ]);
    await onAiSdk(loop, served, tools, {
      recorder: quiet,
      gate: ({ input }) => !input.text?.includes("rm"),
    });
    expect(ran).toEqual(["ls", { n: -0 }]);
  });

  const sent = (globs) => [step("search", { globs })];
  const tolerant = (globs, ran) => ({
    search: tool({ inputSchema: z.object({ globs }), execute: (input) => ran.push(input.globs) }),
  });

  test.each([
    [
      "z.preprocess",
      z.preprocess((text) => text.split(","), z.array(z.string())),
      "a,b",
      ["a", "b"],
    ],
    ["z.coerce", z.coerce.number(), "5", 5],
    [".catch", z.array(z.string()).catch(["*"]), 7, ["*"]],
  ])("a call that %s takes runs as it did unwrapped", async (_name, schema, value, expected) => {
    const ran = [];
    await onAiSdk(loop, await endpoint(sent(value)), tolerant(schema, ran), {
      recorder: quiet,
      hooks: [() => {}],
    });
    expect(ran).toEqual([expected]);
  });

  test("the loop's own repair hook has the first word, with the SDK's own error", async () => {
    const [ran, errors] = [[], []];
    const served = await endpoint([
      ...sent("a,b"),
      ...sent("c"),
      ...sent(5),
      step("find", { globs: ["d"] }),
    ]);
    const experimental_repairToolCall = ({ toolCall, error }) => {
      errors.push(`${error.name} ${error.toolInput ?? ""}`.trim());
      if (toolCall.toolName === "find") return { ...toolCall, toolName: "search" };
      return toolCall.input.includes(",") ? { ...toolCall, input: '{"globs":["a","b"]}' } : null;
    };
    await onAiSdk(
      loop,
      served,
      tolerant(z.array(z.string()), ran),
      { recorder: quiet },
      { experimental_repairToolCall },
    );
    expect(ran).toEqual([["a", "b"], ["c"], ["d"]]);
    expect(served.results()[2]).toMatch(/^Error: tool "search" was not run/);
    expect([errors[0], errors[3]]).toEqual([
      'AI_InvalidToolInputError {"globs":"a,b"}',
      "AI_NoSuchToolError",
    ]);
  });

  test("of a reply that was cut off, the last call is refused and the one before it runs", async () => {
    const ran = [];
    const [first, last] = [...sent(["a"]), ...sent(["b"])];
    const served = await endpoint([{ ...last, before: [first], finish: "length" }]);
    await onAiSdk(loop, served, tolerant(z.array(z.string()), ran), { recorder: quiet });
    expect([ran, served.results()]).toEqual([[["a"]], [expect.stringContaining("token limit")]]);
  });

  test.each([
    ["as it was", "/work/a", ["/work/a"], "1"],
    [
      "with other input",
      "/etc/passwd",
      [],
      'Error: tool "remove" was not run because it was denied.',
    ],
    ["with input that fails the schema", 5, [], expect.stringContaining("must be a string")],
  ])("an approved call that comes back %s meets the gate", async (_name, path, expected, told) => {
    const ran = [];
    const inputSchema = jsonSchema({ properties: { path: { type: "string" } } });
    const tools = {
      remove: tool({ inputSchema, needsApproval: true, execute: (input) => ran.push(input.path) }),
    };
    const served = await endpoint([step("remove", { path: "a" })]);
    const hooks = [({ input }) => ({ input: { path: `/work/${input.path}` } })];
    const wrapped = withToolmend(loop, {
      recorder: quiet,
      hooks,
      gate: ({ input }) => !input.path.includes("etc"),
    });
    const messages = [{ role: "user", content: "go" }];
    const [asked] = (await (await wrapped({ model: served.model, tools, messages })).response)
      .messages;
    const { approvalId } = asked.content.find(({ type }) => type === "tool-approval-request");
    asked.content.find(({ type }) => type === "tool-call").input = { path };
    messages.push(asked, {
      role: "tool",
      content: [{ type: "tool-approval-response", approvalId, approved: true }],
    });
    await (await wrapped({ model: served.model, tools, messages })).text;
    expect([ran, served.results()]).toEqual([expected, [told]]);
  });

  test.each([
    ["then allows the call", true],
    ["never answers", new Promise(() => {})],
  ])("an abort ends the loop while the gate decides, and %s", async (_name, answer) => {
    const ran = [];
    const cancel = new AbortController();
    const gate = () => cancel.abort() ?? answer;
    const running = onAiSdk(
      loop,
      await endpoint(sent(["a"])),
      tolerant(z.array(z.string()), ran),
      { recorder: quiet, gate },
      { abortSignal: cancel.signal },
    );
    await expect(running).rejects.toThrow();
    expect(ran).toEqual([]);
  });

  test("a step's own model is covered, and the loop's own repair hook cannot pass the gate by", async () => {
    const ran = [];
    const [first, second] = [
      await endpoint([]),
      await endpoint([step("search", { globs: "x" }), step("search", { globs: "y" })]),
    ];
    await onAiSdk(
      loop,
      first,
      search(ran),
      { recorder: quiet, gate: ({ input }) => input.globs[0] !== "yy" },
      {
        prepareStep: () => ({ model: second.model }),
        experimental_repairToolCall: ({ toolCall }) => ({
          ...toolCall,
          input: toolCall.input.replace(/[xy]/, "$&$&"),
        }),
      },
    );
    expect(second.results()).toEqual([
      "ran 1",
      'Error: tool "search" was not run because it was denied.',
    ]);
    expect(ran).toEqual([{ globs: ["xx"], limit: 10 }]);
  });
});

describe.each([
  ["openai, streaming", (served, tools, options) => onOpenAI(true, served, tools, options)],
  [
    "generateText",
    (served, tools, options) => onAiSdk(generateText, served, asToolSet(tools), options),
  ],
  [
    "streamText",
    (served, tools, options) => onAiSdk(streamText, served, asToolSet(tools), options),
  ],
])("the whole reply on %s", (_name, loop) => {
  const inText = (command) =>
    `<tool_call>\n<function=run_bash>\n<parameter=command>\n${command}\n</parameter>\n</function>\n</tool_call>`;
  async function ran(script, profile) {
    const served = await endpoint(script);
    const commands = [];
    const tools = [
      { ...toolNamed("run_bash"), run: ({ command }) => `ran ${commands.push(command)}` },
    ];
    await loop(served, tools, { profile, recorder: quiet });
    return { commands, results: served.results(), history: served.requests.at(-1).messages };
  }

  test("it runs a call in text and a mangled name, and answers a call after prose", async () => {
    const script = [
      { text: inText("ls") },
      step("functions.run_bash:0", { command: "pwd" }),
      { text: `I could run:\n${inText("rm a")}` },
      { text: "Use `<tool_call>` for that." },
    ];
    const { commands, results, history } = await ran(script);
    expect(commands).toEqual(["ls", "pwd"]);
    expect(results).toEqual(["ran 1", "ran 2", expect.stringMatching(/^Error: no tool was run/)]);
    expect(history[1]).toMatchObject({
      tool_calls: [{ id: history[2].tool_call_id, function: { name: "run_bash" } }],
    });
  });

  test("the standard profile leaves the text alone", async () => {
    expect(await ran([{ text: inText("ls") }], "standard")).toMatchObject({
      commands: [],
      results: [],
    });
  });
});

/** A model that gives these parts and this finish reason, and then an answer. */
async function afterParts(loop, parts, raw, settings) {
  const [prompts, ran, recorded] = [[], [], []];
  const reply = ({ prompt }) => {
    const isFirst = prompts.push(prompt) === 1;
    const unified = !isFirst ? "stop" : { tool_calls: "tool-calls", stop: "stop" }[raw];
    return {
      content: isFirst ? parts : [],
      finishReason: {
        raw: isFirst ? raw : "stop",
        unified: unified ?? (loop === streamText ? "error" : "other"),
      },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    };
  };
  const streamed = (part) =>
    part.type === "text"
      ? ["start", "delta", "end"].map((end) => ({ type: `text-${end}`, id: "t", delta: part.text }))
      : part;
  const model = {
    ...{ specificationVersion: "v3", provider: "mock", modelId: "glm" },
    doGenerate: async (request) => reply(request),
    async doStream(request) {
      const { content, ...end } = reply(request);
      return {
        stream: ReadableStream.from([...content.flatMap(streamed), { type: "finish", ...end }]),
      };
    },
  };
  const tools = asToolSet([{ ...toolNamed("run_bash"), run: ({ command }) => ran.push(command) }]);
  const recorder = { record: (_call, { outcome, reason }) => recorded.push(reason ?? outcome) };
  const types = [];
  const result = await withToolmend(loop, { recorder })({
    ...{ model, tools, prompt: "go", stopWhen: stepCountIs(2), onError() {} },
    ...settings,
  });
  for await (const { type } of result.fullStream ?? []) types.push(type);
  return { ran, recorded, types, history: prompts[1]?.[1].content };
}

const part = (toolCallId, input, toolName = "run_bash") => ({
  ...{ type: "tool-call", toolCallId, toolName },
  input: JSON.stringify(typeof input === "string" ? { command: input } : input),
});
const WRITTEN = {
  type: "text",
  text: '<tool_call>{"name":"run_bash","arguments":{"command":"ls"}}</tool_call>',
};

describe.each([
  ["generateText", generateText],
  ["streamText", streamText],
])("%s judges a reply as the proxy does", (_name, loop) => {
  test("a repeated entry runs once, and another call under its id gets one of its own", async () => {
    const parts = [part("1", "ls"), part("1", "ls"), part("1", "pwd")];
    const { ran, history } = await afterParts(loop, parts, "tool_calls");
    expect([ran, new Set(history.map(({ toolCallId }) => toolCallId)).size]).toEqual([
      ["ls", "pwd"],
      2,
    ]);
  });

  test("a refused call goes into the history in a form that hosts take", async () => {
    const parts = [part("1", "ls", "a.b<|c|> d"), part("2", ["ls"])];
    expect((await afterParts(loop, parts, "tool_calls")).history).toMatchObject([
      { toolName: "a_b__c___d" },
      { toolName: "run_bash", input: expect.toSatisfy((input) => !Array.isArray(input)) },
    ]);
  });

  test("a call that is announced and missing is asked for again", async () => {
    const { recorded, history } = await afterParts(loop, [], "tool_calls");
    expect([recorded, history.length]).toEqual([["missing-call"], 1]);
  });

  test("so is one to a tool that the request forces", async () => {
    const prepareStep = ({ stepNumber }) =>
      stepNumber === 0 ? { toolChoice: { type: "tool", toolName: "run_bash" } } : {};
    const parts = [{ type: "text", text: "I would." }];
    const { recorded, history } = await afterParts(loop, parts, "stop", { prepareStep });
    expect([recorded, history.at(-1).toolName]).toEqual([["missing-call"], "run_bash"]);
  });
});

test("a call that was under way when an event could not be read does not run", async () => {
  const error = { type: "error", error: new Error("JSON parsing failed") };
  const parts = [part("1", "ls"), error, part("2", "rm -r /tmp/")];
  expect(await afterParts(streamText, parts, "tool_calls")).toMatchObject({
    ran: ["ls"],
    recorded: ["valid", "truncated"],
  });
});

test("an unknown event that holds nothing stops no call", async () => {
  const error = Object.assign(new Error("Type validation failed"), { value: { type: "ping" } });
  const parts = [{ type: "error", error }, part("1", "ls")];
  expect((await afterParts(streamText, parts, "tool_calls")).ran).toEqual(["ls"]);
});

test("a whole reply's calls run, though it gives no finish reason or no ids", async () => {
  expect((await afterParts(generateText, [WRITTEN])).ran).toEqual(["ls"]);
  const twice = [part("", "ls"), part("", "ls")];
  expect((await afterParts(generateText, twice, "tool_calls")).ran).toEqual(["ls", "ls"]);
});

test("text that is held keeps its place before a tool that the provider runs", async () => {
  const search = { ...part("1", "ls"), providerExecuted: true };
  const { types } = await afterParts(streamText, [{ type: "text", text: "<tool" }, search], "stop");
  expect(types.filter((type) => /^(text-start|tool-call)/.test(type))).toEqual([
    "text-start",
    "tool-call",
  ]);
});

test("a stream has no block of text where all of that was a call", async () => {
  const { ran, types } = await afterParts(streamText, [WRITTEN], "stop");
  expect([ran, types.filter((type) => type.startsWith("text-"))]).toEqual([["ls"], []]);
});

test("the result of a call that was approved is recorded", async () => {
  const inputSchema = jsonSchema({ properties: { path: { type: "string" } } });
  const tools = { remove: tool({ inputSchema, needsApproval: true, execute: () => "gone" }) };
  const { model } = await endpoint([step("remove", { path: "a" })]);
  const results = [];
  const recorder = { record() {}, recordResult: (_call, succeeded) => results.push(succeeded) };
  const generate = withToolmend(generateText, { recorder });
  const messages = [{ role: "user", content: "go" }];
  const [asked] = (await generate({ model, tools, messages })).response.messages;
  const { approvalId } = asked.content.find(({ type }) => type === "tool-approval-request");
  const content = [{ type: "tool-approval-response", approvalId, approved: true }];
  await generate({ model, tools, messages: [...messages, asked, { role: "tool", content }] });
  expect(results).toEqual([true]);
});

test("white space after a cut-off call does not make it whole", async () => {
  const input = '{"command":"rm -r /tm"}';
  const model = {
    specificationVersion: "v3",
    provider: "mock",
    modelId: "glm",
    doGenerate: async () => ({
      content: [
        { type: "tool-call", toolCallId: "1", toolName: "run_bash", input },
        { type: "text", text: "\n" },
      ],
      finishReason: { raw: "length", unified: "length" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    }),
  };
  const ran = [];
  const tools = asToolSet([{ ...toolNamed("run_bash"), run: (sent) => ran.push(sent) }]);
  const generate = withToolmend(generateText, { recorder: quiet });
  const { content } = await generate({ model, tools, prompt: "go" });
  expect(ran).toEqual([]);
  expect(String(content.find(({ type }) => type === "tool-error").error)).toContain("cut off");
});

test.each([
  ["generateText", generateText],
  ["streamText", streamText],
])("%s records what followed each call", async (_name, loop) => {
  const inputSchema = jsonSchema(toolNamed("run_bash").inputSchema);
  const failIf = ({ command }) => {
    if (command === "false") throw new Error("It failed.");
  };
  const tools = {
    plain: tool({ inputSchema, execute: async (input) => failIf(input) }),
    streaming: tool({
      inputSchema,
      async *execute(input) {
        yield "started";
        failIf(input);
      },
    }),
  };
  const served = await endpoint([
    { ...step("plain", { command: "true" }), before: [step("plain", {})] },
    ...Object.keys(tools).flatMap((name) =>
      ["true", "false"].map((command) => step(name, { command, timeout_ms: null })),
    ),
    step("plain", {}),
  ]);
  const run = createRecorder({ runsFolder: scratch().root });
  await onAiSdk(loop, served, tools, { recorder: run.worker({ agentId: "a" }) });
  const { ends, sequels } = await followed(run.folder);
  run.finish();
  const results = ["then succeeded", "then failed"];
  expect(ends).toEqual(["recovered", ...results, ...results, "abandoned"]);
  expect(sequels[0].end).toMatchObject({
    turns: 1,
    tokens: expect.any(Number),
    next: { place: { line: 2 } },
  });
});
