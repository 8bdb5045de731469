import { mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { createDispatcher, createRecorder } from "../../src/live";
import { describeCost } from "../../src/runs/follow/words";
import { ROOT } from "../support/cases";
import { scratch } from "../support/scratch";
import { WRITE } from "../support/sessions";

test.each([
  [true, []],
  [false, [expect.stringMatching(/[1-9] lines of events could not be written/)]],
])(
  "events that the disk did not take are written later (%s), or else the run says so",
  async (recovers, problems) => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const folder = scratch();
    const run = createRecorder({ runsFolder: folder.path(".local/runs") });
    const dispatch = createDispatcher({
      tools: [{ ...WRITE, run: () => "" }],
      recorder: run.worker({ agentId: "a" }),
    });
    const refuse = () =>
      Promise.all(
        [1, 2, 3].map((id) => dispatch({ id: `${id}`, name: WRITE.name, arguments: "{}" })),
      );
    const events = join(run.folder, "events.jsonl");
    const putBack = () => {
      rmSync(events, { recursive: true });
      renameSync(`${events}.away`, events);
    };
    renameSync(events, `${events}.away`);
    mkdirSync(events);
    await refuse();
    if (recovers) putBack();
    run.finish();
    if (!recovers) putBack();
    const stats = folder.json("stats");
    expect(stats.totals).toMatchObject([{ outcome: "invalid", count: 3 }]);
    expect(stats.problems.map(({ message }) => message).slice(0, 1)).toEqual(problems);
  },
);

test("an agent that run.json and the events name differently counts once", () => {
  const read = (name) => readFileSync(join(ROOT, "examples/.local/runs/sample-7", name), "utf8");
  const totalsWith = (run) =>
    scratch({ "run.json": run, "events.jsonl": read("events.jsonl") }).json("stats", ".").totals;
  const renamed = read("run.json").replaceAll('"agentId": "', '"agentId": "other ');
  expect(renamed).not.toBe(read("run.json"));
  expect(totalsWith(renamed)).toEqual(totalsWith(read("run.json")));
});

test("a long time is told in minutes or hours", () => {
  expect([3.14, 600, 36_026].map((seconds) => describeCost({ seconds }))).toEqual([
    "3.1 s",
    "10 min",
    "10.0 h",
  ]);
});
