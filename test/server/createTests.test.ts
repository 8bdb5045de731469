import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { ROOT } from "../support/cases";
import { startClient } from "../support/languageClient";
import { scratch } from "../support/scratch";

const owners = { type: "array", items: { type: "string" } };
const TOOLS = [
  { name: "set_owners", inputSchema: { properties: { owners }, required: ["owners"] } },
];
// Only the standard profile would run it.
const WIPE = { profile: "standard", tool: "set_owners", arguments: '{"owners":{}}' };
const GUARD = { stateReplacing: { set_owners: ["owners"] } };
const TEST = "test/toolmend/a.test.js";

async function project(files) {
  const folder = scratch({
    "package.json": { type: "module" },
    "tools.json": TOOLS,
    "a.toolcall.json": WIPE,
    ...files,
  });
  const client = await startClient(folder.root);
  const uri = pathToFileURL(folder.path("a.toolcall.json")).href;
  const tally = (path = TEST) =>
    /# pass \d+\n# fail \d+/.exec(folder.node(["--test-reporter=tap", path]).stdout)?.[0];
  return { folder, client, tally, create: () => client.run("createTests", { uri }) };
}

test("a test fails once its guard leaves toolmend.json, and its call gets no second test", async () => {
  const { folder, create, tally } = await project({ "toolmend.json": GUARD });
  folder.link("toolmend");
  await create();
  expect(tally()).toBe("# pass 1\n# fail 0");
  folder.write("toolmend.json", {});
  await create();
  expect(tally()).toBe("# pass 0\n# fail 1");
});

