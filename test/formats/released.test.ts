import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readEvents, readJson } from "../support/cases";
import { scratch } from "../support/scratch";

// The folder holds what commit 1c33d95 wrote. Its stats.json is what that commit's `stats --json` said.
const STORED = join(import.meta.dirname, "1c33d95");

test.each(Object.entries(readJson(STORED, "stats.json")))(
  "the run %s keeps its figures, and each of its events its verdict",
  (name, figures) => {
    const run = join(STORED, "runs", name);
    expect(scratch().json("stats", run)).toMatchObject({ ...figures, problems: [] });
    const { calls, problems } = scratch().json("check", join(run, "events.jsonl"));
    expect(problems).toEqual([]);
    expect(calls.map(({ outcome }) => `worker:tool-input-${outcome}`)).toEqual(
      readEvents(run).map(({ type }) => type),
    );
  },
);

test("its fixtures open whole, and the one line of the changelog keeps their pins", () => {
  const folder = scratch();
  cpSync(join(STORED, "project"), folder.root, { recursive: true });
  const drifted = () => {
    const { calls, problems, summary } = folder.json("check");
    expect([problems, summary.calls, summary.unchecked]).toEqual([[], 42, 0]);
    return calls.filter(({ pin }) => pin !== "holds").map(({ name }) => name);
  };
  expect(drifted()).toEqual(["not an object", "a placeholder for a list"]);
  folder.write("toolmend.json", { profile: "standard" });
  expect(drifted()).toEqual([]);
});
