import { describe, expect, test } from "vitest";
import { unmarked } from "../../src/formats/results";
import { failureMessage } from "../../src/runs/findings/message";
import { programIn } from "../../src/runs/findings/shell";
import { says, shopResults, turn, user } from "../support/histories";
import { lines } from "../support/scratch";
import { pi } from "../support/sessions";
import { briefly, imported } from "../support/steps";

const found = (...messages) => imported({ "log.json": { log: [user("Go."), ...messages.flat()] } });

test("a benchmark's results say what failed, what it cost, and how the tasks with it fared", () => {
  const { steps, findings, folder } = imported({ "results.json": shopResults() });
  expect(steps).toEqual({ conversations: 4, calls: 9, tasks: { passed: 2, failed: 2 } });
  const failure = { tool: "order", message: "payment does not add up" };
  expect(findings).toMatchObject([
    {
      ...{ ...failure, cause: "tool-failed", count: 3, conversations: 3, inferred: 3 },
      ...{ recovered: 1, neverRecovered: 2, turns: 1 },
      tasks: { with: { failed: 2, total: 3 }, without: { failed: 0, total: 1 } },
      examples: [1, 2, 3].map((conversation) => ({ conversation, step: 9 })),
    },
    { ...failure, cause: "never-recovered", count: 2 },
  ]);
  expect(folder.toolmend("stats").stdout.split("\n").slice(0, 3)).toEqual([
    "4 conversations, 9 calls, 3 failed when run. 2 of 4 tasks passed.",
    "What went wrong",
    "  order: payment does not add up, 3 times",
  ]);
  folder.toolmend("stats", "--html", "report.html");
  expect(folder.read("report.html")).toContain("payment does not add up");
  expect(folder.read("report.html")).not.toMatch(/Order lamp|Ring twice|1203/);
});

test.each([
  ["Error: no seat", true],
  ["ValueError: bad date", true],
  ["requests.exceptions.ConnectionError: refused", true],
  ['{"error":["bad id"]}', true],
  ['{"error":[]}', false],
  ["error: pathspec 'x' did not match", true],
  ['Traceback (most recent call last):\n  File "a.py"\nKeyError: 1', true],
  ['{"status":404,"error":{"message":"gone"}}', true],
  ["meta=None content=[TextContent(type='text', text='no')] isError=True", true],
  ["Error executing tool add: boom", true],
  ["Wall time: 0.1 seconds\nProcess exited with code 2\nOutput:", true],
  ["meta=None content=[TextContent(type='text', text='isError=True')] isError=False", false],
  ['{"error":null,"rows":[{"error":"x"}]}', false],
  ['{"error":0.02,"epoch":3}', false],
  ["src/a.ts:3: throw new Error('x')", false],
  ["ERROR: disk full\nINFO: retrying\nINFO: done", false],
  ["Errors are described in chapter 3.", false],
  ["The log ends in\nError: no seat", false],
])("with no flag, %j is a failure: %s", (text, fails) => {
  expect(unmarked("1", text).result).toBe(fails ? "failed" : "answered");
});

test.each([
  ["Error: flight HAT030 not available on 2024-05-13", "flight … not available on …"],
  ["Error: ENOENT: no such file or directory, open '/a/b.md'", "ENOENT: no such file or directory"],
  ["Could not find the exact text in src/a.ts.", "Could not find the exact text in …"],
  [
    "<tool_use_error>String not found in file.\nString: x</tool_use_error>",
    "String not found in file",
  ],
  ["Traceback (most recent call last):\n  File x\nKeyError: 'size'\n", "KeyError: …"],
  ['{"error":{"message":"user 7 can\'t do that"}}', "user … can't do that"],
  ['Error: tool "get" failed: no user a@example.com', "no user …"],
])("%j groups as %j", (text, message) => expect(failureMessage(text)).toBe(message));

test.each([
  ["cd app && CI=1 npm test 2>&1 | tail -5", "npm"],
  ['grep -n "a|b;c" x.ts', "grep"],
  ["timeout 5 /usr/bin/python3 - <<E\nprint(1); ls\nE", "python3"],
  [["bash", "-lc", "cargo build"], "cargo"],
])("the command %j ends with the code of %s", (command, program) => {
  expect(programIn(JSON.stringify({ command }))).toBe(program);
});

