import { describe, expect, test } from "vitest";
import {
  anthropic,
  bedrock,
  createDispatcher,
  createRecorder,
  gemini,
  openaiChat,
  openaiResponses,
} from "../../src/live";
import { gradeOf } from "../bench/peers/replies.mjs";
import { toolmend } from "../bench/peers/toolmend.mjs";
import { CASES, readJsonLines } from "../support/cases";
import { quiet } from "../support/loops";
import { lines, scratch } from "../support/scratch";
import { chatChunk, chatReply, RUN_BASH } from "../support/shapes";

const LATEST = { profile: "latest" };
const CALL = '<tool_call>\n{"name": "run_bash", "arguments": {"command": "ls"}}\n</tool_call>';

describe("replies from public bug reports", () => {
  const cases = readJsonLines(CASES, "replies.jsonl");
  async function graded(settings) {
    const results = await toolmend(settings)(cases);
    const ids = (grade) =>
      cases
        .filter((replyCase, at) => gradeOf(replyCase, results[at]) === grade)
        .map(({ id }) => id);
    return { rescued: ids("right").length, wrong: ids("wrong"), lost: ids("lost") };
  }

  test("none runs wrong, and none is lost in silence", async () => {
    expect(await graded(LATEST)).toEqual({ rescued: 17, wrong: [], lost: [] });
  });

  test("with trailing calls more are rescued, and an example that ends a reply runs", async () => {
    expect(await graded({ ...LATEST, textCalls: "trailing" })).toEqual({
      rescued: 21,
      wrong: ["quote-example-ends-the-reply"],
      lost: [],
    });
  });

  test.each(["alone", "trailing"])(
    "check gives what the dispatcher runs, with textCalls %s",
    async (textCalls) => {
      const settings = { ...LATEST, textCalls };
      const logs = cases.map(({ id, tools, request, reply, chunks }) => [
        `${id}.jsonl`,
        lines(
          { model: "m", messages: [], tools: openaiChat.definitions(tools), ...request },
          ...(chunks ?? [reply]),
        ),
      ]);
      const { calls } = scratch({ "toolmend.json": settings, ...Object.fromEntries(logs) }).json(
        "check",
      );
      const checked = cases.map(({ id }) => {
        const found = calls.filter(({ file }) => file === `${id}.jsonl`);
        const ran = found.flatMap(({ tool, input }) => (input ? [{ name: tool, input }] : []));
        return [
          id,
          ran.length > 0
            ? { is: "calls", calls: ran }
            : { is: found.length > 0 ? "refusal" : "silence" },
        ];
      });
      const live = await toolmend(settings)(cases);
      expect(checked).toEqual(cases.map(({ id }, at) => [id, live[at]]));
    },
  );
});

describe("a name that is not on offer", () => {
  async function called(name, names, settings = LATEST, sent = '{"command":"ls"}') {
    const seen = [];
    const dispatch = createDispatcher({
      ...settings,
      recorder: quiet,
      tools: names.map((toolName) => ({ ...RUN_BASH, name: toolName, run: () => toolName })),
      hooks: [({ call }) => void seen.push(call.name)],
      gate: ({ call }) => seen.push(call.name) > 0,
    });
    const { isError, content } = await dispatch({ name, arguments: sent });
    expect(seen).toEqual(isError ? [] : [content, content]);
    return isError ? undefined : content;
  }

  test.each([
    " run_bash\n",
    "functions.run_bash:0",
    "run_bash<|channel|>commentary",
    "run_bash</arg_value>",
    "run_bashrun_bash",
    "RunBash",
    "run-bash",
    "functions.Run_Bash",
  ])("%j is resolved by default, before the hooks and the gate", async (name) => {
    expect(await called(name, ["run_bash", "bash"])).toBe("run_bash");
    expect(await called(name, ["run_bash"], { profile: "standard" })).toBeUndefined();
  });

  test.each([
    ["run_bas", ["run_bash"]],
    ["bash", ["mcp__shell__bash"]],
    ["admin.run_bash", ["run_bash"]],
    ["RUNBASH", ["run_bash", "run-bash"]],
    ["functions.run_bash:0", ["run_bash", "run_bash:0"]],
  ])("%j is not resolved among %j", async (name, names) => {
    expect(await called(name, names)).toBeUndefined();
  });

  test("is not resolved by its case if a field is unknown", async () => {
    expect(
      await called("RunBash", ["run_bash"], LATEST, '{"command":"ls","cwd":"/"}'),
    ).toBeUndefined();
  });

  test("follows an alias in every profile, unless a tool has that name", async () => {
    const settings = { aliases: { tools: { shell: "run_bash" } } };
    expect(await called("shell", ["run_bash"], settings)).toBe("run_bash");
    expect(await called("shell", ["run_bash", "shell"], settings)).toBe("shell");
    expect(await called("shell", ["grep"], settings)).toBeUndefined();
  });
});

