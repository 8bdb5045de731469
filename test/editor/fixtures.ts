import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import { prepareToolInput } from "../../src/core";
import { toolNamed } from "../support/cases";
import {
  AGENT,
  activeFile,
  at,
  closeEditors,
  command,
  diagnostics,
  eventually,
  expectMarks,
  hover,
  lens,
  node,
  OTHER,
  OUTSIDE,
  open,
  preview,
  quickFix,
  replace,
  write,
} from "./editor";

const NULL_TIMEOUT = { tool: "run_bash", arguments: '{"command":"ls","timeout_ms":null}' };
const WIPE = { tool: "todo_write", arguments: '{"todos":{}}' };
const counter = (type) => ({
  tools: [{ name: "count", inputSchema: { properties: { n: { type } } } }],
});

describe("a fixture", () => {
  afterEach(closeEditors);

  it("is marked on the exact field as it is typed, and each code leads to its entry", async () => {
    const document = await open(join(AGENT, "marks.toolcall.json"), [NULL_TIMEOUT, WIPE]);
    assert.equal(document.languageId, "jsonc");
    await expectMarks(document, [
      ["null-for-optional", '\\"timeout_ms\\":null'],
      ["schema-mismatch", '\\"todos\\":{}'],
    ]);
    const { target } = diagnostics(document).find(
      ({ code }) => code.value === "null-for-optional",
    ).code;
    assert.match(
      readFileSync(target.fsPath, "utf8").split("\n")[target.fragment.slice(1) - 1],
      /^\| `null-for-optional`/,
    );
    await replace(document, "null", "5");
    await expectMarks(document, [["schema-mismatch", '\\"todos\\":{}']]);
  });

  it("may hold a reply's text or a mangled name, with marks, a preview and a pin", async () => {
    const xml =
      "<function=run_bash><parameter=command>ls</parameter><parameter=timeout_ms>soon</parameter></function>";
    const json = '<tool_call>{"name":"run_bash","arguments":{"command":"pwd"}}</tool_call>';
    const cases = [
      { text: xml },
      { text: `Try "this":\n${json}` },
      { tool: "functions.run_bash:0", arguments: '{"command":"ls"}' },
    ];
    const document = await open(join(AGENT, "reply.toolcall.json"), { cases });
    const escaped = JSON.stringify(json).slice(1, -1);
    await expectMarks(document, [
      ["schema-mismatch", "soon"],
      ["call-in-text", escaped],
      ["tool-name-markup", '"functions.run_bash:0"'],
    ]);
    assert.match(await hover(document, "functions."), /Repaired.*functions\.run_bash:0.*run_bash/s);
    await quickFix(document, "<tool_call>", "Preview Retry Message");
    assert.match((await preview("message")).getText(), /^Error: no tool was run/);
    await replace(document, 'Try \\"this\\":\\n', "");
    await eventually(async () =>
      assert.match(await hover(document, "<tool_call>"), /Repaired.*text-call/s),
    );
    await quickFix(document, "<tool_call>", "Pin outcome");
    await eventually(() =>
      assert.deepEqual(JSON.parse(document.getText()).cases[1].expect, {
        outcome: "repaired",
        repairs: ["text-call"],
        input: { command: "pwd" },
      }),
    );
  });

  it("shows its outcome on hover, and the hover links to the preview", async () => {
    const document = await open(join(AGENT, "hover (50%).toolcall.json"), [NULL_TIMEOUT, WIPE]);
    assert.match(
      await hover(document, '"tool"'),
      /Repaired.*- before: null\n\+ after: {2}\(no key\).*\{"command":"ls"\}/s,
    );
    const refused = await hover(document, "todos");
    const { message } = prepareToolInput(toolNamed("todo_write"), WIPE.arguments);
    assert.ok(refused.includes(message));
    const link = vscode.Uri.parse(/\[Preview Retry Message\]\((.*?)\)/.exec(refused)[1]);
    await command(link.path, ...JSON.parse(decodeURIComponent(link.query)));
    assert.equal((await preview("message")).getText(), message);
  });

  it("has a preview that follows edits to it and to its tools file", async () => {
    const toolsFile = write(join(OUTSIDE, "count [v1].json"), counter("integer"));
    const document = await open(join(AGENT, "follow.toolcall.json"), {
      tools: toolsFile,
      cases: [{ tool: "count", arguments: '{"n":"x"}' }],
    });
    await (await lens(document, "Preview Retry Message"))();
    const shown = await preview("message");
    const expectMessage = (type, sent) =>
      eventually(() =>
        assert.equal(shown.getText(), prepareToolInput(counter(type).tools[0], sent).message),
      );
    await expectMessage("integer", '{"n":"x"}');
    await replace(document, '"cases": [', '"cases": [{ "tool": "count", "arguments": "{" },');
    await replace(document, '\\"x\\"', "true");
    await expectMessage("integer", '{"n":true}');
    write(toolsFile, counter("string"));
    await expectMessage("string", '{"n":true}');
  });

  it("has a preview that stays with its call through a reload, a half-typed escape and a rename", async () => {
    const path = join(AGENT, "stay.toolcall.json");
    const sends = (n) => ({ tool: "count", arguments: `{"n":"${n}"}` });
    const fixture = (...cases) => ({ ...counter("integer"), cases });
    const document = await open(path, fixture(sends("mine")));
    await (await lens(document, "Preview Retry Message"))();
    const shown = await preview("message");
    const texts = [];
    const listener = vscode.workspace.onDidChangeTextDocument(
      (event) => event.document === shown && texts.push(shown.getText()),
    );
    write(path, fixture(sends("other"), sends("mine")));
    await eventually(() => assert.match(document.getText(), /other/));
    await replace(document, "mine", "mine\\x");
    await eventually(() =>
      assert.ok(diagnostics(document).some(({ code }) => code.value === "unreadable")),
    );
    await replace(document, "\\x", " too");
    await eventually(() => assert.match(shown.getText(), /mine too/));

    await document.save();
    const renamed = vscode.Uri.file(join(AGENT, "renamed.toolcall.json"));
    const edit = new vscode.WorkspaceEdit();
    edit.renameFile(document.uri, renamed);
    await vscode.workspace.applyEdit(edit);
    await replace(await open(renamed.fsPath), " too", " still");
    await eventually(() => assert.match(shown.getText(), /mine still/));
    listener.dispose();
    assert.deepEqual(
      texts.filter((text) => !text.includes("mine")),
      [],
    );
  });

  it("previews a repaired call as a diff, from the palette", async () => {
    const document = await open(join(AGENT, "diff.toolcall.json"), NULL_TIMEOUT);
    vscode.window.activeTextEditor.selection = new vscode.Selection(
      at(document, "ls"),
      at(document, "ls"),
    );
    await command("toolmend.previewRetryMessage");
    assert.deepEqual(JSON.parse((await preview("sent")).getText()), {
      command: "ls",
      timeout_ms: null,
    });
    assert.deepEqual(JSON.parse((await preview("repaired")).getText()), { command: "ls" });
  });

  it("becomes a test that passes, and fails once the schema changes", async () => {
    const toolsFile = write(join(AGENT, "count.json"), counter("integer"));
    const cases = [
      { tool: "count", arguments: '{"n":null}' },
      { tool: "count", arguments: '{"n":"x"}' },
    ];
    const document = await open(join(AGENT, "count.toolcall.json"), {
      tools: "./count.json",
      cases,
    });
    await quickFix(document, "null", "Create regression test");
    const test = await activeFile(/agent\/test\/toolmend\/count\.test\.js$/);
    await replace(test, "import assert", "// An unsaved note.\nimport assert");
    await quickFix(document, "null", "Create regression test");
    await command("vscode.open", document.uri);
    await command("toolmend.createTestsForFile");
    assert.match(node(["--test-reporter=tap", test.fileName]).stdout, /# pass 2\n# fail 0/);
    assert.match(readFileSync(test.fileName, "utf8"), /An unsaved note/);
    write(toolsFile, counter(["string", "null"]));
    assert.match(node(["--test-reporter=tap", test.fileName]).stdout, /# pass 0\n# fail 2/);
  });

  it("is pinned in one undoable edit", async () => {
    const document = await open(
      join(AGENT, "undo.toolcall.json"),
      `{\n\t"tool": "todo_write",\n\t"arguments": "{}" // why\n}`,
    );
    const before = document.getText();
    await expectMarks(document, [["schema-mismatch", '"{}"']]);
    await quickFix(document, "todo_write", "Pin outcome");
    assert.match(document.getText(), /"\{\}", \/\/ why\n\t"expect": \{\n\t\t"outcome": "invalid"/);
    await expectMarks(document, []);
    await eventually(async () => {
      if (document.getText() !== before) await command("undo");
      assert.equal(document.getText(), before);
    });
  });

  it("names the cause when half typed or missing its tools, and shows the rest", async () => {
    const inline = JSON.stringify({ tool: counter("integer").tools[0], arguments: { n: "x" } });
    const text = `{ "tools": "./gone.json", "cases": [\n  { "tool": "a", "arguments":\n  ${inline},\n  { "tool": "b", "arguments": "" }\n]}`;
    const document = await open(join(OTHER, "broken.toolcall.json"), text);
    await expectMarks(document, [
      ["unreadable", '"./gone.json"'],
      ["unreadable", ":"],
      ["schema-mismatch", '"n":"x"'],
      ["unchecked", '"b"'],
    ]);
    const messages = diagnostics(document)
      .map(({ message }) => message)
      .join("\n");
    assert.match(messages, /gone\.json: there is no such file/);
    assert.match(messages, /a value is missing/);
  });

  it("judges by the default, unless a case names the standard profile", async () => {
    const call = { tool: "run_bash", arguments: { command: "ls", timeout_ms: "5" } };
    const document = await open(join(AGENT, "profile.toolcall.json"), {
      ...call,
      profile: "default",
    });
    assert.match(await hover(document, "timeout_ms"), /^\*\*Repaired/);
    await replace(document, "default", "standard");
    await eventually(async () =>
      assert.match(await hover(document, "timeout_ms"), /^\*\*Refused.*standard profile/),
    );
  });

  it("offers to guard a list that a placeholder would wipe, and saves toolmend.json", async () => {
    const config = write(
      join(AGENT, "guard/toolmend.json"),
      '{\n  // ours\n  "profile": "standard"\n}\n',
    );
    const document = await open(join(AGENT, "guard/a.toolcall.json"), {
      tool: "set_owners",
      arguments: { owners: "" },
    });
    await quickFix(document, '"owners"', 'Mark "owners" as state-replacing');
    await expectMarks(document, [["schema-mismatch", '"owners": ""']]);
    await eventually(() =>
      assert.match(readFileSync(config, "utf8"), /ours.*"set_owners": \[\s*"owners"/s),
    );
  });
});
