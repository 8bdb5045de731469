import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT } from "../support/cases";
import { askToWrite, startMisnamingModel, WRITE_FILE } from "../support/misnamingAgent";
import {
  AGENT,
  acceptFirstPick,
  closeEditors,
  command,
  conversationHtml,
  eventually,
  hover,
  internals,
  lens,
  OTHER,
  open,
  replace,
  write,
} from "./editor";

const CONFIG = join(OTHER, "toolmend.json");
const ALIASES = { fields: { write_file: { file_path: "path" } } };
const saved = () => readFileSync(CONFIG, "utf8");
let runs;
let trials;
let model;

/** The name of a run of the real proxy, in the workspace's second folder. */
async function proxiedRun(...files) {
  const proxy = spawn(
    process.execPath,
    [join(ROOT, "dist/cli.mjs"), "proxy", "--json", "--upstream", model.url],
    {
      cwd: OTHER,
      env: { ...process.env, ELECTRON_RUN_AS_NODE: "1" },
      stdio: ["ignore", "pipe", "ignore", "ipc"],
    },
  );
  const { url, run } = JSON.parse((await once(createInterface(proxy.stdout), "line"))[0]);
  await askToWrite(url, ...files).finally(() => proxy.disconnect());
  await once(proxy, "exit");
  return basename(run);
}

const runNamed = async (name) => (await runs.getChildren()).find((node) => node.run?.id === name);

/** The view may have found the run while it was being written, so this waits for its end. */
async function reportOn(name) {
  const run = await eventually(async () => {
    const node = await runNamed(name);
    assert.ok(node?.run.finished && !node.run.isBehind);
    return node;
  });
  await command("toolmend.runs.report", run);
  return [...(await internals()).reports.panels.values()].at(-1);
}

/** What a page's button sends when it is clicked. */
function buttonIn(page, label) {
  const [, data] = new RegExp(`data-\\w+="([^"]*)">${label}`).exec(page);
  return JSON.parse(data.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code)));
}

async function suggestedFor(name) {
  const run = await runNamed(name);
  const rows = await runs.getChildren(run);
  assert.ok(run.run.hasEvents);
  return rows.find(({ is }) => is === "suggestions")?.children ?? [];
}

async function tryAlias(name) {
  const node = await eventually(async () => {
    const [first] = await suggestedFor(name);
    assert.equal(runs.getTreeItem(first).label, "Add the alias");
    return first;
  });
  await command(runs.getTreeItem(node).command.command, node);
  return trials.open;
}

const shows = (trial, pattern) => eventually(() => assert.match(trial.body, pattern));

