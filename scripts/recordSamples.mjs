// Makes the example runs and the example log again, by running the example agent on each script.
// With names as arguments, it makes only those runs.
import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { SCRIPTS, serveScript } from "../examples/agent/scripted.mjs";
import { ROOT } from "./codeServer.mjs";

const CLI = join(ROOT, "dist/cli.mjs");
const node = (args, options) => promisify(execFile)(process.execPath, args, options);

/** A run is the agent's own record, unless it has `proxy` flags or is `imported` from its requests. */
const RUNS = [
  { runId: "sample-log", model: "scripted-hasty", script: SCRIPTS.hasty, imported: true },
  { runId: "sample-1", model: "scripted-steady", script: SCRIPTS.careful },
  { runId: "sample-2", model: "scripted-shaky", script: SCRIPTS.careful },
  { runId: "sample-3", model: "scripted-steady", script: SCRIPTS.stringly },
  { runId: "sample-4", model: "scripted-shaky", script: SCRIPTS.stringly },
  { runId: "sample-5", model: "scripted-shaky", script: SCRIPTS.sloppy, logged: true },
  {
    runId: "sample-6",
    model: "scripted-shaky",
    script: SCRIPTS.stringly,
    proxy: ["--watch", "--prompts"],
  },
  { runId: "sample-7", model: "scripted-shaky", script: SCRIPTS.stubborn, proxy: ["--prompts"] },
  {
    runId: "sample-8",
    model: "scripted-shaky",
    script: SCRIPTS.unhindered,
    proxy: ["--prompts"],
    config: { aliases: { fields: { write_file: { file_path: "path" } } } },
  },
];

const named = process.argv.slice(2);
for (const { runId, model, script, proxy, config, logged, imported } of RUNS) {
  if (named.length > 0 && !named.includes(runId)) continue;
  const scratch = mkdtempSync(join(tmpdir(), "toolmend-samples-"));
  if (config) writeFileSync(join(scratch, "toolmend.json"), JSON.stringify(config));
  // At a real model's pace, so that a refusal costs some time.
  const endpoint = await serveScript(script, { msPerToken: 20 });
  const env = {
    ...process.env,
    OPENAI_BASE_URL: endpoint.url,
    OPENAI_API_KEY: "none",
    OPENAI_MODEL: model,
    RUNS_FOLDER: join(scratch, "agent"),
    TMPDIR: scratch,
  };
  const toolmend = [CLI, "proxy", "--upstream", endpoint.url, "--out=proxy"];
  const through = proxy ? [...toolmend, ...proxy, "--", process.execPath] : [];
  const agent = join(ROOT, "examples/agent/agent.mjs");
  await node([...through, agent], { env, cwd: scratch });
  endpoint.close();

  const requests = endpoint.requests.map((request) => `${JSON.stringify(request)}\n`);
  if (logged) {
    writeFileSync(join(ROOT, "examples/logs/requests.jsonl"), requests.slice(0, 9).join(""));
  }
  if (imported) {
    writeFileSync(join(scratch, "requests.jsonl"), requests.join(""));
    await node([CLI, "import", "requests.jsonl", "--out=import"], { cwd: scratch });
  }

  const recorded = join(scratch, proxy ? "proxy" : imported ? "import" : "agent");
  const folder = join(ROOT, "examples/.local/runs", runId);
  rmSync(folder, { recursive: true, force: true });
  cpSync(
    join(
      recorded,
      readdirSync(recorded).find((name) => name !== ".gitignore"),
    ),
    folder,
    { recursive: true },
  );
  rmSync(scratch, { recursive: true });
  rmSync(join(folder, "requests.jsonl"), { force: true });

  // The folder and the port of whoever ran this do not belong in the repository.
  const steps = readFileSync(join(folder, "steps.jsonl"), "utf8");
  const inScratch = new RegExp(`${scratch}/[^/]+/`, "g");
  writeFileSync(join(folder, "steps.jsonl"), steps.replace(inScratch, ""));
  const text = readFileSync(join(folder, "run.json"), "utf8");
  const run = JSON.parse(text.replaceAll(new URL(endpoint.url).host, "localhost"));
  for (const source of run.sources ?? []) delete source.path;
  writeFileSync(
    join(folder, "run.json"),
    `${JSON.stringify({ ...run, runId, cwd: "." }, null, 2)}\n`,
  );
}
