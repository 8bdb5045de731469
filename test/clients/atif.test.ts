import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/cases";
import { shopResults } from "../support/histories";
import { pythonWith, unpackedWheel } from "../support/installs.mjs";
import { imported, outlineOf, stepsOf } from "../support/steps";

const PYTHON = join(import.meta.dirname, "python");
const SHA256 = "b7c752c5b51ae2ee1fc2ea30621493c7dc0b5a3d0157295bed4552115027baee";

test("Harbor's models take what is exported, and what they write is imported", () => {
  const { folder } = imported({ "results.json": shopResults() }, "--no-prompts");
  folder.toolmend("show", "--atif", "out");
  for (const name of ["sample-6", "sample-7", "sample-log"]) {
    folder.toolmend("show", join(ROOT, "examples/.local/runs", name), "--atif", `out/${name}.json`);
  }
  const files = readdirSync(folder.path("out")).map((name) => join("out", name));
  const python = pythonWith("python-clients", join(PYTHON, "requirements.txt"));
  const wheel = unpackedWheel("harbor", "0.26.0", SHA256);
  expect(
    folder.run(python, [join(PYTHON, "atif.py"), wheel, "harbor.json", ...files]),
  ).toMatchObject({ stderr: "", stdout: "7\n" });

  const run = folder.json("import", "harbor.json").folder;
  expect(outlineOf(run)).toEqual(["user edit edit:failed", "edit edit:answered"]);
  expect(stepsOf(run).slice(1, 4)).toMatchObject([
    { text: "[image]" },
    { model: "glm", tokens: 100 },
    { verdict: "invalid", detail: "schema-mismatch: text" },
  ]);
});
