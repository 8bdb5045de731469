import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { installed } from "../../scripts/cache.mjs";

const ENVIRONMENT = fileURLToPath(new URL("environment.yml", import.meta.url));

/** llama.cpp's server, and a model of Hugging Face as 8-bit GGUF. Both are kept in the cache. */
export function installModel(name) {
  const run = (program, ...args) => execFileSync(program, args, { stdio: ["ignore", 2, 2] });
  const prefix = installed("llama.cpp", [ENVIRONMENT], (folder) =>
    run("micromamba", "create", "-q", "-y", "-p", join(folder, "env"), "-f", ENVIRONMENT),
  );
  const bin = (program) => join(prefix, "env", "bin", program);
  const folder = installed(name.replace("/", "-"), [ENVIRONMENT], (folder) => {
    const source = join(folder, "source");
    run(
      bin("hf"),
      "download",
      name,
      "--local-dir",
      source,
      "--include",
      "*.json",
      "*.txt",
      "*.jinja",
      "*.safetensors",
    );
    run(
      bin("python"),
      bin("convert_hf_to_gguf.py"),
      source,
      "--outtype",
      "q8_0",
      "--outfile",
      join(folder, "model.gguf"),
    );
  });
  return { server: bin("llama-server"), weights: join(folder, "model.gguf") };
}
