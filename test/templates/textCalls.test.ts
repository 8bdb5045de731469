import { describe, expect, test } from "vitest";
import { CALL_MARKUP, CallTextStream, readTextCalls } from "../../src/formats/templates/textCalls";
import { callsOf, offer, RENDER } from "./render";

const string = { type: "string" };
const tools = offer({
  bash: { properties: { command: string, timeout: { type: "integer" } }, required: ["command"] },
  write: { properties: { path: string, content: string }, required: ["path", "content"] },
});
const read = (text) => readTextCalls(text, tools);
const LS = [{ name: "bash", input: { command: "ls" } }];
const CALL = RENDER.Hermes(LS);

describe.each(Object.entries(RENDER))("where a call stands: %s", (_name, render) => {
  const call = render(LS);
  const calls = (afterProse, inThinking) => ({ is: "calls", afterProse, inThinking });

  test.each([
    ["alone", `\n${call}\n`, calls(false, false)],
    ["after thinking that drafts it", `<think>\n${call}\nYes.</think>${call}`, calls(false, false)],
    ["after prose and a fence", `See:\n\`\`\`\nx\n\`\`\`\n${call}`, calls(true, false)],
    ["at the end of thinking", `<think>So.\n${call}</think>\n`, calls(false, true)],
    ["in thinking that never ends", `<think>So.\n${call}`, calls(false, true)],
    ["in thinking before an answer", `<think>${call}</think>No need.`, { is: "none" }],
    ["in the middle of prose", `It writes\n${call}\nand waits.`, { is: "none" }],
    ["in a fence beside prose", `Like so:\n\`\`\`\`\n${call}\n\`\`\`\``, { is: "none" }],
    ["in a fence alone", `\`\`\`\`xml\n${call}\n\`\`\`\`\n`, { is: "broken", why: "fenced" }],
    ["after prose that follows another", `${call}\nThen:\n${call}`, { is: "broken" }],
  ])("%s", (_place, text, expected) => {
    expect(read(text)).toMatchObject(expected);
  });

  test("it is broken when it stops inside a value", () => {
    expect(read(call.slice(0, call.indexOf("ls", call.indexOf("command")) + 1)).is).toBe("broken");
  });
});

test.each([
  '{"name": "bash", "arguments": {"command": "ls"}}\n</tool_call>',
  `<tool_call>\n${CALL}\n</tool_call>`,
  '<tool_call>{"arguments": {"command": "ls"}, "name": "bash"}}</tool_call><|im_end|>',
  "<function=bash>\n<parameter=command>\nls\n</parameter>\n</parameter>\n</function>",
  "<function=bash>\n<parameter=command>\nls\n</function>\n</tool_call>",
  "bash<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>",
  "<tool_call>bash<tool_call>command</arg_key><arg_value>ls</arg_value></tool_call>",
  '<invoke name="bash"><parameter name="command">ls</parameter></invoke>',
  '<｜｜DSML｜｜invoke name="bash"><｜｜DSML｜｜parameter name="command" string="true">ls</｜｜DSML｜｜parameter></｜｜DSML｜｜invoke>',
  'functions.bash:0<|tool_call_argument_begin|>{"command":"ls"}<|tool_call_end|>',
  "<function=bash>\n<function=bash>\n<parameter=command>\n<parameter=command>\nls\n</parameter>\n</function>",
  'bash[ARGS]{"command":"ls"}',
  '[TOOL_CALLS]bash{"command":"ls"}',
  'call:bash{command:<|"|>ls<|"|>}<tool_call|>',
  '<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant to=functions.bash<|channel|>commentary json<|message|>{"command":"ls"}',
  "<think>Use <tool_call>:\n```\nopen</think>[bash(command='ls')]",
])("a slip in the markup leaves one reading: %j", (text) => {
  const result = read(text);
  expect([callsOf(result), result.afterProse]).toEqual([LS, false]);
});

test.each([
  ["broken", "I will look.\n<tool_call>"],
  ["broken", "<tool_call>no idea</tool_call>"],
  ["broken", `${CALL}\n</parameter>`],
  ["broken", '<function=bash>{"command":"ls"}<function>'],
  ["fenced", `${CALL}\n\`\`\``],
  ["other-syntax", '[TOOL_CALL]\n{tool => "bash"}\n[/TOOL_CALL]'],
  ["other-syntax", 'Let me look. functions.bash:0 {"command": "ls"}'],
  ["other-syntax", '{"name": "bash", "command": "ls"}'],
  ["other-syntax", '{"bash": {"command": "ls"}}'],
  ["other-syntax", "<bash>\n<command>ls</command>"],
  ["broken", '<|python_tag|>brave_search.call(query="gold")'],
  ["broken", `<tool_call>no idea</tool_call>${CALL}`],
  ["broken", `${CALL}\n<tool_call>\n{"name": "bash", "argu`],
  ["broken", '{"name":"bash","parameters>{"command":"ls"}}'],
  ["broken", '<tool_call>\nbash(command="ls")'],
  ["broken", "<|tool_call>call:bash{command:ls}<tool_call|>"],
  ["broken", 'assistantcommentary to=functions.bash json{"command":"ls"}'],
  ["broken", "<function=bash><parameter=command>ls<parameter=timeout>5</parameter></function>"],
  [
    "broken",
    "<function=bash><parameter=command>a</parameter><parameter=command>b</parameter></function>",
  ],
  ["broken", `<think>Try <function=bash><parameter=command> ls</think>${RENDER["Qwen XML"](LS)}`],
  ["broken", '<|channel|>final<|message|>{"name": "bash", "arguments": {"command": "ls"}}'],
  ["other-syntax", 'I will look.\n\nbash(command="ls")'],
  ["other-syntax", 'print(default_api.bash(command="ls"))'],
  ["other-syntax", '[Calling tool: bash({"command": "ls"})]'],
  ["other-syntax", '[Tool call: bash] {"command": "ls"}'],
  ["other-syntax", 'Looking. call:default_api:bash{command: "ls"}'],
  ["other-syntax", "Looking.\n<bash>\n<command>ls</command>\n</bash>"],
  ["other-syntax", '<tool_use><name>bash</name><input>{"command":"ls"}</input></tool_use>'],
  ["other-syntax", '<tools>\n{"name": "bash", "arguments": {"command": "ls"}}\n</tools>'],
  [
    "other-syntax",
    '<call_record tool="bash">\n<parameter name="command">ls</parameter>\n</call_record>',
  ],
  ["other-syntax", 'invoke name="bash">\nparameter name="command">lsparameter>\ninvoke>'],
  ["other-syntax", '{"tool": "bash", "args": {"command": "ls"}}'],
  ["other-syntax", '{"name": "bash", "input": {"command": "ls"}}'],
  ["other-syntax", '{"tool_calls": [{"function": {"name": "bash", "arguments": "{}"}}]}'],
  ["other-syntax", 'So I run {"name": "bash", "arguments": {"command": "ls"}}'],
  ["other-syntax", "Thought: look.\nAction: bash\nAction Input: ls"],
  ["other-syntax", "TOOL_NAME: bash\nBEGIN_ARG: command\nls\nEND_ARG"],
  ["fenced", 'I will look.\n```tool_code\nbash(command="ls")\n```'],
  ["fenced", `Here:\n\`\`\`sh\nls\n${CALL}`],
])("%s: %j", (why, text) => {
  expect(read(text)).toMatchObject({ is: "broken", why });
});