test.each([
  [
    "a new name at the same index",
    [
      ["a", '{"n":1}'],
      ["b", '{"n":2}'],
    ],
    [
      ["a", '{"n":1}'],
      ["b", '{"n":2}'],
    ],
  ],
  [
    "the same name after whole arguments",
    [
      ["a", '{"n":1}'],
      ["a", '{"n":2}'],
    ],
    [
      ["a", '{"n":1}'],
      ["a", '{"n":2}'],
    ],
  ],
  [
    "the name in every delta",
    [
      ["a", '{"n":'],
      ["a", '{"m":1}'],
      ["a", "}"],
      ["a", ""],
    ],
    [["a", '{"n":{"m":1}}']],
  ],
  [
    "all the text so far in each delta",
    [
      ["a", '{"n'],
      ["", '{"n":1'],
      ["", '{"n":12}'],
    ],
    [["a", '{"n":12}']],
  ],
  [
    "deltas that only look cumulative",
    [
      ["a", '{"n":'],
      ["", '{"n":1}}'],
    ],
    [["a", '{"n":{"n":1}}']],
  ],
])("a stream with %s", (_name, parts, expected) => {
  const chunks = parts.map(([name, sent], at) =>
    chatChunk(
      { index: 0, function: { name, arguments: sent } },
      at === parts.length - 1 ? "tool_calls" : null,
    ),
  );
  expect(openaiChat.calls(chunks).map((call) => [call.name, call.arguments])).toEqual(expected);
});

const request = (provider, rest) => ({
  model: "m",
  messages: [],
  tools: provider.definitions([RUN_BASH]),
  ...rest,
});
const chatText = (content, finish_reason = "stop") => ({
  object: "chat.completion",
  choices: [{ index: 0, message: { role: "assistant", content }, finish_reason }],
});

describe.each([
  [
    "Chat",
    openaiChat,
    request(openaiChat),
    chatText,
    (turn) => ({ choices: [{ message: turn[0], finish_reason: "tool_calls" }] }),
  ],
  [
    "Responses",
    openaiResponses,
    { model: "m", input: [], tools: openaiResponses.definitions([RUN_BASH]) },
    (text) => ({
      object: "response",
      status: "completed",
      output: [{ type: "message", role: "assistant", content: [{ type: "output_text", text }] }],
    }),
    (output) => ({ object: "response", output }),
  ],
  [
    "Anthropic",
    anthropic,
    request(anthropic),
    (text) => ({
      type: "message",
      role: "assistant",
      stop_reason: "end_turn",
      content: [{ type: "text", text }],
    }),
    ([message]) => ({ ...message, stop_reason: "tool_use" }),
  ],
  [
    "Bedrock",
    bedrock,
    { modelId: "m", messages: [], toolConfig: { tools: bedrock.definitions([RUN_BASH]) } },
    (text) => ({
      stopReason: "end_turn",
      output: { message: { role: "assistant", content: [{ text }] } },
    }),
    ([message]) => ({ stopReason: "tool_use", output: { message } }),
  ],
  [
    "Gemini",
    gemini,
    { model: "m", contents: [], config: { tools: gemini.definitions([RUN_BASH]) } },
    (text) => ({
      candidates: [{ finishReason: "STOP", content: { role: "model", parts: [{ text }] } }],
    }),
    ([content]) => ({ candidates: [{ finishReason: "STOP", content }] }),
  ],
])("a call in the text of %s", (_name, provider, asked, replyWith, asReply) => {
  const dispatch = createDispatcher({
    ...LATEST,
    recorder: quiet,
    tools: [{ ...RUN_BASH, run: ({ command }) => `ran ${command}` }],
  });

  test("runs, and the history holds it as a call that its result answers", async () => {
    const { calls, turn } = provider.read(asked, replyWith(CALL), LATEST);
    const result = await dispatch(calls[0]);
    expect([calls.length, result.content]).toEqual([1, "ran ls"]);
    expect(provider.calls(asReply(turn))).toMatchObject([{ id: result.id, name: "run_bash" }]);
    expect(JSON.stringify(turn)).not.toContain("<tool_call>");
    expect(JSON.stringify(provider.answers([result]))).toContain(result.id);
  });

  test("after prose is refused in a user's message, and the history keeps the text", async () => {
    const { calls, turn } = provider.read(asked, replyWith(`Like so:\n${CALL}`), LATEST);
    const result = await dispatch(calls[0]);
    expect(result.content).toMatch(/^Error: no tool was run.*\n.*send the call alone/);
    expect(provider.calls(asReply(turn))).toEqual([]);
    expect(JSON.stringify(turn)).toContain("Like so");
    const answers = provider.answers([result]);
    expect(answers).toMatchObject([{ role: "user" }]);
    expect(JSON.stringify(answers)).not.toMatch(/tool_result|toolResult|functionResponse/);
  });

  test("that stands alone under a made-up name is told to change the name", async () => {
    const { calls } = provider.read(
      asked,
      replyWith(CALL.replace("run_bash", "rename_file")),
      LATEST,
    );
    const { content } = await dispatch(calls[0]);
    expect(content).toMatch(/\nAvailable tools: run_bash\.\n.*one of these by its exact name/);
    expect(content).not.toContain("code fence");
  });

  test("is left alone under the standard profile, or if no tools are offered", () => {
    expect(provider.read(asked, replyWith(CALL), { profile: "standard" }).calls).toEqual([]);
    expect(provider.read({ model: "m", messages: [] }, replyWith(CALL), LATEST).calls).toEqual([]);
    expect(provider.calls(replyWith(CALL))).toEqual([]);
  });
});

