import { cpSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, test } from "vitest";
import { ROOT } from "../support/cases";
import { scratch } from "../support/scratch";
import { RUN_BASH } from "../support/shapes";

/** A repository of the working tree with nothing built, so that packing must build it. */
function freshClone() {
  const clone = scratch();
  const files = clone
    .run("git", ["-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard"])
    .stdout.split("\0");
  for (const file of files.filter(Boolean)) cpSync(join(ROOT, file), clone.path(file));
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  for (const args of [["init"], ["add", "-A"], [...identity, "commit", "-m", "test"]]) {
    expect(clone.run("git", args).status).toBe(0);
  }
  return clone;
}

const QUICKLY = ["--prefer-offline", "--no-audit", "--no-fund"];

const packed = mkdtempSync(join(tmpdir(), "toolmend-packed-"));
afterAll(() => rmSync(packed, { recursive: true }));

/** Packed by the first test that asks for it. */
function tarball() {
  if (readdirSync(packed).length === 0) {
    const clone = freshClone();
    clone.run("ln", ["-s", join(ROOT, "node_modules"), "node_modules"]);
    expect(clone.run("npm", ["pack", "--pack-destination", packed]).status).toBe(0);
  }
  return join(packed, readdirSync(packed)[0]);
}

const USE = `const tool = ${JSON.stringify(RUN_BASH)};
  const prepared = prepareToolInput(tool, '{"command":"ls","timeout_ms":null}');
  createDispatcher({ tools: [{ ...tool, run: () => prepared.outcome }] })({ name: "run_bash", arguments: { command: "ls" } }).then(({ content }) => console.log(content));`;
const IMPORTS =
  'import { prepareToolInput } from "toolmend";\nimport { createDispatcher } from "toolmend/loop";\n';
const TYPED = `${IMPORTS}${USE}\n// @ts-expect-error Only a refusal has a message.\nprepared.message;`;

test.each(["6", "7"])("it installs beside version %s of the AI SDK", (version) => {
  const project = scratch({ "package.json": { private: true } });
  expect(project.run("npm", ["install", ...QUICKLY, `ai@${version}`, tarball()]).status).toBe(0);
  const load = 'import("toolmend/ai").then(({ withToolmend }) => console.log(typeof withToolmend))';
  expect(project.node(["-e", load]).stdout).toBe("function\n");
});

test.each([
  ["a tarball", tarball],
  ["a git URL", () => `git+${pathToFileURL(freshClone().root)}`],
])(
  "installed from %s, it imports, requires, has types and runs, with no other package",
  (_name, source) => {
    const project = scratch({
      "package.json": { private: true },
      "esm.mjs": IMPORTS + USE,
      "cjs.cjs": `const { prepareToolInput } = require("toolmend");\nconst { createDispatcher } = require("toolmend/loop");\n${USE}`,
      "typed.mts": TYPED,
      "typed.cts": TYPED,
      "tsconfig.json": {
        compilerOptions: { strict: true, noEmit: true, module: "node16", types: [] },
        include: ["typed.*"],
      },
      "a.toolcall.json": { tool: RUN_BASH, arguments: "{}", expect: { outcome: "invalid" } },
    });
    expect(project.run("npm", ["install", ...QUICKLY, source()])).toMatchObject({
      status: 0,
    });
    expect(
      readdirSync(project.path("node_modules")).filter((name) => !name.startsWith(".")),
    ).toEqual(["toolmend"]);
    for (const file of ["esm.mjs", "cjs.cjs"]) {
      expect(project.node([file]).stdout).toBe("repaired\n");
    }
    expect(project.node([join(ROOT, "node_modules/typescript/bin/tsc")])).toMatchObject({
      stdout: "",
      status: 0,
    });
    expect(project.run("npx", ["--no", "toolmend", "check"]).stdout).toContain("Passed.");
    for (const file of ["index.mjs", "index.cjs"]) {
      const code = project.read(`node_modules/toolmend/dist/${file}`);
      expect(code.match(/\bajv\b|(?<=require\(|\bfrom\s*)"[\w:@/-]+"/gi)).toEqual(['"node:vm"']);
    }

    project.link("ai");
    for (const load of [
      'typeof require("toolmend/ai").withToolmend',
      'import("toolmend/ai").then(({ withToolmend }) => console.log(typeof withToolmend)), ""',
    ]) {
      expect(project.node(["-p", load]).stdout).toContain("function");
    }
  },
);
