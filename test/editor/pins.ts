import assert from "node:assert/strict";
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import {
  AGENT,
  closeEditors,
  command,
  eventually,
  expectMarks,
  internals,
  lens,
  OTHER,
  open,
  preview,
  replace,
  toolmend,
  write,
} from "./editor";

const tools = (type) => [{ name: "count", inputSchema: { properties: { n: { type } } } }];
const pinned = (name, n) => ({
  name,
  tool: "count",
  arguments: { n },
  expect: { outcome: "valid" },
});

describe("pins", () => {
  let tests;
  let reported;
  before(async () => {
    ({ tests } = await internals());
    // VS Code has no stable API for reading results, so they are noted on their way to the real run.
    const create = tests.controller.createTestRun.bind(tests.controller);
    tests.controller.createTestRun = (request) => {
      const run = create(request);
      const noting = (state) => (item, message) => {
        reported.push({ state, label: item.label, message });
        run[state](item, message);
      };
      return {
        token: run.token,
        end: () => run.end(),
        appendOutput: (text) => run.appendOutput(text),
        passed: noting("passed"),
        failed: noting("failed"),
        errored: noting("errored"),
      };
    };
  });
  beforeEach(() => {
    reported = [];
  });
  afterEach(closeEditors);

  const itemOf = (path, count) =>
    eventually(() => {
      const item = tests.controller.items.get(vscode.Uri.file(path).toString());
      assert.equal(item?.children.size, count);
      return item;
    });
  const run = (include, continuous, token) =>
    tests.profile.runHandler(
      new vscode.TestRunRequest(include, [], tests.profile, continuous),
      token,
    );
  const states = () => reported.splice(0).map(({ state, label }) => `${label} ${state}`);

  it("are tests in every root, kept current, with a drifted one as a diff", async () => {
    write(join(OTHER, "pins/tools.json"), tools("integer"));
    const cases = [pinned("a number", 1), pinned("a word", "x"), { tool: "count", arguments: {} }];
    const path = write(join(OTHER, "pins/a.toolcall.json"), cases);
    const file = await itemOf(path, 2);
    await itemOf(
      write(join(AGENT, "b.toolcall.json"), {
        tool: "list_tasks",
        arguments: "",
        expect: { outcome: "valid" },
      }),
      1,
    );

    await run([file]);
    const { message } = reported[1];
    assert.deepEqual(states(), ["a number passed", "a word failed"]);
    assert.match(message.expectedOutput, /"valid"/);
    assert.match(message.actualOutput, /must be an integer/);
    const [[, first]] = file.children;
    assert.equal(first.range.start.line, 1);
    await run([first]);
    assert.deepEqual(states(), ["a number passed"]);
    await command("testing.runAll");
    await eventually(() =>
      assert.ok(
        reported.some(({ label }) => label === "list_tasks") &&
          reported.some(({ label }) => label === "a word"),
      ),
    );

    rmSync(path);
    await itemOf(path, undefined);
  });

  it("run again continuously when a tools file or toolmend.json changes", async () => {
    const toolsFile = write(join(AGENT, "watch/tools.json"), tools("string"));
    const file = await itemOf(write(join(AGENT, "watch/a.toolcall.json"), pinned("five", "5")), 1);
    const stop = new vscode.CancellationTokenSource();
    await run([file], true, stop.token);
    write(toolsFile, tools("integer"));
    await eventually(() =>
      assert.match(
        reported.at(-1).message?.message ?? "",
        /now it is repaired \(numeric-string@n\)/,
      ),
    );
    write(join(AGENT, "watch/toolmend.json"), { profile: "standard" });
    await eventually(() =>
      assert.match(reported.at(-1).message?.message ?? "", /now it is invalid/),
    );
    stop.cancel();
  });

  it("fail once their tools folder is moved, and so do their marks", async () => {
    const folder = (name) => join(AGENT, "moved", name);
    write(folder("toolmend.json"), { tools: ["./tools/github.json"] });
    write(folder("tools/github.json"), tools("integer"));
    const document = await open(folder("a.toolcall.json"), pinned("one", 1));
    const file = await itemOf(document.fileName, 1);
    await run([file]);
    assert.deepEqual(states(), ["one passed"]);
    renameSync(folder("tools"), folder("away"));
    await run([file]);
    assert.equal(states().at(-1), "one failed");
    await expectMarks(document, [
      ["pin-drifted", '"valid"'],
      ["unreadable", ""],
    ]);
    renameSync(folder("away"), folder("tools"));
    await expectMarks(document, []);
  });

  it("are written for the cases whose lenses were clicked, however fast", async () => {
    const cases = [1, 2, 3].map((n) => ({ tool: "count", arguments: { n } }));
    const document = await open(join(OTHER, "fast.toolcall.json"), {
      tools: tools("string"),
      cases,
    });
    await lens(document, "Pin outcome");
    const [first, , third] = (await command("vscode.executeCodeLensProvider", document.uri))
      .map((shown) => shown.command)
      .filter(({ title }) => title === "Pin outcome");
    await Promise.all([first, third].map((click) => command(click.command, ...click.arguments)));
    assert.deepEqual(
      JSON.parse(document.getText()).cases.map((entry) => "expect" in entry),
      [true, false, true],
    );
  });

  it("are accepted for the reviewed case, after it has moved and its diff has closed", async () => {
    const document = await open(join(OTHER, "closed.toolcall.json"), {
      tools: tools("integer"),
      cases: [pinned("reviewed", "x")],
    });
    await (await lens(document, "Review drifted pin"))();
    const { uri } = await preview("now");
    await command("workbench.action.closeActiveEditor");
    await replace(document, '"cases": [', `"cases": [${JSON.stringify(pinned("new", "x"))},`);
    await command("toolmend.acceptPin", uri);
    assert.deepEqual(
      JSON.parse(document.getText()).cases.map((entry) => entry.expect.outcome),
      ["valid", "invalid"],
    );
  });

  it("are accepted one at a time after their diff", async () => {
    const path = join(OTHER, "review.toolcall.json");
    const document = await open(path, {
      tools: tools("integer"),
      cases: [pinned("first", "x"), pinned("second", "y")],
    });
    await (await lens(document, "Review drifted pin"))();
    assert.match((await preview("pinned")).getText(), /"valid"/);
    const now = await preview("now");
    const shown = JSON.parse(now.getText());
    await command("toolmend.acceptPin", now.uri);
    assert.deepEqual(
      JSON.parse(readFileSync(path, "utf8")).cases.map((entry) => entry.expect),
      [shown, { outcome: "valid" }],
    );
  });

  it("are accepted from a failed test, but never as something that its diff did not show", async () => {
    const toolsFile = write(join(AGENT, "stale/tools.json"), tools("integer"));
    const path = write(join(AGENT, "stale/a.toolcall.json"), pinned("word", "x"));
    const [[, test]] = (await itemOf(path, 1)).children;
    const failure = async (says) =>
      eventually(async () => {
        await run([test]);
        assert.match(reported.at(-1).message.actualOutput, says);
        return reported.at(-1).message;
      });
    const stale = await failure(/an integer/);
    write(toolsFile, tools("boolean"));
    const current = await failure(/a boolean/);
    await command("toolmend.acceptPin", { test, message: stale });
    assert.doesNotMatch(readFileSync(path, "utf8"), /invalid/);
    await command("toolmend.acceptPin", { test, message: current });
    assert.match(readFileSync(path, "utf8"), /a boolean/);
    assert.equal(states().at(-1), "word passed");
  });

  it("are written for a whole file, in the same bytes as `check --update`", async () => {
    const cases = [pinned("drifted", "x"), { tool: "count", arguments: '{"n":null}' }];
    const text = `\uFEFF// Windows\r\n${JSON.stringify({ tools: tools("integer"), cases }, null, 4).replaceAll("\n", "\r\n")}`;
    const byCommand = write(join(OTHER, "by-command.toolcall.json"), text);
    const document = await open(join(OTHER, "by-editor.toolcall.json"), text);
    await lens(document, "Pin outcome");
    await command("toolmend.pinFile");
    assert.equal(readFileSync(document.fileName, "utf8"), text);
    await document.save();
    assert.match(toolmend("check", "--update", byCommand).stdout, /Wrote 2 pins/);
    assert.deepEqual(readFileSync(document.fileName), readFileSync(byCommand));
  });
});
