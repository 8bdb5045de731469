import { appendFileSync, chmodSync, existsSync, mkdirSync } from "node:fs";
import { basename, delimiter, dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { CLI, lines, runNames, scratch } from "../support/scratch";
import { claude, codex, INPUT, opencode, pi, qwen, WRITE } from "../support/sessions";

const MONDAY = "2026-03-02T10:00:00.000Z";
const TUESDAY = "2026-03-03T11:00:00.000Z";
const BAD = { path: "a.txt" };
const VARIABLES = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "QWEN_HOME", "QWEN_RUNTIME_DIR"].concat(
  "PI_CODING_AGENT_DIR",
  "PI_CODING_AGENT_SESSION_DIR",
);

/** A home folder, and a project beside it. */
function machine(files: object = { "project/tools.json": [WRITE] }) {
  const folder = scratch(files);
  mkdirSync(folder.path("project"), { recursive: true });
  const home = { HOME: folder.path("home"), USERPROFILE: folder.path("home") };
  const unset = Object.fromEntries(VARIABLES.map((name) => [name, ""]));
  const toolmend = (args, env = {}) =>
    folder.node([CLI, ...args], {
      cwd: folder.path("project"),
      env: { ...unset, ...home, ...env },
    });
  const imported = (agent, env = {}) =>
    JSON.parse(toolmend(["import", "--json", "--agent", agent], env).stdout);
  const refused = () => JSON.parse(toolmend(["stats", "--json"]).stdout).events.invalid;
  return { ...folder, toolmend, imported, refused };
}

const SESSIONS = {
  claude: (cwd, id) => [
    { type: "queue-operation" },
    { cwd, ...claude.block(id, claude.call(id, "write", BAD)) },
  ],
  codex: (cwd, id, time?) => [codex.head(cwd), codex.item(codex.call(id, "write", BAD), time)],
  pi: (cwd, id) => [pi.head(cwd), pi.reply([pi.call(id, "write", BAD)])],
  qwen: (cwd, id) => [{ cwd, ...qwen.reply(qwen.call(id, "write", BAD)) }],
};

test.each([
  ["claude", "home/.claude/projects/p", undefined],
  ["claude", "moved/projects/p/s/subagents", "CLAUDE_CONFIG_DIR"],
  ["codex", "home/.codex/sessions/2026/03/02", undefined],
  ["codex", "moved/archived_sessions", "CODEX_HOME"],
  ["pi", "home/.pi/agent/sessions/p", undefined],
  ["pi", "moved/sessions/p", "PI_CODING_AGENT_DIR"],
  ["pi", "moved", "PI_CODING_AGENT_SESSION_DIR"],
  ["qwen", "home/.qwen/projects/p/chats", undefined],
  ["qwen", "moved/projects/p/chats", "QWEN_HOME"],
  ["qwen", "moved/projects/p/chats", "QWEN_RUNTIME_DIR"],
])("%s's sessions in %s are imported if they are this project's (%s)", (agent, place, variable) => {
  const { path, write, imported } = machine();
  for (const cwd of ["project", "project/src", "project-two", ""]) {
    const id = basename(cwd) || "above";
    write(`${place}/${id}.jsonl`, lines(...SESSIONS[agent](path(cwd), id)));
  }
  const { summary, notes } = imported(agent, variable && { [variable]: path("moved") });
  expect(summary).toMatchObject({ calls: 2, invalid: 2 });
  expect(notes).toContain("Read 2 sessions.");
});

test("with no session, or no such agent, the message says where it looked or what it takes", () => {
  const { path, toolmend } = machine();
  const none = toolmend(["import", "--agent", "pi"]);
  expect(none.status).toBe(2);
  expect(none.stderr).toContain(`in ${path("home/.pi/agent/sessions")}.`);
  expect(toolmend(["import", "--agent", "toString"]).stderr).toContain("one of claude, codex");
  expect(existsSync(path("project/.local"))).toBe(false);
});

