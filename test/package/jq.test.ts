import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/cases";
import { scratch } from "../support/scratch";

test("the documented jq command reads a run that the example agent has just recorded", () => {
  const folder = scratch();
  const env = { RUNS_FOLDER: folder.root, RUN_ID: "a", OPENAI_BASE_URL: "", TMPDIR: folder.root };
  folder.node([join(ROOT, "examples/agent/agent.mjs")], { env });
  const { stdout } = folder.run("jq", [
    ".steps[].workerRuns[] | {agentId, toolInputStats}",
    "a/run.json",
  ]);
  const { agentId, toolInputStats } = JSON.parse(stdout);
  expect(agentId).toBe("coder");
  expect(toolInputStats).toContainEqual({
    model: "scripted-sloppy",
    tool: "todo_write",
    outcome: "repaired",
    kind: "json-array-parse",
    count: 2,
  });
});
