import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/cases";
import { CLI, lines, scratch } from "../support/scratch";
import { chatReply, chatRequest, RUN_BASH } from "../support/shapes";

const GOOD = { tool: "run_bash", arguments: { command: "ls" } };
const LOG = lines({ request: chatRequest(), response: chatReply("{}") });
const beside = (files) => scratch({ "tools.json": [RUN_BASH], "a.toolcall.json": GOOD, ...files });

test.each([
  [
    "cases that name a misspelt tool",
    { "b.toolcall.json": Array(99).fill({ ...GOOD, tool: "run_bahs" }) },
    /99 calls to "run_bahs": No definition/,
  ],
  [
    "a UTF-16 log",
    { "agent.log": Buffer.from(`\ufeff${LOG}`, "utf16le") },
    /Skipped agent.log: it is not UTF-8/,
  ],
  [
    "a UTF-16 text file",
    { "agent.txt": Buffer.from(`\ufeff${LOG}`, "utf16le") },
    /Skipped agent.txt: it is not UTF-8/,
  ],
  [
    "a log that is compressed, and not with gzip",
    { "agent.jsonl.zst": Buffer.from([0x28, 0xb5, 0x2f, 0xfd]) },
    /Skipped agent.jsonl.zst: it is compressed/,
  ],
  ["a fixture with no case", { "b.toolcall.json": [] }, /Skipped b.toolcall.json: no tool call/],
  [
    "pins under a wrong name",
    { "b.toolcalls.json": [{ ...GOOD, expect: { outcome: "invalid" } }] },
    /Skipped b.toolcalls.json: its pins/,
  ],
  [
    "a setting that means nothing",
    { "toolmend.json": { $schema: "x", wipeGuard: true } },
    /does not know "wipeGuard"/,
  ],
])("beside %s the summary says so, and --strict fails", (_name, files, says) => {
  const folder = beside(files);
  const { stdout, status } = folder.toolmend("check");
  const summary = stdout.slice(stdout.search(/^\d+ files?, /m));
  expect(summary).toMatch(says);
  expect(summary).not.toContain("Passed");
  expect([status, folder.toolmend("check", "--strict").status]).toEqual([0, 2]);
});

test("a named file with no call is skipped, in JSON too", () => {
  const folder = beside({ "notes.json": { a: 1 } });
  expect(folder.json("check", "--strict", "a.toolcall.json", "notes.json")).toMatchObject({
    status: 2,
    skipped: [{ file: "notes.json", why: "no tool call was found in it." }],
  });
});

test("whatever a walk could not read is named, by check and by import", () => {
  const sample = readFileSync(join(ROOT, "examples/logs/requests.jsonl"), "utf8");
  const unread = {
    "a.json": Buffer.from('{"city":"Málaga"}\n', "latin1"),
    "b.jsonl": Buffer.from(`\ufeff${sample}`, "utf16le"),
    "c.jsonl": Buffer.from(sample, "utf16le").swap16(),
    "d.json": Buffer.from(LOG, "utf16le"),
  };
  const folder = beside({ ...unread, "log.jsonl": LOG });
  const { status, skipped } = folder.json("check", "--strict");
  expect([status, skipped.map(({ file }) => file)]).toEqual([2, Object.keys(unread)]);
  expect(folder.toolmend("import", ".").stderr.match(/\w\.jsonl?(?=.*not UTF-8)/g)).toEqual(
    Object.keys(unread),
  );
});

test.each([
  ["toolmend.json", { state_replacing: { a: ["b"] } }, 'Write "stateReplacing"'],
  ["toolmend.json", { porfile: "extended" }, 'Write "profile"'],
  ["a.toolcall.json", { stateReplace: {}, cases: [GOOD] }, 'Write "stateReplacing"'],
])("a misspelt key in %s leaves calls unchecked: %j", (file, content, says) => {
  expect(beside({ [file]: content }).json("check")).toMatchObject({
    status: 2,
    summary: { unchecked: 1 },
    problems: [{ message: expect.stringContaining(says) }],
  });
});

test("an annotation's path starts at the repository, and no kind of space hides a command", () => {
  const cases = ["\u00a0", "\u3000", "\ufeff"].map((space) => ({
    model: `${space}::error::forged`,
    tool: RUN_BASH,
    arguments: {},
  }));
  const folder = scratch({ ".git/HEAD": "", "packages/agent/a.toolcall.json": cases });
  const { stdout } = folder.node([CLI, "check", "--format", "github"], {
    cwd: folder.path("packages/agent"),
  });
  const commands = stdout.split("\n").filter((line) => line.trim().startsWith("::"));
  expect(commands).toEqual(
    Array(3).fill(expect.stringMatching(/^::error file=packages\/agent\/a.toolcall.json,/)),
  );
});

test("a log outside the project goes by the project's tools and settings", () => {
  const log = scratch().write("log.jsonl", lines(chatReply('{"cmd":"ls"}')));
  const folder = beside({
    "toolmend.json": { aliases: { fields: { run_bash: { cmd: "command" } } } },
  });
  for (const command of ["check", "import"])
    expect(folder.json(command, log).summary).toMatchObject({ repaired: 1, unchecked: 0 });
});

test.each([
  ["tools.json", /tools file.*tools.json/],
  ["toolmend.json", /toolmend.json/],
])("an import names a broken %s, and does not ask for schemas", (name, says) => {
  const folder = beside({ [name]: "[{", "log.jsonl": lines(chatReply("{}")) });
  expect(folder.json("import", "log.jsonl")).toMatchObject({
    lacksSchemas: false,
    problems: [{ message: expect.stringMatching(says) }],
  });
});

test("a misspelt tool is told the names that are known", () => {
  const { stdout } = beside({ "b.toolcall.json": { ...GOOD, tool: "run_bahs" } }).toolmend("check");
  expect(stdout).toContain("The known tools are run_bash.");
  expect(stdout).not.toContain("toolmend proxy");
});

test("a workflow's step is no call, unless its tool is defined", () => {
  const steps = (name) => ({ steps: [{ function: { name, arguments: [1, 2] } }] });
  const folder = beside({ "flow.json": steps("resize"), "ours.json": steps("run_bash") });
  expect(folder.json("check", "flow.json", "ours.json").calls).toMatchObject([
    { file: "ours.json", outcome: "invalid" },
  ]);
});
