// Starts one code-server for each of Vitest's workers, with the VSIX installed. A test opens a window.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { builtInExtensionsOf, codeServer, findCodeServer } from "../../scripts/codeServer.mjs";
import { findChromium } from "../support/browser.mjs";
import { VSIX } from "./vsix.mjs";

/** The others, such as TypeScript's server, would take a third of the time. The editor suite has them all. */
const BUILT_IN = [
  "javascript",
  "json",
  "json-language-features",
  "markdown-basics",
  "shellscript",
  "theme-defaults",
  "theme-seti",
];

export default async function startEditors(project) {
  const binary = findCodeServer();
  if (!binary) throw new Error("Install code-server, or micromamba to install it.");
  // Here, since two workers cannot both run apt-get.
  findChromium();
  const root = realpathSync(mkdtempSync(join(tmpdir(), "toolmend-ui-")));
  const builtIn = join(root, "built-in");
  mkdirSync(builtIn);
  for (const name of BUILT_IN)
    symlinkSync(join(builtInExtensionsOf(binary), name), join(builtIn, name));
  const editors = await Promise.all(
    Array.from({ length: project.config.maxWorkers }, async (_, worker) => {
      const home = join(root, `worker-${worker}`);
      const agents = join(home, "agents");
      const editor = codeServer(binary, home);
      editor.install(VSIX);
      const env = {
        NODE_COMPILE_CACHE: join(root, "compiled"),
        NODE_EXTRA_CA_CERTS: "",
        CODEX_HOME: join(agents, "codex"),
        QWEN_RUNTIME_DIR: join(agents, "qwen"),
        TOOLMEND_SHOW_RUN: join(home, "examples/.local/runs/sample-real"),
      };
      const args = ["--auth", "none", "--builtin-extensions-dir", builtIn];
      return { home, agents, ...(await editor.start(args, { env })) };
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
