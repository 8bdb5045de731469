import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { prepareToolInput } from "../../src/core";
import { createRecorder } from "../../src/runs/recorder";
import { ROOT, TOOLS, toolNamed } from "../support/cases";
import { scratch } from "../support/scratch";
import { openWorkbench } from "./workbench";

test("rows stay where they first appear, and a click outlasts a live run's next call", async () => {
  const folder = scratch();
  for (const name of [".local/runs/sample-7", "tools.json"]) {
    cpSync(join(ROOT, "examples", name), folder.path(name), { recursive: true });
  }
  const run = createRecorder({ runsFolder: folder.path(".local/runs"), runId: "live" });
  onTestFinished(() => run.finish());
  const worker = run.worker({ agentId: "coder", model: "scripted-live" });
  const call = { name: "run_bash", arguments: "{}" };
  const refuse = () =>
    worker.record(call, prepareToolInput(toolNamed(call.name), "{}"), { tools: TOOLS });
  refuse();
  const ui = await openWorkbench({ folder: folder.root });
  await ui.showRuns();
  await ui.row("sample-7").waitFor();

  // Every list of rows that the view shows from now on.
  const lists = await ui.visible(".sidebar .monaco-list-rows").evaluateHandle((rows) => {
    const seen = new Set();
    const note = () =>
      seen.add(
        [...rows.children]
          .map((row) => row.textContent)
          .sort()
          .join("\n"),
      );
    new MutationObserver(note).observe(rows, { childList: true, subtree: true });
    return seen;
  });
  await ui.row("sample-7").click();
  await ui.row("What to change").waitFor();
  await ui.row(/write_file.*recovered/).waitFor();
  const shown = await lists.evaluate((seen) => [...seen]);
  expect(shown.filter((list) => list.includes("main"))).toHaveLength(1);
  await ui.row("sample-7").click();

  await ui.openRow("live", "1 × refused");
  // The run is drawn again while the button is down.
  await ui.row("1 × refused").hover();
  await ui.page.mouse.down();
  refuse();
  await ui.row("2 × refused").waitFor();
  await ui.page.mouse.up();
  // The row's tooltip would cover the one below it.
  await ui.page.mouse.move(900, 500);
  await ui.row("1 of 2").click();
  await ui.visible(".tab.active", "Conversation 1: live").waitFor();

  await ui.visible(".tab.active .codicon-close").click();
  await ui.menu("live", "Show Report for This Run");
  await ui.report().getByRole("button", { name: "schema-mismatch", exact: true }).first().hover();
  const next = await ui
    .report()
    .locator("body")
    .evaluateHandle(() => ({
      body: new Promise((resolve) =>
        addEventListener("message", ({ data }) => /3 refused/.test(data.body) && resolve()),
      ),
    }));
  await ui.page.mouse.down();
  refuse();
  await next.evaluate(({ body }) => body);
  await ui.page.mouse.up();
  await ui.visible('.quick-input-widget input[placeholder="3 events"]').waitFor();
  await ui.report().locator(".total", { hasText: "3 refused" }).waitFor();
});
