import { join, relative } from "node:path";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { lines, scratch } from "../support/scratch";
import { chatRequest, event } from "../support/shapes";

const SCHEMA = { type: "object", properties: { id: { type: "integer" } }, required: ["id"] };

/** A run of one conversation for each call. `tools` says for each how many calls there were, and how many failed. */
function addRun(folder, name, tools, { hasSchemas = true, sent = (id) => ({ id }) } = {}) {
  const conversations = Object.entries(tools).flatMap(([tool, [calls, failed]]) =>
    Array.from({ length: calls }, (_none, at) => ({
      tools: hasSchemas
        ? [{ type: "function", function: { name: tool, parameters: SCHEMA } }]
        : undefined,
      messages: [
        { role: "user", content: `Task ${at} of ${name} for ${tool}.` },
        {
          role: "assistant",
          tool_calls: [
            {
              id: `c${at}`,
              type: "function",
              function: { name: tool, arguments: JSON.stringify(sent(at)) },
            },
          ],
        },
        {
          role: "tool",
          tool_call_id: `c${at}`,
          content: at < failed ? "Error: it broke" : "Done.",
        },
        { role: "assistant", content: "That is all." },
      ],
    })),
  );
  folder.write(
    `${name}.jsonl`,
    lines(...conversations.map(({ messages, tools }) => ({ traj: messages, tools }))),
  );
  return folder.json("import", `${name}.jsonl`).folder;
}

test("a limit holds up to its figure, and names the tool when it does not", () => {
  const folder = scratch();
  addRun(folder, "a", { pay: [20, 4], look: [20, 0] });
  const gate = (...limits) =>
    folder.toolmend("stats", ...limits.flatMap((limit) => ["--limit", limit]));
  expect(gate("tool-failed=10%", "tool-failed=4", "loop=0").status).toBe(0);
  expect(gate("loop=0", "tool-failed=9.9%")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(
      /^Worse: tool-failed: 4 of 40 results \(10%\), over the limit of 9.9%. Most are of pay: 4 of 20 results \(20%\).\nFine: loop/,
    ),
  });
  expect(gate("failed=5%")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("tool-failed"),
  });
});

test("a baseline fails only a difference larger than chance, and says what got better", () => {
  const folder = scratch();
  const [good, alike, bad] = [2, 4, 25].map((failed) =>
    addRun(folder, `f${failed}`, { pay: [50, failed], look: [50, 1] }),
  );
  const against = (run, baseline) => folder.json("stats", run, "--baseline", baseline);
  expect(against(alike, good)).toMatchObject({ verdict: "fine", status: 0 });
  const worse = against(bad, good);
  expect(worse).toMatchObject({ verdict: "worse", status: 1 });
  expect(worse.checks).toContainEqual({
    is: "worse",
    cause: "tool-failed",
    tool: "pay",
    why: "25 of 50 results (50%), from 2 of 50 results (4%).",
  });
  expect(worse.checks.filter(({ tool }) => tool === "look")).toEqual([]);
  expect(against(good, bad)).toMatchObject({ verdict: "better", status: 0 });
  // With no path, the baseline is left out of the runs that it is compared with.
  expect(folder.json("stats", "--baseline", good, "--baseline", alike).checks).toContainEqual(
    expect.objectContaining({ why: "25 of 50 results (50%), from 6 of 100 results (6%)." }),
  );
});

test("what cannot be told never passes", () => {
  const folder = scratch({
    "empty/run.json": { formatVersion: 1, steps: [] },
    "broken/run.json": "{",
  });
  const checked = addRun(folder, "checked", { pay: [40, 0] }, { sent: () => ({}) });
  const unchecked = addRun(folder, "unchecked", { pay: [40, 0] }, { hasSchemas: false });
  const few = addRun(folder, "few", { pay: [5, 0] });
  for (const args of [
    ["empty", "--limit=loop=0"],
    ["broken", few, "--limit=loop=0"],
    ["missing", "--limit=loop=0"],
    [unchecked, "--limit=malformed=5%"],
    [unchecked, "--baseline", checked],
    [few, "--baseline", unchecked],
    [few, "--baseline", few],
    [checked, "--baseline", "missing"],
  ]) {
    expect([args, folder.json("stats", ...args)]).toMatchObject([
      args,
      { verdict: "unknown", status: 2 },
    ]);
  }
});

