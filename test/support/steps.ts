import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { scratch } from "./scratch";

export const stepsOf = (run) =>
  readFileSync(join(run, "steps.jsonl"), "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Each conversation as a line of words: a call by its tool, and a result by its call's. */
export function outlineOf(run) {
  const conversations = new Map();
  for (const step of stepsOf(run)) {
    const own = conversations.get(step.conversation) ?? [];
    conversations.set(step.conversation, own);
    own[step.step] = step;
  }
  return [...conversations.values()].map((steps) =>
    steps
      .flatMap(({ type, tool, call, result, history, relation }, at) => {
        if (type === "conversation") return relation ? `(${relation})` : [];
        if (type === "assistant" && steps[at + 1]?.type === "call") return [];
        const word = type === "result" ? `${steps[call]?.tool}:${result}` : (tool ?? type);
        return history ? `[${word}]` : word;
      })
      .join(" "),
  );
}

export const briefly = (findings) =>
  findings.map(
    ({ cause, tool, message, count }) => `${cause} ${tool ?? "-"}: ${message} ×${count}`,
  );

/** Imports these files with no other flag, and gives what `stats --json` says of the run. */
export function imported(files, ...flags) {
  const folder = scratch(files);
  const { folder: run, problems } = folder.json("import", ...Object.keys(files), ...flags);
  expect(problems).toEqual([]);
  return { ...folder.json("stats"), folder, run };
}
