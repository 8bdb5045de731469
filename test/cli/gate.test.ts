import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { lines, scratch } from "../support/scratch";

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
