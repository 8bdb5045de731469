import { readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, posix } from "node:path";
import type { CheckedCall } from "../check/call";
import { isHiddenByMask } from "../check/masked";
import { lacksArguments } from "../check/rejection";
import { isShallow } from "../core/json";
import { UserError } from "../io/problem";
import { FileContext } from "../project/fileContext";
import { isFixture } from "../project/fixtureName";
import { CONFIG_FILE } from "../project/settings";
import { isInside, pathFrom } from "../project/workspace";
import { EVENTS_FILE } from "../runs/eventLog";
import { createFile } from "./newFile";
import type { ProjectTools } from "./projectTools";
import { testPlaceFor } from "./testPlace";
import { type TestContext, testSourceOf } from "./testSource";
import { testStyleOf } from "./testStyle";

export interface WrittenTests {
  path: string;
  /** Where the first of these tests is, counted from 0. */
  line: number;
  added: number;
  /** The project's test runner finds the file. */
  isIncluded: boolean;
  /** Runs the file, from the project's root. */
  command: string;
}

/** A test needs the call's schema, or the names of the tools that it missed. */
export function isTestable(call: CheckedCall): boolean {
  const { definition, toolNames, verdict } = call;
  if (lacksArguments(call) || isHiddenByMask(call)) return false;
  if (verdict.outcome === "invalid" && (toolNames || call.inText)) return isShallow(call.arguments);
  return (
    definition?.inputSchema !== undefined && (!("input" in verdict) || isShallow(verdict.input))
  );
}

/** Appends a test for each call that has none. Throws if the disk does. */
export function writeRegressionTests(
  tools: ProjectTools,
  calls: readonly CheckedCall[],
  drifted: TestContext["drifted"],
): WrittenTests {
  const { files, project, source } = tools;
  const style = testStyleOf(project);
  const { path, helperFolder, isIncluded } = testPlaceFor(
    files.workspace,
    project,
    source,
    style.extension,
  );
  const config = configFor(tools, helperFolder);
  const command = `${style.runner} ${posix.normalize(pathFrom(join(project.root, "package.json"), path))}`;
  const [adapter, helper] = [join(helperFolder, "adapter"), join(helperFolder, "project")];
  createFile(adapter + style.extension, style.adapter);
  createFile(helper + style.extension, style.project);
  createFile(path, `// Run with: ${command}\n${style.header}`);

  const written = readFileSync(path, "utf8");
  const before = written.replaceAll("\r\n", "\n");
  const context = { adapter, assertion: style.assertion, config, drifted, tools };
  const tests = calls.map((call) => testSourceOf(call, context));
  const fresh = new Map(
    tests.filter((test) => !before.includes(test.marker)).map((test) => [test.marker, test]),
  );
  let after = before;
  if (fresh.size > 0) {
    if (!after.endsWith("\n")) after += "\n";
    // A project's own checks may reject an import that is not used.
    const used = new Set([...fresh.values()].flatMap(({ uses }) => uses));
    for (const [from, names] of [
      [adapter, ["prepare", "readTool"]],
      [helper, ["dispatch", "readCalls", "readOptions"]],
    ] as const) {
      const lacking = names.filter((name) => used.has(name) && !isImported(before, name));
      if (lacking.length === 0) continue;
      after = withImport(after, style.importOf(`{ ${lacking.join(", ")} }`, pathFrom(path, from)));
    }
    for (const { marker, text } of fresh.values()) after += `\n${marker}\n${text}`;
    writeFileSync(path, written === before ? after : after.replaceAll("\n", "\r\n"));
  }

  const [first] = [...fresh.values(), ...tests];
  const offset = after.indexOf(first?.marker ?? "");
  return {
    path,
    line: after.slice(0, offset).split("\n").length - 1,
    added: fresh.size,
    isIncluded,
    command,
  };
}

/** A run's own toolmend.json goes away with the run, so its calls follow the project's. */
export function settingsFolderOf({ project, source }: ProjectTools): string {
  const isLasting =
    isFixture(source) || (isInside(project.root, source) && basename(source) !== EVENTS_FILE);
  return isLasting ? dirname(source) : project.folder;
}

function configFor(tools: ProjectTools, helperFolder: string): TestContext["config"] {
  const folder = settingsFolderOf(tools);
  const { settings, unusable } = new FileContext(tools.files, join(folder, CONFIG_FILE));
  if (unusable) throw new UserError(unusable);
  return { settings, folder: pathFrom(join(helperFolder, "project"), folder) };
}

function isImported(text: string, name: string): boolean {
  return new RegExp(`^(import|const) \\{[^}]*\\b${name}\\b`, "m").test(text);
}

/** After the imports that there are, or else after the first line. */
function withImport(text: string, statement: string): string {
  const last = [...text.matchAll(/^(import|const|\}) .*(from |require\()["'].*\n/gm)].at(-1);
  const at = last ? last.index + last[0].length : text.indexOf("\n") + 1;
  return text.slice(0, at) + statement + text.slice(at);
}
