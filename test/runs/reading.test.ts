import { appendFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findRuns, newestFirst } from "../../src/runs/findRuns";
import { eventCount } from "../../src/runs/rows";
import { describeTally, slicesOf, tally } from "../../src/runs/tally";
import { CASES, ROOT } from "../support/cases";
import { HOSTILE } from "../support/generators";
import { exchange } from "../support/runs";
import { lines, scratch } from "../support/scratch";
import { chatMessage, chatReply, event } from "../support/shapes";

const REFUSED = "tool_input_invalid:write model=glm reason=schema-mismatch fields=path";
const TWICE =
  "tool_input_repaired:grep model=glm repairs=bare-string-wrap@globs,null-for-optional@base";
const refusedRow = (count, tool = "write") => ({ model: "glm", tool, outcome: "invalid", count });
const runFile = (workers, rest) => ({
  steps: workers.map((worker, at) => ({
    id: `s${at}`,
    workerRuns: [{ agentId: "coder", ...worker }],
  })),
  ...rest,
});

async function open(path) {
  const [run] = await findRuns(path);
  await run.readEvents();
  return run;
}

test("another harness's run has 4 repaired calls and 2 refused, in 6 rows", () => {
  const { runs, totals, events, problems, status } = scratch().json(
    "stats",
    join(CASES, "foreign-run"),
  );
  expect([status, problems, events, totals.length]).toEqual([
    0,
    [],
    { repaired: 4, invalid: 2 },
    6,
  ]);
  expect(
    runs[0].workers.map(({ agentId, toolInputStats }) => `${agentId} ${toolInputStats.length}`),
  ).toEqual(["coder 5", "reviewer 0", "coder 1"]);
});

test("a growing file is read from where it was left, and a replaced one afresh", async () => {
  const line = lines(event(REFUSED));
  const folder = scratch({ "events.jsonl": line.repeat(2) + line.slice(0, 20) });
  const run = await open(folder.root);
  const after = async (change) => {
    change();
    let bytes = 0;
    await run.refresh();
    await run.readEvents({
      onBytes: (count) => {
        bytes += count;
      },
    });
    return [eventCount(run.log.groups), bytes, run.problems];
  };
  const append = (text) => () => appendFileSync(run.log.path, text);
  expect(await after(() => {})).toEqual([2, 0, []]);
  expect(await after(append(line.slice(20, -1)))).toEqual([3, line.length - 1, []]);
  expect(await after(append(`\n${line}`))).toEqual([4, line.length + 1, []]);
  expect(Array.from(run.log.groups[0].events, (place) => place.line)).toEqual([1, 2, 3, 4]);
  expect(await after(() => folder.write("events.jsonl", line))).toEqual([1, line.length, []]);
  const other = lines(event(TWICE)).repeat(5);
  expect(await after(() => folder.write("events.jsonl", other))).toEqual([5, other.length, []]);
  expect(await after(() => rmSync(run.log.path))).toEqual([0, 0, []]);
  expect(run.exists).toBe(false);
});

test("a cancelled read goes on later and counts nothing twice", async () => {
  const [run] = await findRuns(
    scratch({ "events.jsonl": lines(event(REFUSED)).repeat(100_000) }).root,
  );
  const cancel = new AbortController();
  let chunks = 0;
  await expect(
    run.readEvents({ signal: cancel.signal, onBytes: () => ++chunks === 2 && cancel.abort() }),
  ).rejects.toThrow();
  await run.readEvents();
  expect(eventCount(run.log.groups)).toBe(100_000);
});

test("runs are listed newest first, in any form of time, with no events file read", async () => {
  const times = { seconds: 1797757205, text: "2026-12-21T00:00:00Z", milliseconds: 1797757100000 };
  const folder = scratch(
    Object.fromEntries(
      Object.entries(times).flatMap(([id, createdAt]) => [
        [`.local/runs/${id}/run.json`, { createdAt }],
        [`.local/runs/${id}/events.jsonl`, "junk\n"],
      ]),
    ),
  );
  const runs = (await findRuns(folder.root)).sort(newestFirst);
  expect(runs.map((run) => [run.id, run.problems.length])).toEqual([
    ["text", 0],
    ["seconds", 0],
    ["milliseconds", 0],
  ]);
  await runs[0].readEvents();
  expect(runs[0].problems).toMatchObject([
    { line: 1, message: "This line was skipped: it is not a JSON object." },
  ]);
});

test("events that name no step and match two rows are marked ambiguous, and counted once", async () => {
  const worker = { toolInputStats: [refusedRow(1)] };
  const run = await open(
    scratch({
      "run.json": runFile([worker, worker], { status: "done" }),
      "events.jsonl": lines(event(REFUSED), event(REFUSED)),
    }).root,
  );
  expect(run.workers.map(({ rows: [row] }) => [row.count, row.ambiguous])).toEqual([
    [1, true],
    [1, true],
  ]);
  expect([describeTally(tally(slicesOf(run))), run.problems]).toEqual(["2 refused", []]);
});

