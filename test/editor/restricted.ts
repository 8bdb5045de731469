import assert from "node:assert/strict";
import { cpSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import { ROOT } from "../support/cases";
import {
  AGENT,
  activeFile,
  command,
  conversationHtml,
  eventually,
  internals,
  lens,
  OTHER,
  quickFix,
} from "./editor";

// An extension cannot press a key, so these run the commands that the keys are bound to.
const KEYS = { "Shift+Down": "list.expandSelectionDown", Enter: "list.select" };

describe("In Restricted Mode, with the only run in the second root", () => {
  before(async () => {
    assert.equal(vscode.workspace.isTrusted, false);
    rmSync(join(AGENT, ".local"), { recursive: true });
    for (const name of [".local/runs/sample-7", "tools.json"])
      cpSync(join(ROOT, "examples", name), join(OTHER, name), { recursive: true });
    await internals();
    await command("toolmend.runs.refresh");
  });

  it("the keys lead from the tree to a failure in its conversation", async () => {
    const { runs } = await internals();
    const selected = () => runs.view.selection.map((node) => runs.getTreeItem(node).label);
    await eventually(async () => {
      if (selected().some((label) => label.startsWith("write_file: schema-mismatch"))) return;
      // A tree that is still loading takes no focus.
      await command("toolmend.runs.focus");
      await command(KEYS["Shift+Down"]);
      assert.fail(`only ${selected()} were reached`);
    });
    await command(KEYS.Enter);
    await eventually(async () => assert.match(await conversationHtml(), /The model was told/));
  });

  it("the failure becomes a pinned fixture and a test in that root", async () => {
    const { conversations } = await internals();
    await conversations.receive({ is: "fixture", step: conversations.shown.view.focus });
    const fixture = await activeFile(/other project\/test\/toolmend\/.*\.toolcall\.json$/);
    await quickFix(fixture, '"arguments"', "Pin outcome");
    await lens(fixture, "pin holds");
    await quickFix(fixture, '"arguments"', "Create regression test");
    await activeFile(/other project\/test\/toolmend\/.*\.test\.m?js$/);
    assert.ok(!existsSync(join(AGENT, "test")));
  });

  it("the report opens", async () => {
    const { reports } = await internals();
    await command("toolmend.showReport");
    await eventually(() =>
      assert.match([...reports.panels.values()].at(-1).shown, /What went wrong/),
    );
  });
});
