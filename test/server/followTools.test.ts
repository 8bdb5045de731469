import { existsSync, readdirSync, rmSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { startClient } from "../support/languageClient";
import { exchange } from "../support/runs";
import { lines, runNames, scratch } from "../support/scratch";
import { leaksOf, MASKED_TOKEN, SECRETS, TOKEN } from "../support/secrets";
import { chatTool, RUN_BASH } from "../support/shapes";

const SENT = '{"command":"ls","timeout_ms":null}';
const BROKEN = {
  ...RUN_BASH,
  inputSchema: { ...RUN_BASH.inputSchema, required: ["command", "cwd"] },
};
const OTHER = { name: "other", inputSchema: { type: "object" } };
const OFFER = "No tools file of this project defines run_bash";

async function project(files, source = "log.jsonl") {
  const folder = scratch({
    "package.json": { type: "module" },
    "log.jsonl": lines(exchange(SENT)),
    ...files,
  });
  folder.link("toolmend");
  if (source === "run") folder.toolmend("import", "log.jsonl");
  const path =
    source === "run" ? `.local/runs/${runNames(folder.path(".local/runs"))}/events.jsonl` : source;
  const client = await startClient(folder.root);
  const run = (command, at = path) =>
    client.run(command, { uri: pathToFileURL(folder.path(at)).href });
  const made = (ending) =>
    readdirSync(folder.path("test/toolmend"))
      .filter((name) => name.endsWith(ending))
      .map((name) => `test/toolmend/${name}`);
  return {
    folder,
    client,
    run,
    made,
    /** Pins the saved fixture, and makes a test of it and one of its source. */
    async pinAndTest() {
      folder.toolmend("check", "--update", "test/toolmend");
      await run("createTests", made(".toolcall.json")[0]);
      await run("createTests");
    },
    health() {
      const { summary, status } = folder.json("check", "--strict", "test/toolmend");
      return {
        drifted: summary.drifted,
        status,
        tests: made(".test.js").map((name) => folder.node([name]).status),
      };
    },
  };
}

const GREEN = { drifted: 0, status: 0, tests: [0, 0] };
const RED = { drifted: 1, status: 1, tests: [1, 1] };

test.for([
  ["a log with its own schemas", "tools.json", {}, "log.jsonl"],
  ["a run", "tools.json", {}, "run"],
  [
    "a run, with tools that toolmend.json names",
    "api/all.json",
    { "toolmend.json": { tools: ["./api/all.json"] } },
    "run",
  ],
  [
    "a log beside its tools",
    "agent/tools.json",
    { "agent/log.jsonl": lines(exchange(SENT)) },
    "agent/log.jsonl",
  ],
])(
  "what is made from %s goes red when the tools file breaks the call",
  async ([, toolsFile, files, source]) => {
    // A file that began as a copy of a run's has ids.
    const tools = [{ ...RUN_BASH, schemaId: "a" }];
    const { folder, run, pinAndTest, health } = await project(
      { [toolsFile]: tools, ...files },
      source,
    );
    await run("saveFixture");
    await pinAndTest();
    rmSync(folder.path(".local"), { recursive: true, force: true });
    expect(health()).toEqual(GREEN);
    folder.write(toolsFile, [BROKEN]);
    expect(health()).toEqual(RED);
    folder.write(toolsFile, [OTHER]);
    expect(health()).toEqual({ ...RED, status: 2 });
  },
);

test.for([
  ["no tools file", {}, "Write tools.json"],
  ["one without the tool", { "tools.json": { tools: [OTHER] } }, "Add to tools.json"],
  ["one in a provider's dialect", { "tools.json": [chatTool(OTHER)] }, "Write more-tools.json"],
  [
    "a run's as its own",
    { "toolmend.json": { tools: [".local/runs/import-log/tools.json"] } },
    "Write tools.json",
  ],
])("a project with %s is offered one, which is then followed", async ([, files, button]) => {
  const { folder, client, run, pinAndTest, health } = await project(files, "run");
  const saving = run("saveFixture");
  (await client.question(OFFER))(button);
  await saving;
  const toolsFile = button.split(" ").at(-1);
  expect(JSON.parse(folder.read(toolsFile)).tools).toEqual([
    ...(files[toolsFile]?.tools ?? []),
    RUN_BASH,
  ]);
  await pinAndTest();
  expect(health()).toEqual(GREEN);
  folder.write(toolsFile, [BROKEN]);
  expect(health()).toEqual(RED);
});

test("nothing is written if the offer is dismissed, and a copy if it is declined", async () => {
  const { folder, client, run, made } = await project({});
  for (const answer of [undefined, "Copy the Schema"]) {
    expect(existsSync(folder.path("test"))).toBe(false);
    const saving = run("saveFixture");
    (await client.question(OFFER))(answer);
    await saving;
  }
  expect(JSON.parse(folder.read(made(".toolcall.json")[0])).tools).toEqual([RUN_BASH]);
  expect(existsSync(folder.path("tools.json"))).toBe(false);
});

test("a tools file that appears while the offer is open is followed, and its other outcome is told", async () => {
  const { folder, client, run, made } = await project({});
  const saving = run("saveFixture");
  const answer = await client.question(OFFER);
  folder.write("tools.json", [BROKEN]);
  answer("Write tools.json");
  await saving;
  expect(JSON.parse(folder.read("tools.json"))).toEqual([BROKEN]);
  expect(JSON.parse(folder.read(made(".toolcall.json")[0]))).toEqual({
    cases: [expect.objectContaining({ name: "run_bash is refused: schema-mismatch" })],
  });
  expect(client.messages.at(-1)).toMatch(/was repaired: null-for-optional.*it is refused/);
});

test("a tools file that cannot be read is not passed over", async () => {
  const { folder, client, run } = await project({ "tools.json": "[{" });
  expect([await run("saveFixture"), existsSync(folder.path("test"))]).toEqual([false, false]);
  expect(client.messages).toEqual([expect.stringContaining("Cannot read the tools file")]);
});

test("a test follows the tools file for a fixture's equal copy, and for a tool in a namespace", async () => {
  const grouped = (tool) => [
    { ...OTHER, name: "run_bash", namespace: "a" },
    { ...tool, namespace: "b" },
  ];
  const call = { tool: "run_bash", arguments: SENT };
  const { folder, run, made } = await project({
    "copy/tools.json": [RUN_BASH],
    "copy/a.toolcall.json": { tools: [RUN_BASH], cases: [call] },
    "tools.json": grouped(RUN_BASH),
    "b.toolcall.json": { ...call, namespace: "b" },
  });
  await run("createTests", "copy/a.toolcall.json");
  await run("createTests", "b.toolcall.json");
  const statuses = () => made(".test.js").map((name) => folder.node([name]).status);
  expect(statuses()).toEqual([0, 0]);
  folder.write("copy/tools.json", [BROKEN]);
  folder.write("tools.json", grouped(BROKEN));
  expect(statuses()).toEqual([1, 1]);
});

test.for(["log.jsonl", "run"])(
  "a fixture and a test from %s hold no secret, say so, and pass",
  async (source) => {
    const log = lines(exchange(JSON.stringify({ command: "ls", timeout_ms: TOKEN })));
    const { folder, client, run, made, pinAndTest, health } = await project(
      { "tools.json": [RUN_BASH], "log.jsonl": log },
      source,
    );
    await run("saveFixture");
    await pinAndTest();
    expect(health()).toEqual(GREEN);
    expect(leaksOf(made("").map(folder.read).join(), SECRETS.github)).toEqual([]);
    const fixture = await client.open(folder.path(made(".toolcall.json")[0]));
    expect(JSON.parse(fixture.text()).cases).toMatchObject([
      { masked: true, arguments: expect.stringContaining(MASKED_TOKEN) },
    ]);
    expect((await fixture.ask("hover", { line: 4, character: 8 })).contents.value).toContain(
      "was masked",
    );
    for (const name of made(".test.js")) expect(folder.read(name)).toContain("was masked");
  },
);
