import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createRecorder } from "../../src/runs/recorder";
import { ROOT } from "../support/cases";
import { HOSTILE, shopResults } from "../support/histories";
import { runNames, scratch } from "../support/scratch";
import { openWorkbench } from "./workbench";

const poll = (read) => expect.poll(read, { timeout: 30_000 });

test("a log's commonest failure is two clicks away, and its conversation leads to a test", async () => {
  const order = { name: "order", inputSchema: { type: "object", required: ["item", "paid"] } };
  const folder = scratch({ "results.json": shopResults(), "tools.json": [order] });
  const ui = await openWorkbench({ folder: folder.root });
  const current = () => ui.report().locator("[aria-current]");
  const press = (name) => ui.report().getByRole("button", { name }).first().click();
  await ui.openFile("results.json");
  await ui.lens("Show What Went Wrong").click();
  await ui.report().getByText("Tasks failed: 2 of 3 (67%) with it").waitFor();
  await ui.screenshot("findings-dark");
  await press("order: payment does not add up");
  await ui.visible(".tab.active", "task 0: import-results").waitFor();
  await poll(() => current().innerText()).toMatch(
    /never recovered.*note\s+Ring twice\.\nLeave it at the door\..*total is 305/s,
  );
  await ui.screenshot("conversation-dark");

  await press("Next ›");
  await poll(() => current().innerText()).toContain("total is 1203");
  expect(await ui.report().locator(".step.user").first().innerText()).toContain(
    HOSTILE.slice(0, 80),
  );
  expect(await ui.report().locator("img, a").count()).toBe(0);

  await current().getByRole("button", { name: "Open Source Line" }).click();
  await ui.visible(".tab.active", "results.json").waitFor();
  const line = folder
    .read("results.json")
    .split("\n")
    .findIndex((text) => text.includes('\\"L1\\",\\"paid'));
  await poll(async () =>
    Math.abs(line - /Ln (\d+)/.exec(await ui.visible(".statusbar").innerText())[1]),
  ).toBeLessThan(6);
  // The second time, the run that is there will do.
  await ui.visible(".editor-actions .codicon-pulse").click();
  await ui.visible(".tab.active", "Report").waitFor();
  expect(runNames(folder.path(".local/runs"))).toEqual(["import-results"]);

  await ui.visible(".tab", "task 1").click();
  await current().getByRole("button", { name: "Open Schema" }).click();
  await ui.visible(".tab.active", "tools.json").waitFor();
  await ui.visible(".tab", "task 1").click();
  await current().getByRole("button", { name: "Create Test" }).click();
  await ui.toast("Added 1 test").waitFor();
  const [written] = readdirSync(folder.path("test/toolmend")).filter((name) =>
    /\.test\./.test(name),
  );
  expect(folder.read(`test/toolmend/${written}`)).toContain("Ring twice.");
  await ui.command("Clear All Notifications");

  await ui.command("Toolmend: Search Runs");
  await ui.visible(".quick-input-widget", "Find a text").waitFor();
  await ui.page.keyboard.press("Escape");
  await ui.command("Toolmend: Search Runs");
  await ui
    .visible(".quick-input-widget", "Find a text")
    .locator("input")
    .first()
    .fill("TOTAL IS 375");
  await ui.page.keyboard.press("Enter");
  await ui.visible(".quick-input-list .monaco-list-row", "task 2").click();
  await poll(() => current().innerText()).toContain("total is 375");

  const steps = ".local/runs/import-results/steps.jsonl";
  const recorded = folder.read(steps);
  folder.write(steps, `{"broken\n${recorded}`);
  await ui.row("Line 1: This line was skipped").waitFor();
  await poll(() => current().innerText()).toContain("total is 375");
  rmSync(folder.path(".local/runs"), { recursive: true });
  await ui.report().getByText("This conversation is no longer in import-results.").waitFor();
});

test("the tree leads to a repair and a retry in every theme, and the page follows a live run", async () => {
  const folder = scratch();
  for (const name of [".local/runs/sample-7", "tools.json"]) {
    cpSync(join(ROOT, "examples", name), folder.path(name), { recursive: true });
  }
  const ui = await openWorkbench({ folder: folder.root }, { theme: "Default Light Modern" });
  const current = () => ui.report().locator("[aria-current]");
  await ui.showRuns();
  await ui.widenSideBar();
  await ui.row("write_file: schema-mismatch: path").click();
  await poll(() => current().innerText()).toMatch(
    /file_path.*The model was told.*"path" is missing/s,
  );
  await ui.screenshot("conversation-light");
  await ui.report().getByLabel("Only failures").check();
  await ui
    .report()
    .getByText(/ of \d+ steps/)
    .waitFor();
  await ui.page.keyboard.press("F8");
  await poll(() => current().innerText()).toContain("The same arguments as the last try.");
  await ui.report().getByLabel("Only failures").uncheck();

  await ui.row("What to change").click();
  await ui.setTheme("Dark High Contrast");
  await ui.report().locator("body.vscode-high-contrast").waitFor();
  await ui.page.setViewportSize({ width: 860, height: 860 });
  await ui.screenshot("conversation-narrow-high-contrast");
  await ui.command("Toolmend: Show Report");
  await ui.report().getByText("What went wrong").waitFor();
  await ui.screenshot("findings-narrow-high-contrast");
  await ui.page.setViewportSize({ width: 1560, height: 860 });
  await ui.command("View: Close All Editors");

  const run = createRecorder({ runsFolder: folder.path(".local/runs"), runId: "live" });
  onTestFinished(() => run.finish());
  const worker = run.worker({ agentId: "coder", model: "scripted-live" });
  const make = (path, output?) => {
    const call = { name: "read", arguments: { path } };
    worker.record(call, { outcome: "valid", input: call.arguments }, { tools: [] });
    return () => worker.recordResult(call, !output, output);
  };
  const finish = make("a.md", "No such file: a.md");
  await ui.row(/^live.*1 call/).waitFor();
  await ui.menu(/^live/, "Show a Conversation");
  await ui.report().getByText("record with --prompts").waitFor();
  await ui.report().getByText("no result").waitFor();
  finish();
  await ui.report().getByText("No such file: a.md").waitFor();
  for (let count = 0; count < 40; count++) make(`${count}.md`)();
  await expect
    .poll(() => ui.report().getByText("turn 41").isVisible(), { timeout: 30_000 })
    .toBe(true);
  await ui.screenshot("conversation-outline");
});
