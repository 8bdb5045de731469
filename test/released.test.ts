import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { ROOT, readJson } from "./support/cases";
import { startClient } from "./support/languageClient";
import { scratch } from "./support/scratch";

// What has been released. These lists only ever grow.

const words = (text) => text.trim().split(/\s+/);
const lacking = (released, present) => words(released).filter((name) => !present.includes(name));

const ENTRIES = {
  toolmend: {
    values: "STATE_REPLACING_ARRAY_FIELDS prepareParsedToolInput prepareToolInput",
    types:
      "Issue PreparedInput PrepareOptions ProfileName RefusalReason Repair RepairKind ToolDefinition",
  },
  "toolmend/loop": {
    values: `anthropic bedrock gemini mcp openaiChat openaiResponses createRecorder createDispatcher
      readConfig readToolsFile writeToolsFile`,
    types: `Provider ToolCall ToolResult Recorder RecorderOptions WorkerRecorder Gate Hook
      ToolPathOptions ToolUse Dispatch Tool ToolContext`,
  },
  "toolmend/ai": { values: "withToolmend", types: "" },
};

const FLAGS = {
  check: "--tools=a.json --profile=extended --update --json --format=github --stdin-filename=a",
  stats: "--json --html=a.html",
  import: "--tools=a.json --profile=standard --json --stdin-filename=a --out=runs",
  tools: "--timeout=1",
};

const EDITOR_COMMANDS = `openRunFolder openLogAsRun closeRunFolder importLog showReport compareRuns
  runs.report runs.refresh runs.groupBy runs.showRefusals runs.filter runs.clearFilters
  previewRetryMessage reviewPin acceptPin pinOutcome pinFile createTest createTestsForFile
  saveAsFixture newFixture probeTool pickToolsFile checkFile openSample openWalkthrough showOutput
  restartServer recordAgent stopRecording`;

const SERVER_COMMANDS = `createTests pin saveFixture newFixture probe startToolsFile useToolsFile
  markStateReplacing`;

test.each(Object.entries(ENTRIES))(
  "%s keeps its exports, in both module systems",
  async (name, { values }) => {
    const { exports } = readJson(ROOT, "package.json");
    const file = exports[name.replace("toolmend", ".")].import.default;
    const required = createRequire(join(ROOT, "package.json"))(name);
    for (const entry of [required, await import(pathToFileURL(join(ROOT, file)).href)]) {
      expect(lacking(values, Object.keys(entry))).toEqual([]);
    }
  },
);

test("the exported types stay", () => {
  const imports = Object.entries(ENTRIES).map(
    ([name, { types }]) => `export type { ${words(types).join()} } from "${name}";`,
  );
  const compilerOptions = { noEmit: true, skipLibCheck: true, module: "preserve", types: [] };
  const folder = scratch({ "a.ts": imports.join("\n"), "tsconfig.json": { compilerOptions } });
  folder.link("toolmend");
  expect(folder.node([join(ROOT, "node_modules/typescript/bin/tsc")])).toMatchObject({
    stdout: "",
    status: 0,
  });
});

test.each(Object.entries(FLAGS))("`toolmend %s` keeps its flags", (command, flags) => {
  const { toolmend } = scratch({ "a.json": [] });
  expect(toolmend(command, ...words(flags)).stderr).not.toMatch(
    /Unknown option|no command| takes /,
  );
  expect(toolmend(command, "--never").stderr).toContain("Unknown option");
});

test("--version and --help stay", () => {
  expect(["--version", "--help"].map((flag) => scratch().toolmend(flag).status)).toEqual([0, 0]);
});

test("the editor and the language server keep their commands", async () => {
  const declared = readJson(ROOT, "package.json").contributes.commands;
  expect(
    lacking(
      EDITOR_COMMANDS,
      declared.map(({ command }) => command.replace("toolmend.", "")),
    ),
  ).toEqual([]);
  const { commands } = (await startClient(scratch().root)).capabilities.executeCommandProvider;
  expect(
    lacking(
      SERVER_COMMANDS,
      commands.map((name) => name.replace("toolmend.server.", "")),
    ),
  ).toEqual([]);
});
