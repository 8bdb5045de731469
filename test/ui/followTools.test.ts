import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { exchange } from "../support/runs";
import { lines, scratch } from "../support/scratch";
import { TOKEN } from "../support/secrets";
import { RUN_BASH } from "../support/shapes";
import { openWorkbench } from "./workbench";

const FIXTURE = "test/toolmend/run_bash-null-for-optional.toolcall.json";
const OTHER = { name: "other", inputSchema: { type: "object" } };

test("an event with a secret becomes a fixture that says so, and drifts with the project's tools file", async () => {
  const sent = JSON.stringify({ command: `gh auth ${TOKEN}`, timeout_ms: null });
  const folder = scratch({ "log.jsonl": lines(exchange(sent)), "tools.json": { tools: [OTHER] } });
  folder.toolmend("import", "log.jsonl");
  const ui = await openWorkbench({ folder: folder.root });
  const offer = ui.toast("No tools file of this project defines run_bash");
  await ui.showRuns();
  await ui.openRow("import-log", "log.jsonl");
  await ui.openRow("log.jsonl", "glm");
  await ui.openRow("glm", "run_bash");

  await ui.menu("run_bash", "Save as Fixture");
  await offer.waitFor();
  await ui.screenshot("tools-offer");
  await ui.command("Notifications: Clear All Notifications");
  await offer.waitFor({ state: "hidden" });
  expect(existsSync(folder.path("test"))).toBe(false);

  await ui.menu("run_bash", "Save as Fixture");
  await offer.getByRole("button", { name: "Add to tools.json" }).click();
  await ui.visible(".tab.active", ".toolcall.json").waitFor();
  await expect
    .poll(() => JSON.parse(folder.read("tools.json")).tools, { timeout: 30_000 })
    .toEqual([OTHER, RUN_BASH]);
  expect(folder.read(FIXTURE)).not.toMatch(/ghp_|inputSchema/);
  await ui.lens("Pin outcome").waitFor();
  await ui.atText("timeout_ms", "hover");
  await ui.visible(".monaco-hover", /defined in.*tools\.json.*was masked/s).waitFor();
  await ui.screenshot("masked-fixture");

  // The second time there is nothing to ask.
  await ui.visible(".tab.active .codicon-close").click();
  await ui.menu("run_bash", "Save as Fixture");
  await ui.lens("Pin outcome").click();
  await ui.visible(".view-line", '"expect"').waitFor();
  folder.write("tools.json", [
    { ...RUN_BASH, inputSchema: { ...RUN_BASH.inputSchema, required: ["timeout_ms"] } },
  ]);
  await ui.lens("Review drifted pin").waitFor();
  await ui.screenshot("followed-drift");
});
