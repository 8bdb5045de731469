import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { ROOT } from "../support/cases";
import { exchange, longLog } from "../support/runs";
import { CLI, lines, runNames, scratch } from "../support/scratch";
import { chatReply } from "../support/shapes";

const refusals = (count, sent = "{}") => lines(exchange(sent)).repeat(count);
const summaryOf = (folder, ...paths) =>
  folder
    .toolmend("stats", ...paths)
    .stdout.split("\n")
    .at(-2);

test("a log counts once, however often it is imported, under whatever name, and as it grows", () => {
  const folder = scratch({ "a.jsonl": refusals(2), "copy.jsonl": refusals(2) });
  expect(folder.toolmend("import", "a.jsonl").stdout).not.toContain("imported before");
  expect(folder.toolmend("import", "a.jsonl").stdout).toContain("a.jsonl was imported before");
  folder.toolmend("import", "copy.jsonl");
  expect(summaryOf(folder)).toMatch(/^1 run: 2 refused/);
  appendFileSync(folder.path("a.jsonl"), refusals(1));
  folder.toolmend("import", "a.jsonl");
  const { runs, events, totals, repeats } = folder.json("stats", "--html", "report.html");
  expect([runs.map(({ runId }) => runId), events.invalid, totals[0].count, repeats.length]).toEqual(
    [["import-a-3"], 3, 3, 3],
  );
  expect(folder.read("report.html")).toMatch(/It counts in import-a-3.*Arguments: 3 refused/s);

  // The same name, after the log was rotated.
  folder.write("a.jsonl", refusals(4, "[]"));
  folder.toolmend("import", "a.jsonl");
  expect(summaryOf(folder)).toMatch(/^2 runs: 7 refused/);
});

test("imports that share one log of several count each log once", () => {
  const folder = scratch({
    "a/log.jsonl": refusals(1, "1"),
    "b/log.jsonl": refusals(2, "2"),
    "c/log.jsonl": refusals(4, "3"),
  });
  folder.toolmend("import", "a", "b");
  folder.toolmend("import", "b", "c");
  expect(summaryOf(folder)).toMatch(/^2 runs: 7 refused · 100% of 7 calls/);
});

test("a link to a run or a copy of it is not another run", () => {
  const folder = scratch({ "links/keep": "" });
  for (const copy of ["runs/a", "backup/a"]) {
    cpSync(`${ROOT}/examples/.local/runs/sample-5`, folder.path(copy), { recursive: true });
  }
  symlinkSync(folder.path("runs/a"), folder.path("links/best"), "junction");
  symlinkSync(folder.path("runs"), folder.path("all"), "junction");
  const linked = folder.json("stats", "links", "runs", "all");
  expect([linked.runs.map(({ path }) => path), linked.repeats]).toEqual([
    [folder.path("runs/a")],
    [],
  ]);
  expect(summaryOf(folder, "runs", "backup")).toBe(summaryOf(folder, "runs"));
});

test("unchecked calls are not said to be checked", () => {
  const folder = scratch({ "a.jsonl": lines(chatReply("{}", "stop", "other")) + refusals(1) });
  expect(folder.toolmend("import", "a.jsonl").stdout).toContain(
    "Checked 1 call: 0 valid, 0 would be repaired, 1 would be refused.\nThe arguments of 1 call could not be checked.",
  );
});

test("an import shows no run until it is whole, and leaves nothing when it is interrupted", async () => {
  const folder = scratch({ "long.json": longLog() });
  const child = spawn(process.execPath, [CLI, "import", "long.json"], { cwd: folder.root });
  const closed = once(child, "close");
  await expect.poll(() => existsSync(folder.path(".local/runs")), { timeout: 120_000 }).toBe(true);
  expect(runNames(folder.path(".local/runs"))).toEqual([`.importing-${child.pid}`]);
  child.kill("SIGINT");
  expect([await closed, readdirSync(folder.root)]).toEqual([[null, "SIGINT"], ["long.json"]]);
});
