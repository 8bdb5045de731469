import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/codeServer.mjs";

const runId = "sample-real";

/** Makes the proxy's run in `runs` the real one among the samples. */
export function saveSample(runs) {
  const folder = join(ROOT, "examples/.local/runs", runId);
  const rewrite = (name, change) => {
    const changed = change(readFileSync(join(folder, name), "utf8"));
    writeFileSync(join(folder, name), `${JSON.stringify(changed, null, 2)}\n`);
  };
  rmSync(folder, { recursive: true, force: true });
  cpSync(
    join(
      runs,
      readdirSync(runs).find((name) => name !== ".gitignore"),
    ),
    folder,
    { recursive: true },
  );

  // The tools' descriptions are another project's text, and each request holds them too.
  rmSync(join(folder, "requests.jsonl"));
  rewrite("tools.json", (text) =>
    JSON.parse(text, (key, value) => (key === "description" ? undefined : value)),
  );
  // The folder and the port of whoever ran this do not belong in the repository.
  rewrite("run.json", (text) => ({
    ...JSON.parse(text.replace(/127\.0\.0\.1:\d+/g, "localhost")),
    runId,
    cwd: ".",
  }));
}
