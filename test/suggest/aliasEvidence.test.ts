import { expect, test } from "vitest";
import { prepareToolInput } from "../../src/core";
import { createRecorder } from "../../src/loop";
import { scratch } from "../support/scratch";

const list = { type: "array", items: { type: "string" } };
const tool = {
  name: "search",
  inputSchema: {
    type: "object",
    properties: { paths: list, query: { type: "string" }, limit: { type: "integer" } },
    required: ["paths", "query"],
  },
};

/** Each input is a turn of its own, and each list a conversation. */
function aliasesAfter(...conversations) {
  const folder = scratch();
  const run = createRecorder({ runsFolder: folder.path(".local/runs"), capture: true });
  for (const [at, inputs] of conversations.entries()) {
    const worker = run.worker({ agentId: `coder ${at}`, model: "glm" });
    for (const input of inputs) {
      const call = { name: tool.name, arguments: JSON.stringify({ query: "q", ...input }) };
      const prepared = prepareToolInput(tool, call.arguments);
      worker.record(call, prepared, { tools: [tool], turn: { calls: 1 } });
    }
  }
  run.finish();
  return folder.json("stats").suggestions.map(({ change }) => change.aliases.fields.search);
}

const EXCLUDED = { exclude_paths: ["dist"] };
const MISNAMED = { file_paths: ["src"] };
const MOVED = { paths: ["src"] };

test.each([
  ["the retry sent both keys", [EXCLUDED, { ...EXCLUDED, ...MOVED }]],
  ["the retry copied the value, and kept the key", [EXCLUDED, { ...EXCLUDED, paths: ["dist"] }]],
  ["the retry put another value in the field", [EXCLUDED, MOVED]],
  ["the model never tried again", [EXCLUDED]],
  ["the model only repeated itself", [EXCLUDED, EXCLUDED, EXCLUDED]],
  ["the value is one that any list may have", [{ exclude_paths: [] }, { paths: [] }]],
])("no alias where %s", (_, inputs) => {
  expect(aliasesAfter(inputs, inputs)).toEqual([]);
});

test.each([
  ["a valid call", [MISNAMED, MOVED]],
  ["a call that needed a repair", [MISNAMED, { ...MOVED, limit: "5" }]],
  ["a call that was refused for something else", [MISNAMED, { ...MOVED, limit: "many" }]],
  ["the third try", [MISNAMED, MISNAMED, MOVED]],
  ["a list of its own", [{ file_paths: "src" }, MOVED]],
])("an alias where the value moved, in %s", (_, inputs) => {
  expect(aliasesAfter(inputs)).toEqual([{ file_paths: "paths" }]);
});

test("most corrections must move the value, and none may show that the keys mean two things", () => {
  const moved = [MISNAMED, MOVED];
  const replaced = [MISNAMED, { paths: ["lib"] }];
  expect(aliasesAfter(moved, replaced)).toEqual([]);
  expect(aliasesAfter(moved, moved, replaced)).toHaveLength(1);
  expect(aliasesAfter(moved, moved, [MISNAMED, { ...MISNAMED, paths: ["lib"] }])).toEqual([]);
});
