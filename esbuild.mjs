import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const LIBRARY = { index: "core/index", loop: "loop", ai: "live/ai" };

/** What bundled CommonJS code expects to find. */
const COMMON_JS_NAMES = `import { createRequire as __createRequire } from "node:module";
const require = __createRequire(import.meta.url), __dirname = require("node:url").fileURLToPath(new URL(".", import.meta.url));`;

const common = {
  bundle: true,
  platform: "node",
  target: "node20",
  outdir: "dist",
  external: ["vscode", "ai"],
  // The default entry of jsonc-parser loads its parts in a way that a bundler cannot follow.
  mainFields: ["module", "main"],
  metafile: true,
  logLevel: "warning",
};
const commonJs = { format: "cjs", outExtension: { ".js": ".cjs" } };
const debugging = process.argv.includes("--debug");
const esModule = { format: "esm", outExtension: { ".js": ".mjs" } };
const program = { ...common, minify: !debugging, sourcemap: debugging };
const library = {
  ...common,
  // Folds constants into the validator, and leaves the names readable.
  minifySyntax: true,
  entryPoints: Object.entries(LIBRARY).map(([out, source]) => ({ in: `src/${source}.ts`, out })),
};

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
const results = await Promise.all([
  build({ ...program, ...commonJs, entryPoints: { extension: "src/extension/extension.ts" } }),
  // In chunks, so that one command does not wait for another's libraries to compile.
  build({
    ...program,
    ...esModule,
    entryPoints: { cli: "src/cli/main.ts" },
    splitting: true,
    chunkNames: "cli-[hash]",
    banner: { js: COMMON_JS_NAMES },
  }),
  build({ ...library, ...commonJs }),
  build({ ...library, ...esModule }),
]);

execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.types.json"], {
  stdio: "inherit",
});
for (const [name, source] of Object.entries(LIBRARY)) {
  writeFileSync(`dist/${name}.d.mts`, `export * from "./types/${source}.js";\n`);
}
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", noticesFor(results));

/** The licence of each package whose code is in a bundle. */
function noticesFor(builds) {
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const packages = new Set(
    inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  // scripts/secretPatterns.mjs copies some of its patterns.
  packages.add("node_modules/@openredaction/core");
  return [...packages]
    .sort()
    .map((folder) => {
      const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
      const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
      return `${name} ${version} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, "utf8") : ""}`;
    })
    .join(`\n${"-".repeat(80)}\n\n`);
}
