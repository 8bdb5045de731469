import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { applyEdits } from "../../src/json/edits";
import { startClient } from "../support/languageClient";
import { scratch } from "../support/scratch";

const uriOf = (path) => pathToFileURL(path).href;
const START = { line: 0, character: 1 };
const count = (type) => [{ name: "count", inputSchema: { properties: { n: { type } } } }];
const toolUse = (id, input) =>
  `  {"content":[{"type":"tool_use","id":"${id}","name":"count","input":${input}}]}\n`;

test.each([
  ['{|"pattern":"x"}', '{"all":,"pattern":"x"}', "all mode"],
  ['{"|"pattern":"x"}', '{"all":,"pattern":"x"}', "all mode"],
  ['{"a|"pattern":"x"}', '{"all":,"pattern":"x"}', "all mode"],
  ['{"a|""pattern":"x"}', '{"all":,"pattern":"x"}', "all mode"],
  ['{"pattern":"x",|}', '{"pattern":"x","all":}', "all mode"],
  ['{"pat|tern":"x","mode":1}', '{"all":"x","mode":1}', "all pattern"],
  ['{"all":|}', '{"all":true}', "true false"],
  ['{"all":fa|lse}', '{"all":true}', "true false"],
  ['{"mode":"a:|c"}', '{"mode":"a:b"}', '"a:b"'],
])("completing %s gives %s", async (typed, completed, labels) => {
  const properties = { all: { type: "boolean" }, pattern: {}, mode: { enum: ["a:b"] } };
  const folder = scratch({ "tools.json": [{ name: "grep", inputSchema: { properties } }] });
  const source = JSON.stringify({ tool: "grep", arguments: typed });
  const client = await startClient(folder.root);
  const { ask, text } = await client.open(folder.path("a.toolcall.json"), source.replace("|", ""));
  const items = await ask("completion", { line: 0, character: source.indexOf("|") });
  expect(items.map(({ label }) => label).join(" ")).toBe(labels);
  expect(JSON.parse(applyEdits(text(), [items[0].textEdit])).arguments).toBe(completed);
});

test("the last tools file that is picked wins, and the hover names it", async () => {
  const folder = scratch({ "one.json": count("integer"), "two.json": count("string") });
  const client = await startClient(folder.root);
  const { uri, ask } = await client.open(folder.write("log.jsonl", toolUse(1, '{"n":1}')));
  const hover = async () => (await ask("hover", { line: 0, character: 20 })).contents.value;
  await client.run("startToolsFile", { uri });
  for (const [name, heading] of [
    ["one.json", "Valid"],
    ["two.json", "Refused"],
    ["one.json", "Valid"],
  ]) {
    await client.run("useToolsFile", { uri, toolsFile: uriOf(folder.path(name)) });
    expect(await hover()).toMatch(new RegExp(`^\\*\\*${heading}.*defined in \`./${name}\``));
  }
  expect(JSON.parse(folder.read("toolmend.json")).tools).toHaveLength(3);
});

test("a pick that a fixture's own tools outrank is refused", async () => {
  const fixture = { tools: "./one.json", cases: [{ tool: "count", arguments: "" }] };
  const folder = scratch({ "one.json": count("integer"), "two.json": count("string") });
  const client = await startClient(folder.root);
  const uri = uriOf(folder.write("a.toolcall.json", fixture));
  const toolsFile = uriOf(folder.path("two.json"));
  expect(await client.run("useToolsFile", { uri, toolsFile })).toBe(false);
  expect(client.messages).toEqual([expect.stringContaining("two.json would not be used")]);
});

test.each(['[{"name": "count",, }]', '[{"name": "count", "inputShema": {}}]'])(
  "a tools.json with a typo is offered for correction, and a started one never hides it: %s",
  async (broken) => {
    const folder = scratch({ "tools.json": broken });
    const client = await startClient(folder.root);
    const fixture = folder.write("a.toolcall.json", '{"tool":"count","arguments":{"n":1}}');
    const { uri, ask } = await client.open(fixture);
    expect((await ask("codeAction", START)).map(({ title }) => title)).toEqual([
      "Open ./tools.json, which cannot be used",
    ]);
    await client.run("startToolsFile", { uri });
    folder.write("tools.json", count("integer"));
    expect(folder.json("check", fixture).calls[0].outcome).toBe("valid");
  },
);

const nested = (levels) =>
  levels === 0
    ? { type: "integer" }
    : { type: "object", properties: { in: nested(levels - 1) }, required: ["in"] };
const holding = (child) => ({ type: "object", properties: { child }, required: ["child"] });

test.each([
  ["deep fields", nested(12), "a well-formed call: valid"],
  ["a long list", holding({ items: nested(3), minItems: 12 }), "a well-formed call: valid"],
  ["a tree", holding({ type: "array", items: { $ref: "#" } }), "a well-formed call: valid"],
  ["a chain", holding({ anyOf: [{ $ref: "#" }, { type: "null" }] }), "a well-formed call: valid"],
  ["no end", holding({ $ref: "#" }), "a call to complete by hand: invalid"],
])("a new fixture for a tool of toolmend.json with %s", async (_name, inputSchema, result) => {
  const folder = scratch({
    "toolmend.json": { tools: "./api/defs.json", profile: "extended" },
    "api/defs.json": [{ name: "deep", inputSchema }],
  });
  const client = await startClient(folder.root);
  const {
    tools: [tool],
  } = await client.request("tools", { uris: [uriOf(folder.path("toolmend.json"))] });
  await client.run("newFixture", tool);
  const [{ name, outcome }] = folder.json("check", "test").calls;
  expect(`${name}: ${outcome}`).toBe(result);
});

test("a saved fixture keeps every digit, names its cases apart and copies no setting of the project", async () => {
  const ids = ["1234567890123456789", "1234567890123456788"];
  const folder = scratch({
    "tools.json": count("string"),
    "toolmend.json": { stateReplacing: { count: ["list"] } },
    "log.jsonl": ids.map((id) => toolUse(id, `{"n":1,"note":"${ids[0]}","id":${id}}`)).join(""),
  });
  const client = await startClient(folder.root);
  const uri = uriOf(folder.path("log.jsonl"));
  await client.run("saveFixture", { uri });
  await client.run("saveFixture", { uri, position: { line: 1, character: 0 } });
  const [all, single] = client.shown.map(({ pathname }) =>
    folder.read(pathname.slice(folder.root.length)),
  );
  expect([all, single].map((text) => text.match(/(?<="id": )\d+/g))).toEqual([ids, [ids[1]]]);
  expect(JSON.parse(all).cases.map(({ name }) => name)).toEqual([
    "count is refused: schema-mismatch (n)",
    "count is refused: schema-mismatch (n) #2",
  ]);
  expect(all).not.toMatch(/stateReplacing|profile/);
});
