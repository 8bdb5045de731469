import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import Ajv from "ajv";
import { parse } from "jsonc-parser";
import MarkdownIt from "markdown-it";
import { describe, expect, test } from "vitest";
import { CASES, ROOT, readJson } from "../support/cases";
import { HOSTILE } from "../support/generators";
import { startClient } from "../support/languageClient";
import { lines, scratch } from "../support/scratch";
import { chatReply, chatRequest, RUN_BASH } from "../support/shapes";

const START = { line: 0, character: 1 };
const uriOf = (path) => pathToFileURL(path).href;

test.each([
  [
    "inside a list sent as a string",
    "edits",
    JSON.stringify({ edits: JSON.stringify([{ n: "x" }]) }),
    String.raw`\\\"n\\\":\\\"x\\\"`,
  ],
  ["under another spelling", "renamed", '{"oldText":"a"}', String.raw`\"oldText\":\"a\"`],
  ["inside a wrapper", "edits", '{"input":{"edits":[{"n":true}]}}', String.raw`\"n\":true`],
  ["the last of a repeated key", "edits", '{"edits":[],"edits":5}', String.raw`\"edits\":5`],
  ["where JSON stops", "edits", '{"a":1 x}', "x}"],
])("a diagnostic is on the field: %s", async (_name, tool, sent, marked) => {
  const tools = [
    {
      name: "edits",
      inputSchema: {
        properties: {
          edits: {
            type: "array",
            items: { type: "object", properties: { n: { type: "integer" } } },
          },
        },
        required: ["edits"],
      },
    },
    { name: "renamed", inputSchema: { properties: { old_text: {} }, required: ["old_text"] } },
  ];
  const text = JSON.stringify({ tool, arguments: sent, profile: "extended" });
  const folder = scratch({ "tools.json": tools });
  const [{ range }] = (
    await (await startClient(folder.root)).open(folder.path("a.toolcall.json"), text)
  ).diagnostics();
  expect(text.slice(range.start.character, range.end.character)).toBe(marked);
});

test("an editor without the extension is offered only what the server can do", async () => {
  const folder = scratch({ "tools.json": [RUN_BASH] });
  const { ask } = await (await startClient(folder.root)).open(
    folder.path("a.toolcall.json"),
    '{"tool":"run_bash","arguments":"{}"}',
  );
  expect((await ask("codeAction", START)).map(({ title }) => title)).toEqual([
    "Create regression test",
    "Pin outcome",
  ]);
  expect((await ask("hover", START)).contents.value).not.toContain("command:");
});

test("diagnostics are capped, errors first, and say how many were left out", async () => {
  const folder = scratch({ "tools.json": [RUN_BASH] });
  const cases = [...Array(1200).fill({ command: "ls", timeout_ms: null }), {}].map((sent) => ({
    tool: "run_bash",
    arguments: sent,
  }));
  const shown = (
    await (await startClient(folder.root)).open(folder.write("a.toolcall.json", cases))
  ).diagnostics();
  expect([shown.length, shown[0].code, shown.at(-1).message]).toEqual([
    1000,
    "schema-mismatch",
    expect.stringMatching(/^202 more/),
  ]);
});

test("a change that alters no diagnostic sends none, since that would cancel a quick fix", async () => {
  const tools = (required) => JSON.stringify([{ name: "t", inputSchema: { required } }]);
  const folder = scratch({
    "tools.json": tools(["a"]),
    "a.toolcall.json": { tool: "t", arguments: "{}" },
  });
  const client = await startClient(folder.root);
  const fixture = await client.open(folder.path("a.toolcall.json"));
  const before = fixture.diagnostics();
  const toolsFile = await client.open(folder.path("tools.json"));
  await fixture.ask("hover", { line: 0, character: 0 });
  expect(fixture.diagnostics()).toBe(before);
  await toolsFile.change(tools([]));
  await expect.poll(fixture.diagnostics).toEqual([]);
});

