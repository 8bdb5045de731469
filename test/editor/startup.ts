import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AGENT, internals, open } from "./editor";

it("a workspace with no tool call starts no server", async () => {
  const { server } = await internals();
  await open(join(AGENT, "package.json"));
  await open(join(AGENT, "tools.json"));
  await open(join(AGENT, "compile_commands.json"), [{ name: "cc", arguments: ["-O2"] }]);
  await sleep(1000);
  assert.equal(server.isStarted, false);
});
