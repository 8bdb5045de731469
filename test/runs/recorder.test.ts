import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { prepareToolInput } from "../../src/core";
import { createDispatcher, createRecorder } from "../../src/live";
import { findRuns } from "../../src/runs/findRuns";
import { CASES, ROOT, readEvents, readJson, TOOLS, toolNamed } from "../support/cases";
import { runs } from "../support/generators";
import { runNames, scratch } from "../support/scratch";

const tools = TOOLS.map((tool) => ({ ...tool, run: () => "ok" }));

test("a recorded run agrees with itself, answers grep, and checks to the same verdicts", async () => {
  const folder = scratch();
  const run = createRecorder({ runsFolder: folder.root, runId: "a" });
  const changed = [{ name: "run_bash", inputSchema: { required: ["cmd"] }, run: () => "ok" }];
  const workers = [
    [
      { step: "plan", agentId: "lead" },
      { tools, stateReplacing: { grep: ["globs"] } },
    ],
    [
      { step: "build", agentId: "coder", provider: "zai", model: "glm" },
      { tools, profile: "extended" },
    ],
    [{ step: "build", agentId: "coder", provider: "zai", model: "glm" }, { tools: changed }],
  ];
  const { cases } = readJson(CASES, "standard.toolcall.json");
  const results = [];
  for (const [names, options] of workers) {
    const dispatch = createDispatcher({ ...options, recorder: run.worker(names) });
    results.push(
      ...(await Promise.all(
        cases.map((testCase) => dispatch({ ...testCase, name: testCase.tool, model: "qwen" })),
      )),
    );
  }
  run.finish();

  const events = readEvents(run.folder);
  expect(events.flatMap(({ message }) => message ?? [])).toEqual(
    results.filter(({ isError }) => isError).map(({ content }) => content),
  );
  const checked = folder.json("check", "a/events.jsonl").calls;
  expect(checked.map(({ outcome, message }) => [`worker:tool-input-${outcome}`, message])).toEqual(
    events.map(({ type, message }) => [type, message]),
  );

  const stats = folder.json("stats", "a");
  expect([stats.problems, stats.events.invalid + stats.events.repaired]).toEqual([
    [],
    events.length,
  ]);
  expect(folder.run("grep", ["-c", "tool-input", "a/events.jsonl"]).stdout).toBe(
    `${events.length}\n`,
  );
  const workerRuns = readJson(run.folder, "run.json").steps.flatMap((step) => step.workerRuns);
  expect(
    workerRuns.map(({ toolCallCounts }) =>
      toolCallCounts.reduce((sum, { count }) => sum + count, 0),
    ),
  ).toEqual([63, 63, 63]);
  expect(workerRuns[1].provider).toBe("zai:glm");
  const modes = runNames(run.folder).map((name) => [
    name,
    statSync(join(run.folder, name)).mode & 0o777,
  ]);
  expect(modes).toEqual(
    ["events.jsonl", "run.json", "steps.jsonl", "toolmend.json", "tools.json"].map((name) => [
      name,
      0o600,
    ]),
  );
});

test("arguments are left out when capture is off, or past 256 KiB", () => {
  for (const [capture, size] of [
    [false, 1],
    [true, 256 * 1024],
  ]) {
    const run = createRecorder({ runsFolder: scratch().root, capture });
    const sent = JSON.stringify({ command: ["secret".padEnd(size, "x")] });
    run
      .worker({ agentId: "a" })
      .record(
        { name: "run_bash", arguments: sent },
        prepareToolInput(toolNamed("run_bash"), sent),
        { tools },
      );
    expect(readEvents(run.folder).map(Object.keys)).toEqual([
      ["ts", "type", "step", "agentId", "workerRun", "eventId", "detail"],
    ]);
  }
});

test("a run id cannot leave the runs folder or overwrite a run", () => {
  const folder = scratch();
  for (const runId of ["a", "a", "../a", "/tmp/b", "..\\c"]) {
    createRecorder({ runsFolder: folder.path("runs"), runId });
  }
  expect([readdirSync(folder.root), runNames(folder.path("runs"))]).toEqual([
    ["runs"],
    ["a", "a-2", "a-3", "c", "tmp-b"],
  ]);
});

/** Makes repaired calls, and prints a dot after each one has returned. */
const AGENT = `const { createDispatcher, createRecorder } = require(${JSON.stringify(join(ROOT, "dist/loop.cjs"))});
  const [runsFolder, runId, count] = process.argv.slice(2);
  const recorder = createRecorder({ runsFolder, runId }).worker({ agentId: "a", model: "m" });
  const dispatch = createDispatcher({ recorder, tools: [{ name: "t", inputSchema: { properties: { a: { type: "array" } } }, run: () => "." }] });
  (async () => {
    for (let call = 0; call < count; call++) {
      require("node:fs").writeSync(1, (await dispatch({ name: "t", arguments: { a: "x".repeat(call * 97 % 9000 + 1) } })).content);
    }
  })();`;