describe("suggestions", () => {
  let first;
  before(async () => {
    ({ runs, trials } = await internals());
    await command("toolmend.runs.focus");
    rmSync(CONFIG, { force: true });
    model = await startMisnamingModel();
    first = await proxiedRun("a.md", "b.md", "c.md");
  });
  afterEach(async () => {
    await closeEditors();
    rmSync(CONFIG, { force: true });
  });
  after(() => {
    model.close();
    rmSync(join(OTHER, ".local"), { recursive: true });
  });

  it("lead from a proxied run's costliest cause, by its conversation and the alias, to a run without it", async () => {
    const { conversations } = await internals();
    const report = await reportOn(first);
    const [, costliest] = /What went wrong.*?<li(.*?)<\/li>/s.exec(report.shown);
    assert.match(
      costliest,
      /write_file: .*path.*3 times.*worked 3 of 3 · cost 3 turns.*Add the alias…/,
    );
    await report.receive(buttonIn(costliest, "write_file"));
    const page = await conversationHtml();
    assert.match(page, /example 1 of 3.*file_path.*is missing.*What changed since the last try/s);
    await conversations.receive(buttonIn(page, "Add the alias"));
    assert.match(
      trials.open.body,
      /rescues 3 and alters no other\. The model corrected 3 .* itself, to the same input\./,
    );
    await trials.open.receive(buttonIn(trials.open.body, "Create"));

    const second = await proxiedRun("a.md", "b.md", "c.md");
    const { shown } = await reportOn(second);
    assert.match(shown, /Arguments: 3 repaired · 0% .* of 3 calls refused/);
    assert.match(shown, /field-alias/);
    assert.doesNotMatch(shown, /The causes that cost most|What to change/);
    rmSync(join(OTHER, ".local/runs", second), { recursive: true });
    // By ids: a failed assertion on a node prints its whole run, which outlasts the wait.
    await eventually(async () => assert.equal((await runNamed(second))?.id, undefined));
  });

  it("write nothing on a cancel, and then go into the run's own project, once", async () => {
    const cancelled = await tryAlias(first);
    assert.match(
      cancelled.body,
      /In [^:<]*: [^<]* times.*one run: Of 3 captured calls, it rescues 3 and alters no other/s,
    );
    await cancelled.receive({ is: "cancel" });
    await cancelled.receive({ is: "apply" });
    assert.ok(!existsSync(CONFIG));

    const trial = await tryAlias(first);
    assert.match(trial.body, /Create other project\/toolmend\.json/);
    await Promise.all([trial.receive({ is: "apply" }), trial.receive({ is: "apply" })]);
    assert.deepEqual(JSON.parse(saved()), { aliases: ALIASES });
    assert.ok(trial.isClosed && !existsSync(join(AGENT, "toolmend.json")));
    await eventually(async () =>
      assert.deepEqual(
        (await suggestedFor(first)).map(({ id }) => id),
        [],
      ),
    );
  });

  it("keep the file's comments, line ends and other aliases", async () => {
    write(CONFIG, '\ufeff{\r\n\t// ours\r\n\t"aliases": { "tools": { "sh": "bash" } }\r\n}\r\n');
    await (await tryAlias(first)).receive({ is: "apply" });
    assert.match(saved(), /^\ufeff\{\r\n\t\/\/ ours\r\n.*"sh": "bash".*"file_path": "path"\r\n/s);
  });

  it("save unsaved changes along, after saying so", async () => {
    const document = await open(CONFIG, { profile: "standard" });
    await replace(document, "standard", "latest");
    const trial = await tryAlias(first);
    assert.match(trial.body, /has unsaved changes/);
    await trial.receive({ is: "apply" });
    assert.deepEqual(JSON.parse(saved()), { profile: "latest", aliases: ALIASES });
    assert.ok(!document.isDirty);
  });

  it("write nothing that the page has not shown", async () => {
    const trial = await tryAlias(first);
    write(CONFIG, '{ "profile": "extended" }');
    await trial.receive({ is: "apply" });
    assert.equal(saved(), '{ "profile": "extended" }');
    assert.match(trial.body, /has changed since this page was opened/);
    await trial.receive({ is: "apply" });
    assert.deepEqual(JSON.parse(saved()), { profile: "extended", aliases: ALIASES });
  });

  it("come back when the file that took one is deleted at once", async () => {
    await (await tryAlias(first)).receive({ is: "apply" });
    await eventually(async () => assert.equal((await suggestedFor(first)).length, 0));
    rmSync(CONFIG);
    assert.match((await tryAlias(first)).body, /Create other project\/toolmend\.json/);
  });

  it("wait for a broken file to be mended, and notice a change that is already made", async () => {
    const trial = await tryAlias(first);
    write(CONFIG, '{ "profile": ');
    await shows(trial, /Cannot read .*toolmend\.json: .* at line 1/);
    await trial.receive({ is: "apply" });
    assert.equal(saved(), '{ "profile": ');
    await eventually(async () =>
      assert.deepEqual(
        (await suggestedFor(first)).map(({ is }) => is),
        ["problem"],
      ),
    );
    write(CONFIG, { aliases: ALIASES });
    await shows(trial, /has this change already/);
    write(CONFIG, {});
    await shows(trial, /Apply to/);
  });

  it("show in the project's tools file, with how each tool and field fared", async () => {
    const tools = await open(join(OTHER, "my-tools.json"), [WRITE_FILE]);
    assert.match(await hover(tools, 'content"'), /No call was refused or repaired for this field/);
    assert.match(await hover(tools, 'path"'), /\[3 calls\]\(command:.*: 3 refused.*Add the alias/s);
    await (await lens(tools, "Add the alias"))();
    assert.match(trials.open.body, /rescues 3/);
    await open(tools.fileName);
    await acceptFirstPick((await lens(tools, "In 1 run: 3 refused · 50% of 6 calls refused"))());
    assert.match(await conversationHtml(), /write_file.*refused: schema-mismatch/);
    rmSync(tools.fileName);
  });
});
