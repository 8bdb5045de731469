import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { prepareToolInput } from "../../src/core";
import { judgeCall, toolboxOf } from "../../src/core/judgeCall";
import { toPrepared } from "../../src/core/verdict";
import { createRecorder, openaiChat } from "../../src/loop";
import { Project } from "../../src/project/project";
import { disk } from "../../src/project/workspace";
import { findRuns, readAllEvents } from "../../src/runs/findRuns";
import { historiesOf } from "../../src/suggest/fieldHistory";
import { reviewChange } from "../../src/suggest/review";
import { groupsOnce, suggest } from "../../src/suggest/suggest";
import { trialBody } from "../../src/suggest/trialPage";
import { ROOT, readJsonLines } from "../support/cases";
import { serve, startProxy } from "../support/proxy";
import { CLI, lines, scratch } from "../support/scratch";
import { chatReply, chatTool, event } from "../support/shapes";

const text = { type: "string" };
const object = (properties, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
});
const list = { type: "array", items: text };
const TOOLS = Object.entries({
  write: object({ path: text, content: text, dry_run: { type: "boolean" } }, ["path", "content"]),
  edit: object({
    path: text,
    edits: { type: "array", items: object({ old_text: text, new_text: text }) },
  }),
  bash: object({ command: text, timeout: { type: "integer" } }, ["command"]),
  label: object({ labels: list, "team.ids": list }, ["labels"]),
  env: { ...object({ name: text }), additionalProperties: text },
  todo_write: object({ todos: list }),
}).map(([name, inputSchema]) => ({ name, inputSchema }));

/** A call is `[name, arguments, more of the call]`, or a reply's text. */
function record(
  folder,
  calls,
  { runId = "a", at = ".local/runs", capture = true, ...settings } = {},
) {
  const run = createRecorder({ runsFolder: folder.path(at), runId, capture });
  const worker = run.worker({ agentId: "coder", model: "glm" });
  for (const given of calls) {
    const reply = {
      choices: [{ message: { role: "assistant", content: given }, finish_reason: "stop" }],
    };
    const [sent] =
      typeof given === "string"
        ? openaiChat.read({ tools: TOOLS.map(chatTool) }, reply, settings).calls
        : [{ name: given[0], arguments: JSON.stringify(given[1]), ...given[2] }];
    const { call, verdict } = judgeCall(sent, toolboxOf(TOOLS), settings);
    worker.record(call, toPrepared(verdict), { tools: TOOLS, ...settings, turn: { calls: 1 } });
    if ("succeeded" in sent) worker.recordResult(call, sent.succeeded);
  }
  run.finish();
  return folder;
}

const suggestionsFor = (calls, settings, files) =>
  record(scratch(files), calls, settings).json("stats").suggestions;
const times = (count, call) => Array(count).fill(call);
const FILE_PATH = ["write", { file_path: "a", content: "" }];
const PATH = ["write", { path: "a", content: "" }];
const ALIAS = { aliases: { fields: { write: { file_path: "path" } } } };
const LATEST = { profile: "latest" };