test.each([
  "",
  "Qwen wraps its calls in <tool_call> tags.",
  "The opener is `<tool_call>`",
  'Write `<tool_call>{"name": "bash", "arguments": {}}</tool_call>`',
  "Usage:\nbash [OPTIONS] [ARGS]",
  "I used bash (the shell)",
  '{"name": "Ada", "age": 36}',
  '{"name": "bash", "version": 5}',
  '{"name": "bash", "description": "Runs it", "parameters": {"properties": {}}}',
  '<service>\n<parameter name="port">80</parameter>\n</service>',
  "[print(x) for x in xs]",
  "```python\nprint(1)\n```",
  "<p>Done</p>",
  "Qwen has <tool_call> too.\n\nSee <b>this</b>",
  '<|python_tag|>{"message": "Hello"}',
])("no call: %j", (text) => {
  expect(read(text)).toEqual({ is: "none" });
});

test.each([
  [string, " 007\n", '" 007\\n"'],
  [{ type: "integer" }, "1834567890123456789", "1834567890123456789"],
  [{ type: "number" }, " 1.10 ", "1.10"],
  [{ type: "integer" }, "007", '"007"'],
  [{ type: "integer" }, "1.5", '"1.5"'],
  [{ type: "boolean" }, "True", "true"],
  [{ type: ["string", "null"] }, "null", "null"],
  [{ type: ["string", "number"] }, "42", "42"],
  [{ type: ["string", "number"] }, "1.10", '"1.10"'],
  [{ enum: ["1", 2] }, "1", '"1"'],
  [string, '{"a": 1}', '"{\\"a\\": 1}"'],
  [{ type: "array" }, "[1, 2", '"[1, 2"'],
  [{ additionalProperties: string }, "[1]", "[1]"],
])("a value of %j written as %j is %s", (schema, raw, json) => {
  const text = RENDER.Anthropic([{ name: "f", input: { a: raw } }]);
  const [call] = readTextCalls(text, offer({ f: { properties: { a: schema } } })).calls;
  expect([call.arguments, text.slice(...call.fieldSpans.get("a"))]).toEqual([`{"a":${json}}`, raw]);
});

test("a file of parameter tags stays one value", () => {
  const content = '<parameter name="a">1</parameter>\n<parameter name="b">2</parameter>';
  const sent = [{ name: "write", input: { content, path: "a.xml" } }];
  expect(callsOf(read(RENDER.Anthropic(sent)))).toEqual(sent);
});

test("JSON that needs repairs is handed over as written", () => {
  const [call] = read("[TOOL_CALLS]bash[ARGS]{'command': 'a}',}}").calls;
  expect(call.arguments).toBe("{'command': 'a}',}}");
});

test("with no tools, markup is still a call and a bare name is not", () => {
  const texts = [CALL, RENDER["Llama JSON"](LS), '{"name": "bash"}', RENDER["Llama list"](LS)];
  expect(texts.map((text) => readTextCalls(text, offer({})).is)).toEqual([
    "calls",
    "calls",
    "none",
    "none",
  ]);
});

test("the markup is found in JSON that escapes it, and not in other JSON", () => {
  const escaped = (text) =>
    JSON.stringify(text).replace(
      /[<>｜▁]/g,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
  for (const render of Object.values(RENDER)) expect(escaped(render(LS))).toMatch(CALL_MARKUP);
  expect('{"name": "app", "parameters": {"a": "<b>"}}').not.toMatch(CALL_MARKUP);
});

test("a stream holds only what may begin a call, and lets a quoted one go", () => {
  const stream = new CallTextStream(tools);
  expect(["It is ", "so. <tool", "s>, is "].map((piece) => stream.push(piece))).toEqual([
    6, 10, 22,
  ]);
  expect(stream.push(`${CALL}\n`)).toBe(22);
  expect(stream.push("is one, as you see.")).toBe(22 + CALL.length + 20);
});