test("nothing is recovered from a reply that was cut off, or against the request's tool_choice", () => {
  const read = (rest, finish) =>
    openaiChat.read(request(openaiChat, rest), chatText(CALL, finish), LATEST).calls;
  expect(read({}, "length")).toMatchObject([{ inText: "broken", cutOff: "token-limit" }]);
  expect(read({ tool_choice: "none" })).toEqual([]);
  expect(read({ tool_choice: { type: "function", function: { name: "grep" } } })).toMatchObject([
    { inText: "not-offered" },
  ]);
});

test("a turn holds only arguments that parse, and what else the API wants back", () => {
  const reply = chatReply('{"command":"l', "length");
  reply.choices[0].message.reasoning_content = "Hm.";
  expect(openaiChat.read(request(openaiChat), reply).turn).toMatchObject([
    {
      reasoning_content: "Hm.",
      tool_calls: [{ id: "1", function: { name: "run_bash", arguments: "{}" } }],
    },
  ]);
  expect(reply.choices[0].message.tool_calls[0].function.arguments).toBe('{"command":"l');

  const events = [
    { type: "message_start", message: { role: "assistant", content: [] } },
    { type: "content_block_start", index: 0, content_block: { type: "thinking", thinking: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "thinking_delta", thinking: "Hm." } },
    { type: "content_block_delta", index: 0, delta: { type: "signature_delta", signature: "s" } },
    {
      type: "content_block_start",
      index: 1,
      content_block: { type: "tool_use", id: "t", name: "run_bash", input: {} },
    },
    {
      type: "content_block_delta",
      index: 1,
      delta: { type: "input_json_delta", partial_json: '{"command":"ls"}' },
    },
    { type: "message_delta", delta: { stop_reason: "tool_use" } },
  ];
  expect(anthropic.read(request(anthropic), events).turn[0].content).toEqual([
    { type: "thinking", thinking: "Hm.", signature: "s" },
    { type: "tool_use", id: "t", name: "run_bash", input: { command: "ls" } },
  ]);
});

test("a recorded run and an import give each whole-reply verdict as it was live", async () => {
  const replies = [
    chatText(CALL),
    chatText(`So:\n${CALL}`),
    chatReply('{"command":"ls"}', "tool_calls", "functions.run_bash"),
    chatReply('{"cmd":"ls"}', "tool_calls", "shell"),
  ];
  const settings = {
    ...LATEST,
    aliases: { tools: { shell: "run_bash" }, fields: { run_bash: { cmd: "command" } } },
  };
  const folder = scratch({
    "logs/toolmend.json": settings,
    "logs/a.jsonl": lines(
      ...replies.flatMap((reply, at) => [request(openaiChat), { ...reply, id: `r${at}` }]),
    ),
  });
  const run = createRecorder({ runsFolder: folder.path("live"), capture: true });
  const dispatch = createDispatcher({
    ...settings,
    tools: [{ ...RUN_BASH, run() {} }],
    recorder: run.worker({ step: "s", agentId: "a", model: "m" }),
  });
  for (const reply of replies)
    await dispatch(openaiChat.read(request(openaiChat), reply, settings).calls[0]);
  run.finish();
  const imported = folder.json("import", "logs/a.jsonl", "--out", "imported").folder;
  for (const path of ["logs/a.jsonl", `${run.folder}/events.jsonl`, `${imported}/events.jsonl`]) {
    const verdicts = folder
      .json("check", path)
      .calls.map(({ tool, reason, repairs }) => [
        tool,
        reason ?? repairs.map(({ kind }) => kind).join(),
      ]);
    expect(verdicts, path).toEqual([
      ["run_bash", "text-call"],
      ["run_bash", "call-in-text"],
      ["run_bash", "tool-name-markup"],
      ["run_bash", "tool-alias,field-alias"],
    ]);
  }
});