test("hostile names and values stay text in a hover", async () => {
  const cases = HOSTILE.flatMap((text) => {
    const tool = { name: text, inputSchema: { properties: { [text]: { type: "array" } } } };
    return [
      { tool, arguments: { [text]: text, [`${text}!`]: 1 } },
      { tool, arguments: text },
      { tool: text, arguments: {}, expect: { outcome: "valid" } },
    ].map((testCase) => ({ ...testCase, model: text }));
  });
  const folder = scratch();
  const { ask } = await (await startClient(folder.root, { hasExtension: true })).open(
    folder.write("a.toolcall.jsonl", lines(...cases)),
  );
  for (const line of cases.keys()) {
    const html = new MarkdownIt({ html: true, linkify: true }).render(
      (await ask("hover", { line, character: 1 })).contents.value,
    );
    expect(html).not.toMatch(
      /<(?!\/?(p|strong|code|pre|ul|li|a)[ >])|<a href="(?!command:toolmend\.)/,
    );
  }
});

test("a saved fixture keeps the verdicts of its log, and probes start from a valid call", async () => {
  const other = {
    ...chatRequest(),
    tools: [{ name: "run_bash", input_schema: { required: ["cmd"] } }],
  };
  const exchanges = [
    [chatRequest(), chatReply("{}")],
    [other, chatReply("{}")],
    [other, chatReply("{", "length")],
    [other, chatReply("{}", "stop", "../x")],
  ];
  const folder = scratch({
    "log.jsonl": lines(...exchanges.map(([request, response]) => ({ request, response }))),
  });
  const client = await startClient(folder.root);
  for (const _time of [1, 2]) {
    const saving = client.run("saveFixture", { uri: uriOf(folder.path("log.jsonl")) });
    (await client.question("No tools file"))("Copy the Schema");
    await saving;
  }
  const messages = (path) => folder.json("check", path).calls.map(({ message }) => message);
  expect(readdirSync(folder.path("test/toolmend"))).toEqual([
    "run_bash-schema-mismatch.toolcall.json",
  ]);
  expect(messages("test")).toEqual(messages("log.jsonl"));

  await client.run("probe", { uri: uriOf(join(CASES, "tools.json")), name: "multi_edit" });
  expect(
    folder
      .json("check", "test/toolmend/multi_edit-probe.toolcall.json")
      .calls.map(({ name, outcome }) => `${name}: ${outcome}`),
  ).toEqual([
    "a well-formed call: valid",
    "path: a path as a Markdown link: repaired",
    "edits: a list as a JSON string: repaired",
    "edits: an empty object as a placeholder: invalid",
    "edits: an empty string as a placeholder: invalid",
    "edits: a bare object for a list: invalid",
    "edits[0].replace_all: null for an optional field: repaired",
    "cut off at the token limit: invalid",
    "a template's leftovers on the name: repaired",
    "the name in another case: repaired",
    "left in the text as JSON: repaired",
    "left in the text as XML: repaired",
    "left in the text after prose: invalid",
  ]);
});

test("the contributed JSON Schema accepts every fixture here, and rejects a bad pin", () => {
  const validate = new Ajv({ strict: false }).compile(
    readJson(ROOT, "media/schemas/fixture.schema.json"),
  );
  for (const folder of [CASES, join(ROOT, "examples/fixtures")]) {
    for (const name of readdirSync(folder).filter((file) => file.endsWith(".toolcall.json"))) {
      expect(validate(parse(readFileSync(join(folder, name), "utf8"))), name).toBe(true);
    }
  }
  expect(validate({ tool: "a", arguments: "", expect: { outcome: "fine" } })).toBe(false);
});

