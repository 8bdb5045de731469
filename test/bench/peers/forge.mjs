import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { asReplyCase, fitsSchema, responseTo } from "./replies.mjs";

const VERSION = "0.10.0";
const VENV = join(homedir(), ".cache", "toolmend", `forge-guardrails-${VERSION}`);
const PYTHON = join(VENV, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
const SCRIPT = fileURLToPath(new URL("run_forge.py", import.meta.url));

/**
 * forge's own client and `ResponseValidator`. It asks again after any reply with no call, so it is
 * never silent. It leaves arguments to the tool, which here checks them with ajv.
 *
 * @returns {Promise<import("./replies.mjs").PeerResult[]>}
 */
export async function forge(cases) {
  install();
  const replies = cases.map(asReplyCase);
  const input = JSON.stringify(
    replies.map((reply) => ({ names: reply.tools.map(({ name }) => name), ...responseTo(reply) })),
  );
  const results = JSON.parse(execFileSync(PYTHON, [SCRIPT], { input, encoding: "utf8" }));
  return results.map((result, index) => validated(result, replies[index].tools));
}

/** The command that starts forge's proxy on a port, before an OpenAI-compatible upstream. */
export function forgeProxy(upstream, port) {
  install();
  const options = ["--backend", "openai", "--backend-url", upstream, "--model", "bench"];
  return { command: [PYTHON, "-m", "forge.proxy", ...options, "--port", port] };
}

function validated(result, tools) {
  const calls = (result.calls ?? []).filter(({ name, input }) =>
    fitsSchema(tools.find((tool) => tool.name === name).inputSchema, input),
  );
  return calls.length > 0 ? { is: "calls", calls } : { is: "refusal" };
}

function install() {
  const done = join(VENV, "installed");
  if (existsSync(done)) return;
  execFileSync(recentPython(), ["-m", "venv", "--clear", VENV]);
  execFileSync(PYTHON, ["-m", "pip", "install", "--quiet", `forge-guardrails==${VERSION}`]);
  writeFileSync(done, "");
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
