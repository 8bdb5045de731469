import { cpSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { deflateRawSync } from "node:zlib";
import { expect, test } from "vitest";
import { CASES, ROOT } from "../support/cases";
import { scratch } from "../support/scratch";
import { VSIX } from "./vsix.mjs";
import { openWorkbench } from "./workbench";

const poll = (read) => expect.poll(read, { timeout: 30_000 });

function project() {
  const folder = scratch();
  for (const part of ["package.json", "tools.json", "fixtures"]) {
    cpSync(join(ROOT, "examples", part), folder.path(`agent/${part}`), { recursive: true });
  }
  for (const number of [1, 2, 3, 4, 5]) {
    cpSync(
      join(ROOT, `examples/.local/runs/sample-${number}`),
      folder.path(`agent/.local/runs/sample-${number}`),
      { recursive: true },
    );
  }
  cpSync(join(CASES, "foreign-run"), folder.path("agent/elsewhere"), { recursive: true });
  return folder;
}

test("the VSIX is under 1.5 MB without its pictures", () => {
  const folder = join(ROOT, "media/screenshots");
  const pictures = readdirSync(folder).map(
    (name) => deflateRawSync(readFileSync(join(folder, name))).length,
  );
  expect(pictures.reduce((size, picture) => size - picture, statSync(VSIX).size)).toBeLessThan(
    1.5e6,
  );
});

test.each([
  ["dark", "Default Dark Modern"],
  ["light", "Default Light Modern"],
])("the three uses, in a %s theme", async (shade, theme) => {
  const folder = project();
  const ui = await openWorkbench({ folder: folder.path("agent") }, { theme });

  await ui.menu("elsewhere", "Open Run Folder");
  await poll(() => ui.row("run-7f3a").innerText()).toContain("2 refused · 4 repaired");
  await ui.widenSideBar();
  await ui.row("run-7f3a").click();
  await ui.openRow(/^run_bash\s*\d ×/, /^run_bash: .* 1 of \d$/);
  await ui.row(/^run_bash: .* 1 of \d$/).click();
  await ui.report().getByRole("button", { name: "Open Source Line" }).first().click();
  await poll(() => ui.visible(".statusbar").innerText()).toContain("Ln 3");
  await ui.screenshot(`runs-${shade}`);

  await ui.openFile("start-here.toolcall.json");
  await ui.lens("Pin outcome").waitFor();
  const verdict = await (await ui.hover("a list sent as")).innerText();
  expect(verdict).toMatch(/Repaired.*json-array-parse.*before.*after.*The tool gets/s);
  expect(verdict).not.toContain("standard profile");
  await ui.screenshot(`hover-${shade}`);
  await ui.page.keyboard.press("Escape");
  await (await ui.hover("a placeholder must")).getByText("Preview Retry Message").click();
  await ui.visible(".view-line", 'Error: tool "todo_write" was not run').waitFor();
  await ui.screenshot(`preview-${shade}`);

  await ui.quickFix("a placeholder must", "Create regression test");
  const offer = ui.toast("node --test test/toolmend/start-here.test.js");
  await offer.waitFor();
  await ui.visible(".tab.active", "start-here.test.js").waitFor();
  await offer.getByRole("button", { name: "Add Library and Run" }).click();
  await ui.visible(".xterm-rows", /pass 1.*fail 0/s).waitFor();
  await ui.screenshot(`test-${shade}`);

  await ui.page.reload();
  await poll(() => ui.row("run-7f3a").innerText()).toContain("2 refused");
});

test("a live run keeps its expansion and selection, and the report leads to events in every theme", async () => {
  const folder = project();
  const ui = await openWorkbench({ folder: folder.path("agent/.local/runs/sample-5") });
  await ui.showRuns();
  await ui.widenSideBar();
  await ui.openRow(/^list_files\s*\d ×/, "1 of 1");
  const events = "agent/.local/runs/sample-5/events.jsonl";
  folder.write(events, folder.read(events) + folder.read(events));
  await ui.row("2 of 2").waitFor();
  await ui.row("counters and the events disagree").waitFor();
  expect(await ui.visible(".sidebar .monaco-list-row.selected").innerText()).toMatch(/^list_files/);
  await ui.hoverRow("1 of 2", "The tool gets");
  await ui.screenshot("event-hover");
  folder.write(events, folder.read(events).slice(0, folder.read(events).length / 2));

  await ui.command("Toolmend: Open Run Folder");
  await ui.visible(".quick-input-widget", "OK").getByText("..", { exact: true }).click();
  await ui.visible(".quick-input-list .monaco-list-row", "sample-1").waitFor();
  await ui.page.getByRole("button", { name: "OK", exact: true }).click();
  await ui.row("sample-1").waitFor();
  await ui.command("Toolmend: Show Report");
  await ui.report().getByText("Which model breaks which tool").waitFor();
  await ui.screenshot("report-dark");
  for (const [name, theme] of [
    ["light", "Light Modern"],
    ["high-contrast", "Dark High Contrast"],
  ]) {
    await ui.setTheme(theme);
    await ui.report().locator(`body.vscode-${name}`).waitFor();
    await ui
      .report()
      .getByText(name === "light" ? "Fields that fail most" : "Trend across runs")
      .scrollIntoViewIfNeeded();
    await ui.screenshot(`report-${name}`);
  }
  await ui.report().getByRole("button", { name: "unknown-tool", exact: true }).press("Enter");
  await ui.pick("sample-3", "create_file");
  await ui.report().locator("[aria-current] h2", { hasText: "create_file" }).waitFor();
});

test("everything works in Restricted Mode, in two roots", async () => {
  const folder = project();
  const pinned = { tool: "count", arguments: '{"n":"x"}', expect: { outcome: "valid" } };
  folder.write("second/tools.json", [
    {
      name: "count",
      inputSchema: { properties: { n: { type: "integer" }, unit: { enum: ["metres"] } } },
    },
  ]);
  folder.write("second/count.toolcall.json", pinned);
  const workspace = folder.write("both.code-workspace", {
    folders: [{ path: "agent" }, { path: "second" }],
  });
  const ui = await openWorkbench({ workspace }, { trusted: false });
  await ui.visible(".statusbar-item", "Restricted Mode").waitFor();
  await ui.showRuns();
  await ui.row("sample-5").waitFor();

  await ui.openFile("count.toolcall.json");
  expect(await (await ui.hover("arguments")).innerText()).toContain("The pin has drifted");
  await ui.page.keyboard.press("Escape");
  await ui.visible(".codicon-testing-run-icon").waitFor();
  await ui.lens("Review drifted pin").click();
  await ui.visible(".monaco-diff-editor .view-line", "schema-mismatch").waitFor();
  await ui.screenshot("restricted");
  await ui.visible('.editor-actions a[aria-label^="Accept New Outcome"]').click();
  await poll(() => JSON.parse(folder.read("second/count.toolcall.json")).expect.outcome).toBe(
    "invalid",
  );
  await ui.visible(".codelens-decoration", "pin holds").waitFor();
  await ui.quickFix("arguments", "Create regression test");
  await ui
    .toast("need the toolmend library")
    .getByRole("button", { name: "Add Library and Run" })
    .click();
  await ui.toast("Restricted Mode runs nothing").waitFor();
  expect(existsSync(folder.path("second/test/toolmend/count.test.mjs"))).toBe(true);

  await ui.openFile("count.toolcall.json");
  await ui.atText("arguments", "click", { button: "right" });
  await ui.page.getByRole("menuitem", { name: "Toolmend" }).hover();
  await ui.page.getByRole("menuitem", { name: "Probe a Tool" }).hover();
  await ui.screenshot("file-menu");
  await ui.page.keyboard.press("Enter");
  await ui.pick("count");
  await ui.visible(".codelens-decoration", "null-for-optional").waitFor();
  await ui.atText('"{}"', "click");
  await ui.page.keyboard.press("End");
  await ui.page.keyboard.press("ArrowLeft");
  await ui.page.keyboard.press("ArrowLeft");
  await ui.page.keyboard.press("Control+Space");
  await ui.visible(".suggest-widget .monaco-list-row", "unit").waitFor();
  await ui.screenshot("completion");
});