describe("regression tests", () => {
  const cases = [
    { tool: "run_bash", arguments: '{"command":"ls","timeout_ms":null}' },
    { tool: "run_bash", arguments: {} },
    { tool: "run_bash", arguments: '{"command":"ls","__proto__":{"a":-0},"n":1e300}' },
    { tool: "bash", arguments: "{}", toolNames: ["run_bash", "grep"] },
    ...HOSTILE.map((text) => ({
      name: text,
      tool: { name: text, inputSchema: { required: [text] } },
      arguments: text,
      truncated: true,
    })),
  ];

  async function generate(manifest) {
    const folder = scratch({
      "package.json": manifest,
      "tools.json": `// Ours\n${JSON.stringify([RUN_BASH])}`,
      "my fixtures/a b.toolcall.jsonl": lines(...cases),
    });
    const client = await startClient(folder.root);
    const uri = uriOf(folder.path("my fixtures/a b.toolcall.jsonl"));
    await client.run("createTests", { uri, position: START });
    expect(client.messages).toEqual([expect.stringContaining("need the toolmend library")]);
    folder.link("toolmend");
    await client.run("createTests", { uri });
    await client.run("createTests", { uri });
    expect(client.messages.slice(1)).toEqual([
      expect.stringMatching(/^Added 11 tests .* Run with: (npx|node) /),
      expect.stringContaining("already has these tests"),
    ]);
    return { folder, client, uri, file: client.shown[0].pathname.replace(/.*\/test\//, "test/") };
  }

  const vitest = [join(ROOT, "node_modules/vitest/vitest.mjs"), "run"];
  const jest = [join(ROOT, "node_modules/jest/bin/jest.js"), "--watchman=false"];
  test.each([
    [
      "Vitest with TypeScript",
      { devDependencies: { vitest: "4", typescript: "7" } },
      ".ts",
      vitest,
    ],
    ["Vitest", { type: "module", devDependencies: { vitest: "4" } }, ".js", vitest],
    [
      "Jest",
      { scripts: { test: "jest" }, devDependencies: { jest: "^30.0.0", vitest: "4" } },
      ".js",
      jest,
    ],
    [
      "Jest in an ES module",
      { type: "module", devDependencies: { jest: "^30.0.0" } },
      ".cjs",
      jest,
    ],
    ["node:test", {}, ".mjs", ["--test-reporter=tap", "test/toolmend/a-b.test.mjs"]],
  ])(
    "in %s pass as generated, and fail when the schema changes",
    async (_name, manifest, extension, runner) => {
      const { folder, file } = await generate(manifest);
      folder.link("vitest");
      expect(file).toBe(`test/toolmend/a-b.test${extension}`);
      const run = () => {
        const { status, stdout, stderr } = folder.node(runner);
        return `${status} ${stdout}${stderr}`;
      };
      expect(run()).toMatch(/^0 .*(12 passed|# pass 12)/s);
      folder.write("tools.json", [
        { name: "run_bash", inputSchema: { properties: { command: {} } } },
      ]);
      expect(run()).toMatch(/^1 .*(2 failed|# fail 2)/s);
    },
  );

  test("reach a harness's own layer through the adapter, which is never written again", async () => {
    const { folder, client, uri, file } = await generate({ type: "module" });
    const layer = (repairs) => `import { prepareToolInput } from "toolmend";
      export function vet({ schema, toolName, json, hitLimit }) {
        const result = prepareToolInput({ name: toolName, inputSchema: schema }, json, { truncated: hitLimit });
        return result.input ? { ok: result.input, fixes: ${repairs} } : { error: [result.reason, result.message] };
      }`;
    const adapter = folder.read("test/toolmend/adapter.js").replace(
      /export function prepare\(.*?\n}\n/s,
      `import { vet } from "../../layer.js";
      export function prepare(tool, sent, { truncated }) {
        const json = typeof sent === "string" ? sent : JSON.stringify(sent);
        const { ok, fixes, error } = vet({ schema: tool.inputSchema, toolName: tool.name, json, hitLimit: truncated });
        if (error) return { outcome: "invalid", reason: error[0], message: error[1] };
        return fixes ? { outcome: "repaired", input: ok, repairs: fixes } : { outcome: "valid", input: ok };
      }\n`,
    );
    folder.write("test/toolmend/adapter.js", adapter);
    await client.run("createTests", { uri });
    expect(folder.read("test/toolmend/adapter.js")).toBe(adapter);
    folder.write("layer.js", layer("result.repairs"));
    expect(folder.node(["--test-reporter=tap", file]).stdout).toContain("# pass 12\n# fail 0");
    folder.write("layer.js", layer("undefined"));
    expect(folder.node(["--test-reporter=tap", file]).stdout).toContain("# pass 11\n# fail 1");
  });
});
