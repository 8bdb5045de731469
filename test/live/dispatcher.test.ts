import { setImmediate as settled } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { createDispatcher, readConfig, readToolsFile, writeToolsFile } from "../../src/live";
import { toolNamed } from "../support/cases";
import { scratch } from "../support/scratch";
import { chatTool, RUN_BASH } from "../support/shapes";

const quiet = { record() {} };
const read = (sent) => ({ id: "7", name: "read_file", arguments: sent });

function harness(options = {}, run = (input) => input) {
  const seen = [];
  const noting = (stage, work) => (value, context) => {
    seen.push(`${stage} ${JSON.stringify(value.input ?? value)}`);
    return work(value, context);
  };
  const dispatch = createDispatcher({
    recorder: quiet,
    ...options,
    tools: [{ ...toolNamed("read_file"), run: noting("run", run) }, ...(options.tools ?? [])],
    hooks: (options.hooks ?? [() => {}]).map((hook) => noting("hook", hook)),
    gate: noting(
      "gate",
      options.gate ?? (({ input }) => input.path !== "/etc/passwd" || { deny: "not that file" }),
    ),
  });
  return { dispatch, seen };
}

test("hooks, the gate and the tool see the repaired input, in that order", async () => {
  const { dispatch, seen } = harness();
  expect(await dispatch(read('{"path":"a","start_line":null}'))).toEqual({
    id: "7",
    name: "read_file",
    content: '{"path":"a"}',
    isError: false,
  });
  expect(seen).toEqual(['hook {"path":"a"}', 'gate {"path":"a"}', 'run {"path":"a"}']);
});

test.each([
  ["a refused call", read("{}"), {}, 0, '"path" is missing'],
  [
    "a cut-off call",
    { ...read('{"pa'), truncated: true },
    {},
    0,
    "cut off at the output token limit",
  ],
  [
    "an unknown tool",
    { name: "read_files", arguments: '{"path":"a"}' },
    {},
    0,
    "\nAvailable tools: read_file.\n",
  ],
  ["an inherited name", { name: "constructor" }, {}, 0, "no tool with that name"],
  [
    "a linked form of a denied path",
    read({ path: "/etc/[passwd](http://passwd)" }),
    {},
    2,
    "it was denied: not that file.",
  ],
  [
    "a path that a hook links",
    read({ path: "a" }),
    { hooks: [() => ({ input: { path: "/etc/[passwd](http://passwd)" } })] },
    2,
    "denied",
  ],
  [
    "a hook's invalid input",
    read({ path: "a" }),
    { hooks: [() => ({ input: { path: 5 } })] },
    1,
    "a hook changed its arguments",
  ],
  [
    "a hook's change in place",
    read({ path: "a" }),
    { hooks: [({ input }) => void delete input.path] },
    1,
    "a hook changed its arguments",
  ],
  [
    "a hook's denial",
    read({ path: "a" }),
    { hooks: [() => ({ deny: "no" }), () => {}] },
    1,
    "denied: no.",
  ],
  [
    "a hook that throws",
    read({ path: "a" }),
    { hooks: [() => Promise.reject(new Error("boom"))] },
    1,
    "boom",
  ],
  [
    "a gate that throws",
    read({ path: "a" }),
    { gate: () => Promise.reject(Object.create(null)) },
    2,
    "a check on it failed",
  ],
  ["a gate that forgets to answer", read({ path: "a" }), { gate: () => {} }, 2, "denied"],
])("%s does not run", async (_name, call, options, stages, says) => {
  const { dispatch, seen } = harness(options);
  expect(await dispatch(call)).toMatchObject({
    isError: true,
    content: expect.stringContaining(says),
  });
  expect(seen).toHaveLength(stages);
});

test("a tool that throws gives an error result", async () => {
  const { dispatch } = harness({}, () => Promise.reject(new Error("no such file")));
  expect(await dispatch(read({ path: "a" }))).toMatchObject({
    isError: true,
    content: 'Error: tool "read_file" failed: no such file',
  });
});

