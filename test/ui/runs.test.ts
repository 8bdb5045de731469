import { appendFileSync, existsSync, rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { prepareToolInput } from "../../src/core";
import { createRecorder } from "../../src/runs/recorder";
import { TOOLS, toolNamed } from "../support/cases";
import { exchange, longLog, runFiles } from "../support/runs";
import { lines, runNames, scratch } from "../support/scratch";
import { chatReply } from "../support/shapes";
import { openWorkbench } from "./workbench";

const poll = (read) => expect.poll(read, { timeout: 30_000 });

const TWO_RUNS = {
  ...runFiles(".local/runs/monday", 5, [
    ["scripted-shaky", "todo_write", 120, 22, 30],
    ["scripted-shaky", "write_file", 200, 20, 4],
    ["scripted-shaky", "grep", 100, 0, 10],
    ["scripted-steady", "todo_write", 110, 2, 3],
    ["scripted-steady", "write_file", 180, 3],
    ["scripted-steady", "grep", 90],
  ]),
  ...runFiles(".local/runs/tuesday", 6, [
    ["scripted-shaky", "todo_write", 130, 78, 28],
    ["scripted-shaky", "write_file", 199, 20, 6],
    ["scripted-shaky", "grep", 100, 0, 90],
    ["scripted-shaky", "create_file", 1, 1],
    ["scripted-steady", "todo_write", 120, 1, 2],
    ["scripted-steady", "write_file", 170, 2],
    ["scripted-steady", "grep", 95],
  ]),
};

function startRun(folder, runId) {
  const run = createRecorder({ runsFolder: folder.path(".local/runs"), runId });
  onTestFinished(() => run.finish());
  const worker = run.worker({ agentId: "coder", model: "scripted-live" });
  const call = { name: "run_bash", arguments: "{}" };
  return () => worker.record(call, prepareToolInput(toolNamed(call.name), "{}"), { tools: TOOLS });
}

/** By the command, since the browser's own reload does not wait for the editor to save its state. */
async function reload(ui) {
  await Promise.all([ui.page.waitForEvent("load"), ui.command("Developer: Reload Window")]);
}

test("hovers outlast a recording, and the grouping outlasts a reload", async () => {
  const folder = scratch(TWO_RUNS);
  const refuse = startRun(folder, "live");
  refuse();
  const ui = await openWorkbench({ folder: folder.root });
  await ui.showRuns();
  await ui.widenSideBar();
  // A row is drawn again when its events have been read, which would end its hover.
  await ui.row(/monday.*47 repaired/).waitFor();
  await ui.row(/live.*1 refused/).waitFor();
  // The live run stays closed, since a new row in it would move this one from under the pointer.
  await ui.hoverRow("monday", "Started");
  const hover = (text) => ui.visible(".monaco-hover", text);
  refuse();
  await poll(() => ui.row("live").innerText()).toContain("2 refused");
  expect(await hover("Started").isVisible()).toBe(true);

  await ui.page.mouse.move(900, 500);
  await ui.openRow("live", "2 × refused");
  await ui.openRow("2 × refused", "1 of 2");
  await ui.hoverRow("1 of 2", "was not run");
  refuse();
  await ui.visible(".activitybar .badge-content", "152").waitFor();
  expect(await hover("was not run").isVisible()).toBe(true);
  await ui.row("3 of 3").waitFor();

  await ui.viewAction("Group Runs By");
  await ui.visible(".quick-input-list .monaco-list-row", /Model.*across all runs/).click();
  await ui.row("scripted-shaky").waitFor();
  await reload(ui);
  await ui.visible(".sidebar .message", "Grouped by model, across all runs.").waitFor();
  await ui.row("scripted-shaky").waitFor();
  await ui.screenshot("grouped");
  await ui.viewAction("Filter Runs by Text");
  await ui.visible(".quick-input-widget", "every word").locator("input").first().fill("nothing");
  await ui.page.keyboard.press("Enter");
  await ui.visible(".welcome-view-content .monaco-button", "Clear Filters").click();
  await ui.row("scripted-shaky").waitFor();
});

test("an import can be cancelled, tells its result, counts once, and can be deleted", async () => {
  const folder = scratch({
    "long.json": longLog(),
    "short.jsonl": lines(chatReply("{}", "stop", "other"), exchange("{}")),
    "run.json": { name: "nightly", steps: [{ run: "make" }] },
    "events.jsonl": lines({ type: "click" }),
  });
  const ui = await openWorkbench({ folder: folder.root }, { trusted: false });
  const startImport = async (name) => {
    await ui.command("Notifications: Clear All Notifications");
    await ui.command("Toolmend: Import Log as Run");
    await ui.visible(".quick-input-list .monaco-list-row", name).click();
  };
  await ui.showRuns();
  // Once while the document is being checked, and once while its run is being written.
  for (const writing of [false, true]) {
    await startImport("long.json");
    if (writing)
      await expect.poll(() => existsSync(folder.path(".local")), { timeout: 150_000 }).toBe(true);
    await ui.toast(/Importing.*\d+% read/s).waitFor();
    await ui.toast("Importing").getByRole("button", { name: "Cancel" }).click();
    await ui.toast("left nothing behind").waitFor();
    expect(existsSync(folder.path(".local"))).toBe(false);
  }
  await ui.visible(".welcome-view-content", "No runs yet").waitFor();

  await startImport("short.jsonl");
  await ui
    .toast(
      "Checked 1 call: 0 valid, 0 would be repaired, 1 would be refused. The arguments of 1 call",
    )
    .waitFor();
  await startImport("short.jsonl");
  await ui.row("counted in import-short-2").waitFor();
  await ui.screenshot("imported");
  await ui.toast("imported before").getByRole("button", { name: "Show Report" }).click();
  await poll(() => ui.report().locator(".total").innerText()).toMatch(/Arguments: 1 refused/);

  const answer = (name) => ui.visible(".monaco-dialog-box").getByRole("button", { name }).click();
  await ui.menu(/^import-short-2/, "Delete Run");
  await ui.visible(".monaco-dialog-box", "Delete import-short-2 permanently?").waitFor();
  await ui.screenshot("delete");
  await answer("Cancel");
  await ui.menu(/^import-short-2/, "Delete Run");
  await answer("Delete Permanently");
  await ui.report().getByRole("heading", { name: "report: import-short" }).waitFor();
  await poll(() => ui.row("import-short").innerText()).toMatch(/^import-short\s*1 refused/);
  expect(runNames(folder.path(".local/runs"))).toEqual(["import-short"]);
});

test("the report follows a live run, keeps its place, and comes back after a reload", async () => {
  const folder = scratch(TWO_RUNS);
  const ui = await openWorkbench({ folder: folder.root });
  await ui.showRuns();
  await ui.widenSideBar();
  await ui.row("tuesday").click();
  await ui.command("Toolmend: Show Report");
  const total = () => ui.report().locator(".total").innerText();
  const scroll = () =>
    ui
      .report()
      .locator("body")
      .evaluate(() => Math.round(window.scrollY));
  await poll(total).toMatch(/^149 refused/);
  await ui.screenshot("runs-report-dark");

  await ui.report().getByRole("button", { name: "create_file", exact: true }).click();
  await ui.visible(".tab.active", "coder's calls: tuesday").waitFor();
  await ui.report().getByRole("button", { name: "Open Source Line" }).first().click();
  await ui.visible(".tab.active", "events.jsonl").waitFor();
  await ui.visible(".tab", "coder's calls").click({ button: "middle" });
  await ui.visible(".tab", "Report").click();
  await ui
    .report()
    .locator("body")
    .evaluate(() => window.scrollTo(0, 400));
  startRun(folder, "live")();
  await poll(total).toMatch(/Arguments: 150 refused/);
  await ui.visible(".tab", "events.jsonl").click();
  await ui.visible(".tab", "Report: 3 runs").click();
  const place = await scroll();
  expect(place).toBeGreaterThanOrEqual(400);
  await reload(ui);
  await poll(total).toMatch(/Arguments: 150 refused/);
  await poll(scroll).toBe(place);

  appendFileSync(folder.path(".local/runs/monday/events.jsonl"), "broken\n");
  await ui.report().getByText("This line was skipped").waitFor();
});

test("two runs or two models are compared, in every theme", async () => {
  const folder = scratch({ ...TWO_RUNS, ...runFiles(".local/runs/sunday", 4, [["m", "t", 9, 1]]) });
  const ui = await openWorkbench({ folder: folder.root }, { theme: "Default Light Modern" });
  const firstRow = () => ui.report().locator("tbody tr").first().innerText();
  await ui.showRuns();
  await ui.menu("sunday", "Compare Runs");
  await ui.visible('.quick-input-widget input[placeholder="Compare sunday with…"]').waitFor();
  await ui.page.keyboard.press("Escape");

  await ui.row("monday").click();
  await ui.row("tuesday").click({ modifiers: ["ControlOrMeta"] });
  await ui.menu("tuesday", "Compare Runs");
  await ui.visible(".tab.active", "Compare: monday → tuesday").waitFor();
  await poll(firstRow).toMatch(/worse.*todo_write.*18% .*22 of 120.*60% .*78 of 130/s);
  await ui.screenshot("compare-runs-light");
  rmSync(folder.path(".local/runs/monday"), { recursive: true });
  await ui.report().getByText("monday is no longer there.").waitFor();
  await ui.command("View: Close All Editors");

  await ui.viewAction("Compare Models");
  await ui.pick("scripted-shaky");
  await ui.visible('.quick-input-widget input[placeholder^="Compare scripted-shaky"]').waitFor();
  await ui.pick("scripted-steady");
  await poll(firstRow).toMatch(/better.*todo_write/s);
  await ui.setTheme("Dark High Contrast");
  await ui.report().locator("body.vscode-high-contrast").waitFor();
  await ui.screenshot("compare-models-high-contrast");
});
