import assert from "node:assert/strict";
import { appendFileSync, cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createRecorder } from "toolmend/loop";
import * as vscode from "vscode";
import { prepareToolInput } from "../../src/core";
import { TOOLS, toolNamed } from "../support/cases";
import { event as foreignEvent } from "../support/shapes";
import {
  AGENT,
  activeFile,
  closeEditors,
  command,
  conversationHtml,
  eventually,
  hover,
  internals,
  node,
  OTHER,
  OUTSIDE,
  preview,
  quickFix,
  write,
} from "./editor";

const RUNS = join(AGENT, ".local/runs");
let runs;

const text = (item) =>
  [runs.getTreeItem(item).label, runs.getTreeItem(item).description].filter(Boolean).join(": ");

/** The node that a path of labels leads to. */
function find(...labels) {
  return eventually(async () => {
    let found;
    for (const label of labels) {
      const children = await runs.getChildren(found);
      found = children.find((child) => text(child).startsWith(label));
      assert.ok(found, `no "${label}" in ${children.map(text)}`);
    }
    return found;
  });
}

/** The event of a row that stands on this line of its file. */
const eventAt = (line, ...labels) =>
  eventually(async () => {
    const event = (await runs.getChildren(await find(...labels))).find(
      ({ place }) => place?.line === line,
    );
    assert.ok(event);
    return event;
  });

async function outline(parent, indent = "") {
  const lines = [];
  for (const child of await runs.getChildren(parent)) {
    lines.push(
      indent + text(child),
      ...(child.is === "row" ? [] : await outline(child, `${indent}  `)),
    );
  }
  return lines;
}

function startRun(runId, runsFolder = RUNS) {
  const run = createRecorder({ runsFolder, runId });
  const worker = run.worker({ step: "build", agentId: "coder", model: "glm" });
  const send = (name, sent) =>
    worker.record({ name, arguments: sent }, prepareToolInput(toolNamed(name), sent), {
      tools: TOOLS,
    });
  return { ...run, send };
}