/** A run whose conversations are lists of results, each of one call. Undefined is none. */
function addConversations(folder, name, conversations, sent = (at) => ({ id: at })) {
  const turn = (content, at) => {
    const made = { name: "pay", arguments: JSON.stringify(sent(at)) };
    return [
      { role: "assistant", tool_calls: [{ id: `c${at}`, type: "function", function: made }] },
      ...(content ? [{ role: "tool", tool_call_id: `c${at}`, content }] : []),
    ];
  };
  const records = conversations.map((results, at) => ({
    traj: [{ role: "user", content: `Task ${at} of ${name}.` }, ...results.flatMap(turn)],
  }));
  folder.write(`${name}.jsonl`, lines(...records));
  return folder.json("import", `${name}.jsonl`).folder;
}
const times = (count, item) => Array(count).fill(item);

test("failures that bunch in one conversation are no change, and as many that are spread are one", () => {
  const folder = scratch();
  const [done, broke] = ["Done.", "Error: it broke"];
  const good = addConversations(folder, "good", times(30, times(20, done)));
  const verdicts = [
    [times(20, broke), ...times(29, times(20, done))],
    [...times(20, [broke, ...times(19, done)]), ...times(10, times(20, done))],
  ].map((all, at) =>
    folder.json("stats", addConversations(folder, `r${at}`, all), "--baseline", good),
  );
  expect(verdicts).toMatchObject([{ verdict: "fine" }, { verdict: "worse" }]);
});

test("every call of a loop counts", () => {
  const folder = scratch();
  addConversations(folder, "a", [times(100, "Done.")], () => ({ id: 1 }));
  expect(folder.toolmend("stats", "--limit=loop=2%").stdout).toMatch(/^Worse: loop: 100 of 100/);
});

test("a share that equals its limit is within it", () => {
  const folder = scratch();
  addConversations(folder, "a", [[...times(69, "Error: it broke"), ...times(2931, "Done.")]]);
  expect(folder.toolmend("stats", "--limit=tool-failed=2.3%").status).toBe(0);
});

test("a new tool that fails is named", () => {
  const folder = scratch();
  const before = addRun(folder, "a", { look: [40, 0] });
  const now = addRun(folder, "b", { look: [40, 0], pay: [20, 20] });
  expect(folder.toolmend("stats", now, "--baseline", before).stdout).toContain("Most are of pay");
});

test("a run that shows only a part of what happened never passes", () => {
  const folder = scratch();
  const whole = addConversations(folder, "whole", times(40, ["Done."]));
  const unanswered = addConversations(folder, "few", [["Done."], ...times(40, [undefined])]);
  const cut = addConversations(folder, "cut", times(40, ["Done."]));
  const steps = relative(folder.root, join(cut, "steps.jsonl"));
  folder.write(steps, `${folder.read(steps).split("\n", 50).join("\n")}\n`);
  const log = folder.read("whole.jsonl");
  folder.write("damaged.jsonl", `${log}${log.slice(0, 200)}\n`);
  folder.toolmend("import", "damaged.jsonl", "--out", "damaged");
  for (const [args, why] of [
    [[unanswered, "--limit=tool-failed=5%"], "40 of 41 calls have no result"],
    [[unanswered, "--baseline", whole], "40 of 41 calls have no result"],
    [[cut, "--limit=tool-failed=5%"], "steps.jsonl lacks"],
    [["damaged", "--limit=tool-failed=5%"], "1 part of its logs could not be read"],
  ]) {
    expect(folder.toolmend("stats", ...args)).toMatchObject({
      status: 2,
      stdout: expect.stringContaining(why),
    });
  }
});

test("a log of nothing but a provider's errors is a run", () => {
  const failed = { request: chatRequest(), status: 429, response: { error: { message: "Slow." } } };
  const folder = scratch({ "a.jsonl": lines(failed) });
  expect(folder.toolmend("import", "a.jsonl").stdout).toContain("status 429: Slow");
  expect(folder.toolmend("stats", "--limit=provider-error=0").status).toBe(1);
});

test("a job's summary is added to, and a tool's name stays text in it", () => {
  const folder = scratch({ "summary.md": "Earlier.\n\n" });
  addRun(folder, "a", { "<img src=x>|`[a](b)": [3, 3] });
  folder.toolmend("stats", "--limit=tool-failed=0", "--markdown=summary.md");
  const page = new MarkdownIt({ html: true }).render(folder.read("summary.md"));
  expect(page).toMatch(
    /Earlier.*<h3>Toolmend: worse.*<td>Worse<\/td>\n<td><code>tool-failed<\/code>.*3 of 3 results \(100%\).<\/code>/s,
  );
  expect(page).not.toMatch(/<img|<a /);
});

test("a run without steps adds nothing to a rate of which it has no denominator", () => {
  const cutOff = event("tool_input_invalid:pay model=m reason=truncated");
  const folder = scratch({ ".local/runs/harness/events.jsonl": lines(cutOff, cutOff) });
  addRun(folder, "a", { pay: [5, 0] });
  expect(folder.toolmend("stats", "--limit", "cut-off=10%").stdout).toContain("0 of 10 requests");
});
