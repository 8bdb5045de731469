import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, test } from "vitest";

// The suite mostly waits for the editor, so it runs beside the unit tests.
test("the editor suite passes in a real VS Code", { timeout: 30 * 60_000 }, async () => {
  const suite = spawn(process.execPath, [join(import.meta.dirname, "run.mjs")], {
    stdio: "inherit",
  });
  expect(await once(suite, "close")).toEqual([0, null]);
});
