import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { lines, scratch } from "../support/scratch";

const parameters = {
  type: "object",
  properties: { globs: { type: "array", items: { type: "string" } } },
  required: ["globs"],
};
const SECRET = `ghp_${"a1B2".repeat(9)}`;

function record(folder, name, ...sent) {
  const exchanges = sent.map((input, at) => ({
    request: {
      model: "glm",
      messages: [],
      tools: [{ type: "function", function: { name: "grep", parameters } }],
    },
    response: {
      choices: [
        {
          finish_reason: "tool_calls",
          message: {
            role: "assistant",
            tool_calls: [
              {
                id: name + at,
                type: "function",
                function: { name: "grep", arguments: JSON.stringify(input) },
              },
            ],
          },
        },
      ],
    },
  }));
  folder.write(`.logs/${name}.jsonl`, lines(...exchanges));
  expect(folder.toolmend("import", `.logs/${name}.jsonl`).status).toBe(0);
}

test("a run's bad calls are pinned once, against a tools file whose change breaks them", () => {
  const folder = scratch({ "tests/conftest.py": "" });
  record(
    folder,
    "a",
    { globs: ["ok"] },
    {},
    {},
    ...[SECRET, "b", "c", "d", "e"].map((globs) => ({ globs })),
  );
  expect(folder.toolmend("pin")).toMatchObject({
    status: 0,
    stdout:
      "Wrote tools.json from the run. Keep it current.\nPinned 4 calls in tests/toolmend/grep.toolcall.json\n",
  });
  expect(folder.read("tests/toolmend/grep.toolcall.json")).not.toMatch(/ghp_a1|inputSchema/);
  expect(folder.toolmend("check", "--strict", "tests").status).toBe(0);
  expect(folder.toolmend("pin").stdout).toBe("tests/toolmend has all these calls already.\n");

  record(folder, "b", {}, { globs: "f" }, { globs: '["g"]' });
  expect(folder.toolmend("pin").stdout).toBe(
    "Pinned 1 call in tests/toolmend/grep-2.toolcall.json\n",
  );

  const asPydanticAi = (schema) => [
    { name: "grep", parameters_json_schema: schema, return_schema: null },
  ];
  folder.write("tools.json", asPydanticAi(parameters));
  expect(folder.toolmend("check", "--strict", "tests").status).toBe(0);
  folder.write("tools.json", asPydanticAi({ ...parameters, required: ["globs", "root"] }));
  expect(folder.toolmend("check", "--strict", "tests").status).toBe(1);
});

test("with nothing to pin, or a broken tools file, it says so and writes nothing", () => {
  const folder = scratch();
  expect(folder.toolmend("pin")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("Cannot read it"),
  });
  record(folder, "a", { globs: [] });
  expect(folder.toolmend("pin")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("no call that was"),
  });
  record(folder, "b", {});
  folder.write("tools.json", "[{");
  expect(folder.toolmend("pin", "--out=out")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("tools.json"),
  });
  expect(readdirSync(folder.root).sort()).toEqual([".local", ".logs", "tools.json"]);
});

test("a tools file that judges a call otherwise than its run did is named", () => {
  const folder = scratch();
  record(folder, "a", { globs: "a" });
  folder.write("tools.json", [{ name: "grep", parameters: { required: ["patterns"] } }]);
  expect(folder.toolmend("pin").stdout).toContain("A call to grep had another outcome in its run");
});