test.each([
  ["an unwritable folder", "agent.cjs/runs", "unlimited"],
  ["a disk that fills up", "runs", "8"],
])("%s warns once and fails no call", (_name, runsFolder, blocks) => {
  const folder = scratch({ "agent.cjs": AGENT });
  const { stdout, stderr } = folder.run("bash", [
    "-c",
    `ulimit -f ${blocks}; exec "$0" agent.cjs ${runsFolder} a 40`,
    process.execPath,
  ]);
  expect(stdout).toBe(".".repeat(40));
  expect(stderr.match(/cannot record/g)).toHaveLength(1);
  expect(stderr).toContain("\ntool_input_repaired:t model=m repairs=bare-string-wrap@a\n");
});

test("killed at 200 random moments, each run opens with every event whose call had returned", async () => {
  const folder = scratch({ "agent.cjs": AGENT });
  const killAfter = async (delay, runId) => {
    const child = spawn(process.execPath, ["agent.cjs", "runs", runId, "1e9"], {
      cwd: folder.root,
      stdio: ["ignore", "pipe", "inherit"],
    });
    let returned = 0;
    await once(
      child.stdout.on("data", (dots) => {
        returned += dots.length;
      }),
      "data",
    );
    await sleep(delay);
    child.kill("SIGKILL");
    await once(child, "close");
    const [run] = await findRuns(folder.path(`runs/${runId}`));
    await run.readEvents();
    expect([run.problems, run.file.finished]).toEqual([[], false]);
    expect(run.workers[0].rows[0].groups[0].events.length - returned).toBeOneOf([0, 1]);
  };
  const delays = fc.sample(fc.nat(25), { ...runs(1), numRuns: 200 });
  await Promise.all(
    [0, 1].map(async (lane) => {
      for (let at = lane; at < delays.length; at += 2) await killAfter(delays[at], `run-${at}`);
    }),
  );
});

/** Runs `body` in a process whose writes are counted, and whose renames fail while `locked`. */
function recording(body) {
  const program = `const fs = require("node:fs");
    let written = 0, locked = false;
    const { writeFileSync, renameSync } = fs;
    fs.writeFileSync = (path, text, options) => { written += text.length; writeFileSync(path, text, options); };
    fs.renameSync = (from, to) => { if (locked) throw Object.assign(new Error(), { code: "EPERM" }); renameSync(from, to); };
    const { prepareToolInput } = require(${JSON.stringify(join(ROOT, "dist/index.cjs"))});
    const run = require(${JSON.stringify(join(ROOT, "dist/loop.cjs"))}).createRecorder({ runsFolder: ".", runId: "a" });
    const send = (worker, tool, sent = "{}") => worker.record({ name: tool.name, arguments: sent }, prepareToolInput(tool, sent), { tools: [tool] });
    const toolAt = (at) => ({ name: "t" + at, inputSchema: { required: ["field" + at] } });
    ${body}
    console.log(written);`;
  const folder = scratch();
  return { ...folder, ...folder.node(["-e", program]) };
}

test.each([
  ["workers", 'send(run.worker({ agentId: "w" + at }), toolAt(0))'],
  ["schemas and tool names", "send(first, toolAt(at))"],
])("the bytes written are linear in %s", (_name, step) => {
  const bytes = (count) => {
    const { stdout, json } = recording(`const first = run.worker({ agentId: "a" });
      for (let at = 0; at < ${count}; at++) ${step};
      run.finish();`);
    expect(json("stats", "a")).toMatchObject({ problems: [], events: { invalid: count } });
    return Number(stdout);
  };
  expect(bytes(1500) / bytes(300)).toBeLessThan(7);
});

test("an event can be checked after a kill, though tools.json had yet to get its schema", () => {
  const { json, read } = recording(`const worker = run.worker({ agentId: "a" });
    for (let at = 0; at < 500; at++) send(worker, toolAt(at));
    process.kill(process.pid, "SIGKILL");`);
  expect(JSON.parse(read("a/tools.json")).tools.length).toBeLessThan(500);
  expect(json("check", "a/events.jsonl").summary).toMatchObject({ calls: 500, invalid: 500 });
});

test("a process that exits without finishing still writes its counters", () => {
  const { read } = recording(
    `send(run.worker({ agentId: "a" }), toolAt(0), '{"field0":1}'); process.exit();`,
  );
  expect(JSON.parse(read("a/run.json")).steps[0].workerRuns[0].toolCallCounts).toMatchObject([
    { count: 1 },
  ]);
});

test("a run whose folder is deleted is followed by a new one, with the same workers", () => {
  const { json, stderr } = recording(`const worker = run.worker({ agentId: "coder" });
    send(worker, toolAt(0));
    fs.rmSync(run.folder, { recursive: true });
    send(worker, toolAt(1));
    send(worker, toolAt(2));
    run.finish();
    fs.accessSync(run.folder);`);
  expect(stderr).toBe("");
  expect(json("stats", "a")).toMatchObject({ problems: [], events: { invalid: 2 } });
});

test("neither a failed rename nor a tool with no schema ends the recording", () => {
  const { json, stderr } = recording(`const worker = run.worker({ agentId: "a" });
    send(worker, { name: "bare" }, "{");
    locked = true;
    send(worker, toolAt(0));
    locked = false;
    send(worker, toolAt(1));
    run.finish();`);
  expect(stderr).toMatch(/^toolmend: cannot record.*permission is denied.*\n$/);
  expect(json("stats", "a")).toMatchObject({ problems: [], events: { invalid: 3 } });
  expect(json("check", "a/events.jsonl").summary.invalid).toBe(3);
});