describe("the runs view", () => {
  before(async () => {
    ({ runs } = await internals());
    await command("toolmend.runs.focus");
  });
  afterEach(closeEditors);

  it("finds another harness's run, refusals first, and goes to an event's line", async () => {
    await eventually(async () =>
      assert.deepEqual(await outline(), [
        "run-7f3a: 2 refused · 4 repaired",
        "  What went wrong: 2 causes",
        "    write_file: schema-mismatch: content: once",
        "    todo_write: schema-mismatch: todos: once",
        "  plan: no worker runs",
        "  build: 1 refused · 4 repaired",
        "    coder: 1 refused · 4 repaired · deepseek:deepseek-v4-flash",
        "      write_file: 1 × refused · deepseek-v4-flash",
        "      todo_write: 2 × json-array-parse · deepseek-v4-flash",
        "      run_bash: 1 × null-for-optional · deepseek-v4-flash",
        "      grep: 1 × bare-string-wrap · deepseek-v4-flash",
        "      grep: 1 × markdown-autolink-path · deepseek-v4-flash",
        "    reviewer: no repair or refusal recorded · anthropic:claude-sonnet-4-5",
        "  fix: 1 refused",
        "    coder: 1 refused · zai:glm-5.2",
        "      todo_write: 1 × refused · glm-5.2",
      ]),
    );
    const event = await eventAt(9, "run-7f3a", "fix", "coder", "todo_write");
    await command("toolmend.runs.open", event);
    const events = await activeFile(/run-7f3a\/events\.jsonl$/);
    assert.equal(vscode.window.activeTextEditor.selection.active.line, 8);
    const { tooltip } = await runs.resolveTreeItem(runs.getTreeItem(event), event);
    assert.match(tooltip.value, /holds no arguments.*docs\/reference\.md#L(?!1>)\d+/);
    assert.equal(await hover(events, "glm-5.2"), tooltip.value);
  });

  it("shows a run growing, and then going away", async () => {
    const run = startRun("live");
    run.send("run_bash", '{"command":"ls","timeout_ms":null}');
    const { id } = await find("live: 1 repaired", "build", "coder", "run_bash: 1 ×");
    run.send("run_bash", '{"command":"pwd","timeout_ms":null}');
    run.send("todo_write", '{"todos":{}}');
    appendFileSync(join(run.folder, "events.jsonl"), '{"type":"worker:tool-input-inv');
    assert.equal(
      (
        await find(
          "live: 1 refused · 2 repaired · 33% of 3 calls refused · unfinished",
          "build",
          "coder",
          "run_bash: 2 ×",
        )
      ).id,
      id,
    );
    await eventually(() => assert.equal(runs.view.badge.value, 3));
    assert.match(text((await runs.getChildren())[0]), /^live/);
    rmSync(run.folder, { recursive: true });
    await eventually(async () =>
      assert.deepEqual([(await runs.getChildren()).length, runs.view.badge.value], [1, 2]),
    );
  });

  it("takes an event to a preview, a fixture and a passing test", async () => {
    const run = startRun("captured");
    for (const sent of ['{"todos":{}}', '{"todos":""}', '{"todos":{}}']) {
      run.send("todo_write", sent);
    }
    run.finish();
    const event = await eventAt(2, "captured", "build", "coder", "todo_write");
    const { message } = prepareToolInput(toolNamed("todo_write"), '{"todos":""}');
    assert.ok(
      (await runs.resolveTreeItem(runs.getTreeItem(event), event)).tooltip.value.includes(message),
    );
    await command("toolmend.previewRetryMessage", event);
    assert.equal((await preview("message")).getText(), message);

    await command("toolmend.saveAsFixture", await find("captured", "build", "coder", "todo_write"));
    const fixture = await activeFile(/todo_write-schema-mismatch\.toolcall\.json$/);
    const { cases, tools } = JSON.parse(fixture.getText());
    assert.deepEqual(
      cases.map(({ origin, model }) => `${model} ${origin}`),
      ["glm captured/events.jsonl:1", "glm captured/events.jsonl:2"],
    );
    assert.equal(tools, undefined);
    await quickFix(fixture, '"arguments"', "Create regression test");
    assert.match(
      node(["--test-reporter=tap", (await activeFile(/\.test\.js$/)).fileName]).stdout,
      /# pass 1\n# fail 0/,
    );
  });

  it("groups across runs, and filters", async () => {
    await command("toolmend.runs.groupBy", { groupBy: "tool", acrossRuns: true });
    await command("toolmend.runs.showRefusals");
    assert.deepEqual((await runs.getChildren()).map(text), [
      "todo_write: 4 refused",
      "write_file: 1 refused",
    ]);
    await command("toolmend.runs.clearFilters");
    await command("toolmend.runs.groupBy", { groupBy: "repair", acrossRuns: false });
    await command("toolmend.runs.filter", "GLOBS bare");
    assert.deepEqual(await outline(), [
      "run-7f3a: 1 repaired",
      "  bare-string-wrap: 1 call",
      "    grep: 1 × bare-string-wrap · deepseek-v4-flash",
    ]);
    await command("toolmend.runs.clearFilters");
    await command("toolmend.runs.groupBy", { groupBy: "model", acrossRuns: true });
    assert.deepEqual((await runs.getChildren()).map(text), [
      "What went wrong: 2 causes",
      "glm: 3 refused · 100% of 3 calls refused",
      "deepseek-v4-flash: 1 refused · 4 repaired",
      "glm-5.2: 1 refused",
    ]);
    await command("toolmend.runs.groupBy", { groupBy: "step", acrossRuns: false });
  });

  it("opens a folder outside the workspace, and shows the events of a run whose run.json is cut off", async () => {
    const folder = join(OUTSIDE, "cut-off");
    cpSync(join(RUNS, "run-7f3a"), folder, { recursive: true });
    write(join(folder, "run.json"), readFileSync(join(folder, "run.json"), "utf8").slice(0, 300));
    await command("toolmend.openRunFolder", vscode.Uri.file(folder));
    await find("cut-off: 2 refused · 4 repaired · 1 problem", "run.json is cut off");
    await eventAt(6, "cut-off", "(no step)", "coder", "write_file");
    await command("toolmend.closeRunFolder");
  });

  it("opens an event of a file that VS Code will not hand over", async () => {
    const run = startRun("large", OUTSIDE);
    appendFileSync(
      join(run.folder, "events.jsonl"),
      `${JSON.stringify({ type: "output", detail: "x".repeat(1000) })}\n`.repeat(60_000),
    );
    run.send("grep", '{"pattern":"x","globs":"*.ts"}');
    appendFileSync(
      join(run.folder, "events.jsonl"),
      `${JSON.stringify(foreignEvent("tool_input_invalid:bare model=m"))}\n`,
    );
    await command("toolmend.openRunFolder", vscode.Uri.file(run.folder));
    await command("toolmend.runs.open", await eventAt(60001, "large", "build", "coder", "grep"));
    assert.match(await hover(await activeFile(/large\/events\.jsonl$/), "*.ts"), /^\*\*Repaired/);
    await command("toolmend.runs.open", await eventAt(60002, "large", "build", "coder", "bare"));
    await eventually(() => assert.match(vscode.window.activeTextEditor.document.getText(), /bare/));
    assert.match(
      await hover(vscode.window.activeTextEditor.document, "agentId"),
      /holds no arguments/,
    );
    await command("toolmend.closeRunFolder");
  });

  it("narrows a row, its run and what is saved to the events that a filter matches", async () => {
    const run = startRun("mixed");
    for (const sent of ['{"a":1}', '{"a":2}', '{"a":3}', "{]"]) run.send("grep", sent);
    run.finish();
    await find("mixed: 4 refused");
    await command("toolmend.runs.filter", "invalid-json");
    await find("mixed: 1 refused", "build: 1 refused", "coder: 1 refused");
    const row = await find("mixed", "build", "coder", "grep: 1 × refused");
    assert.equal((await runs.getChildren(row)).length, 1);
    assert.equal(runs.view.message, 'Showing only "invalid-json".');
    await command("toolmend.saveAsFixture", row);
    const fixture = await activeFile(/grep-invalid-json\.toolcall\.json$/);
    assert.equal(JSON.parse(fixture.getText()).cases.length, 1);

    await command("toolmend.runs.filter", "id");
    assert.deepEqual(await runs.getChildren(), []);
    await command("toolmend.runs.filter", "grep: schema-mismatch: pattern");
    await find("mixed: 3 refused");
    await command("toolmend.runs.filter", "zai");
    assert.deepEqual((await runs.getChildren()).map(text), ["run-7f3a: 1 refused"]);
    await command("toolmend.runs.clearFilters");
    rmSync(run.folder, { recursive: true });
  });

  it("finds a cause by the words that the tree prints", async () => {
    const run = createRecorder({ runsFolder: join(AGENT, ".local/runs"), runId: "failing" });
    const [worker, call] = [run.worker({ agentId: "coder" }), { name: "pay", arguments: {} }];
    worker.record(call, { outcome: "valid", input: {} }, { tools: [] });
    worker.recordResult(call, false, "The amount doesn't add up");
    run.finish();
    await find("failing");
    await command("toolmend.runs.filter", "pay: The amount doesn't add up");
    await find("failing", "What went wrong", "pay: The amount");
    assert.equal((await runs.getChildren()).length, 1);
    await command("toolmend.runs.clearFilters");
    rmSync(run.folder, { recursive: true });
  });

  it("counts a filtered event once when it fits the rows of two steps", async () => {
    const toolInputStats = [{ model: "m", tool: "twice", outcome: "invalid", count: 2 }];
    const step = { id: "fix", workerRuns: [{ agentId: "coder", toolInputStats }] };
    write(join(RUNS, "repeated/run.json"), { status: "done", steps: [step, step] });
    const events = ["odd", "odd", "odd", "even"].map((reason) =>
      foreignEvent(`tool_input_invalid:twice model=m reason=${reason}`, { step: "fix" }),
    );
    write(
      join(RUNS, "repeated/events.jsonl"),
      events.map((entry) => JSON.stringify(entry)).join("\n"),
    );
    await find("repeated: 4 refused");
    await command("toolmend.runs.filter", "twice odd");
    await find("repeated: 3 refused");
    await command("toolmend.runs.clearFilters");
    rmSync(join(RUNS, "repeated"), { recursive: true });
  });

  it("lists each wrapped detail line of a log", async () => {
    const msg = "[coder] tool_input_invalid:t model=m";
    const log = write(join(OUTSIDE, "agent.log"), JSON.stringify({ a: { msg: `${msg}\n${msg}` } }));
    await command("toolmend.openRunFolder", vscode.Uri.file(log));
    const row = await find("agent.log: 2 refused", "(no step)", "unknown", "t");
    assert.equal(new Set((await runs.getChildren(row)).map(({ id }) => id)).size, 2);
    await command("toolmend.closeRunFolder");
  });

  it("leaves the sample and a link to a run out of its figures", async () => {
    await command("toolmend.runs.groupBy", { groupBy: "model", acrossRuns: true });
    await command("toolmend.runs.refresh");
    const before = await outline();
    mkdirSync(join(OTHER, ".local/runs"), { recursive: true });
    symlinkSync(join(RUNS, "run-7f3a"), join(OTHER, ".local/runs/best"), "junction");
    await command("toolmend.openSample");
    await command("toolmend.runs.refresh");
    assert.deepEqual(await outline(), before);
    await command("toolmend.runs.groupBy", { groupBy: "step", acrossRuns: false });
    await find("sample-5: sample · 3 refused");
    const refused = before.map((line) => Number(/^\S+: (\d+) refused/.exec(line)?.[1] ?? 0));
    assert.equal(
      runs.view.badge.value,
      refused.reduce((a, b) => a + b),
    );
    await command("toolmend.closeRunFolder");
    rmSync(join(OTHER, ".local"), { recursive: true });
  });

  it("says why a runs folder cannot be listed", async () => {
    mkdirSync(join(OTHER, ".local"));
    symlinkSync("runs", join(OTHER, ".local/runs"));
    await eventually(() =>
      assert.match(runs.view.message, /^Cannot list .*runs: its symbolic links form a loop/),
    );
    rmSync(join(OTHER, ".local"), { recursive: true });
    await eventually(() => assert.equal(runs.view.message, undefined));
  });

  it("takes a workspace for a run only if its files are a run's, and never deletes it", async () => {
    const ids = async () => (await runs.getChildren()).map(({ id }) => id);
    write(join(OTHER, "run.json"), { runId: "nightly", steps: [{ run: "make" }] });
    write(join(OTHER, "events.jsonl"), '{"type":"click"}\n');
    await command("toolmend.runs.refresh");
    assert.ok(!(await ids()).includes(OTHER));
    write(join(OTHER, "events.jsonl"), JSON.stringify(foreignEvent("tool_input_invalid:t")));
    await command("toolmend.runs.refresh");
    await command("toolmend.runs.delete", await find("nightly: 1 refused"));
    assert.ok((await ids()).includes(OTHER));
    for (const name of ["run.json", "events.jsonl"]) rmSync(join(OTHER, name));
    await eventually(async () => assert.ok(!(await ids()).includes(OTHER)));
  });

  it("follows a conversation as it goes on, and leads from its steps to lines and a fixture", async () => {
    const { conversations } = await internals();
    const shows = (pattern) =>
      eventually(async () => assert.match(await conversationHtml(), pattern));
    const run = startRun("live-steps");
    run.send("run_bash", '{"cmd":"<b>"}');
    const finding = await find(
      "live-steps",
      "What went wrong",
      "run_bash: schema-mismatch: command: once",
    );
    const { command: opens } = runs.getTreeItem(finding);
    await command(opens.command, ...opens.arguments);
    await shows(/refused: schema-mismatch.*&#60;b&#62;.*The model was told.*was not run/s);

    run.send("run_bash", '{"command":"<b>"}');
    await shows(/What changed.*<del>.*<mark>cmd<.*<ins>.*<mark>command</s);
    await find(
      "live-steps",
      "build",
      "coder",
      "run_bash: 1 × refused · 1 recovered",
      "run_bash: schema-mismatch: command: recovered",
    );
    await conversations.receive({ is: "source", step: 4 });
    await activeFile(/live-steps\/steps\.jsonl$/);
    assert.equal(vscode.window.activeTextEditor.selection.active.line, 4);
    await conversations.receive({ is: "fixture", step: 4 });
    const [saved] = JSON.parse((await activeFile(/run_bash.*\.toolcall\.json$/)).getText()).cases;
    assert.deepEqual(
      [saved.arguments, saved.origin],
      ['{"command":"<b>"}', "live-steps/steps.jsonl:5"],
    );
    await conversations.receive({ is: "schema", step: 4 });
    const tools = await activeFile(/tools\.json$/);
    assert.ok(!tools.fileName.includes(".local"));

    await command(opens.command, ...opens.arguments);
    run.finish();
    write(join(run.folder, "steps.jsonl"), "");
    await shows(/no longer in live-steps/);
    rmSync(run.folder, { recursive: true });
    await command("toolmend.runs.refresh");
    await closeEditors();
  });

  it("opens one report for each subject", async () => {
    const labels = () => vscode.window.tabGroups.activeTabGroup.tabs.map(({ label }) => label);
    await command("toolmend.showReport");
    await command("toolmend.showReport");
    const both = [await find("captured"), await find("run-7f3a")];
    await command("toolmend.compareRuns", both[0], both);
    await eventually(() =>
      assert.deepEqual(labels(), ["Report: 2 runs", "Compare: run-7f3a → captured"]),
    );
  });
});