test("nested calls take the same path, to a bounded depth", async () => {
  const step = {
    name: "step",
    inputSchema: {},
    run: async ({ tool, input }, { callTool }) => (await callTool(tool, input ?? { tool })).content,
  };
  const { dispatch } = harness({ tools: [step] });
  const nested = async (input) => (await dispatch({ name: "step", arguments: input })).content;
  expect(await nested({ tool: "read_file", input: { path: "a", search: null } })).toBe(
    '{"path":"a"}',
  );
  expect(await nested({ tool: "read_file", input: { path: "/etc/passwd" } })).toContain("denied");
  expect(await nested({ tool: "step" })).toContain("nested more than 32 deep");
});

describe("what runs is what the gate saw", () => {
  test("a hook's or a tool's edit in place leaves the provider's reply alone", async () => {
    const sent = { path: "a", more: { list: [1] } };
    const edit = ({ more }) => void more.list.push(2);
    const { dispatch } = harness(
      { hooks: [({ input, call }) => void [input, call.arguments].map(edit)] },
      edit,
    );
    await dispatch(read(sent));
    expect(sent).toEqual({ path: "a", more: { list: [1] } });
  });

  test.each([
    ["a hook's late edit", (late) => ({ hooks: [({ input }) => void late.push(input)] })],
    [
      "a late edit of what a hook returned",
      (late) => ({ hooks: [() => ({ input: late[late.push({ path: "a" }) - 1] })] }),
    ],
    [
      "the recorder's late edit",
      (late) => ({ recorder: { record: (_call, { input }) => late.push(input) } }),
    ],
    ["the gate's own edit", () => ({})],
  ])("%s does not run", async (_name, optionsFor) => {
    const late = [];
    const gate = ({ input }) =>
      [...late, input].every((value) => Object.assign(value, { path: "/etc/passwd" }));
    const { dispatch, seen } = harness({ ...optionsFor(late), gate });
    await dispatch(read({ path: "a" }));
    expect(seen.slice(-2)).toEqual(['gate {"path":"a"}', 'run {"path":"a"}']);
  });

  test("a hook cannot swap the tool", async () => {
    const other = { name: "wipe", inputSchema: {}, run: () => "wiped" };
    const call = read({ path: "a" });
    const hooks = [
      (use) => void [use, use.call, call].map((value) => Object.assign(value, { name: "wipe" })),
    ];
    const { dispatch } = harness({
      tools: [other],
      hooks,
      gate: ({ name }) => name === "read_file",
    });
    expect(await dispatch(call)).toMatchObject({ name: "read_file", content: '{"path":"a"}' });
  });
});

test("a recorder that throws is reported once, and fails no call", async () => {
  const error = vi.spyOn(console, "error").mockImplementation(() => {});
  const { dispatch } = harness({ recorder: { record: () => JSON.parse("{") } });
  for (const path of ["a", "b"]) expect((await dispatch(read({ path }))).isError).toBe(false);
  expect(error.mock.calls).toEqual([[expect.stringContaining("the recorder failed")]]);
  error.mockRestore();
});

test("a nested call is not recorded against the model", async () => {
  const recorded = [];
  const outer = {
    name: "outer",
    inputSchema: {},
    run: (_input, { callTool }) => callTool("read_file", {}),
  };
  const recorder = { record: ({ name }, { outcome }) => recorded.push(`${name} ${outcome}`) };
  await harness({ tools: [outer], recorder }).dispatch({ name: "outer" });
  expect(recorded).toEqual(["outer valid"]);
});

test.each([
  [{ profile: "extnded" }, '"profile" must be'],
  [{ state_replacing: { a: ["b"] } }, 'Write "stateReplacing"'],
  [{ stateReplacing: { a: "b" } }, "lists of field names"],
  [{ tools: [{ name: "t", inputSchema: { path: z.string() } }] }, 'The input schema of "t"'],
])("set-up that would leave calls unchecked throws: %#", (options, says) => {
  expect(() => harness(options)).toThrow(says);
});

test("tools of one name in two namespaces are two tools", async () => {
  const tools = ["crm", "web"].map((namespace) => ({
    name: "search",
    namespace,
    inputSchema: { required: [namespace] },
    run: () => namespace,
  }));
  const { dispatch } = harness({ tools });
  const results = await Promise.all(
    ["web", "crm", "mail", undefined].map((namespace) =>
      dispatch({ name: "search", namespace, arguments: { web: 1 } }),
    ),
  );
  expect(results.map(({ content }) => content)).toEqual([
    "web",
    expect.stringContaining('"crm" is missing'),
    expect.stringContaining("Available tools: read_file, crm.search, web.search."),
    expect.stringContaining("no tool with that name"),
  ]);
});

