import { join } from "node:path";
import { AGENT, closeEditors, expectMarks, internals, open, replace } from "./editor";

it("a crashed server restarts", async () => {
  const { server } = await internals();
  const document = await open(join(AGENT, "crash.toolcall.json"), {
    tool: "run_bash",
    arguments: { command: 1 },
  });
  await expectMarks(document, [["schema-mismatch", '"command": 1']]);
  server.client._serverProcess.kill("SIGKILL");
  await replace(document, "1", "2.5");
  await expectMarks(document, [["schema-mismatch", '"command": 2.5']]);
  await replace(document, "2.5", '"ls"');
  await expectMarks(document, []);
  await closeEditors();
});