test("counters that lag are overtaken while live, and a disagreement once finished", async () => {
  const files = (status) => ({
    "run.json": runFile([{ toolInputStats: [refusedRow(1)] }], { status }),
    "events.jsonl": lines(event(REFUSED), event(REFUSED)),
  });
  const [live, finished] = [
    await open(scratch(files("running")).root),
    await open(scratch(files("completed")).root),
  ];
  expect([live.workers[0].rows[0].count, live.problems]).toEqual([2, []]);
  expect(finished.problems[0].message).toContain(
    "glm write invalid: 1 in run.json, 2 in the events",
  );
});

test("per-kind counts are never shown as calls", async () => {
  const toolInputStats = ["bare-string-wrap", "null-for-optional"].map((kind) => ({
    model: "glm",
    tool: "grep",
    outcome: "repaired",
    kind,
    count: 1,
  }));
  const describe = async (files) => describeTally(tally(slicesOf(await open(scratch(files).root))));
  expect(await describe({ "run.json": runFile([{ toolInputStats }]) })).toBe("2 repairs by kind");
  expect(
    await describe({
      "run.json": runFile([{ toolInputStats }]),
      "events.jsonl": lines(event(TWICE)),
    }),
  ).toBe("1 repaired");
});

test("a stderr log, nested keys, a byte-order mark and unknown codes all read", () => {
  const nested = {
    level: "worker:tool-input-repaired",
    data: { agentId: "x", detail: "tool_input_repaired:t model=m repairs=their-own@a later=1" },
  };
  const folder = scratch({
    "agent.log": `starting\r\n[warn] ${REFUSED}\r\n${TWICE}`,
    "run/events.jsonl": `\ufeff${JSON.stringify(nested)}\r\n\r\n`,
  });
  const { events, totals, problems } = folder.json("stats", "agent.log", "run");
  expect([events, problems]).toEqual([{ repaired: 2, invalid: 1 }, []]);
  expect(totals.map(({ kind }) => kind)).toContain("their-own");
});

test("stats names what it cannot read, sums the rest, and exits 2", () => {
  const folder = scratch({
    "runs/a/run.json": '{"steps": [',
    "runs/a/events.jsonl": lines(event(REFUSED)),
    "empty/x": "",
  });
  const { status, stdout, stderr } = folder.toolmend("stats", "runs", "empty", "gone");
  expect([status, stdout.includes("1 run: 1 refused")]).toEqual([2, true]);
  expect(stderr).toMatch(/empty:1: It holds no run.*gone:1: .*no such file.*run\.json is cut off/s);
});

test("a detail line is found however a logger wraps it, and once", () => {
  const wrapped = [
    JSON.stringify({ msg: `[coder] ${REFUSED}` }),
    JSON.stringify({ fields: { message: REFUSED }, rendered: `WARN ${REFUSED}` }),
    JSON.stringify({ args: ["tool", `\u001b[33m${REFUSED}\u001b[0m`] }),
    JSON.stringify({ log: lines({ msg: REFUSED, pid: 7 }) }),
    JSON.stringify({ data: event(REFUSED) }),
    JSON.stringify({ stderr: `${REFUSED}\nnoise\n${REFUSED}` }),
    `12:00 INFO ${JSON.stringify({ msg: REFUSED, pid: 7 })}`,
    `${REFUSED} ${JSON.stringify({ pid: 7 })}`,
    `level=warn msg="${REFUSED}" pid=7`,
    `{'msg': '${REFUSED}', 'pid': 7}`,
    JSON.stringify({ type: "worker:output", detail: `grep found ${REFUSED}` }),
  ];
  const folder = scratch({ "agent.log": wrapped.join("\n") });
  const { totals, problems } = folder.json("stats", "agent.log", "--html", "report.html");
  expect([totals, problems]).toEqual([[refusedRow(11)], []]);
  expect(folder.read("report.html").match(/(?<=>)write(:| ›) [^<]*/g)).toEqual([
    "write: schema-mismatch: path",
    "write › path",
  ]);
});

test.each([
  ["an id that repeats", ["build", "build"], "running"],
  ["its name", ["Build it", "Build it again"], "running"],
  ["a number of its own", [0, 1], "done"],
])("events that call their step by %s are not counted again", async (_how, steps, status) => {
  const workerRuns = [{ agentId: "coder", toolInputStats: [refusedRow(1)] }];
  const run = await open(
    scratch({
      "run.json": {
        status,
        steps: ["Build it", "Build it again"].map((name) => ({ id: "build", name, workerRuns })),
      },
      "events.jsonl": lines(...steps.map((step) => event(REFUSED, { step }))),
    }).root,
  );
  expect([run.workers.map(({ rows }) => rows[0].count), run.problems]).toEqual([[1, 1], []]);
});

test("another program's run.json does not hide a project's runs", () => {
  const folder = scratch({
    "run.json": { steps: [{ run: "make" }] },
    ".local/runs/a/events.jsonl": lines(event(REFUSED)),
  });
  expect(folder.json("stats", ".").runs).toMatchObject([{ runId: "a" }]);
});

