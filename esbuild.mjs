import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const LIBRARY = { index: "core/index", loop: "loop/index", ai: "loop/ai" };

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
const program = { ...common, ...commonJs, minify: !debugging, sourcemap: debugging };
const library = {
  ...common,
  entryPoints: Object.entries(LIBRARY).map(([out, source]) => ({ in: `src/${source}.ts`, out })),
};

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
const results = await Promise.all([
  build({ ...program, entryPoints: { extension: "src/extension/extension.ts" } }),
  build({
    ...program,
    entryPoints: { cli: "src/cli/main.ts" },
  }),
  build({ ...library, ...commonJs }),
  build({ ...library, format: "esm", outExtension: { ".js": ".mjs" } }),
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
  return [...packages]
    .sort()
    .map((folder) => {
      const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
      const file = readdirSync(folder).find((one) => /^licen[cs]e/i.test(one));
      return `${name} ${version} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, "utf8") : ""}`;
    })
    .join(`\n${"-".repeat(80)}\n\n`);
}
