import { appendFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createDispatcher, createRecorder } from "../../src/live";
import { HOSTILE, longHistory, says, shopResults, turn, user } from "../support/histories";
import { lines, scratch } from "../support/scratch";
import { SECRETS } from "../support/secrets";
import { claude, codex, opencode, pi, qwen } from "../support/sessions";
import { briefly, imported, outlineOf, stepsOf } from "../support/steps";

const HISTORY = [
  { role: "system", content: "Be brief." },
  user("Go."),
  ...turn("a", { n: 1 }, "Error: no"),
  ...turn("b", { n: 2 }, "Yes."),
  says("Done."),
];
const OUTLINE = "system user a a:failed b b:answered assistant";

/** Each request of a history, with the reply that followed. */
const exchangesOf = (history) =>
  history.flatMap((message, at) =>
    message.role === "assistant"
      ? {
          request: { model: "m", messages: history.slice(0, at) },
          response: { choices: [{ message, finish_reason: "stop" }] },
        }
      : [],
  );

describe("each message is stored once", () => {
  const log = exchangesOf(HISTORY);
  test.each([
    ["under any key of a record", { "a.json": [{ id: 1, steps_taken: HISTORY }] }],
    ["in a list inside an object", { "a.json": { results: [{ chat: HISTORY }] } }],
    ["in a bare list", { "a.json": HISTORY }],
    ["on lines of their own", { "a.jsonl": lines(...HISTORY) }],
    ["in requests that resend them", { "a.jsonl": lines(...log) }],
    ["in requests, newest first", { "a.jsonl": lines(...log.toReversed()) }],
    ["in requests, beside a copy", { "a.jsonl": lines(...log), "b.jsonl": lines(...log) }],
    ["in a file for each request", { "a.json": log[1], "b.json": log[2], "c.json": log[0] }],
  ])("%s", (_name, files) => expect(outlineOf(imported(files).run)).toEqual([OUTLINE]));

  test("where responses are logged apart from requests", () => {
    const files = {
      "requests.jsonl": lines(...log.map(({ request }) => request)),
      "responses.jsonl": lines(...log.map(({ response }) => response)),
    };
    expect(outlineOf(imported(files).run)).toEqual([OUTLINE.replace(" assistant", "")]);
  });

  test("so ten times the requests take about ten times the disk, though the log takes a hundred", () => {
    const [small, large] = [20, 200].map((calls) => {
      const { run } = imported({ "a.jsonl": lines(...exchangesOf(longHistory(calls))) });
      return statSync(join(run, "steps.jsonl")).size;
    });
    expect(large / small).toBeLessThan(11);
  });

  test("also in a session that is too long to hold at once", () => {
    const text = "word ".repeat(40_000);
    const records = Array.from({ length: 200 }, (_, at) => [
      pi.reply([pi.call(`c${at}`, "read", { at })]),
      pi.result(`c${at}`, text),
    ]);
    const { run } = imported({ "pi.jsonl": lines(...records.flat()) }, "--no-prompts");
    expect(outlineOf(run)).toEqual([Array(200).fill("read read:succeeded").join(" ")]);
  });
});

test("two trials that go alike to the last word are two conversations", () => {
  const records = [0, 1].map((trial) => ({ task_id: 1, trial, reward: 0, messages: HISTORY }));
  expect(imported({ "a.json": records }).steps).toMatchObject({ conversations: 2, calls: 4 });
});

test("a fork adds only what is its own", () => {
  const entry = (id) => [
    pi.reply([pi.call(`toolu_01AbCdEfGh1234567${id}`, id, {})]),
    pi.result(`toolu_01AbCdEfGh1234567${id}`, "Yes."),
  ];
  const said = (content) => ({ type: "message", message: user(content) });
  const shared = [said("Go."), ...entry("a"), said("More."), ...entry("b")];
  const { run } = imported({
    "a.jsonl": lines(...shared),
    "b.jsonl": lines(...shared, said("Else."), ...entry("c")),
  });
  expect(outlineOf(run)).toEqual([
    "user a a:succeeded user b b:succeeded",
    "(branch) user user c c:succeeded",
  ]);
});

