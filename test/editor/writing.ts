import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import {
  AGENT,
  acceptFirstPick,
  activeFile,
  at,
  closeEditors,
  command,
  diagnostics,
  eventually,
  hover,
  lens,
  open,
} from "./editor";

let files = 0;

/** The texts that accepting each of our completions at `|` would give. */
async function completed(source, label) {
  const document = await open(
    join(AGENT, `complete-${files++}.toolcall.json`),
    source.replace("|", ""),
  );
  return eventually(async () => {
    const { items } = await command(
      "vscode.executeCompletionItemProvider",
      document.uri,
      document.positionAt(source.indexOf("|")),
    );
    const { range, insertText } = items.find(
      (item) =>
        (item.label.label ?? item.label) === label && item.kind !== vscode.CompletionItemKind.Text,
    );
    const { start, end } = range.replacing ?? range;
    return (
      document.getText().slice(0, document.offsetAt(start)) +
      insertText +
      document.getText().slice(document.offsetAt(end))
    );
  });
}

describe("writing a fixture", () => {
  afterEach(closeEditors);

  it("completes tool names, argument names and enum values", async () => {
    assert.equal(await completed('{ "tool": "run|" }', "run_bash"), '{ "tool": "run_bash" }');
    assert.equal(
      await completed('{ "tool": "run_bash", "arguments": "{\\"ti|}" }', "timeout_ms"),
      '{ "tool": "run_bash", "arguments": "{\\"timeout_ms\\":}" }',
    );
    assert.equal(
      await completed(
        '{ "tool": "todo_write", "arguments": { "todos": [{ "status": | }] } }',
        '"pending"',
      ),
      '{ "tool": "todo_write", "arguments": { "todos": [{ "status": "pending" }] } }',
    );
  });

  it("completes a key before another, with the cursor where its value goes", async () => {
    const source = '{ "tool": "run_bash", "arguments": "{\\"ti\\"command\\":\\"ls\\"}" }';
    const document = await open(join(AGENT, "before.toolcall.json"), source);
    const cursor = at(document, '\\"command');
    vscode.window.activeTextEditor.selection = new vscode.Selection(cursor, cursor);
    await eventually(async () => {
      if (document.getText() === source) await command("acceptSelectedSuggestion");
      if (document.getText() === source) await command("editor.action.triggerSuggest");
      assert.notEqual(document.getText(), source);
    });
    await command("type", { text: "5" });
    await eventually(() =>
      assert.equal(JSON.parse(document.getText()).arguments, '{"timeout_ms":5,"command":"ls"}'),
    );
  });

  it("goes from a call to its tool, and from a field to its property", async () => {
    const document = await open(join(AGENT, "go.toolcall.json"), {
      tool: "search_notes",
      arguments: '{"tags":null,"range":{"days":1}}',
    });
    const target = (text) =>
      eventually(async () => {
        const [{ uri, range }] = await command(
          "vscode.executeDefinitionProvider",
          document.uri,
          at(document, text),
        );
        assert.equal(uri.fsPath, join(AGENT, "tools.json"));
        return (await vscode.workspace.openTextDocument(uri)).getText(range).replace(/\s/g, "");
      });
    assert.match(await target("search_notes"), /^\{"name":"search_notes"/);
    assert.equal(await target("days"), '"days":{"type":"integer"}');
  });

  it("has an outline and a lens with each outcome", async () => {
    const document = await open(join(AGENT, "outline.toolcall.json"), [
      { name: "too few", tool: "diff_files", arguments: { files: [] } },
    ]);
    await lens(document, "refused: schema-mismatch");
    const symbols = await command("vscode.executeDocumentSymbolProvider", document.uri);
    assert.equal(symbols.find(({ name }) => name === "too few").detail, "refused: schema-mismatch");
  });

  it("has JSON Schemas for fixtures and toolmend.json", async () => {
    for (const [name, content] of [
      ["schema.toolcall.json", { cases: [], profile: "lax" }],
      ["schema/toolmend.json", { profil: "x" }],
    ]) {
      const { uri } = await open(join(AGENT, name), content);
      const builtIn = () =>
        vscode.languages.getDiagnostics(uri).filter(({ source }) => source !== "toolmend");
      await eventually(() =>
        assert.match(
          builtIn()[0].message,
          /Valid values: "default", "standard"|profil is not allowed/,
        ),
      );
    }
  });

  it("starts from a picked tool", async () => {
    await open(join(AGENT, "tools.json"));
    await acceptFirstPick(command("toolmend.newFixture"));
    const document = await activeFile(/test\/toolmend\/write_file\.toolcall\.json$/);
    assert.match(await hover(document, "arguments"), /^\*\*Valid/);
  });

  it("probes a tool, which shows that no placeholder wipes its list", async () => {
    const tools = await open(join(AGENT, "tools.json"));
    await lens(tools, "Probe this tool");
    await command("toolmend.probeTool", { uri: tools.uri.toString(), name: "set_owners" });
    const document = await activeFile(/set_owners-probe\.toolcall\.json$/);
    const codes = () => diagnostics(document).map(({ code }) => code.value);
    await eventually(() => assert.ok(codes().includes("json-array-parse")));
    for (const name of ["an empty object as a placeholder", "an empty string as a placeholder"]) {
      assert.match(await hover(document, name), /^\*\*Refused/);
    }
    for (const code of ["schema-mismatch", "truncated"]) {
      assert.ok(codes().includes(code), code);
    }
  });

  it("opens the sample, whose copy has runs and tools of its own", async () => {
    await command("toolmend.openSample");
    const document = await activeFile(/sample\/fixtures\/start-here\.toolcall\.json$/);
    assert.match(await hover(document, "*.ts"), /^\*\*Repaired/);
    assert.ok(existsSync(join(document.fileName, "../../.local/runs/sample-1/run.json")));
    await command("toolmend.closeRunFolder");
  });
});
