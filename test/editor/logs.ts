import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import { ROOT } from "../support/cases";
import {
  AGENT,
  acceptFirstPick,
  activeFile,
  closeEditors,
  command,
  diagnostics,
  eventually,
  expectMarks,
  hover,
  internals,
  lens,
  node,
  OTHER,
  open,
  preview,
  quickFix,
  write,
} from "./editor";

const LOG = readFileSync(join(ROOT, "examples/logs/requests.jsonl"), "utf8");
const toolUse = (name, input) =>
  JSON.stringify({
    message: { model: "glm", content: [{ type: "tool_use", id: "1", name, input }] },
  });

describe("a log", () => {
  afterEach(closeEditors);

  it("gets diagnostics, a hover, a preview, a count, a fixture and a test, and is never edited", async () => {
    const { status } = await internals();
    const document = await open(join(AGENT, "requests.jsonl"), LOG);
    assert.match(await hover(document, "file_path"), /Refused.*`write_file` · `scripted-shaky`/);
    await eventually(() => assert.equal(diagnostics(document).length, 5));
    await eventually(() => assert.match(status.text, /8 calls: \d refused, \d repaired$/));
    await (await lens(document, "Preview Retry Message"))();
    assert.match((await preview("message")).getText(), /does not accept: "file_path"/);

    await quickFix(document, "file_path", "Save as Fixture");
    const [saved] = JSON.parse(
      (await activeFile(/write_file-schema-mismatch\.toolcall\.json$/)).getText(),
    ).cases;
    assert.deepEqual([saved.model, saved.origin], ["scripted-shaky", "agent/requests.jsonl:6"]);
    await quickFix(document, "file_path", "Create regression test");
    assert.equal(node([(await activeFile(/requests\.test\.js$/)).fileName]).status, 0);
    assert.equal(document.getText(), LOG);
  });

  it("saves the call on the cursor's line, with every digit of an id", async () => {
    const line = toolUse("list_tasks", { id: 0 }).replace(":0", ":1234567890123456789");
    await open(join(AGENT, "digits.jsonl"), `${line}\n`);
    await command("toolmend.saveAsFixture");
    const saved = await activeFile(/toolmend\/list_tasks.*\.toolcall\.json$/);
    assert.match(saved.getText(), /"id": 1234567890123456789/);
  });

  it("that is pasted into an untitled document saves a fixture in the first root", async () => {
    const document = await vscode.workspace.openTextDocument({
      language: "jsonl",
      content: toolUse("diff_files", { files: [] }),
    });
    await vscode.window.showTextDocument(document);
    await quickFix(document, "diff_files", "Save as Fixture");
    await activeFile(/agent\/test\/toolmend\/diff_files-schema-mismatch\.toolcall\.json$/);
    await vscode.window.showTextDocument(document);
    await command("workbench.action.revertAndCloseActiveEditor");
  });

  it("of another name is read by Check This File", async () => {
    const chunk = (delta, finish_reason) =>
      `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
    const text =
      chunk({ tool_calls: [{ function: { name: "run_bash", arguments: '{"comm' } }] }) +
      chunk({}, "length");
    const { uri } = await open(join(AGENT, "saved stream.sse"), text);
    await command("toolmend.checkFile");
    await eventually(() =>
      assert.deepEqual(
        diagnostics({ uri }).map(({ code }) => code.value),
        ["truncated"],
      ),
    );
  });

  it("with no definitions starts a tools file, or picks one", async () => {
    const document = await open(
      join(OTHER, "transcript.jsonl"),
      toolUse("write_file", { path: 1, content: "" }),
    );
    await expectMarks(document, [["unchecked", '"write_file"']]);
    await quickFix(document, "write_file", "Start a tools file");
    const started = await activeFile(/other project\/tools\.json$/);
    assert.equal(JSON.parse(started.getText()).tools[0].name, "write_file");
    await eventually(async () =>
      assert.match(await hover(document, "write_file"), /^\*\*Not checked.*no schema/s),
    );

    await open(document.fileName);
    await command("toolmend.server.useToolsFile", {
      uri: document.uri.toString(),
      toolsFile: vscode.Uri.file(join(AGENT, "tools.json")).toString(),
    });
    await expectMarks(document, [["schema-mismatch", '"path":1']]);
    assert.match(await hover(document, "write_file"), /defined in `..\/agent\/tools\.json`/);

    await closeEditors();
    for (const name of ["tools.json", "toolmend.json"]) rmSync(join(OTHER, name));
    const again = await open(
      join(OTHER, "second.jsonl"),
      toolUse("write_file", { path: 1, content: "" }),
    );
    await acceptFirstPick(quickFix(again, "write_file", "Pick a tools file"));
    await expectMarks(again, [["schema-mismatch", '"path":1']]);
    assert.deepEqual(JSON.parse(readFileSync(join(OTHER, "toolmend.json"), "utf8")), {
      tools: ["../agent/tools.json"],
    });
  });

  it("is not what a manifest, a lock file, a tsconfig or a tools file is", async () => {
    const names = ["package.json", "package-lock.json", "tsconfig.json", "examples/tools.json"];
    const documents = [];
    write(join(AGENT, "plain/toolmend.json"), '{ "providers": [] }');
    for (const name of names) {
      documents.push(
        await open(join(AGENT, "plain", name), readFileSync(join(ROOT, name), "utf8")),
      );
    }
    // The server answers in order, so it has judged those before it marks this one.
    const last = await open(join(AGENT, "plain/last.jsonl"), toolUse("unheard_of", {}));
    await expectMarks(last, [["unchecked", '"unheard_of"']]);
    assert.deepEqual(documents.flatMap(diagnostics), []);
    const { status } = await internals();
    await eventually(() => assert.match(status.text, /1 call/));
    await vscode.window.showTextDocument(documents.at(-1));
    await eventually(() => assert.equal(status.text, ""));
  });

  it("is imported as a run", async () => {
    const { runs } = await internals();
    await command("toolmend.importLog", vscode.Uri.file(join(AGENT, "requests.jsonl")));
    await eventually(async () => {
      const { label, description } = runs.getTreeItem((await runs.getChildren())[0]);
      assert.equal(
        `${label}: ${description}`,
        "import-requests: 1 refused · 4 repaired · 13% of 8 calls refused · imported",
      );
    });
    rmSync(join(AGENT, ".local/runs/import-requests"), { recursive: true });
  });
});
