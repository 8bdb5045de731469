// The property tests with a fresh seed and many more runs: npm run fuzz -- [factor] [seed]
import { spawnSync } from "node:child_process";

const [factor = "20", seed = String(Date.now() % 2 ** 31)] = process.argv.slice(2);
console.log(`To repeat this run: npm run fuzz -- ${factor} ${seed}`);
const args = ["run", "--project", "unit", "--testTimeout", "0", "properties", "fuzz"];
const { status } = spawnSync(process.execPath, ["node_modules/vitest/vitest.mjs", ...args], {
  stdio: "inherit",
  env: { ...process.env, FUZZ_FACTOR: factor, FUZZ_SEED: seed },
});
process.exitCode = status ?? 1;
