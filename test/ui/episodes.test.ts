import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/cases";
import { scratch } from "../support/scratch";
import { openWorkbench } from "./workbench";

test("the report leads from the costliest cause to its episode, and the tree says how each event ended", async () => {
  const folder = scratch();
  for (const name of [".local", "tools.json"]) {
    cpSync(join(ROOT, "examples", name), folder.path(`agent/${name}`), { recursive: true });
  }
  const ui = await openWorkbench({ folder: folder.path("agent") });
  await ui.showRuns();
  await ui.widenSideBar();
  await ui.row("sample-7").click();
  await ui.openRow("write_file", /line \d/);
  await ui.row("abandoned").waitFor();
  await ui.command("Toolmend: Show Report");
  await ui.report().getByText("The causes that cost most").waitFor();
  await ui.screenshot("costliest-dark");
  await ui.report().locator(".costliest button").first().click();
  await ui.visible(".quick-input-widget input").press("Escape");
  expect(await ui.page.locator(".tab").count()).toBe(1);
  await ui.report().locator(".costliest button").first().click();
  await ui.pick("sample-7, line 2", "line 2");
  await ui.visible(".tab.active", "Episode: write_file").waitFor();
  await ui.report().getByText("A loop: the same fault 3 times running.").waitFor();
  expect(await ui.report().locator("ins mark").allInnerTexts()).toEqual(["path"]);
  expect(await ui.report().getByText("The same message as before.").count()).toBe(2);
  await ui.screenshot("episode-dark");
  await ui.visible(".tab.active .codicon-close").click();
  await ui.row(/line \d+\s*recovered · schema-mismatch/).click();
  await ui.report().getByText("write_file: recovered").waitFor();
  await ui.screenshot("episode-recovered-dark");

  await ui.setTheme("Light Modern");
  await ui.report().locator("body.vscode-light").waitFor();
  await ui.row(/line \d+\s*recovered · schema-mismatch/).click();
  await ui.report().getByText("write_file: recovered").waitFor();
  await ui.screenshot("episode-light");
  for (const _time of [1, 2]) {
    await ui.visible(".tab", "Episode").click();
    await ui.report().getByRole("button", { name: "Save as Fixture" }).last().click();
    await ui.visible(".tab.active", ".toolcall.json").waitFor();
  }
  const fixtures = readdirSync(folder.root, { recursive: true }).filter((name) =>
    name.endsWith(".toolcall.json"),
  );
  expect(fixtures.flatMap((name) => JSON.parse(folder.read(name)).cases)).toHaveLength(1);

  // A line that is added above moves the event, and the page must not show another in its place.
  await ui.visible(".tab", "Episode").click();
  const events = "agent/.local/runs/sample-7/events.jsonl";
  const recorded = folder.read(events);
  folder.write(events, `{}\n${recorded}`);
  await ui.report().getByText("This event is no longer in sample-7.").waitFor();
  folder.write(events, recorded);
  await ui.report().getByText("write_file: recovered").waitFor();

  await ui.row("sample-7").click();
  await ui.row("sample-6").click();
  await ui.openRow("read_file", /line \d+\s*failed in the agent/);
  await ui.row(/line \d+\s*failed in the agent · numeric-string/).click();
  await ui.report().getByText("Toolmend would have repaired it").waitFor();
  expect(await ui.report().locator("ins").allInnerTexts()).toEqual(['  "max_lines": 20']);
  await ui.screenshot("episode-watched-light");
  await ui.visible(".tab", "Report").click();
  await ui.screenshot("costliest-light");
});
