import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { prepareToolInput } from "toolmend";
import { ROOT } from "../../scripts/codeServer.mjs";
import { interleaved, internals, printRatio, timed, timedAsync } from "./measure.mjs";

const { tools } = JSON.parse(readFileSync(`${ROOT}/test/cases/tools.json`, "utf8"));
const named = (name) => tools.find((tool) => tool.name === name);

const todos = Array.from({ length: 5 }, (_, at) => ({
  content: `Write the tests for step ${at}`,
  status: "pending",
}));
const source = 'export function add(a, b) {\n  return a + b; // "sum"\n}\n';
const edit = {
  path: "src/core/toolInputRepair.ts",
  edits: [
    {
      old_string: "const limit = 10;",
      new_string: "const limit = 20; // was too low",
      replace_all: false,
    },
  ],
};

export async function core() {
  for (const [work, name, input, outcome, times, limit] of [
    ["A valid 150-byte call, against JSON.parse", "multi_edit", edit, "valid", 20_000, 1.5],
    [
      "A valid 100 KB call",
      "write_file",
      { path: "a.js", content: source.repeat(1670) },
      "valid",
      100,
      1.05,
    ],
    [
      "A refusal with its message",
      "write_file",
      { file_path: "src/notes.md", content: "Remember to add the tests." },
      "invalid",
      10_000,
      5,
    ],
  ]) {
    // Through a buffer, as text from a socket is: one flat string.
    const [tool, text] = [named(name), Buffer.from(JSON.stringify(input)).toString()];
    assert.equal(prepareToolInput(tool, text).outcome, outcome);
    printRatio(
      work,
      await interleaved(
        41,
        timed(times, () => prepareToolInput(tool, text)),
        timed(times, () => JSON.parse(text)),
      ),
      limit,
    );
  }
}

/** As a proxy meets it: every request brings its own copy of the schema. */
export async function freshSchema() {
  const [schema, text] = [named("multi_edit").inputSchema, edit].map((value) =>
    JSON.stringify(value),
  );
  const times = 5000;
  const withCopies = () => {
    const copies = Array.from({ length: times }, () => JSON.parse(schema));
    return timed(times, () => prepareToolInput({ name: "t", inputSchema: copies.pop() }, text))();
  };
  printRatio(
    "A valid 150-byte call with a fresh but equal schema",
    await interleaved(
      21,
      withCopies,
      timed(times, () => JSON.parse(text)),
    ),
    10,
  );
}

export async function repair() {
  const tool = named("todo_write");
  const text = Buffer.from(JSON.stringify({ todos: JSON.stringify(todos) })).toString();
  assert.equal(prepareToolInput(tool, text).outcome, "repaired");
  printRatio(
    "Five todos as a string, repaired, against JSON.parse",
    await interleaved(
      41,
      timed(5000, () => prepareToolInput(tool, text)),
      timed(5000, () => JSON.parse(text)),
    ),
    7,
  );
}

export async function firstVerdict() {
  const fresh = (statement) => () => {
    const program = `const tool = ${JSON.stringify(named("multi_edit"))}, text = ${JSON.stringify(JSON.stringify(edit))};
      const start = performance.now(); if (!(${statement})) process.exit(1); console.log(performance.now() - start);`;
    return Number(
      execFileSync(process.execPath, ["--input-type=module", "-e", program], {
        cwd: ROOT,
        env: { NO_COLOR: "1" },
      }),
    );
  };
  const ours = fresh('(await import("toolmend")).prepareToolInput(tool, text).outcome === "valid"');
  const ajv = fresh(
    'new (await import("ajv")).default().compile(tool.inputSchema)(JSON.parse(text))',
  );
  printRatio("Import and a first verdict, against ajv", await interleaved(15, ours, ajv), 0.25);
}

/** The conformance cases over and over, four in five of which fail as sent. Every `pinned`th has its pin. */
export function fixtureText(count, pinned = 3) {
  const { cases } = JSON.parse(readFileSync(`${ROOT}/test/cases/standard.toolcall.json`, "utf8"));
  const many = Array.from({ length: count }, (_, at) => ({
    ...cases[at % cases.length],
    name: `case ${at}`,
    ...(at % pinned ? { expect: undefined } : {}),
  }));
  return JSON.stringify({ tools: `${ROOT}/test/cases/tools.json`, cases: many }, null, 2);
}

export async function keystroke() {
  const { checkDocument, diagnosticsOf, Project, disk, getLanguageService, TextDocument } =
    await internals(
      "keystroke",
      `
    export { checkDocument } from "./src/server/file";
    export { diagnosticsOf } from "./src/server/diagnostics";
    export { Project } from "./src/project/project";
    export { disk } from "./src/project/workspace";
    export { getLanguageService, TextDocument } from "vscode-json-languageservice";`,
    );
  const uri = "file:///bench/a.toolcall.json";
  const schema = JSON.parse(readFileSync(`${ROOT}/media/schemas/fixture.schema.json`, "utf8"));
  const service = getLanguageService({});
  service.configure({
    allowComments: true,
    schemas: [{ uri: "fixture", fileMatch: ["*.toolcall.json"], schema }],
  });
  const project = new Project(disk);
  let clean;
  let key = 0;
  const typed = () => Buffer.from(clean.replace("case 500", `case ${key++}`)).toString();
  const ours = () => diagnosticsOf(checkDocument(project, uri, typed(), "named"));
  const theirs = () => {
    const document = TextDocument.create(uri, "jsonc", key, typed());
    return service.doValidation(document, service.parseJSONDocument(document));
  };
  for (const [work, pinned] of [
    ["A keystroke in 1,000 pinned cases, against the JSON service", 1],
    ["  with two in three unpinned, and so diagnosed", 3],
  ]) {
    clean = fixtureText(1000, pinned);
    assert.equal(ours().length > 500, pinned > 1);
    assert.deepEqual(await theirs(), []);
    printRatio(work, await interleaved(101, timedAsync(ours), timedAsync(theirs)), 1.5);
  }
}
