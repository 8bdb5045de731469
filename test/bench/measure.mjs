import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { ROOT } from "../../scripts/codeServer.mjs";

export const CLI = join(ROOT, "dist/cli.mjs");

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Takes turns between the two, so that a busy moment falls on both. Each returns its milliseconds. */
export async function interleaved(rounds, ours, baseline) {
  const pairs = [];
  for (let round = 0; round <= rounds; round++) pairs.push([await ours(), await baseline()]);
  // The first round warms the compiler and the disk cache.
  pairs.shift();
  return {
    ratio: median(pairs.map(([a, b]) => a / b)),
    ours: median(pairs.map(([a]) => a)),
    baseline: median(pairs.map(([, b]) => b)),
  };
}

/** Keeps each result, so that the compiler cannot drop the work. */
export const sink = [];

export const timed = (times, work) => () => {
  const start = performance.now();
  for (let turn = 0; turn < times; turn++) sink[0] = work();
  return (performance.now() - start) / times;
};

export const timedAsync = (work) => async () => {
  const start = performance.now();
  sink[0] = await work();
  return performance.now() - start;
};

/** Runs a program with its output discarded, and returns its standard error and wall time. */
export function run(program, args, allowed = [0]) {
  const start = performance.now();
  const { status, stderr } = spawnSync(program, args, {
    cwd: ROOT,
    encoding: "utf8",
    stdio: ["ignore", "ignore", "pipe"],
  });
  if (!allowed.includes(status)) {
    throw new Error(`${program} ${args.join(" ")} ended with ${status}: ${stderr}`);
  }
  return { ms: performance.now() - start, stderr };
}

/** Runs the command, and notes its peak resident memory in `peaks`. */
export function toolmend(args, peaks = []) {
  const report =
    "data:text/javascript,process.on('exit', () => console.error(process.resourceUsage().maxRSS))";
  const { ms, stderr } = run(process.execPath, ["--import", report, CLI, ...args], [0, 1]);
  const peak = Number(stderr.trim().split("\n").at(-1));
  // A crash has status 1 too, and would pass for a fast run.
  if (!peak) throw new Error(`toolmend ${args.join(" ")} crashed: ${stderr}`);
  peaks.push((peak * 1024) / 1e6);
  return ms;
}

/** Modules that the package does not export, bundled as the product bundles them. */
export async function internals(name, contents) {
  const outfile = join(ROOT, `out/bench/${name}.cjs`);
  await build({
    stdin: { contents, resolveDir: ROOT },
    outfile,
    bundle: true,
    platform: "node",
    mainFields: ["module", "main"],
  });
  return (await import(pathToFileURL(outfile))).default;
}

export const duration = (ms) =>
  ms < 1
    ? `${(ms * 1000).toPrecision(3)} µs`
    : ms < 1000
      ? `${ms.toPrecision(3)} ms`
      : `${(ms / 1000).toFixed(2)} s`;

export function printRatio(work, { ratio, ours, baseline }, limit) {
  printRow(
    work,
    `${ratio.toFixed(2)}×`,
    limit && `${limit}×`,
    ratio <= limit,
    `${duration(ours)} against ${duration(baseline)}`,
  );
}

export function printRow(work, figure, limit, holds, detail = "") {
  const verdict = limit ? `at most ${limit}: ${holds ? "holds" : "MISSED"}` : "";
  console.log(`${work.padEnd(60)}${figure.padStart(8)}  ${verdict.padEnd(24)}${detail}`.trimEnd());
}