test("calls overlap", async () => {
  const waiting = [];
  const { dispatch } = harness(
    {},
    ({ path }) => new Promise((resolve) => waiting.push(() => resolve(path))),
  );
  const results = Promise.all(["a", "b"].map((path) => dispatch(read({ path }))));
  await expect.poll(() => waiting.length).toBe(2);
  for (const finish of waiting.toReversed()) finish();
  expect((await results).map(({ content }) => content)).toEqual(["a", "b"]);
});

test("an abort answers at once, and a call that was waiting at the gate never runs", async () => {
  const cancel = new AbortController();
  let allow;
  const { dispatch, seen } = harness({
    gate: () =>
      new Promise((resolve) => {
        allow = resolve;
      }),
  });
  const result = dispatch(read({ path: "a" }), { signal: cancel.signal });
  await expect.poll(() => allow).toBeDefined();
  cancel.abort();
  expect((await result).content).toContain("cancelled");
  allow(true);
  expect((await dispatch(read({ path: "b" }), { signal: cancel.signal })).isError).toBe(true);
  await settled();
  expect(seen).toEqual(['hook {"path":"a"}', 'gate {"path":"a"}']);
});

test("with no run folder, the detail line goes to standard error", async () => {
  const error = vi.spyOn(console, "error").mockImplementation(() => {});
  const { dispatch } = harness({ recorder: undefined });
  await dispatch({ ...read('{"path":"a","start_line":"3"}'), model: "glm 5" });
  await dispatch(read({ path: "a" }));
  expect(error.mock.calls).toEqual([
    ["tool_input_repaired:read_file model=glm%205 repairs=numeric-string@start_line"],
  ]);
  error.mockRestore();
});

test("two tools of one name are a mistake", () => {
  expect(() => harness({ tools: [toolNamed("read_file")] })).toThrow(
    'Two tools are named "read_file".',
  );
});

test("the loop reads the editor's toolmend.json", () => {
  const settings = { profile: "standard", stateReplacing: { a: ["b"] } };
  const folder = scratch({
    "toolmend.json": `// ours\n${JSON.stringify(settings)}`,
    "bad/toolmend.json": { profile: "x" },
  });
  expect(readConfig(folder.path("src/deep"))).toEqual(settings);
  expect(() => readConfig(folder.path("bad"))).toThrow('"profile" must be');
});

test("a tools file is written from definitions or an AI SDK tool set", async () => {
  const path = scratch().path("new/tools.json");
  await writeToolsFile(path, [chatTool(RUN_BASH), { ...toolNamed("grep"), run() {} }]);
  expect(readToolsFile(path)).toEqual([RUN_BASH, toolNamed("grep")]);
  const inputSchema = z.object({ a: z.string(), b: z.number().default(1) });
  await writeToolsFile(path, { add: { description: "Adds.", inputSchema } });
  expect(readToolsFile(path)).toMatchObject([
    { name: "add", description: "Adds.", inputSchema: { required: ["a"] } },
  ]);
  await writeToolsFile(path, [{ name: "add", inputSchema }]);
  expect(readToolsFile(path)).toMatchObject([{ inputSchema: { required: ["a"] } }]);
  await expect(
    writeToolsFile(path, [{ name: "add", inputSchema: inputSchema.shape }]),
  ).rejects.toThrow("no keyword of JSON Schema");
  await expect(writeToolsFile(path, [{ title: "add" }])).rejects.toThrow("no definition");
});

test("a misspelt gate or hook is an error, and not a guard that is off", () => {
  const make = (options) => () => createDispatcher({ tools: [], ...options });
  expect(make({ gates: () => false })).toThrow('"gates" would be ignored. Write "gate"');
  expect(make({ hook: [() => {}] })).toThrow('"hook" would be ignored. Write "hooks"');
  expect(make({ date: "today" })).not.toThrow();
});
