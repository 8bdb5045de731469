import { expect, test } from "vitest";
import { CLI, lines, scratch } from "../support/scratch";
import { INPUT, pi, WRITE } from "../support/sessions";
import { chatRequest } from "../support/shapes";

const turn = (name) => [
  pi.reply([pi.call(`toolu_01a2b3c4d5${name}`, WRITE.name, { ...INPUT, path: name })]),
  pi.result(`toolu_01a2b3c4d5${name}`, "ok"),
];
const session = (names) => [pi.head("/project"), ...[...names].flatMap(turn)];
const countedCall = (command) => ({
  id: "call_0",
  function: { name: "run_bash", arguments: JSON.stringify({ command }) },
});
const FILES = {
  "session.jsonl": lines(...session("abcdef")),
  "fork.jsonl": lines(...session("abcxy")),
  "first.jsonl": lines(...session("ab")),
  "mixed.jsonl": lines(...session("dz")),
  "start.jsonl": lines(...session("bc")),
};

test.each([
  [["session fork", "fork"], 8],
  [["session fork", "session"], 8],
  [["session", "fork", "session", "fork"], 8],
  [["fork", "session", "fork session"], 8],
  [["session", "fork session"], 8],
  [["first", "first session", "first", "session"], 6],
  [["session", "start mixed"], 7],
  [["first", "mixed", "session", "fork"], 9],
  [["session", "start"], 6],
  [["start", "session", "start"], 6],
])("after the imports %j, each call counts once", (imports, calls) => {
  const folder = scratch(FILES);
  for (const names of imports)
    expect(
      folder.toolmend("import", ...names.split(" ").map((name) => `${name}.jsonl`)).status,
    ).toBe(0);
  expect(folder.json("stats").steps.calls).toBe(calls);
});

test("calls that another log has brought are named, also from a pipe", () => {
  const folder = scratch(FILES);
  folder.toolmend("import", "session.jsonl");
  expect(folder.node([CLI, "import", "-"], { input: FILES["fork.jsonl"] })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("import-session already"),
  });
  expect(folder.toolmend("import", "fork.jsonl").stdout).toContain(
    "Left out: 3 calls that import-session has already.",
  );
});

test.each([
  [
    "longer",
    (record, at) => ({
      ...record,
      ...(at === 0 ? { version: 3 } : { id: `e${at}`, parentId: at > 1 ? `e${at - 1}` : null }),
    }),
  ],
  ["shorter", ({ cwd: _cwd, ...record }) => record],
])("a session that its agent has written anew, and %s, is known by its calls", (_how, rewrite) => {
  const folder = scratch(FILES);
  folder.toolmend("import", "session.jsonl");
  folder.write("session.jsonl", lines(...session("abcdef").map(rewrite)));
  expect(folder.toolmend("import", "session.jsonl").stdout).toContain("no call counts twice");
  expect(folder.json("stats").steps.calls).toBe(6);
});

test("a copy with other line ends is known, though no call has an id or a time", () => {
  const exchange = (command) => ({
    request: chatRequest(),
    response: { choices: [{ message: { tool_calls: [countedCall(command)] } }] },
  });
  const log = lines(exchange("ls"), exchange("pwd"));
  const folder = scratch({
    "a.jsonl": log,
    "copy.jsonl": `\uFEFF${log.replaceAll("\n", "\r\n")}`,
    "other.jsonl": lines(exchange("ls"), exchange("date")),
  });
  const callsAfter = (name) => {
    folder.toolmend("import", name);
    return folder.json("stats").steps.calls;
  };
  expect(["a.jsonl", "copy.jsonl", "a.jsonl", "other.jsonl"].map(callsAfter)).toEqual([2, 2, 2, 4]);
});

test("a file in the runs folder's place is named as the cause", () => {
  const { stderr } = scratch(FILES).toolmend("import", "--out", "fork.jsonl", "session.jsonl");
  expect(stderr).toContain("in fork.jsonl: a file stands where a folder is needed.");
});

test("an import's last rename is tried again while a scanner holds its files", () => {
  const folder = scratch({
    ...FILES,
    "scanner.cjs": `const fs = require("node:fs"), { renameSync } = fs;
      let busy = 3;
      fs.renameSync = (from, to) => {
        if (fs.statSync(from).isDirectory() && busy-- > 0) throw Object.assign(new Error("busy"), { code: "EPERM" });
        renameSync(from, to);
      };`,
  });
  expect(folder.node(["--require=./scanner.cjs", CLI, "import", "session.jsonl"]).stdout).toContain(
    "Wrote",
  );
});
