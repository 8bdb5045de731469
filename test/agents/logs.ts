// What Toolmend reads in the files that an agent wrote, against what the endpoint sent it.
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { followed } from "../support/followUps";
import { CLI } from "../support/scratch";
import { AGENTS } from "./agents.mjs";

/** A call of no step is one that the model got right. */
const VERDICTS = {
  "a list as a string": "json-array-parse",
  "null for an optional": "null-for-optional",
  "a quoted number": "numeric-string",
  "a trailing comma": "trailing-comma",
  "a surplus closer": "surplus-closer",
  "a mangled name": "tool-name-markup",
  "a missing field": "schema-mismatch",
  "cut off once": "truncated",
  "cut off every time": "truncated",
};

const verdictOf = ({ outcome, reason, repairs }) => reason ?? repairs?.[0].kind ?? outcome;

export async function expectTrueLogs(name, direct, proxied, PATH) {
  const { command, sessions, requestLog, mends = [], loses = {} } = AGENTS[name].logs;
  const { root, sent } = direct;
  const run = async (...args) => {
    const options = {
      cwd: join(root, "work"),
      env: { ...AGENTS[name].setUp("http://127.0.0.1", "").env, HOME: join(root, "home"), PATH },
    };
    const running = promisify(execFile)("unshare", ["--map-root-user", "--net", ...args], options);
    // A check that finds refusals fails.
    return (await running.catch((error) => (error.stdout ? error : Promise.reject(error)))).stdout;
  };
  const toolmend = async (...args) =>
    JSON.parse(await run(process.execPath, CLI, ...args, "--json"));
  const check = (...paths) =>
    toolmend("check", "--tools", join(proxied.run, "tools.json"), ...paths);

  const expected = ({ step, verdict }) =>
    verdict ?? loses[step] ?? (mends.includes(step) ? "valid" : (VERDICTS[step] ?? "valid"));
  const expectCalls = ({ calls, problems }, verdictFor) => {
    expect(problems).toEqual([]);
    const [made, inText] = [calls.filter(({ id }) => id), calls.filter(({ id }) => !id)];
    expect(inText.map(verdictOf)).toEqual(["text-call"]);
    expect(made).toHaveLength(sent.length);
    for (const sentCall of sent) {
      const found = made.find(({ id }) => id === sentCall.id);
      const label = `${sentCall.step ?? sentCall.name}: ${sentCall.json}`;
      expect(found, label).toMatchObject({ model: "scripted", history: false });
      expect(verdictOf(found), label).toEqual(verdictFor(sentCall));
      if (found.outcome !== "valid") continue;
      // No mistake passes for valid without a word.
      if (sentCall.cut || sentCall.step in VERDICTS) expect(found.asLogged, label).toContain(name);
      else expect(found.input, label).toEqual(sentCall.input ?? JSON.parse(sentCall.json));
    }
  };

  const checked = await check(...(sessions ? [join(root, "home", sessions)] : await exported()));
  expectCalls(checked, expected);
  if (requestLog) {
    // After a tool's result, Qwen Code logs every reply as if it had ended well.
    expectCalls(await check(requestLog), (sentCall) =>
      sentCall.cut ? expect.stringMatching(/^(truncated|valid)$/) : expected(sentCall),
    );
  }

  // No tools are named here: what a session lacks comes from the proxy's run.
  const importAll = () => toolmend("import", "--agent", command, "--out", dirname(proxied.run));
  const imported = await importAll();
  const { files, pinsWritten, ...counts } = checked.summary;
  expect(imported).toMatchObject({ summary: counts, problems: [] });
  const events = imported.folders
    .flatMap((folder) => readFileSync(join(folder, "events.jsonl"), "utf8").trim().split("\n"))
    .map((line) => JSON.parse(line))
    .filter(({ call }) => call?.id);
  const failed = sent.filter((sentCall) => !/^(valid|unchecked)$/.test(expected(sentCall)));
  expect(events.map(({ call }) => call.id)).toEqual(failed.map(({ id }) => id));
  for (const [at, { ts, call }] of events.entries()) {
    const sentCall = failed[at];
    const position = sent.indexOf(sentCall);
    expect(Date.parse(ts)).toBeGreaterThanOrEqual(sent[position - 1]?.time ?? direct.began);
    expect(Date.parse(ts)).toBeLessThanOrEqual(sent[position + 2]?.time ?? direct.ended);
    // The arguments are the model's own, or said to be the agent's, or absent.
    if (typeof call.arguments === "string") expect(call.arguments).toBe(sentCall.json);
    else if (sentCall.step in loses) expect(call).not.toHaveProperty("arguments");
    else if (sentCall.cut) expect(events[at].asLogged).toContain(name);
    else expect(call.arguments).toEqual(sentCall.input ?? JSON.parse(sentCall.json));
  }
  await expectTrueEndings(imported, direct);
  expect((await importAll()).written).toEqual([]);

  async function exported() {
    const paths = [];
    for (const { id } of JSON.parse(await run("opencode", "session", "list", "--format", "json"))) {
      paths.push(join(root, `${id}.json`));
      writeFileSync(paths.at(-1), await run("opencode", "export", id));
    }
    return paths;
  }
}

/** The script knows what became of a step from its effect, and not from what the agent wrote. */
async function expectTrueEndings({ folder, saved }, { steps, sent }) {
  const { events, sequels } = await followed(folder);
  const lines = readFileSync(join(folder, "events.jsonl"), "utf8").split("\n");
  const met = events.map(({ place, group }, at) => {
    const { id } = JSON.parse(lines[place.line - 1]).call;
    const step = steps.find(
      ({ name }) => name === sent.find((sentCall) => sentCall.id === id)?.step,
    );
    return { step, outcome: group.detail.outcome, ...sequels[at] };
  });
  for (const { step, outcome, result, end } of met.filter(({ step }) => step && !step.stopped)) {
    // Qwen Code drops a cut-off reply, and gives its call no result.
    if (result || !step.name.startsWith("cut off")) {
      expect(result.is, step.name).toBe(step.failed > 0 ? "failed" : "succeeded");
    }
    if (outcome === "repaired") continue;
    expect(end, step.name).toMatchObject(
      step.worked ? { ending: "recovered", turns: 1, tokens: 100 } : { ending: "abandoned" },
    );
  }
  const lost = ({ step }) => !step || step.failed > 0;
  expect(saved).toBe(
    met.filter((sentCall) => sentCall.outcome === "repaired" && lost(sentCall)).length,
  );
}