test("each day is a run with the sessions' own times, and only a day that changed is written again", () => {
  const { path, write, read, imported, refused } = machine();
  const session = (id, time) => lines(...SESSIONS.codex(path("project"), id, time));
  write("home/.codex/sessions/a.jsonl", session("a", MONDAY));
  const growing = write("home/.codex/sessions/b.jsonl", session("b", TUESDAY));
  const written = () => imported("codex").written.map((folder) => basename(folder));

  expect(written()).toEqual(["import-codex-2026-03-02", "import-codex-2026-03-03"]);
  const run = "project/.local/runs/import-codex-2026-03-02";
  expect(JSON.parse(read(`${run}/run.json`)).createdAt).toBe(MONDAY);
  expect(JSON.parse(read(`${run}/events.jsonl`).split("\n")[0]).ts).toBe(MONDAY);
  expect(written()).toEqual([]);

  appendFileSync(growing, lines(codex.item(codex.call("c", "write", {}), TUESDAY)));
  expect(written()).toEqual(["import-codex-2026-03-03-2"]);
  expect(refused()).toBe(3);

  write("project/tools.json", [{ name: "write", inputSchema: { type: "object" } }]);
  expect(written()).toHaveLength(2);
  expect(refused()).toBe(0);
});

describe("schemas that a session lacks", () => {
  const tool = (name, field) => ({
    name,
    inputSchema: { type: "object", properties: { [field]: {} }, required: [field] },
  });
  const proxyRun = (id, createdAt, tools) => ({
    [`project/.local/runs/${id}/run.json`]: { runId: id, createdAt, steps: [] },
    [`project/.local/runs/${id}/tools.json`]: { tools },
  });
  const CODEX = tool("exec_command", "cmd");
  const withSession = (files) => {
    const made = machine(files);
    const items = [
      codex.call("a", "write", INPUT),
      codex.result("a", "Done"),
      codex.call("b", "wrote", INPUT),
      codex.result("b", "unsupported call: wrote"),
    ];
    const records = [codex.head(made.path("project")), ...items.map((item) => codex.item(item))];
    made.write("home/.codex/sessions/a.jsonl", lines(...records));
    return made;
  };

  test("come from the newest run in which the proxy recorded that agent", () => {
    const { imported } = withSession({
      ...proxyRun("proxy-1", 1e12, [CODEX, tool("write", "old")]),
      ...proxyRun("proxy-2", 2e12, [CODEX, WRITE]),
      ...proxyRun("proxy-3", 3e12, [tool("read", "filePath"), tool("write", "filePath")]),
    });
    expect(imported("codex").summary).toMatchObject({ valid: 1, invalid: 1, unchecked: 0 });
  });

  test("are not guessed where a run has two for a name, and recording is offered", () => {
    const { toolmend } = withSession(proxyRun("proxy-1", 1e12, [CODEX, WRITE, tool("write", "x")]));
    expect(toolmend(["import", "--agent", "codex"]).stdout).toMatch(
      /1 call could not be checked.*Record Codex once/s,
    );
  });

  test("leave the calls that the agent itself refused out of any rate", () => {
    const { imported, toolmend } = withSession({});
    expect(imported("codex").summary).toMatchObject({ invalid: 1, unchecked: 1 });
    expect(toolmend(["stats"]).stdout).not.toContain("100%");
  });
});