test.each([
  [
    "Claude Code",
    [
      { parentUuid: null, type: "user", message: user("Go.") },
      claude.block("1", claude.call("c", "a", {})),
      claude.result("c", "No.", true),
      { parentUuid: null, type: "user", message: user("[Request interrupted by user]") },
      { parentUuid: null, type: "user", isCompactSummary: true, message: user("So far.") },
    ],
  ],
  [
    "Codex",
    [
      codex.item({ type: "message", role: "user", content: [{ type: "input_text", text: "Go." }] }),
      codex.item(codex.call("c", "a", {})),
      codex.item(codex.result("c", "Exit code: 1\nNo.")),
      { type: "event_msg", payload: { type: "turn_aborted" } },
      { type: "compacted", payload: { message: "So far." } },
    ],
  ],
  [
    "opencode",
    [
      { info: { role: "user" }, parts: [{ type: "text", text: "Go." }] },
      opencode.reply([opencode.call("c", "a", { n: 1 }, { status: "error", error: "No." })]),
      { info: { role: "assistant", error: { name: "MessageAbortedError" } }, parts: [] },
      { info: { role: "user" }, parts: [{ type: "compaction" }] },
    ],
  ],
])("a session of %s shows its messages, an abort and a compaction", (_agent, records) => {
  const { run } = imported({ "log.jsonl": lines(...records) });
  expect(outlineOf(run)).toEqual(["user a a:failed aborted compaction"]);
  expect(stepsOf(run).at(-3)).toMatchObject({ origin: expect.stringMatching(/^log.jsonl:[23]$/) });
});

test("a session of Qwen Code has its results' text", () => {
  const records = [
    qwen.reply(qwen.call("c", "a", {})),
    qwen.result("c", "a", { output: "Error: a word" }),
  ];
  expect(stepsOf(imported({ "log.jsonl": lines(...records) }).run).at(-1)).toMatchObject({
    result: "succeeded",
    text: "Error: a word",
  });
});

test("a long result keeps its head, its tail and its true length, and an image is only named", () => {
  const image = {
    type: "image_url",
    image_url: { url: `data:image/png;base64,${"A".repeat(999)}` },
  };
  const output = `head ${"x ".repeat(50_000)}tail`;
  const { run } = imported({
    "a.json": [user([{ type: "text", text: "See." }, image]), ...turn("a", {}, output)],
  });
  const [, asked, , , result] = stepsOf(run);
  expect(asked.text).toBe("See.\n[image]");
  expect(result).toMatchObject({
    length: output.length,
    text: expect.stringMatching(/^head .*68,009 characters left out.* tail$/s),
  });
});

test("secrets are masked in every text, wherever a long one is cut", () => {
  const secret = SECRETS.github.text;
  const atCut = `${"x".repeat(24_000 - 12)} ${secret} ${"y ".repeat(20_000)}`;
  const { folder, run } = imported({
    "a.json": [user(secret), ...turn("a", { secret }, atCut), says(secret)],
  });
  expect(JSON.stringify(stepsOf(run))).not.toContain(secret.slice(0, 10));
  expect(folder.toolmend("show", "--full").stdout).toContain("xxxxxxxxxx");
});

test("without the text, a run still has its findings, and says how to get the rest", () => {
  const { findings, run, folder } = imported({ "results.json": shopResults() }, "--no-prompts");
  expect(briefly(findings)[0]).toBe("tool-failed order: payment does not add up ×3");
  expect(JSON.stringify(stepsOf(run))).not.toMatch(/lamp|in stock|ordered/i);
  expect(folder.toolmend("show", "--failures").stdout).toMatch(
    /without --no-prompts.*paid: 255.*total is 305/s,
  );
});

test("the library's dispatcher records what its tools gave", async () => {
  const tool = {
    name: "read",
    inputSchema: { type: "object" },
    run: ({ path }) => (path === "a" ? "private words" : Promise.reject(new Error("no such file"))),
  };
  const texts = [];
  for (const options of [{}, { prompts: true }, { capture: false }]) {
    const run = createRecorder({ runsFolder: scratch().root, ...options });
    const dispatch = createDispatcher({ tools: [tool], recorder: run.worker({ agentId: "a" }) });
    for (const path of ["a", "b"]) await dispatch({ name: "read", arguments: { path } });
    run.finish();
    expect(outlineOf(run.folder)).toEqual(["read read:succeeded read read:failed"]);
    texts.push(
      stepsOf(run.folder).flatMap((step) => [step.arguments ?? [], step.text ?? []].flat()),
    );
  }
  const error = 'Error: tool "read" failed: no such file';
  expect(texts).toEqual([
    ['{"path":"b"}', error],
    ['{"path":"a"}', "private words", '{"path":"b"}', error],
    [],
  ]);
});

