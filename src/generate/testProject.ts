import { dirname, join } from "node:path";
import { isObject, type JsonObject, parseJson } from "../core/json";
import { isFixture } from "../project/fixtureName";
import { exists, foldersUp, isInside, type Workspace } from "../project/workspace";

/** The project that generated fixtures and tests go into. */
export interface TestProject {
  root: string;
  /** Holds the fixtures, the tests and their adapter. */
  folder: string;
  /** The version range of each dependency, of this package and of those above it. */
  dependencies: ReadonlyMap<string, string>;
  framework: "vitest" | "jest" | "node:test";
  isModule: boolean;
}

/** Outside every workspace folder, a fixture keeps to its own project, and a log goes to the first folder. */
export function testProjectOf(
  workspace: Workspace,
  path: string,
  workspaceFolders: readonly string[],
): TestProject {
  const containing = workspaceFolders
    .filter((folder) => isInside(folder, path))
    .sort((a, b) => b.length - a.length)[0];
  const limit = containing ?? (isFixture(path) ? undefined : workspaceFolders[0]);
  const start = containing ? dirname(path) : (limit ?? dirname(path));
  const packages = foldersUp(start).flatMap((folder) => {
    const file = workspace.read(join(folder, "package.json"));
    const manifest = "text" in file ? parseJson(file.text) : undefined;
    return isObject(manifest) ? [{ folder, manifest }] : [];
  });
  const [nearest] = packages;
  const root =
    nearest && (!limit || isInside(limit, nearest.folder)) ? nearest.folder : (limit ?? start);
  const tests =
    exists(workspace, join(root, "tests")) && !exists(workspace, join(root, "test"))
      ? "tests"
      : "test";
  return {
    root,
    folder: join(root, tests, "toolmend"),
    dependencies: new Map(
      packages.toReversed().flatMap(({ manifest }) => dependenciesOf(manifest)),
    ),
    // In a monorepo the framework may be named only at the top.
    framework: packages.map(({ manifest }) => frameworkOf(manifest)).find(Boolean) ?? "node:test",
    isModule: nearest?.manifest.type === "module",
  };
}

function dependenciesOf({ dependencies, devDependencies }: JsonObject): [string, string][] {
  return [dependencies, devDependencies]
    .filter(isObject)
    .flatMap((table) =>
      Object.entries(table).map(([name, range]): [string, string] => [name, String(range)]),
    );
}

/** The test script decides, since a project may depend on two frameworks. */
function frameworkOf(manifest: JsonObject): TestProject["framework"] | undefined {
  const script = isObject(manifest.scripts) ? String(manifest.scripts.test) : "";
  const frameworks = ["vitest", "jest"] as const;
  const run =
    frameworks.find((name) => script.includes(name)) ??
    (/ --test\b/.test(script) ? "node:test" : undefined);
  return (
    run ??
    frameworks.find((name) => dependenciesOf(manifest).some(([dependency]) => dependency === name))
  );
}