describe.skipIf(process.platform === "win32")("opencode's sessions", () => {
  /** A stand-in for the command, which test/agents runs for real. */
  function withCommand(printed) {
    const made = machine();
    const print = (answers) => made.write("answers.json", answers(made.path("project")));
    print(printed);
    const script = `#!${process.execPath}
      const answer = require("../answers.json")[process.argv[3]];
      if (!answer) { console.error("Session not found"); process.exit(1); }
      console.log(JSON.stringify(answer));`;
    chmodSync(made.write("bin/opencode", script), 0o755);
    const env = { PATH: [made.path("bin"), dirname(process.execPath)].join(delimiter) };
    return { ...made, print, imported: () => made.imported("opencode", env) };
  }
  const time = Date.parse(MONDAY);
  const reply = (id, state = {}) =>
    opencode.reply([opencode.call(id, "write", BAD, state)], "tool-calls", time);

  test("come from its export, with their subagents', and count once as they grow", () => {
    const answers = (messages) => (directory) => ({
      list: [
        { id: "ses_a", directory },
        { id: "ses_other", directory: dirname(directory) },
      ],
      ses_a: opencode.exported(messages),
      ses_child: opencode.exported([reply("child")]),
    });
    const first = (time) => reply("a", { metadata: { sessionId: "ses_child" }, time });
    const { imported, print, refused } = withCommand(answers([first({ start: 1 })]));
    expect(imported()).toMatchObject({ summary: { invalid: 2 }, problems: [] });
    print(answers([first({ start: 1, compacted: 2 }), reply("b")]));
    expect(imported().importedBefore).toEqual(["ses_a"]);
    expect(refused()).toBe(3);
  });

  test("go on past one that it cannot export", () => {
    const { imported } = withCommand((directory) => ({
      list: ["ses_gone", "ses_a"].map((id) => ({ id, directory })),
      ses_a: opencode.exported([reply("a")]),
    }));
    const { summary, problems } = imported();
    expect(summary.invalid).toBe(1);
    expect(problems).toMatchObject([{ message: expect.stringContaining("Session not found") }]);
  });

  test("are left to the user's own export where there is no such command", () => {
    const { path, toolmend } = machine();
    const { stderr } = toolmend(["import", "--agent", "opencode"], { PATH: path("bin") });
    expect(stderr).toMatch(/no `opencode` on the PATH.*`opencode export ID > session.json`/);
  });
});

describe("an imported log", () => {
  const message = { tool_calls: [{ id: "a", function: { name: "write", arguments: "{}" } }] };
  const reply = (more = {}) => ({ choices: [{ message }], ...more });
  const seconds = Date.parse(MONDAY) / 1000;

  test.each([
    ["a reply's own", lines(reply({ created: seconds }))],
    [
      "its envelope's, where the reply's is 0",
      lines({ ts: MONDAY, response: reply({ created: 0 }) }),
    ],
    ["the nearest", lines({ createdAt: TUESDAY, all: [{ time: seconds * 1000, ...reply() }] })],
    ["nanoseconds", lines({ startTimeUnixNano: `${seconds}000000000`, response: reply() })],
    ["a body's in a string", lines({ body: JSON.stringify(reply({ created: seconds })) })],
    ["a HAR entry's", lines({ time: 52.5, startedDateTime: MONDAY, response: reply() })],
    ["a logger's prefix", `${MONDAY} INFO ${lines(reply())}`],
  ])("keeps its time: %s", (_, text) => {
    const folder = scratch({ "log.jsonl": text, "tools.json": [WRITE] });
    folder.toolmend("import", "log.jsonl");
    const run = ".local/runs/import-log-2026-03-02";
    expect(JSON.parse(folder.read(`${run}/events.jsonl`).split("\n")[0]).ts).toBe(MONDAY);
    expect(JSON.parse(folder.read(`${run}/run.json`))).toMatchObject({
      createdAt: MONDAY,
      finishedAt: MONDAY,
    });
  });

  test("is named for its folder where its own name would not tell it apart", () => {
    const folder = scratch({
      "glm/log.jsonl": lines(reply({ model: "glm" })),
      "kimi/log.jsonl": lines(reply({ model: "kimi" })),
      "kimi/more.jsonl": lines(reply({ model: "kimi", created: seconds })),
      "tools.json": [WRITE],
    });
    for (const logs of ["glm/log.jsonl", "kimi/log.jsonl", "kimi"]) folder.toolmend("import", logs);
    expect(runNames(folder.path(".local/runs")).sort()).toEqual([
      "import-kimi-2026-03-02",
      "import-kimi-log",
      "import-log",
    ]);
  });
});
