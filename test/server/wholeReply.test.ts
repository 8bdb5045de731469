import { readdirSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { openaiChat } from "../../src/live";
import { CASES, readJsonLines } from "../support/cases";
import { startClient } from "../support/languageClient";
import { lines, scratch } from "../support/scratch";

const LOG = lines(
  ...readJsonLines(CASES, "replies.jsonl").flatMap(({ id, tools, request, reply, chunks }) => [
    { model: id, messages: [], tools: openaiChat.definitions(tools), ...request },
    ...(chunks ?? [reply]).map((chunk) => ({ ...chunk, id })),
  ]),
);

test.each([
  [{ profile: "latest" }, { textCalls: "trailing" }],
  [{ profile: "latest", textCalls: "trailing" }, { textCalls: "alone" }],
])(
  "each whole reply keeps its verdict as a fixture and as a test, under %j",
  async (settings, change) => {
    const folder = scratch({
      "package.json": { type: "module" },
      "toolmend.json": settings,
      "log.jsonl": LOG,
    });
    folder.link("toolmend");
    const client = await startClient(folder.root);
    const uriOf = (name) => pathToFileURL(folder.path(name)).href;
    const saving = client.run("saveFixture", { uri: uriOf("log.jsonl") });
    (await client.question("No tools file"))("Write tools.json");
    await saving;
    const fixture = `test/toolmend/${readdirSync(folder.path("test/toolmend"))[0]}`;
    const verdicts = (path) =>
      new Set(
        folder
          .json("check", path)
          .calls.map(({ model, tool, input, repairs, message }) =>
            JSON.stringify({ model, tool, input, repairs, message }),
          ),
      );
    expect(verdicts(fixture)).toEqual(verdicts("log.jsonl"));
    expect(folder.read(fixture)).toMatch(/"text": .*"call": 2.*"reasoning": /s);

    for (const source of [fixture, "log.jsonl"])
      await client.run("createTests", { uri: uriOf(source) });
    const tests = [fixture.replace("toolcall.json", "test.js"), "test/toolmend/log.test.js"];
    const tally = () =>
      tests.map((path) =>
        /# pass (\d+)\n# fail (\d+)/
          .exec(folder.node(["--test-reporter=tap", path]).stdout)
          .slice(1)
          .map(Number),
      );
    for (const [passed, failed] of tally()) expect([passed > 25, failed]).toEqual([true, 0]);
    folder.write("toolmend.json", { ...settings, ...change });
    for (const [, failed] of tally()) expect(failed).toBeGreaterThan(0);
  },
);

test("a test of an alias fails once the alias leaves toolmend.json", async () => {
  const folder = scratch({
    "package.json": { type: "module" },
    "toolmend.json": { aliases: { tools: { cat: "read" } } },
    "tools.json": [{ name: "read", inputSchema: { properties: { path: {} }, required: ["path"] } }],
    "a.toolcall.json": {
      tool: "cat",
      arguments: { file: "a" },
      aliases: { fields: { read: { file: "path" } } },
    },
  });
  folder.link("toolmend");
  const client = await startClient(folder.root);
  await client.run("createTests", { uri: pathToFileURL(folder.path("a.toolcall.json")).href });
  const status = () => folder.node(["test/toolmend/a.test.js"]).status;
  expect([folder.read("test/toolmend/a.test.js").match(/\w+-alias"/g), status()]).toEqual([
    expect.arrayContaining(['tool-alias"', 'field-alias"']),
    0,
  ]);
  folder.write("toolmend.json", {});
  expect(status()).toBe(1);
});
