// Makes the example runs and the example log again, by running the example agent on each script.
import { execFile } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { SCRIPTS, serveScript } from "../examples/agent/scripted.mjs";
import { ROOT } from "./codeServer.mjs";

const RUNS = [
  ["sample-1", "scripted-steady", SCRIPTS.careful],
  ["sample-2", "scripted-shaky", SCRIPTS.careful],
  ["sample-3", "scripted-steady", SCRIPTS.stringly],
  ["sample-4", "scripted-shaky", SCRIPTS.stringly],
  ["sample-5", "scripted-shaky", SCRIPTS.sloppy],
];

for (const [runId, model, script] of RUNS) {
  const folder = join(ROOT, "examples/.local/runs", runId);
  rmSync(folder, { recursive: true, force: true });
  const endpoint = await serveScript(script);
  const env = {
    ...process.env,
    OPENAI_BASE_URL: endpoint.url,
    OPENAI_API_KEY: "none",
    OPENAI_MODEL: model,
    RUN_ID: runId,
  };
  await promisify(execFile)(process.execPath, [join(ROOT, "examples/agent/agent.mjs")], { env });
  endpoint.close();

  // The folder of whoever ran this does not belong in the repository.
  const run = JSON.parse(readFileSync(join(folder, "run.json"), "utf8"));
  writeFileSync(join(folder, "run.json"), `${JSON.stringify({ ...run, cwd: "." }, null, 2)}\n`);
  const requests = endpoint.requests.slice(0, 9).map((request) => `${JSON.stringify(request)}\n`);
  writeFileSync(join(ROOT, "examples/logs/requests.jsonl"), requests.join(""));
}