test("what a fixture and a case set for themselves adds to toolmend.json", async () => {
  const bare = { tool: "set_owners", arguments: '{"owners":["a"],}' };
  const { folder, create, tally } = await project({
    "toolmend.json": { profile: "standard", stateReplacing: { set_owners: ["other"] } },
    "a.toolcall.json": { ...GUARD, cases: [WIPE, bare, { ...bare, profile: "default" }] },
  });
  folder.link("toolmend");
  await create();
  expect(folder.read(TEST).match(/(?<=outcome: ")\w+/g)).toEqual([
    "invalid",
    "invalid",
    "repaired",
  ]);
  expect(tally()).toBe("# pass 3\n# fail 0");
});

test("a fixture's own guard reaches a test while another case is half typed", async () => {
  const text = JSON.stringify({ ...GUARD, cases: [WIPE, { tool: "x" }] }, null, 2);
  const { folder, create, tally } = await project({ "a.toolcall.json": text.replace('"x"', '"x') });
  folder.link("toolmend");
  await create();
  expect(folder.read(TEST)).toContain('outcome: "invalid"');
  expect(tally()).toBe("# pass 1\n# fail 0");
});

test("a test keeps all that a fixture's own tool says about its calls", async () => {
  const due = { type: ["string", "null"] };
  const inputSchema = { properties: { owners, due }, required: ["due"] };
  const tool = { name: "own", description: "Replaces all owners.", strict: true, inputSchema };
  const { folder, create, tally } = await project({
    "a.toolcall.json": ["{}", '{"owners":"a"}'].map((sent) => ({ tool, arguments: sent })),
  });
  folder.link("toolmend");
  await create();
  expect(folder.read(TEST).match(/(?<=outcome: ")\w+/g)).toEqual(["repaired", "invalid"]);
  expect(tally()).toBe("# pass 2\n# fail 0");
});

test("tests follow the aliases of toolmend.json", async () => {
  const fields = (name) => ({ set_owners: { [name]: "owners" } });
  const toolNames = ["set_owners"];
  const { folder, create, tally } = await project({
    "toolmend.json": { aliases: { fields: fields("people"), tools: { assign: "set_owners" } } },
    "a.toolcall.json": [
      { tool: "set_owners", arguments: '{"people":["a"]}', aliases: { fields: fields("who") } },
      { tool: "give", arguments: "{}", toolNames },
      { tool: "assign", arguments: '{"owners":[]}', toolNames },
    ],
  });
  folder.link("toolmend");
  await create();
  expect(tally()).toBe("# pass 3\n# fail 0");
  folder.write("toolmend.json", { aliases: { tools: { give: "set_owners" } } });
  expect(tally()).toBe("# pass 0\n# fail 3");
});

test.each([
  ["Pinned Outcome", "# pass 0\n# fail 1", "# pass 1\n# fail 0"],
  ["New Outcome", "# pass 1\n# fail 0", "# pass 0\n# fail 1"],
  ["nothing", undefined, undefined],
])("a drifted pin is asked about, and the answer is %s", async (answer, drifted, mended) => {
  const { folder, client, create, tally } = await project({
    "a.toolcall.json": { ...WIPE, expect: { outcome: "invalid", reason: "schema-mismatch" } },
  });
  folder.link("toolmend");
  const created = create();
  (await client.question("has drifted"))(answer);
  await created;
  expect(tally()).toBe(drifted);
  folder.write("toolmend.json", GUARD);
  expect(tally()).toBe(mended);
});

test("an answer about a drift that has since changed writes nothing", async () => {
  const { folder, client, create } = await project({
    "a.toolcall.json": { ...WIPE, expect: { outcome: "valid" } },
  });
  const created = create();
  const answer = await client.question("has drifted");
  folder.write("toolmend.json", GUARD);
  answer("New Outcome");
  expect([await created, existsSync(folder.path("test"))]).toEqual([false, false]);
});

const vitest = (test) => ({
  "package.json": { type: "module", devDependencies: { vitest: "4" } },
  "vitest.config.js": `// include: ["old/**"]
    export default { optimizeDeps: { include: ["a"] }, test: { coverage: { include: ["lib/**"] }, ${test} } };`,
});
const jest = (config) => ({ "package.json": { devDependencies: { jest: "30" }, jest: config } });
const RUNNERS = {
  vitest: [join(ROOT, "node_modules/vitest/vitest.mjs"), "run"],
  jest: [join(ROOT, "node_modules/jest/bin/jest.js"), "--watchman=false"],
};

test.each([
  ["src/toolmend/a.test.js", vitest('include: ["src/**"]'), "vitest"],
  ["src/toolmend/a.spec.ts", vitest("include: ['./{src,lib}/**/*.spec.{ts,tsx}']"), "vitest"],
  ["unit/toolmend-a.test.js", vitest('dir: "unit", include: ["*.test.js"]'), "vitest"],
  [
    "src/toolmend/a.test.js",
    vitest('include: ["test/**/*.test.js", "src/**/*.test.js"], exclude: ["test/**"]'),
    "vitest",
  ],
  [
    "test/toolmend/a.spec.js",
    jest({ testMatch: ["**/*.(test|spec).js", "!**/*.test.js"] }),
    "jest",
  ],
  ["src/toolmend/a.spec.js", jest({ rootDir: "src", testRegex: ".*\\.spec\\.js$" }), "jest"],
  ["__tests__/toolmend/a.test.js", jest({ testMatch: ["**/__tests__/**/*.js"] }), "jest"],
])("a test goes to %s, where the project's runner finds it", async (path, files, runner) => {
  const { folder, client, create } = await project(files);
  for (const name of ["toolmend", "vitest"]) folder.link(name);
  await create();
  expect(client.messages).toEqual([expect.stringMatching(new RegExp(`npx ${runner}.* ${path}$`))]);
  const { status, stdout, stderr } = folder.node(RUNNERS[runner]);
  expect(`${status} ${stdout}${stderr}`).toMatch(/^0 .*Tests:? +1 passed/s);
});

test("a test that the runner would pass over is said to be so", async () => {
  const { client, create } = await project(vitest('include: ["**/*.check.ts"]'));
  await create();
  expect(client.messages[0]).toContain("leave out test/toolmend/a.test.js");
});

test("generated TypeScript passes a strict type check", async () => {
  const compilerOptions = {
    strict: true,
    noUnusedLocals: true,
    noEmit: true,
    skipLibCheck: true,
    module: "nodenext",
    types: ["node"],
  };
  const { folder, create } = await project({
    "package.json": { type: "module", devDependencies: { vitest: "4", typescript: "7" } },
    "tsconfig.json": { compilerOptions },
    "a.toolcall.json": { ...WIPE, toolNames: [] },
  });
  for (const name of ["toolmend", "vitest", "@types/node"]) folder.link(name);
  await create();
  const typeErrors = () => folder.node([join(ROOT, "node_modules/typescript/bin/tsc")]).stdout;
  expect(typeErrors()).toBe("");
  folder.write("a.toolcall.json", { ...WIPE, ...GUARD });
  await create();
  expect(readdirSync(folder.path("test/toolmend"))).toEqual([
    "a.test.ts",
    "adapter.ts",
    "project.ts",
  ]);
  expect(typeErrors()).toBe("");
});

test.each([
  ["a package", {}, ""],
  ["a workspace", { workspaces: ["agent"] }, "agent/"],
])(
  "the library is added offline to %s, and outlasts npm ci and npm install",
  async (_name, top, at) => {
    const folder = scratch({
      [`${at}package.json`]: { name: "agent", version: "1.0.0", type: "module" },
      ...(at && { "package.json": top }),
      "tools.json": TOOLS,
      [`${at}a.toolcall.json`]: WIPE,
    });
    const npm = (command) => {
      const flags = ["--offline", "--no-audit", "--cache", folder.path("cache")];
      const { status, stderr } = folder.run("npm", [command, ...flags]);
      expect(status, stderr).toBe(0);
    };
    const check = ["--no", "--offline", "toolmend", "check", "--format", "github"];
    const passes = () =>
      folder.node(["--test", `${at}${TEST}`]).status === 0 &&
      folder.run("npx", check, { cwd: folder.path(at) }).stdout.includes("1 file, ");
    npm("install");
    const client = await startClient(folder.root);
    await client.run("createTests", {
      uri: pathToFileURL(folder.path(`${at}a.toolcall.json`)).href,
    });
    expect(passes()).toBe(false);
    (await client.question("need the toolmend library"))("Add Library");
    await expect
      .poll(() => client.messages.at(-1), { timeout: 60_000 })
      .toContain("Added the library");
    expect(passes()).toBe(true);

    const lock = folder.read("package-lock.json");
    npm("install");
    expect([passes(), folder.read("package-lock.json")]).toEqual([true, lock]);
    rmSync(folder.path(`${at}node_modules`), { recursive: true });
    npm("ci");
    expect(passes()).toBe(true);
  },
);
