import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/cases";
import { scratch } from "../support/scratch";
import { RUN_BASH } from "../support/shapes";
import { editor, openWorkbench } from "./workbench";

const LAPTOP = { width: 1366, height: 768 };

test("the walkthrough's five steps on the sample tick, on a laptop and in Restricted Mode", async () => {
  const ui = await openWorkbench(
    { folder: scratch().root },
    { trusted: false, minimap: true, viewport: LAPTOP },
  );
  const step = (title) => ui.visible(".getting-started-step", title);
  const ticked = (title) => step(title).locator(".codicon.complete").waitFor();
  /** Playwright's own click would scroll to what a user cannot see. */
  const clickInView = async (link) => {
    await link.waitFor();
    await expect
      .poll(
        () =>
          link.evaluate((element) => {
            const { x, y, width, height } = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
          }),
        { timeout: 30_000 },
      )
      .toBe(true);
    await link.click();
  };
  const clickLens = (title) => clickInView(ui.lens(title));
  await ui.showRuns();
  await ui.visible(".welcome-view-content .monaco-button", "Open Run Folder").waitFor();
  await ui.screenshot("empty-view");
  await ui.visible(".welcome-view-content a", "walkthrough").click();
  await step("Open the sample").getByRole("button", { name: "Open Sample" }).click();
  await ticked("Open the sample");

  await clickLens("Preview Retry Message");
  await ui.visible(".view-line", "was not run").waitFor();
  await ticked("See what the model is told");
  await ui.screenshot("walkthrough");

  const testing = ui.page.locator('.activitybar a[aria-label^="Testing"]');
  expect(await testing.count(), "Testing icons before the first pin").toBe(0);
  await clickLens("Pin outcome");
  await testing.waitFor();
  await ui.visible(".codelens-decoration", "pin holds").waitFor();
  await ui.visible(".codicon-testing-run-icon").waitFor();
  await ticked("Pin an outcome");
  await ui.screenshot("pin");

  await ui.atText("TODO", "dblclick");
  await ui.page.keyboard.type("FIXME");
  await ui.visible(".codelens-decoration", "pin drifted").waitFor();
  await step("Break the pin").click();
  await step("Break the pin").getByRole("button", { name: "Check All Pins" }).click();
  await ui.visible(".codicon-testing-failed-icon").waitFor();
  await ui.toast("1 failed and 0 passed").waitFor();
  await ui.screenshot("failed-test");
  await clickLens("Review drifted pin");
  await ui.visible(".monaco-diff-editor .view-line", "FIXME").waitFor();
  await ui.screenshot("drift");
  await clickInView(ui.toast("Is the new outcome").getByText("Accept", { exact: true }));
  await ui.visible(".codelens-decoration", "pin holds").waitFor();
  await ui.visible(".codicon-testing-passed-icon").waitFor();
  await ticked("Break the pin");
  await ui.screenshot("accepted");

  await step("Find why a run failed").click();
  await step("Find why a run failed").getByRole("button", { name: "Show Runs" }).click();
  await ui.openRow("sample-7", "What went wrong");
  await ui.row("write_file: schema-mismatch").click();
  await ui.visible(".tab", "sample-7").waitFor();
  await ui.visible(".tab", /Welcome|Walkthrough/).click();
  await expect
    .poll(() => ui.page.locator(".getting-started-step .codicon.complete").count())
    .toBe(5);
});

test("with only the extension, a drifted pin is reviewed, asked about and made a green test", async () => {
  const long = "a long line ".repeat(25);
  const folder = scratch({
    "package.json": { name: "agent", type: "module" },
    "tools.json": [RUN_BASH],
  });
  folder.write("shell.toolcall.json", {
    name: "a null timeout",
    tool: "run_bash",
    expect: { outcome: "repaired", input: { command: `${long}BEFORE` } },
    arguments: { timeout_ms: null, command: `${long}AFTER` },
  });
  const ui = await openWorkbench({ folder: folder.root }, { viewport: LAPTOP });
  await ui.row("shell.toolcall.json").dblclick();
  const offer = ui.toast("Is the new outcome");
  await ui.lens("Review drifted pin").click();
  await offer.waitFor();
  await ui.screenshot("wrapped-diff");
  for (const word of ["BEFORE", "AFTER"]) {
    const { x, width } = await ui
      .visible(".monaco-diff-editor .modified .view-line > span", word)
      .boundingBox();
    expect(x + width).toBeLessThan(LAPTOP.width);
  }
  await ui.command("View: Close Editor");
  await offer.waitFor({ state: "hidden" });

  await ui.quickFix("run_bash", "Create regression test");
  await ui.toast("has drifted").waitFor();
  await ui.screenshot("drift-question");
  await ui.toast("has drifted").getByRole("button", { name: "New Outcome" }).click();
  const install = ui.toast("node --test test/toolmend/shell.test.js");
  await install.waitFor();
  await ui.screenshot("add-library");
  await install.getByRole("button", { name: "Add Library and Run" }).click();
  await ui.visible(".xterm-rows", /pass 1.*fail 0/s).waitFor();
  await ui.screenshot("green-test");
  await expect
    .poll(() => JSON.parse(folder.read("package.json")).devDependencies?.toolmend)
    .toMatch(/^file:test\/toolmend\/toolmend-.*\.tar\.gz$/);

  await ui.row("shell.toolcall.json").dblclick();
  await ui.lens("Review drifted pin").click();
  await offer.waitFor();
  await ui.visible('.editor-actions a[aria-label^="Accept New Outcome"]').click();
  await ui.visible(".codelens-decoration", "pin holds").waitFor();
  await offer.waitFor({ state: "hidden" });
});

test("the window of `npm start` opens at the real run's first failure", async () => {
  const folder = join(editor.home, "examples");
  for (const name of [".local", "tools.json"])
    cpSync(join(ROOT, "examples", name), join(folder, name), { recursive: true });
  const ui = await openWorkbench({ folder }, { viewport: { width: 1366, height: 740 } });
  await ui.report().getByText("I couldn't find a file").waitFor();
  await ui.row("write_file: ENOENT").waitFor();
  await ui.widenSideBar();
  await ui.page.mouse.move(900, 650);
  await ui.screenshot("real-run");
});