test("hostile names stay text in the report and the terminal", () => {
  const folder = scratch(
    Object.fromEntries(
      HOSTILE.flatMap((name, at) => [
        [
          `runs/${at}/run.json`,
          runFile(
            [
              {
                agentId: name,
                toolInputStats: [{ model: name, tool: name, outcome: "repaired", kind: name }],
              },
            ],
            { runId: name, status: "done" },
          ),
        ],
        [
          `runs/${at}/events.jsonl`,
          lines(
            event(
              "tool_input_invalid:N model=N reason=N fields=N".replaceAll("N", () =>
                encodeURIComponent(name),
              ),
            ),
          ),
        ],
      ]),
    ),
  );
  const { stdout, stderr } = folder.toolmend("stats", "runs", "--html", "report.html");
  expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]/u);
  const page = folder.read("report.html");
  expect(page).toContain("&#60;/script&#62;&#60;img");
  expect([page.match(/<\/script>/g).length, /<img|<a |https?:/.test(page)]).toEqual([1, false]);
  expect(page).toMatch(/default-src 'none'; style-src 'sha256-[^']+'; script-src 'sha256-[^']+'/);
});

describe("import", () => {
  const log = lines(
    exchange(
      '{"command":"ls"}',
      { role: "user", content: "List." },
      chatMessage(["run_bash", "{}"]),
    ),
    exchange('{"command":"ls","timeout_ms":null}'),
    exchange('{"command":"ls","timeout_ms":"5"}'),
    exchange("{"),
  );

  test("turns a log into a run, keeps history out of rates, and says what it saves", () => {
    const folder = scratch({ "my log.jsonl": log });
    const { status, stdout } = folder.toolmend("import", "my log.jsonl");
    expect(status).toBe(0);
    expect(stdout).toContain("Toolmend would have saved 2 refusals.");
    expect(folder.toolmend("stats").stdout).toContain(
      "1 refused · 2 repaired · 25% of 4 calls refused · plus 1 refused in history",
    );
    expect(folder.json("stats")).toMatchObject({
      problems: [],
      runs: [{ runId: "import-my-log", replay: true }],
    });
    const outcomes = (path) =>
      folder
        .json("check", path)
        .calls.flatMap(({ outcome, message }) => (outcome === "valid" ? [] : [[outcome, message]]));
    expect(outcomes(".local/runs/import-my-log/events.jsonl")).toEqual(outcomes("my log.jsonl"));
  });

  test("makes no run of a log with no call", () => {
    const folder = scratch({ "log.jsonl": lines({ messages: [{ role: "user", content: "go" }] }) });
    expect(folder.toolmend("import", "log.jsonl", "--out", "out")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("No tool call was found"),
    });
    expect(() => folder.read("out")).toThrow("ENOENT");
  });
});

test("files of format version 1 open whole", () => {
  const samples = join(ROOT, "test/formats/v1");
  const checked = scratch().json("check", join(samples, "project"));
  expect([checked.status, checked.calls.map(({ pin }) => pin)]).toEqual([
    0,
    Array(9).fill("holds"),
  ]);
  const stats = scratch().json("stats", join(samples, "run"));
  expect([stats.problems, stats.events, stats.totals.length]).toEqual([
    [],
    { repaired: 2, invalid: 3 },
    5,
  ]);
  expect(
    scratch()
      .json("check", join(samples, "run/events.jsonl"))
      .calls.map(({ outcome, reason }) => reason ?? outcome),
  ).toEqual(["repaired", "schema-mismatch", "unknown-tool", "repaired", "truncated"]);
});

test("a coloured or JSON logger's lines count, a link to a run does not, and a request log is no run", () => {
  const folder = scratch({
    "agent.log": `\u001b[33m${REFUSED}\u001b[0m\n${lines({ level: 30, msg: REFUSED })}`,
    "runs/a/events.jsonl": lines(event(REFUSED)),
    "requests.jsonl": lines(chatReply("{}")),
    "wide/events.jsonl": Buffer.from(`\ufeff${lines(event(REFUSED))}`, "utf16le"),
  });
  folder.write("mac/events.jsonl", lines(event(REFUSED), event(REFUSED)).replaceAll("\n", "\r"));
  expect(folder.toolmend("stats", "mac")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("carriage return"),
  });
  symlinkSync("a", folder.path("runs/latest"));
  expect(folder.json("stats", "agent.log", "runs")).toMatchObject({
    status: 0,
    totals: [{ tool: "write", count: 3 }],
  });
  expect(folder.json("stats", "requests.jsonl")).toMatchObject({
    status: 2,
    problems: [{ message: expect.stringContaining("needs importing") }],
  });
  expect(folder.toolmend("stats", "wide")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("not UTF-8"),
  });
});

test.each([
  [`{"a":${"[".repeat(600)}`, "it is nested deeper than the limit of 512 levels"],
  ["{detail: tool_input_invalid:grep model=glm}", "it is not a JSON object"],
])("a broken line of events.jsonl is reported with its cause (%#)", async (line, cause) => {
  const run = await open(scratch({ "events.jsonl": `${lines(event(REFUSED))}${line}\n` }).root);
  expect(run.problems).toMatchObject([{ line: 2, message: `This line was skipped: ${cause}.` }]);
});