describe("an alias", () => {
  test("comes with its count and its trial, in text, JSON and the saved report", () => {
    const folder = record(scratch(), [...times(3, FILE_PATH), ["write", { path: "a" }]]);
    const message = '"file_path" was sent to write 3 times where "path" was missing';
    expect(folder.json("stats").suggestions).toEqual([
      {
        kind: "alias",
        tool: "write",
        count: 3,
        sampled: false,
        message,
        action: "Add the alias",
        advice: [],
        config: "toolmend.json",
        change: ALIAS,
        trial: { replayed: 4, rescued: 3, stopped: 0, altered: 0, retried: 0, sameAsRetry: 0 },
      },
    ]);
    expect(folder.toolmend("stats", "--html", "r.html").stdout).toContain(
      `What to change\n  ${message}.\n    Add the alias. Merge into toolmend.json: ${JSON.stringify(ALIAS)}\n    Of 4 captured calls, it rescues 3 and alters no other.\n`,
    );
    expect(folder.read("r.html")).toMatch(/What to change.*was sent to write 3 times/);
    expect(folder.read("r.html")).not.toContain("data-action=");
  });

  test.each([
    [
      "several at any depth",
      ["edit", { file_path: "a", edits: [{ old_string: "x", new_string: "y" }] }],
      { file_path: "path", old_string: "old_text", new_string: "new_text" },
      /^$/,
    ],
    [
      "an optional field's twin with it",
      ["write", { filePath: "a", content: "", dryRun: true }],
      { filePath: "path", dryRun: "dry_run" },
      /^$/,
    ],
    ["unlike names", ["bash", { script: "ls" }], { script: "command" }, /have nothing in common/],
    [
      "a list that replaces state",
      ["todo_write", { new_todos: ["a"] }],
      { new_todos: "todos" },
      /would wipe/,
    ],
  ])("pairs %s", (_, call, table, advice) => {
    const renamed = JSON.stringify(call[1]).replace(/\w+(?=":)/g, (key) => table[key] ?? key);
    const [found, ...rest] = suggestionsFor([call, [call[0], JSON.parse(renamed)]], {
      profile: "standard",
    });
    expect([found.change, rest]).toEqual([{ aliases: { fields: { [call[0]]: table } } }, []]);
    expect(found.advice.join()).toMatch(advice);
  });

  test.each([
    ["two keys could be the field", [["write", { file_path: "a", dir_path: "b", content: "" }]]],
    ["nothing tells two fields apart", [["write", { a: "a", b: "" }]]],
    [
      "the call would still be refused",
      [
        ["write", { file_path: "a" }],
        ["bash", { cmd: [1] }],
      ],
    ],
    ["the object takes any key", [["env", { HOME: "/root" }]]],
    [
      "the key is also sent beside the field",
      [
        ["bash", { about: "List files" }],
        ["bash", { about: "List", command: "ls", timeout: null }],
      ],
    ],
    [
      "the key is sent beside the field inside a list",
      [
        ["edit", { path: "a", edits: [{ old_line: "7", new_text: "y" }] }],
        ["edit", { edits: [{ old_line: "7", old_text: "x", new_text: "y" }] }],
      ],
    ],
    [
      "the key stands for two fields",
      [
        ["write", { value: "a", content: "" }],
        ["write", { value: "a", path: "b" }],
      ],
    ],
    ["the key holds markup", [["bash", { "command<arg_key": "timeout</arg_key>" }]]],
    ["the tool is unknown", [["create", { path: "a", content: "" }]]],
  ])("is not suggested where %s", (_, calls) => {
    const meant = {
      write: { path: "a", content: "a" },
      bash: { command: "List files" },
      env: { name: "/root" },
      edit: { path: "a", edits: [{ old_text: "7", new_text: "y" }] },
    };
    const corrected = calls.flatMap((call) => {
      const tool = call[0] === "create" ? "write" : call[0];
      return [call, [tool, meant[tool]]];
    });
    expect(suggestionsFor(corrected)).toEqual([]);
  });

  test("is guessed from one call only if the model's next call bears it out", () => {
    const next = ["bash", { command: "ls" }];
    expect(suggestionsFor([["bash", { script: "ls" }]])).toEqual([]);
    expect(suggestionsFor([["bash", { script: "ls" }], next])).toMatchObject([
      { trial: { retried: 1, sameAsRetry: 1 } },
    ]);
    const about = ["bash", { about: "List the files" }];
    expect(suggestionsFor([about, next, about, next])).toEqual([]);
  });

  test("is not needed for a call that its agent ran all the same", () => {
    expect(suggestionsFor([[...FILE_PATH, { succeeded: true }], PATH])).toEqual([]);
    expect(suggestionsFor([[...FILE_PATH, { succeeded: false }], PATH])).toHaveLength(1);
  });

  test("gives what was meant, in each fault from a bug report that gets one", async () => {
    const folder = scratch();
    const cases = ["field", "arguments"].flatMap((name) =>
      readJsonLines(ROOT, `test/cases/${name}.jsonl`),
    );
    const meant = [];
    for (const { id, tool, arguments: sent, truncated, intent } of cases) {
      const run = createRecorder({ runsFolder: folder.path(`${id}/.local/runs`) });
      const worker = run.worker({ agentId: "coder" });
      const options = { ...LATEST, truncated };
      const recorded = () => ({ tools: [tool], ...LATEST, turn: { calls: 1 } });
      const call = { name: tool.name, arguments: sent, truncated };
      worker.record(call, prepareToolInput(tool, sent, options), recorded());
      if (intent) {
        const next = { name: tool.name, arguments: intent };
        worker.record(next, prepareToolInput(tool, intent, LATEST), recorded());
      }
      run.finish();
      const runs = await readRuns({ root: run.folder });
      for (const { change } of (await suggest(runs, new Project(disk), [])).suggestions) {
        if (!change) continue;
        expect(prepareToolInput(tool, sent, { ...options, ...change }).input, id).toEqual(intent);
        meant.push(id);
      }
    }
    expect(meant).toHaveLength(4);
  });

  test.each([
    ALIAS,
    { aliases: { fields: { "*": { file_path: "path" } } } },
    { aliases: { fields: { write: { file_path: "content" } } } },
  ])("is not suggested over %j", (config) => {
    expect(suggestionsFor([FILE_PATH, PATH], {}, { "toolmend.json": config })).toEqual([]);
  });
});

describe("calls in the text", () => {
  const CALL = '<tool_call>{"name":"bash","arguments":{"command":"ls"}}</tool_call>';

  test("point at the parser, and at textCalls only where that rescues some", () => {
    expect(suggestionsFor([CALL], LATEST)).toEqual([]);
    const [parser] = suggestionsFor([CALL, CALL], LATEST);
    expect([parser.count, parser.change]).toEqual([2, undefined]);
    const replies = [
      CALL,
      `Let me look.\n${CALL}\n${CALL}`,
      `Then:\n${CALL.replace("command", "x")}`,
    ];
    expect(suggestionsFor(replies, LATEST)).toMatchObject([
      {
        count: 3,
        change: { textCalls: "trailing" },
        advice: [expect.stringContaining("parser"), expect.stringContaining("example")],
        trial: { replayed: 3, rescued: 1, stopped: 0, altered: 0 },
      },
    ]);
    for (const config of [{ textCalls: "trailing" }, { profile: "standard" }]) {
      const found = suggestionsFor(replies, LATEST, { "toolmend.json": config });
      expect(found.filter(({ change }) => change?.textCalls)).toEqual([]);
    }
  });
});

test.each(["invalid:t model=m reason=call-in-text", "repaired:t model=m repairs=text-call"])(
  "the detail line %s points at the parser by itself",
  (detail) => {
    const folder = scratch({
      ".local/runs/a/events.jsonl": lines(event(`tool_input_${detail}`)).repeat(2),
    });
    expect(folder.json("stats").suggestions).toMatchObject([{ kind: "text-calls", count: 2 }]);
  },
);

test("only a token limit is a reason to raise the limit", () => {
  const cut = (name, cutOff) => [name, {}, { truncated: true, cutOff }];
  const calls = [
    ...times(2, cut("write", "token-limit")),
    cut("write", "content-filter"),
    ...times(2, cut("edit", "context-window")),
    cut("bash", "token-limit"),
  ];
  expect(suggestionsFor(calls)).toMatchObject([
    { kind: "cut-off", message: "write was cut off 2 times at the output token limit" },
  ]);
  expect(suggestionsFor(calls, { capture: false })[0]).toMatchObject({
    message: "write was cut off 3 times",
    action: "Raise the output token limit, if that is the cause",
  });
});

describe("a placeholder", () => {
  const EMPTY = ["label", { labels: {} }];
  const STANDARD = { profile: "standard" };

  test.each([
    [EMPTY, "labels"],
    [["label", { labels: [], "team.ids": "" }], "team.ids"],
  ])("in %j marks the field, which stops the call", (call, field) => {
    expect(suggestionsFor([call], STANDARD, { "toolmend.json": STANDARD })).toMatchObject([
      { count: 1, change: { stateReplacing: { label: [field] } }, trial: { stopped: 1 } },
    ]);
  });

  test.each([
    { "toolmend.json": { ...STANDARD, stateReplacing: { label: ["labels"] } } },
    { "toolmend.json": { ...STANDARD, stateReplacing: { "*": ["*"] } } },
    { "toolmend.json": {} },
    {
      "toolmend.json": STANDARD,
      "tools.json": [
        { name: "label", inputSchema: object({ labels: { ...list, "x-replaces-state": true } }) },
      ],
    },
  ])("is no concern with %j", (files) => {
    expect(suggestionsFor([EMPTY], STANDARD, files)).toEqual([]);
  });

  test("is found in another harness's detail lines", () => {
    const detail = "tool_input_repaired:set model=m repairs=empty-placeholder@rows[2].tags";
    const folder = scratch({
      "toolmend.json": STANDARD,
      ".local/runs/a/events.jsonl": lines(event(detail)),
    });
    expect(folder.json("stats").suggestions).toMatchObject([
      { change: { stateReplacing: { set: ["tags"] } }, trial: { replayed: 0 } },
    ]);
  });
});

describe("the project", () => {
  test("is the one that holds the run, or else the current folder, and never the run", () => {
    const folder = scratch({ "one/toolmend.json": ALIAS });
    for (const at of ["one/.local/runs", "two/.local/runs", "saved"])
      record(folder, [FILE_PATH, PATH], { at, runId: at[1] });
    const { suggestions } = folder.json("stats", "one", "two", "saved");
    expect(suggestions.map(({ config }) => config).sort()).toEqual([
      "toolmend.json",
      "two/toolmend.json",
    ]);
    const inRun = folder.node([CLI, "stats", "--json", "."], { cwd: folder.path("saved/a") });
    expect(JSON.parse(inRun.stdout).suggestions[0].config).toBe(folder.path("saved/toolmend.json"));
  });

  test("is named if its toolmend.json is broken, and gets no change", () => {
    const folder = record(scratch({ "toolmend.json": '{"aliases": ' }), [FILE_PATH, PATH]);
    expect(folder.json("stats")).toMatchObject({
      status: 0,
      suggestions: [],
      problems: [{ file: "toolmend.json", message: expect.stringContaining("Cannot read") }],
    });
  });

  test("gets no alias from a run that has lost its schemas", () => {
    const folder = record(scratch(), [FILE_PATH, PATH]);
    rmSync(folder.path(".local/runs/a/tools.json"));
    expect(folder.json("stats")).toMatchObject({ status: 0, suggestions: [] });
  });
});

test("past its limits a count is from a sample, which keeps a rare fault", () => {
  const folder = record(scratch(), [
    FILE_PATH,
    PATH,
    ["bash", { command_line: "ls" }],
    ["bash", { command: "ls" }],
  ]);
  const path = folder.path(".local/runs/a/events.jsonl");
  const [common, rare] = readFileSync(path, "utf8").match(/(.*\n){2}/g);
  writeFileSync(path, common.repeat(4000) + rare + common.repeat(4001));
  expect(folder.json("stats").suggestions).toMatchObject([
    {
      tool: "write",
      count: 999,
      sampled: true,
      message: expect.stringContaining("at least 999 times"),
    },
    { tool: "bash", count: 1, sampled: true },
  ]);
  expect(folder.toolmend("stats").stdout).toContain("The count is from a sample");
});

async function readRuns(folder) {
  const runs = await findRuns(folder.root);
  await readAllEvents(runs);
  return runs;
}

test("a trial shows what else changes, what is left over, and what it cannot tell", async () => {
  const folder = scratch({ "toolmend.json": '{\n  // ours\n  "tools": []\n}\n' });
  record(folder, [
    ["write", { file_path: "<b>", content: "", mode: "append" }],
    ["write", { path: "<b>", content: "" }],
    ["write", { path: "a", content: "", dry_run: null, preview: true }],
  ]);
  record(folder, [FILE_PATH], { runId: "b", capture: false });
  const runs = await readRuns(folder);
  const [suggestion] = (await suggest(runs, new Project(disk), [])).suggestions;
  const change = { aliases: { fields: { write: { file_path: "path", preview: "dry_run" } } } };
  const review = await reviewChange({ ...suggestion, change }, runs, new Project(disk));
  expect(review.after).toMatch(/\/\/ ours.*"file_path": "path"/s);
  const page = trialBody({ ...suggestion, change }, review, { file: "toolmend.json", notes: [] });
  for (const part of [
    "Of 2 captured calls, it rescues 1 and changes the input of 1.",
    "Would run with other input: 1 call",
    "In 1 rescued call: &#34;mode&#34; is not in the schema",
    "have no events, and are not tried",
    "for want of the arguments or the schema: 1 call",
  ]) {
    expect(page).toContain(part);
  }
  expect(page).not.toContain("<b>");
  folder.write("toolmend.json", review.after);
  expect(await reviewChange({ ...suggestion, change }, runs, new Project(disk))).toMatchObject({
    is: "in-force",
  });
});

test("a field's history is that of its own declaration, wherever a $ref uses it", async () => {
  const inputSchema = {
    ...object({ from: { $ref: "#/$defs/place" }, to: { $ref: "#/$defs/place" }, line: text }),
    $defs: { place: object({ line: text }) },
  };
  const details = [
    "invalid:t model=m fields=from.line,to.line",
    "repaired:t model=m repairs=a@to.line,b@line",
  ];
  const events = lines(...details.map((detail) => event(`tool_input_${detail}`)));
  const groups = groupsOnce(await readRuns(scratch({ "events.jsonl": events })));
  const fates = (...at) =>
    historiesOf(groups, inputSchema, at).map(({ field, fates }) => `${field} ${[...fates.keys()]}`);
  expect(fates("$defs", "place", "properties", "line")).toEqual([
    "to.line refused,a",
    "from.line refused",
  ]);
  expect(fates("properties", "from")).toEqual(["from.line refused"]);
  expect(fates("properties", "line")).toEqual(["line b"]);
});

test("a running proxy takes the change, and so does the next one", async () => {
  const upstream = await serve((response, _turn, { body }) => {
    const [, input] = body.includes("was not run") ? PATH : FILE_PATH;
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify(chatReply(JSON.stringify(input), "tool_calls", "write")));
  });
  const keysFrom = async ({ url }) => {
    const body = JSON.stringify({ model: "glm", messages: [], tools: TOOLS.map(chatTool) });
    const headers = { "content-type": "application/json" };
    const reply = await (
      await fetch(`${url}/chat/completions`, { method: "POST", headers, body })
    ).json();
    return Object.keys(JSON.parse(reply.choices[0].message.tool_calls[0].function.arguments));
  };
  const first = await startProxy(upstream.url);
  await keysFrom(first);
  const { folder } = first;
  const [{ config, change }] = folder.json("stats").suggestions;
  folder.write(config, change);
  const requestsFor = async (proxy) => {
    upstream.requests.length = 0;
    expect(await keysFrom(proxy)).toEqual(["path", "content"]);
    return upstream.requests.length;
  };
  expect(await requestsFor(first)).toBe(1);
  expect(await requestsFor(await startProxy(upstream.url, [], folder))).toBe(1);
  expect(folder.json("stats").suggestions).toEqual([]);
});