test("a shell's next try is of the same program, with the text or without", () => {
  const bash = (command, result) => turn("bash", { command }, result);
  const history = [
    user("Go."),
    ...bash("tsc", "Error: bad type"),
    ...bash("ls", "a.ts"),
    ...bash("tsc -p .", "Error: bad type"),
  ];
  for (const flags of [[], ["--no-prompts"]]) {
    const { findings } = imported({ "a.json": history }, ...flags);
    expect(findings[0]).toMatchObject({ count: 2, recovered: 0 });
  }
});

describe("a loop", () => {
  const test_ = turn("test", {}, "2 failed");
  const edit = (text) => turn("edit", { text }, "Edited.");
  const poll = (state) => turn("status", { job: 1 }, state);
  const miss = (path) => turn("read", { path }, "Error: not found");
  const loops = (...turns) =>
    briefly(found(...turns).findings.filter(({ cause }) => cause === "loop"));

  test.each([
    [
      "the same call and result",
      [test_, test_, test_, test_],
      "test: the same call with the same result",
    ],
    [
      "with other failures between",
      [miss("a"), miss("b"), miss("a"), miss("c"), miss("a")],
      "read: the same call with the same error",
    ],
    [
      "with the same nudge between",
      [user("Go on."), test_, user("Go on."), test_, user("Go on."), test_],
      "test: the same call with the same result",
    ],
  ])("is %s", (_name, turns, loop) => expect(loops(...turns)).toEqual([`loop ${loop} ×1`]));

  test.each([
    ["twice", [test_, test_]],
    ["polling whose result changes", [poll("1%"), poll("50%"), poll("done")]],
    ["tests run again after an edit", [test_, edit("a"), test_, edit("b"), test_]],
    ["what the user asks for again", [test_, user("Again."), test_, user("Once more."), test_]],
  ])("is not %s", (_name, turns) => expect(loops(...turns)).toEqual([]));
});

test("a failure is never recovered only if no later call of its tool can have worked", () => {
  const [failed, worked] = ["Error: no", "Yes."].map((output) => turn("a", { output }, output));
  const lost = (...turns) => found(...turns).findings[0].neverRecovered;
  expect(lost(failed, turn("b", {}, "Yes."), says("I give up."))).toBe(1);
  expect(lost(failed, worked)).toBe(0);
  expect(lost(failed, worked[0])).toBe(0);
  expect(lost(failed, worked, failed, failed)).toBe(2);
});

test("an abort, a cut-off and an error are each counted once, and apart", () => {
  const ended = (content, reason, errorMessage?) => {
    const record = pi.reply(content, reason);
    return { ...record, message: { ...record.message, errorMessage } };
  };
  const bash = (id, command) => pi.reply([pi.call(id, "bash", { command })]);
  const { findings } = imported({
    "pi.jsonl": lines(
      ended([], "aborted", "Request was aborted"),
      ended([pi.call("a", "write", {})], "aborted", "Request was aborted."),
      ended([{ type: "text", text: "I will" }, pi.call("b", "write", {})], "length"),
      ended([{ type: "text", text: "So" }], "error", "529 Overloaded"),
      ...[
        ["c", "one"],
        ["d", "two"],
      ].flatMap(([id, word]) => [
        bash(id, `grep ${word} a.ts`),
        pi.result(id, `${word}\n\nCommand exited with code 1`, true),
      ]),
      bash("e", "sleep 9"),
      pi.result("e", "Command aborted", true),
      bash("f", "ls"),
      pi.result("f", "Error: a file's name"),
    ),
  });
  expect(briefly(findings).sort()).toEqual([
    "aborted -: the user or a dropped connection ended the turn ×2",
    "cut-off write: the token limit ended the reply ×1",
    "provider-error -: … Overloaded ×1",
    "tool-failed bash: grep exited with code 1 ×2",
    "tool-failed bash: stopped by the user ×1",
  ]);
});
