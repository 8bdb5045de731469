import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CASES, ROOT } from "../support/cases";
import { HOSTILE } from "../support/generators";
import { CLI, lines, scratch } from "../support/scratch";
import { chatReply, chatRequest, chatTool, RUN_BASH } from "../support/shapes";

const bash = (sent, rest) => ({ tool: "run_bash", arguments: sent, ...rest });
const withTools = (files) => scratch({ "tools.json": [RUN_BASH], ...files });

test("all 63 standard and 39 extended cases hold", () => {
  const { summary, calls, status } = scratch().json(
    "check",
    join(CASES, "standard.toolcall.json"),
    join(CASES, "extended.toolcall.json"),
  );
  expect([status, summary.calls, calls.filter(({ pin }) => pin === "holds").length]).toEqual([
    0, 102, 102,
  ]);
});

test("a finding has its file, line and column, inside an escaped string too", () => {
  const { stdout } = withTools({
    "my dir/a.toolcall.json": bash('{"command":"é\\n🙂","timeout_ms":"x"}'),
  }).toolmend("check");
  expect(stdout).toContain(
    'my dir/a.toolcall.json:3:41: error: "timeout_ms": received the string "x", but it must be an integer. [schema-mismatch]',
  );
});

test.each([
  ["a repaired call", bash({ command: "ls", timeout_ms: null }), 0, "Passed."],
  ["a pinned refusal", bash("{", { expect: { outcome: "invalid" } }), 0, "Passed."],
  [
    "an unchecked call beside a valid one",
    [bash({ command: "ls" }), { tool: "x", arguments: "" }],
    0,
    "1 call that could not be checked",
  ],
  ["a refusal with no pin", bash("{}"), 1, "1 refusal with no pin"],
  [
    "a drifted pin",
    bash("{}", { expect: { outcome: "valid" } }),
    1,
    "Pinned valid, but now it is invalid (schema-mismatch).",
  ],
  [
    "a drifted message",
    bash("{}", { expect: { outcome: "invalid", message: ["no"] } }),
    1,
    'Pinned line 1 of the message "no"',
  ],
  [
    "a pin whose tool is gone",
    { tool: "x", arguments: "", expect: { outcome: "valid" } },
    1,
    "can no longer be checked",
  ],
  ["only unchecked calls", { tool: "x", arguments: "" }, 2, "Looked for it in ./tools.json"],
  ["no case", { cases: [] }, 2, "Nothing was checked"],
  ["a case with no tool", { name: "a title", arguments: "{}" }, 2, 'it needs "tool"'],
  ["a case with no arguments", { tool: "run_bash", args: "{}" }, 2, 'it has no "arguments"'],
  [
    "a misspelt pin",
    bash("{}", { expect: { outcome: "invalid", mesage: [] } }),
    2,
    'but not "mesage"',
  ],
  [
    "a misspelt key",
    bash({ command: "ls" }, { expects: { outcome: "invalid" } }),
    2,
    '"expects" would be ignored',
  ],
  [
    "tools that define nothing",
    { tools: [{ name: "run_bash", schema: {} }], cases: [bash({ command: "ls" })] },
    2,
    "a name and a schema",
  ],
  [
    "a pasted request with its own tools",
    {
      request: {
        ...chatRequest(),
        tools: [{ name: "run_bash", input_schema: { required: ["cmd"] } }],
      },
      response: chatReply('{"command":"ls"}'),
    },
    1,
    '"cmd" is missing',
  ],
  ["a misspelt profile", { profile: "extnded", cases: [bash("{}")] }, 2, '"profile" must be'],
  ["an empty file", "", 2, "it is empty"],
  ["a cut-off file", '{ "cases": [ { "tool": "run_', 2, "it is cut off"],
  ["UTF-16", Buffer.from("\ufeff{}", "utf16le"), 2, "it is not UTF-8 text"],
])("%s", (_name, fixture, status, says) => {
  const result = withTools({ "a.toolcall.json": fixture }).toolmend("check", "a.toolcall.json");
  expect(result.stdout).toContain(says);
  expect(result.status).toBe(status);
});

test.each([
  [["check", "--nope"]],
  [["check", "--profile", "x"]],
  [["check", "--tools", "gone.json"]],
  [["nope"]],
  [[]],
  [["lsp"]],
  [["tools"]],
  [["import"]],
])("wrong usage: %j", (args) =>
  expect(scratch().toolmend(...args)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringMatching(/^toolmend: .+\n$/),
  }),
);

