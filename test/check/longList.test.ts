import { expect, test } from "vitest";
import { checkText } from "../../src/check/checkText";
import { findingsOf } from "../../src/check/findings";
import { Project } from "../../src/project/project";
import { disk } from "../../src/project/workspace";
import { CLI, scratch } from "../support/scratch";
import { chatReply, chatRequest, RUN_BASH } from "../support/shapes";

/** Each is about 10 KB, of all that could mislead a reader of lists. */
const records = (count) =>
  Array.from({ length: count }, (_, at) => ({
    request: chatRequest({ role: "user", content: `${at} ${'é😀"],[{\\'.repeat(700)}` }),
    response: chatReply(at % 100 === 0 ? '{"command":1}' : `{"command":"${at}"}`),
  }));

test.each([0, 2])(
  "a long list, indented by %i, gives the places that the editor shows",
  (indent) => {
    const text = JSON.stringify(records(900), null, indent);
    const folder = scratch({ "log.json": `\ufeff${text}` });
    const places = checkText(new Project(disk), folder.path("log.json"), text, "named")
      .calls.flatMap(findingsOf)
      .map(({ locate }) => `log.json:${locate().start.line + 1}:${locate().start.character + 1}`);
    const { stdout } = folder.toolmend("check", "log.json");
    expect(stdout).toContain("900 calls: 891 valid");
    expect(stdout.match(/^log.json:\d+:\d+/gm)).toEqual(places);
  },
);

test.each([1, 100])(
  "a long list that lacks its last %i characters says so, and keeps the rest",
  (cut) => {
    const folder = scratch({ "log.json": JSON.stringify(records(900)).slice(0, -cut) });
    expect(folder.json("check", "log.json")).toMatchObject({
      summary: { calls: cut === 1 ? 900 : 899 },
      problems: [{ message: expect.stringContaining("cut off") }],
    });
  },
);

test("a long list is checked in less memory than it has bytes", () => {
  const folder = scratch({ "log.json": JSON.stringify(records(9000)) });
  expect(folder.node(["--max-old-space-size=80", CLI, "check", "log.json"]).stdout).toContain(
    "9000 calls",
  );
});

test("a fixture of 100,000 cases is checked in a small heap", () => {
  const cases = Array.from({ length: 100_000 }, (_, at) => ({
    name: `case ${at}`,
    tool: "run_bash",
    arguments: at % 100 ? '{"command":"ls"}' : "{}",
  }));
  const folder = scratch({ "a.toolcall.json": { tools: [RUN_BASH], cases } });
  expect(folder.node(["--max-old-space-size=70", CLI, "check"]).stdout).toContain(
    "1000 refusals with no pin",
  );
});

test("a long file with a list on each line is read by lines, so a broken one loses only itself", () => {
  const rows = records(900).map((record) => JSON.stringify([record]));
  rows[2] = rows[2].slice(0, -20);
  expect(scratch({ "log.jsonl": rows.join("\n") }).json("check", "log.jsonl").summary.calls).toBe(
    899,
  );
});
