import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { installed } from "../../../scripts/cache.mjs";
import { pythonIn } from "../../support/installs.mjs";
import { asReplyCase, fitsSchema, responseTo } from "./replies.mjs";

const VERSION = "0.10.0";
const SCRIPT = fileURLToPath(new URL("run_forge.py", import.meta.url));

/**
 * forge's own client and `ResponseValidator`. It asks again after any reply with no call, so it is
 * never silent. It leaves arguments to the tool, which here checks them with ajv.
 *
 * @returns {Promise<import("./replies.mjs").PeerResult[]>}
 */
export async function forge(cases) {
  const replies = cases.map(asReplyCase);
  const input = JSON.stringify(
    replies.map((reply) => ({ names: reply.tools.map(({ name }) => name), ...responseTo(reply) })),
  );
  const results = JSON.parse(execFileSync(forgePython(), [SCRIPT], { input, encoding: "utf8" }));
  return results.map((result, index) => validated(result, replies[index].tools));
}

/** The command that starts forge's proxy on a port, before an OpenAI-compatible upstream. */
export function forgeProxy(upstream, port) {
  const options = ["--backend", "openai", "--backend-url", upstream, "--model", "bench"];
  return { command: [forgePython(), "-m", "forge.proxy", ...options, "--port", port] };
}

function validated(result, tools) {
  const calls = (result.calls ?? []).filter(({ name, input }) =>
    fitsSchema(tools.find((tool) => tool.name === name).inputSchema, input),
  );
  return calls.length > 0 ? { is: "calls", calls } : { is: "refusal" };
}

function forgePython() {
  const install = (folder) => {
    execFileSync(recentPython(), ["-m", "venv", folder]);
    execFileSync(pythonIn(folder), ["-m", "pip", "install", "-q", `forge-guardrails==${VERSION}`]);
  };
  return pythonIn(installed(`forge-guardrails-${VERSION}`, [], install));
}

function recentPython() {
  const versions = join(process.env.PYENV_ROOT ?? join(homedir(), ".pyenv"), "versions");
  const ofPyenv = existsSync(versions) ? readdirSync(versions) : [];
  const python = [
    "python3",
    "python3.13",
    "python3.12",
    ...ofPyenv.map((version) => join(versions, version, "bin", "python")),
  ].find((command) => {
    const check = "import sys; sys.exit(sys.version_info < (3, 12))";
    return spawnSync(command, ["-c", check]).status === 0;
  });
  if (!python) throw new Error("forge needs Python 3.12 or later on the PATH, or in pyenv.");
  return python;
}
