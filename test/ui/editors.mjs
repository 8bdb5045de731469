// Starts one code-server for each of Vitest's workers, with the VSIX installed. A test opens a window.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeServer, findCodeServer } from "../../scripts/codeServer.mjs";
import { findChromium } from "../support/browser.mjs";
import { VSIX } from "./vsix.mjs";

export default async function startEditors(project) {
  const binary = findCodeServer();
  if (!binary) throw new Error("Install code-server, or micromamba to install it.");
  // Here, since two workers cannot both run apt-get.
  findChromium();
  const root = realpathSync(mkdtempSync(join(tmpdir(), "toolmend-ui-")));
  const editors = await Promise.all(
    Array.from({ length: project.config.maxWorkers }, async (_, worker) => {
      const home = join(root, `worker-${worker}`);
      const agents = join(home, "agents");
      const editor = codeServer(binary, home);
      editor.install(VSIX);
      const env = {
        CODEX_HOME: join(agents, "codex"),
        QWEN_RUNTIME_DIR: join(agents, "qwen"),
        TOOLMEND_SHOW_RUN: join(home, "examples/.local/runs/sample-real"),
      };
      return { home, agents, ...(await editor.start(["--auth", "none"], { env })) };
    }),
  );
  project.provide(
    "editors",
    editors.map(({ home, agents, origin }) => ({ home, agents, origin })),
  );
  return () => {
    for (const { stop } of editors) stop();
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  };
}