test.each([
  ["an unclosed brace", '{\n      "tool": "run_bash",'],
  ["an unclosed string", '{\n      "tool": "run_ba\n    },'],
  ["a missing value", '{ "tool": },'],
  ["an unclosed list", '{ "tool": "run_bash", "arguments": { "a": [ },'],
])("%s in one case hides no other", (_name, broken) => {
  const good = JSON.stringify(bash({ command: "ls" }));
  const folder = withTools({
    "a.toolcall.json": `{\n  "cases": [\n    ${good},\n    ${broken}\n    ${good},\n    ${good}\n  ]\n}`,
  });
  const { summary, problems } = folder.json("check", "--update");
  expect([summary.valid, summary.calls, problems.length, summary.pinsWritten]).toEqual([
    3, 3, 2, 0,
  ]);
});

test("the nearest definition and settings win, and guards add up", () => {
  const tool = (name, level) => ({ name, inputSchema: { required: [level] } });
  const levels = ["case", "file", "flag", "config", "nearest"];
  const upTo = (level) => levels.slice(0, levels.indexOf(level) + 1);
  const from = (level) => levels.slice(levels.indexOf(level)).toReversed();
  const defining = (level) => upTo(level).map((name) => tool(name, level));
  const list = {
    name: "list",
    inputSchema: { properties: { a: { type: "array" }, b: { type: "array" } } },
  };
  const folder = scratch({
    "tools.json": defining("nearest"),
    "config tools.json": { result: { tools: defining("config") } },
    "flag.json": defining("flag").map(chatTool),
    "toolmend.json": {
      tools: [".\\config tools.json"],
      profile: "extended",
      stateReplacing: { list: ["a"] },
    },
    "sub/a.toolcall.json": {
      tools: defining("file"),
      cases: [
        ...from("case").map((name) => ({
          tool: name === "case" ? tool(name, name) : name,
          arguments: {},
        })),
        {
          tool: list,
          arguments: { a: "", b: "" },
          profile: "standard",
          stateReplacing: { list: ["b"] },
        },
      ],
    },
  });
  const { calls } = folder.json("check", "--tools", "flag.json");
  expect(calls.map(({ issues }) => issues.map(({ field }) => field).join())).toEqual([
    ...from("case"),
    "a,b",
  ]);
  expect(calls[0].profile).toBe("default");
  expect(folder.json("check", "--profile", "standard").calls[0].profile).toBe("standard");
});

test("a broken toolmend.json or tools file leaves calls unchecked, never checked against something else", () => {
  const valid = bash({ command: "ls" });
  const folder = withTools({
    "a/toolmend.json": "{",
    "a/a.toolcall.json": valid,
    "b.toolcall.json": { tools: "gone.json", cases: [valid] },
  });
  const { summary, problems } = folder.json("check");
  expect(summary.unchecked).toBe(2);
  expect(problems.map(({ message }) => message)).toEqual([
    expect.stringContaining("toolmend.json: it is cut off"),
    expect.stringContaining("gone.json: there is no such file"),
  ]);
});

test("a case may be pasted in a provider's shape, one a line", () => {
  const pasted = [
    chatReply("{}").choices[0].message.tool_calls[0],
    { type: "tool_use", id: "1", name: "run_bash", input: {} },
    { functionCall: { name: "run_bash", args: {} } },
    { name: "run_bash", arguments: "{}" },
  ];
  const folder = withTools({ "a.toolcall.jsonl": lines(...pasted) });
  expect(
    folder.json("check", "--update").calls.map(({ line, reason, pin }) => [line, reason, pin]),
  ).toEqual([1, 2, 3, 4].map((line) => [line, "schema-mismatch", "holds"]));
});

