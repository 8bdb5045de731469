import { appendFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "vitest";
import { lines, scratch } from "../support/scratch";
import { codex, INPUT, WRITE } from "../support/sessions";
import { editor, openWorkbench } from "./workbench";

const DAY = "2026-03-02T10:00:00.000Z";
const turn = (id, input, output) => [
  codex.item(codex.call(id, "write", input), DAY),
  codex.item(codex.result(id, output), DAY),
];

test("an agent's sessions are imported once their schemas are known, and again as they grow", async () => {
  const project = scratch();
  const session = join(editor.agents, "codex/sessions/today.jsonl");
  const refused = turn("a", { path: "a.txt" }, "missing field `content` at line 1 column 16");
  mkdirSync(dirname(session), { recursive: true });
  writeFileSync(session, lines(codex.head(project.root), ...refused));
  const ui = await openWorkbench({ folder: project.root });
  await ui.showRuns();
  await ui.widenSideBar();
  const importOf = async (agent) => {
    await ui.command("Notifications: Clear All Notifications");
    await ui.command("Toolmend: Import an Agent's Sessions");
    await ui.visible(".quick-input-list .monaco-list-row", agent).click();
  };

  await ui.visible(".welcome-view-content .monaco-button", "Import an Agent's Sessions").click();
  await ui.visible(".quick-input-list .monaco-list-row", "Codex").waitFor();
  await ui.screenshot("sessions-pick");
  await ui.page.keyboard.press("Escape");
  await importOf("Qwen Code");
  await ui.toast("Found no session of Qwen Code").waitFor();
  await importOf("Codex");
  await ui.toast("Record Codex once").getByRole("button", { name: "Record an Agent" }).waitFor();
  // Its conversation is worth seeing even so.
  await ui.row("import-codex-2026-03-02").waitFor();
  rmSync(project.path(".local"), { recursive: true });
  await ui.row("import-codex-2026-03-02").waitFor({ state: "hidden" });

  project.write("tools.json", [WRITE]);
  await importOf("Codex");
  await ui.toast("1 failed in the agent").waitFor();
  await ui.row("import-codex-2026-03-02").waitFor();

  appendFileSync(session, lines(...turn("b", INPUT, "Exit code: 0")));
  await importOf("Codex");
  await ui.row("counted in import-codex-2026-03-02-2").waitFor();
  await ui.row(/^import-codex-2026-03-02-2/).click();
  await ui.openRow("would be refused · 1 recovered", "failed in the agent · recovered");
  await ui.row("failed in the agent · recovered").click();
  await ui.report().getByText("What changed since the last try").waitFor();
  await ui.screenshot("sessions-imported");
  await ui.menu("failed in the agent · recovered", "Ask the Model Again");
  await ui.toast("which this run has not kept").waitFor();
});
