import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build, transform } from "esbuild";

const LIBRARY = { index: "core/index", loop: "loop", ai: "live/ai" };

/** What bundled CommonJS code expects to find. */
const COMMON_JS_NAMES = `import { createRequire as __createRequire } from "node:module";
const require = __createRequire(import.meta.url), __dirname = require("node:url").fileURLToPath(new URL(".", import.meta.url));`;

/** `page:NAME` is the text of `src/page/NAME.ts`, bundled for a browser. */
const pageScripts = {
  name: "page",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^page:/ }, ({ path }) => ({ path: path.slice(5), namespace: "page" }));
    onLoad({ filter: /./, namespace: "page" }, async ({ path }) => {
      const options = { bundle: true, minify: true, write: false, target: "es2022" };
      const { outputFiles } = await build({ ...options, entryPoints: [`src/page/${path}.ts`] });
      return { contents: outputFiles[0].text, loader: "text" };
    });
  },
};

/** VS Code gives its API only to `require`. */
const requiredVscode = {
  name: "vscode",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^vscode$/ }, ({ path, namespace }) =>
      namespace === "vscode" ? { path, external: true } : { path, namespace: "vscode" },
    );
    onLoad({ filter: /./, namespace: "vscode" }, () => ({
      contents: 'module.exports = require("vscode");',
    }));
  },
};

/** VS Code loads only CommonJS, and the extension shares its code with the command. */
const EXTENSION_ENTRY = `let extension;
exports.activate = async (context) => {
  extension = await import("./extension.mjs");
  return extension.activate(context);
};
exports.deactivate = () => extension?.deactivate();
`;

const common = {
  plugins: [pageScripts, requiredVscode],
  bundle: true,
  platform: "node",
  target: "node20",
  outdir: "dist",
  external: ["ai"],
  // The default entry of jsonc-parser loads its parts in a way that a bundler cannot follow.
  mainFields: ["module", "main"],
  metafile: true,
  logLevel: "warning",
};
const commonJs = { format: "cjs", outExtension: { ".js": ".cjs" } };
const debugging = process.argv.includes("--debug");
const esModule = { format: "esm", outExtension: { ".js": ".mjs" } };
const program = { ...common, minify: !debugging, sourcemap: debugging };
const library = (...names) => ({
  ...common,
  // The VSIX carries the library in both formats. Short lines keep a stack trace usable.
  minify: !debugging,
  lineLimit: 120,
  entryPoints: names.map((out) => ({ in: `src/${LIBRARY[out]}.ts`, out })),
});

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
const results = await Promise.all([
  // In chunks, so that one command does not wait for another's libraries to compile.
  build({
    ...program,
    ...esModule,
    entryPoints: { cli: "src/cli/main.ts", extension: "src/extension/extension.ts" },
    splitting: true,
    chunkNames: "cli-[hash]",
    banner: { js: COMMON_JS_NAMES },
  }),
  build({ ...library("index"), ...commonJs }),
  build({ ...library("index"), ...esModule }),
  // Most of their code is the same, and is shipped once.
  build({
    ...library("loop", "ai"),
    ...esModule,
    splitting: true,
    chunkNames: "live-[hash]",
  }),
]);

writeFileSync("dist/extension.cjs", EXTENSION_ENTRY);

// esbuild splits only ES modules, so their CommonJS forms are made from those.
for (const file of Object.keys(results.at(-1).metafile.outputs)) {
  const source = readFileSync(file, "utf8").replace(/("\.\/live-\w+)\.mjs"/g, '$1.cjs"');
  const { code } = await transform(source, {
    minify: !debugging,
    lineLimit: 120,
    format: "cjs",
    platform: "node",
    target: "node20",
  });
  writeFileSync(file.replace(/mjs$/, "cjs"), code);
}

execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.types.json"], {
  stdio: "inherit",
});
removeUnusedTypes();
for (const [name, source] of Object.entries(LIBRARY)) {
  writeFileSync(`dist/${name}.d.mts`, `export * from "./types/${source}.js";\n`);
}
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", noticesFor(results));

/** tsc declares every module that the library runs. Its exports mention only some of them. */
function removeUnusedTypes() {
  const used = new Set(Object.values(LIBRARY).map((source) => join(`dist/types/${source}.d.ts`)));
  for (const file of used) {
    for (const [, path] of readFileSync(file, "utf8").matchAll(
      /(?:from |import[ (])"(\.[^"]*)"/g,
    )) {
      const stem = join(dirname(file), path.replace(/\.js$/, ""));
      used.add(existsSync(`${stem}.d.ts`) ? `${stem}.d.ts` : join(stem, "index.d.ts"));
    }
  }
  for (const name of readdirSync("dist/types", { recursive: true })) {
    const file = join("dist/types", name);
    if (name.endsWith(".d.ts") && !used.has(file)) rmSync(file);
  }
}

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