describe("--update", () => {
  const text =
    '\ufeff{\r\n\t"tool": "run_bash", // kept\r\n\t"arguments": "{\\"command\\":\\"\\u006cs\\"}",\r\n}';

  test("adds the pin and nothing else, through a link, keeping the mode", () => {
    const folder = withTools({ "real.txt": text });
    chmodSync(folder.path("real.txt"), 0o640);
    symlinkSync("real.txt", folder.path("a.toolcall.json"));
    folder.toolmend("check", "a.toolcall.json");
    expect(folder.read("real.txt")).toBe(text);
    folder.toolmend("check", "a.toolcall.json", "--update");
    expect(folder.read("real.txt")).toBe(
      text.replace(/\r\n}$/, '\r\n\t"expect": {\r\n\t\t"outcome": "valid"\r\n\t},\r\n}'),
    );
    expect([
      lstatSync(folder.path("a.toolcall.json")).isSymbolicLink(),
      statSync(folder.path("real.txt")).mode & 0o777,
    ]).toEqual([true, 0o640]);
  });

  test("keeps the comments and the chosen keys of a drifted pin", () => {
    const fixture = (pin) =>
      `{ "tool": "run_bash", "arguments": { "command": "ls" }, "expect": { ${pin} } }`;
    const folder = withTools({
      "a.toolcall.json": fixture('"outcome": "valid", /* why */ "input": {}'),
    });
    folder.toolmend("check", "--update");
    expect(folder.read("a.toolcall.json")).toBe(
      fixture('/* why */ "outcome": "valid", "input": { "command": "ls" }'),
    );
  });

  test("leaves the file whole when it is stopped in the middle of writing", () => {
    const folder = withTools({ "a.toolcall.json": Array(200).fill(bash("{}")) });
    const before = folder.read("a.toolcall.json");
    // The limit on file size lets a part of the new text through.
    const { status, stdout } = folder.run("bash", [
      "-c",
      'ulimit -f 20; exec "$0" "$1" check --update',
      process.execPath,
      CLI,
    ]);
    expect([status, folder.read("a.toolcall.json")]).toEqual([2, before]);
    expect(stdout).toContain("Cannot write the pins");
    expect(readdirSync(folder.root)).toEqual(["a.toolcall.json", "tools.json"]);
  });
});

test("a link loop, a dangling link, a pipe and an undecodable file do not stop a folder", () => {
  const folder = withTools({
    "a/bad.json": Buffer.from('{"tool_calls":"é"}', "latin1"),
    "a/photo.txt": Buffer.from([0xff]),
    "z.toolcall.json": bash({ command: "ls" }),
  });
  symlinkSync("..", folder.path("a/up"));
  symlinkSync("self.json", folder.path("a/self.json"));
  symlinkSync("gone", folder.path("a/gone.toolcall.json"));
  folder.run("mkfifo", ["a/pipe.json"]);
  const { summary, problems } = folder.json("check");
  expect(summary.valid).toBe(1);
  expect(problems.map(({ file }) => file)).toEqual(["a/gone.toolcall.json", "a/self.json"]);
});

test("a manifest, a lock file, a tsconfig and a tools file get no attention", () => {
  const folder = scratch({
    "tsconfig.json": '{ // comment\n "a": [1,], }',
    "half.json": '{ "a": ',
    "notes.txt": "data: none\n",
  });
  const real = ["package.json", "package-lock.json", "examples/tools.json", "media/schemas"].map(
    (name) => join(ROOT, name),
  );
  expect(folder.json("check", ".", ...real)).toMatchObject({ calls: [], problems: [], status: 2 });
});

test("standard input is a log, or the fixture that it is named as", () => {
  const folder = withTools();
  const log = lines(
    { request: chatRequest(), response: chatReply('{"comm', "length") },
    { request: chatRequest(), response: chatReply("{}") },
  );
  expect(folder.node([CLI, "check", "-"], { input: log }).stdout).toMatch(
    /Cut off at the token limit\n.*\n {2}glm +run_bash +truncated +1\n\nRefused for their shape\n.*\n {2}glm +run_bash +schema-mismatch +1\n/,
  );
  const input = JSON.stringify(bash({ command: "ls" }, { expect: { outcome: "invalid" } }));
  expect(
    folder.node([CLI, "check", "-", "--stdin-filename", "a.toolcall.json"], { input }).stdout,
  ).toContain("1 drifted pin");
});

describe("hostile names", () => {
  const folder = () =>
    scratch({
      "a,b:%\u001b\n.toolcall.json": [...HOSTILE, "::stop-commands::x"].map((name) => ({
        model: name,
        tool: { name, inputSchema: { required: [name] } },
        arguments: {},
      })),
    });

  test.each(["text", "json", "github"])("reach the terminal as text in the %s format", (format) => {
    const { stdout } = folder().toolmend("check", "--format", format);
    expect(stdout).toContain("alert(1)");
    expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
  });

  test("forge no annotation", () => {
    const commands = folder()
      .toolmend("check", "--format", "github")
      .stdout.split("\n")
      .filter((line) => line.trimStart().startsWith("::"));
    expect(commands).toHaveLength(HOSTILE.length + 1);
    for (const line of commands) {
      expect(line).toMatch(
        /^::error file=a%2Cb%3A%25\\u001b\\n\.toolcall\.json,line=\d+,endLine=\d+,col=\d+,endColumn=\d+,title=toolmend schema-mismatch::"/,
      );
    }
  });
});