describe("show", () => {
  test("prints the costliest failure's conversation, with logged text as text", () => {
    const { folder } = imported({ "results.json": shopResults() });
    const show = (...flags) => folder.toolmend("show", ...flags);
    expect(show().stdout).toMatch(
      /^task 0 of import-results · task failed.*> User.*✗ order {2}failed \(inferred\)/s,
    );
    const hostile = show("--conversation", "2").stdout;
    expect(hostile).toContain(HOSTILE.slice(0, 60));
    expect(hostile).not.toMatch(/[^\P{Cc}\n]/u);
    expect(show("--list").stdout).toMatch(/4 +2 +0 {2}task 3 · task passed · Order lamp 3/);
    expect(show("--search", "TOTAL is 12").stdout).toMatch(
      /^import-results, conversation 2, order: .*1203.*\n$/,
    );
    expect(show("--conversation", "9")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("--list"),
    });
    expect(show("results.json")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("import"),
    });
  });

  test("loses only a damaged line, and names it", () => {
    const { folder, run } = imported({ "a.json": HISTORY });
    const path = join(run, "steps.jsonl").slice(folder.root.length + 1);
    const written = folder.read(path).split("\n");
    written[2] = written[2].slice(0, 30);
    folder.write(path, written.join("\r\n"));
    appendFileSync(
      folder.path(path),
      lines({ conversation: 1, step: 99, type: "of a later release" }),
    );
    const { stdout, stderr, status } = folder.toolmend("show");
    expect([status, stderr]).toEqual([
      0,
      expect.stringMatching(/^\S*steps.jsonl:3: This line was skipped[^\n]*\n$/),
    ]);
    expect(stdout).toMatch(/Be brief.*✗ a.*Error: no.*✓ b.*Done\./s);
    expect(folder.json("stats").steps.calls).toBe(2);
  });

  test("names the cause where its lines end in carriage returns alone", () => {
    const { folder, run } = imported({ "a.json": HISTORY });
    const path = join(run, "steps.jsonl").slice(folder.root.length + 1);
    folder.write(path, folder.read(path).replaceAll("\n", "\r"));
    expect(folder.toolmend("stats").stderr).toMatch(/steps.jsonl:1: .*carriage return alone/);
  });

  test("finds a letter that its log has escaped, and ignores no flag", () => {
    const named = turn("a", {}, "Yes.");
    named[0].tool_calls[0].function.arguments = '{"name":"M\\u00fcller"}';
    const { folder } = imported({ "a.json": [user("Go."), ...named] });
    expect(folder.toolmend("show", "--search", "müller").stdout).toContain("Müller");
    expect(folder.toolmend("show", "--failures", "--html", "a.html").status).toBe(2);
  });

  test("exports each conversation with its own schema, and beside another run's", () => {
    const taskWith = (field) => ({
      tools: [{ type: "function", function: { name: "read", parameters: { required: [field] } } }],
      history: [user(field), ...turn("read", { [field]: "a" }, "Yes.")],
    });
    const { folder } = imported({ "a.json": [taskWith("path"), taskWith("file")] });
    folder.toolmend("show", "--atif", "atif");
    folder.write("b.json", [taskWith("name")]);
    folder.toolmend("import", "b.json");
    folder.toolmend("show", "--atif", "atif");
    const { summary } = folder.json("import", "atif", "--out", "again");
    expect(summary).toMatchObject({ calls: 3, valid: 3 });
  });

  test("exports ATIF that imports as the same run", () => {
    const broken = turn("order", {}, "Error: no");
    broken[0].tool_calls[0].function.arguments = '{"item":12345678901234567890';
    const results = [
      ...shopResults(),
      { task_id: 9, reward: 0, history: [user("Go."), ...broken] },
    ];
    const { folder, run, steps, findings } = imported({ "results.json": results });
    expect(folder.toolmend("show", "--atif", "atif").status).toBe(0);
    const again = folder.json("import", "atif", "--out", "again").folder;
    expect(outlineOf(again)).toEqual(outlineOf(run));
    const texts = (at) =>
      stepsOf(at).map((step) => [step.text, step.arguments, step.name, step.inferred]);
    expect(texts(again)).toEqual(texts(run));
    const stats = folder.json("stats", "again");
    expect([stats.steps, briefly(stats.findings)]).toEqual([steps, briefly(findings)]);
  });
});
