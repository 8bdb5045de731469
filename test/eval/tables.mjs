import { internals } from "../bench/measure.mjs";
import { grader, structuredCalls, writtenCalls } from "./grade.mjs";

const { describeRate } = await internals("rates", 'export * from "./src/runs/rates";');

const ARMS = {
  toolmend: "Toolmend's retry message",
  ajv: "ajv's error",
  generic: '"An error occurred. Please try again"',
};

/** The results as Markdown. */
export function tablesOf({ calls, refusals }, tools) {
  const gradeOf = grader(tools);
  const cells = (grades) =>
    ["meant", "other", "nothing"].map((grade) => {
      const count = grades.filter((given) => given === grade).length;
      return `${count}: ${describeRate({ count, calls: grades.length })}`;
    });
  const headings = ["Runs as meant", "Runs, but not as meant", "Nothing runs"];
  const [reached, recovered, pairs] = [[], [], []];

  for (const [parser, results] of Object.entries(calls)) {
    const [without, through] = ["direct", "proxied"].map((arm) =>
      results.map((result) => gradeOf(structuredCalls(result[arm]), result.task)),
    );
    const requests = results.reduce((sum, result) => sum + result.requests, 0);
    reached.push(
      [parser, "without", results.length, ...cells(without)],
      [parser, "with", requests, ...cells(through)],
    );
    pairs.push([`The proxy against none, parser ${parser}`, ...paired(through, without)]);
  }
  const after = (arm) =>
    refusals.map(({ replies, task }) => gradeOf(writtenCalls(replies[arm]), task));
  for (const [arm, label] of refusals.length > 0 ? Object.entries(ARMS) : []) {
    recovered.push([label, refusals.length, ...cells(after(arm))]);
    if (arm !== "toolmend")
      pairs.push([`Our message against ${label}`, ...paired(after("toolmend"), after(arm))]);
  }
  return [
    table(["Parser", "Proxy", "Requests", ...headings], reached),
    table(["After", "Refusals", ...headings], recovered),
    table(["Task by task", "Only the first runs as meant", "Only the second", "p"], pairs),
  ].join("\n\n");
}

/** McNemar's exact test, two-sided. */
function paired(first, second) {
  const only = (arm, other) =>
    arm.filter((grade, at) => grade === "meant" && other[at] !== "meant").length;
  const [wins, losses] = [only(first, second), only(second, first)];
  let tail = 0;
  for (let k = 0, chance = 0.5 ** (wins + losses); k <= Math.min(wins, losses); k++) {
    tail += chance;
    chance *= (wins + losses - k) / (k + 1);
  }
  return [wins, losses, 2 * tail < 0.001 ? "<0.001" : Math.min(1, 2 * tail).toFixed(3)];
}

function table(headings, rows) {
  return [headings, headings.map(() => "---"), ...rows]
    .map((row) => `| ${row.join(" | ")} |`)
    .join("\n");
}
