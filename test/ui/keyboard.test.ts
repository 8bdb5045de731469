import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/cases";
import { scratch } from "../support/scratch";
import { openWorkbench } from "./workbench";

const poll = (read) => expect.poll(read, { timeout: 30_000 });

test("by keyboard alone, in Restricted Mode, a failure in the second root becomes a pinned fixture there", async () => {
  const folder = scratch({ "first/README.md": "" });
  for (const name of [".local/runs/sample-7", "tools.json"])
    cpSync(join(ROOT, "examples", name), folder.path(`second/${name}`), { recursive: true });
  const workspace = folder.write("both.code-workspace", {
    folders: [{ path: "first" }, { path: "second" }],
  });
  const ui = await openWorkbench({ workspace }, { trusted: false });
  const { keyboard } = ui.page;
  const command = async (title) => {
    await keyboard.press("F1");
    await ui.visible(".quick-input-widget input").waitFor();
    await keyboard.type(title);
    await ui.visible(".quick-input-list .monaco-list-row.focused", title).waitFor();
    await keyboard.press("Enter");
  };
  /** A person sees where the focus is, and presses the key until it is where they want it. */
  const pressUntil = async (key, focused, text) => {
    for (let presses = 0; !(await focused.allInnerTexts()).join().includes(text); presses++) {
      expect(presses, `presses of ${key} to reach ${text}`).toBeLessThan(40);
      await keyboard.press(key);
    }
  };
  await ui.visible(".statusbar-item", "Restricted Mode").waitFor();
  await command("Focus on Runs View");
  await ui.row("write_file: schema-mismatch").waitFor();
  // VS Code gives the focus to no row of a tree that is still loading.
  await command("Focus on Runs View");
  await pressUntil(
    "ArrowDown",
    ui.page.locator(".sidebar .monaco-list-row.focused"),
    "write_file: schema-mismatch",
  );
  await keyboard.press("Enter");
  await poll(() => ui.report().locator("[aria-current]").innerText()).toContain(
    "The model was told",
  );

  await keyboard.press("Control+1");
  await poll(() =>
    ui
      .report()
      .locator("body")
      .evaluate(() => document.hasFocus()),
  ).toBe(true);
  await pressUntil("Tab", ui.report().locator("[aria-current] button:focus"), "Save as Fixture");
  await ui.screenshot("keyboard");
  await keyboard.press("Enter");
  await ui.visible(".tab.active", ".toolcall.json").waitFor();

  await ui.visible(".lightBulbWidget, .codicon-gutter-lightbulb").waitFor();
  await keyboard.press("Control+.");
  await ui.visible(".action-widget .monaco-list-row", "Pin outcome").waitFor();
  await pressUntil(
    "ArrowDown",
    ui.page.locator(".action-widget .monaco-list-row.focused"),
    "Pin outcome",
  );
  await keyboard.press("Enter");
  await ui.visible(".codelens-decoration", "pin holds").waitFor();
  await keyboard.press("Control+s");
  const [name] = readdirSync(folder.path("second/test/toolmend"));
  await poll(() => folder.read(`second/test/toolmend/${name}`)).toContain('"expect"');

  await command("View: Close All Editors");
  folder.write("second/tools.json", [{ name: "write_file", inputSchema: { type: "object" } }]);
  await command("Check All Pins");
  await ui.toast(/1 failed and 0 passed.*second/).waitFor();
  await ui.screenshot("pins-failed");
});

test("a broken file is named as the cause, and a misspelt tool is shown the known ones", async () => {
  const call = { type: "tool_use", id: "t", name: "grep", input: {} };
  const folder = scratch({
    "tools.json": "[{",
    "log.json": { role: "assistant", content: [call] },
    "a.toolcall.json": { tool: "grpe", arguments: {} },
  });
  const ui = await openWorkbench({ folder: folder.root });
  await ui.command("Toolmend: New Fixture");
  await ui.toast(/Cannot read the tools file.*tools\.json/).waitFor();
  await ui.command("Clear All Notifications");

  folder.write("tools.json", [{ name: "grep", inputSchema: { type: "object" } }]);
  await ui.openFile("a.toolcall.json");
  await ui.visible(".statusbar-item", "1 call: 1 unchecked").waitFor();
  // The lens moves the lines, and a new diagnostic closes a hover.
  await ui.visible(".codelens-decoration", "not checked").waitFor();
  await ui.visible(".squiggly-warning").waitFor();
  const hover = await ui.hover("grpe");
  expect(await hover.innerText()).toMatch(/Pick a tools file….*The known tools are grep/s);
  await ui.screenshot("misspelt-tool");
  await hover.getByRole("link", { name: "Pick a tools file" }).click();
  await ui.visible(".quick-input-list .monaco-list-row", "tools.json").waitFor();
  await ui.page.keyboard.press("Escape");

  folder.write("toolmend.json", "{,");
  await ui.openFile("log.json");
  await ui.lens("Show What Went Wrong").click();
  await ui.toast(/log\.json: Cannot read .*toolmend\.json/).waitFor();
  expect(await ui.toast("Cannot read").innerText()).not.toContain("Record the agent");
  await ui.screenshot("import-broken-settings");
});
