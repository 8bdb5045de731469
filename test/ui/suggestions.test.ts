import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../support/cases";
import { askToWrite, startMisnamingModel } from "../support/misnamingAgent";
import { scratch } from "../support/scratch";
import { choose, typeEndpoint } from "./questions";
import { openWorkbench } from "./workbench";

const poll = (read) => expect.poll(read, { timeout: 30_000 });

test("a suggestion is tried from the tree, the report and a tools file, in both themes", async () => {
  const folder = scratch();
  for (const name of [".local", "tools.json"]) {
    cpSync(join(ROOT, "examples", name), folder.path(`agent/${name}`), { recursive: true });
  }
  const ui = await openWorkbench({ folder: folder.path("agent") });
  const button = (name) => ui.report().getByRole("button", { name }).first();
  await ui.showRuns();
  await ui.widenSideBar();
  await ui.row("sample-7").click();
  await ui.openRow("What to change", "Add the alias");
  await ui.row("Add the alias").click();
  await button("Create toolmend.json").waitFor();
  await ui.screenshot("trial-dark");
  await button("Cancel").click();
  await ui.visible(".tab", "Try:").waitFor({ state: "hidden" });
  expect(existsSync(folder.path("agent/toolmend.json"))).toBe(false);

  await ui.openFile("tools.json");
  await ui.lens("calls refused").waitFor();
  await ui.atText('"path": {', "hover");
  const hover = ui.visible(".monaco-hover", "failed as sent");
  await hover.waitFor();
  expect(await hover.innerText()).toMatch(/9 calls: 5 refused, 3 repaired by\s+field-alias/);
  await ui.screenshot("tools-file-dark");
  await hover.locator("a").first().click();
  await ui.visible(".quick-input-list .monaco-list-row", "schema-mismatch").click();
  await button("Add the alias").waitFor();
  await ui.screenshot("conversation-suggestion-dark");
  await button("Add the alias").click();
  await ui.visible(".tab.active", "Try: Add the alias").waitFor();
  await button("Create toolmend.json").waitFor();

  // A page takes the focus back a moment after a picker closes, and would get the next keys.
  await ui.visible(".tab", "tools.json").click();
  await ui.setTheme("Light Modern");
  await ui.command("Toolmend: Show Report");
  await button("Add the alias").waitFor();
  await ui.screenshot("suggestions-light");
  await button("Add the alias").click();
  await ui.report().getByText("Rescued: 5 calls").waitFor();
  folder.write("agent/toolmend.json", '{\n  "tools": ["./tools.json"]\n}\n');
  await ui.report().getByText("has changed since this page was opened").waitFor();
  await ui.screenshot("trial-light");
  await button("Apply to toolmend.json").click();
  await ui.toast("from its next request").waitFor();
  expect(Object.keys(JSON.parse(folder.read("agent/toolmend.json")))).toEqual(["tools", "aliases"]);
  await ui.report().getByText("What to change").first().waitFor();
  await button("Add the alias").waitFor({ state: "hidden" });
  folder.write("agent/toolmend.json", '{\n  "tools": ["./tools.json"]\n}\n');

  await ui.visible(".tab", "tools.json").click();
  await ui.lens("Add the alias").waitFor();
  await ui.atText('"path": {', "hover");
  await hover.waitFor();
  await ui.screenshot("tools-file-light");
  await ui.page.keyboard.press("Escape");
  await ui.lens("Add the alias").click();
  await button("Apply to toolmend.json").click();
  await ui.visible(".tab", "Try:").waitFor({ state: "hidden" });
  await ui.visible(".tab", "tools.json").click();
  await ui.lens("Raise the output token limit").waitFor();
  await ui.lens("Add the alias").waitFor({ state: "hidden" });
  const tools = folder.read("agent/tools.json");
  folder.write("agent/tools.json", tools.replace('"write_file"', '"save_file"'));
  await ui.lens("Raise the output token limit").waitFor({ state: "hidden" });
  await ui.visible(".tab", "Report").click({ button: "middle" });
  await ui.visible(".tab", "Conversation").click();
  await ui.report().getByText("The model was told").first().waitFor();
  await button("Add the alias").waitFor({ state: "hidden" });
});

test("a recording takes a change as it goes on", async () => {
  const model = await startMisnamingModel();
  onTestFinished(model.close);
  const folder = scratch({ ".local/runs/.keep": "" });
  const ui = await openWorkbench({ folder: folder.root });
  await ui.command("Toolmend: Record an Agent");
  await typeEndpoint(ui, model.url);
  await choose(ui, "Mends what it can");
  await choose(ui, "opencode");
  const [url] = /http:\/\/127[^"']+/.exec(await ui.visible(".view-line", "baseURL").innerText());
  await askToWrite(url, "a.md", "b.md");
  await ui.row("2 refused · 50% of 4 calls").waitFor();
  // A click can be lost while the run still gains rows.
  const recovered = ui.page.locator(".sidebar .monaco-list-row", { hasText: "1 recovered" });
  await poll(() => recovered.filter({ hasText: "write_file" }).count()).toBe(2);
  await ui.openRow("What to change", "Add the alias");
  await ui.row("Add the alias").click();
  await ui.report().getByRole("button", { name: "Create toolmend.json" }).click();
  await ui.toast("from its next request").waitFor();
  await askToWrite(url, "c.md");
  await ui.row("1 repaired").waitFor();
  await ui.screenshot("recording-changed");
});
