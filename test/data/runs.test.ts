import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch";
import { briefly } from "../support/steps";
import { DATA } from "./shared";

// The counts are those of the data's own README, which were not made by Toolmend.

function statsOf(name) {
  const folder = scratch();
  expect(folder.toolmend("import", join(DATA, "runs", name)).status).toBe(0);
  const stats = folder.json("stats");
  const count = (cause) =>
    stats.findings.reduce((sum, found) => sum + (found.cause === cause ? found.count : 0), 0);
  return { ...stats, count, folder };
}

test("the airline set, and the same again by way of ATIF", () => {
  const { steps, findings, count, folder } = statsOf("tau-airline-gpt-4o.json");
  expect(steps).toEqual({ conversations: 200, calls: 1164, tasks: { passed: 84, failed: 116 } });
  expect(count("tool-failed")).toBe(73);
  expect(briefly(findings.slice(0, 4))).toEqual([
    "tool-failed book_reservation: payment amount does not add up ×24",
    "tool-failed update_reservation_flights: flight … not available on date … ×15",
    "tool-failed update_reservation_flights: gift card balance is not enough ×11",
    "tool-failed update_reservation_flights: not enough seats on flight … ×8",
  ]);
  folder.toolmend("show", "--atif", "atif");
  folder.toolmend("import", "atif", "--out", "again");
  const again = folder.json("stats", "again");
  expect([again.steps, briefly(again.findings).sort()]).toEqual([steps, briefly(findings).sort()]);
});

test("the pi session", () => {
  const { steps, findings, count } = statsOf("pi-session.jsonl");
  expect(steps).toMatchObject({ conversations: 1, calls: 391 });
  expect(["tool-failed", "aborted", "provider-error", "cut-off"].map(count)).toEqual([
    19, 21, 1, 0,
  ]);
  expect(findings.filter(({ cause, tool }) => cause === "tool-failed" && tool !== "bash")).toEqual(
    [],
  );
});
