import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT } from "../support/cases";
import { agentPath } from "../support/installs.mjs";
import { scratch } from "../support/scratch";
import { AGENTS, KEYS } from "./agents.mjs";
import { expectTrueLogs } from "./logs";

const HOPELESS = "cut off every time";
const pathOf = (name) => agentPath(AGENTS[name].package, AGENTS[name].version);

async function session(name, mode) {
  const folder = scratch();
  const began = Date.now();
  const script = join(ROOT, "test/agents/session.mjs");
  const { stdout } = await promisify(execFile)(
    "unshare",
    ["--map-root-user", "--net", process.execPath, script, name, folder.root, pathOf(name), mode],
    { env: { PATH: [process.env.PATH, "/usr/sbin", "/sbin"].join(delimiter) } },
  ).catch((error) => {
    const log = existsSync(folder.path("agent.log")) ? folder.read("agent.log") : "";
    throw new Error(`${error.message}\n${log.slice(-2000)}`);
  });
  const { steps, sent, run } = JSON.parse(stdout);
  const { root } = folder;
  return { steps, sent, root, began, ended: Date.now(), run: run && resolve(root, run) };
}

/** The column under `heading` in docs/measurements.md, by the first cell of each row. */
function published(heading) {
  const table = readFileSync(join(ROOT, "docs/measurements.md"), "utf8")
    .match(/(^\|.*\n)+/gm)
    .map((text) => text.trim().split("\n"))
    .map((rows) => rows.map((row) => row.split("|").map((cell) => cell.trim())))
    .find(([head]) => head.includes(heading));
  const column = table[0].indexOf(heading);
  return Object.fromEntries(table.slice(2).map((row) => [row[1].toLowerCase(), row[column]]));
}

function outcome({ ranCutOff, stopped, failed, askedAgain }) {
  if (ranCutOff) return "runs in part";
  if (stopped) return "stops";
  if (failed) return "fails";
  return askedAgain ? "retried" : "runs";
}

const total = (steps, key) => steps.reduce((sum, step) => sum + Number(step[key]), 0);

test.each(Object.keys(AGENTS))(
  "%s, without the proxy and with it, and as it logs it",
  async (name) => {
    const [direct, proxied] = await Promise.all([session(name, "direct"), session(name, "proxy")]);
    const [before, after] = [direct, proxied].map(({ steps }) =>
      steps.filter((step) => step.name !== HOPELESS),
    );

    // Every step has its effect, and so every step that has it without the proxy.
    expect(after.filter(({ worked, failed, stopped }) => !worked || failed || stopped)).toEqual([]);
    expect(proxied.steps.filter(({ ranCutOff }) => ranCutOff)).toEqual([]);

    const cells = Object.entries(published(name)).filter(([, cell]) => cell !== "–");
    expect(
      Object.fromEntries(
        direct.steps.map((step, at) => [
          step.name,
          `${outcome(step)} → ${outcome(proxied.steps[at])}`,
        ]),
      ),
    ).toEqual(Object.fromEntries(cells));
    for (const [heading, measured] of [
      ["Version", AGENTS[name].version],
      ["Failed calls without", total(before, "failed")],
      ["Failed calls with", total(after, "failed")],
      ["Early stops without", total(before, "stopped")],
      ["Early stops with", total(after, "stopped")],
    ]) {
      expect(String(measured), heading).toBe(published(heading)[name.toLowerCase()]);
    }

    const recorded = readdirSync(proxied.run, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
      .join("\n");
    expect(recorded).toContain("a-trailing-comma.txt");
    expect(recorded).not.toContain(KEYS.ENDPOINT_API_KEY);

    await expectTrueLogs(name, direct, proxied, pathOf(name));
  },
);
