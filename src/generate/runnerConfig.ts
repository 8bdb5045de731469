import { join, posix } from "node:path";
import picomatch from "picomatch";
import { addTo } from "../core/collections";
import { isObject, parseJson, valueAt } from "../core/json";
import { readPattern } from "../core/schema/patterns";
import type { Workspace } from "../project/workspace";
import type { TestProject } from "./testProject";

/** Which files a project's test runner takes for tests. Paths are from the project's root. */
export interface TestScope {
  includes(path: string): boolean;
  /** Where it looks. */
  folders: string[];
}

/** A setting's texts, by its key. */
type RunnerSettings = (key: string) => string[];

const USUAL_NAMES = "**/*.{test,spec}.?(c|m)[jt]s";
const EXTENSIONS = ["ts", "mts", "cts", "js", "mjs", "cjs", "json"];

/** The configuration is read and never run, so a setting that it computes counts as not set. */
export function testScopeOf(workspace: Workspace, { root, framework }: TestProject): TestScope {
  const read = (name: string): string | undefined => {
    const file = workspace.read(join(root, name));
    return "text" in file ? file.text : undefined;
  };
  const config = (...stems: string[]): string | undefined =>
    stems
      .flatMap((stem) => EXTENSIONS.map((extension) => read(`${stem}.config.${extension}`)))
      .find((text) => text !== undefined);
  const manifest = parseJson(read("package.json") ?? "");
  const script = String(valueAt(manifest, ["scripts", "test"]) ?? "");
  switch (framework) {
    case "vitest":
      return vitestScope(settingsIn(config("vitest", "vite") ?? "", "test"), script);
    case "jest": {
      const inManifest = valueAt(manifest, ["jest"]);
      const text = config("jest") ?? (isObject(inManifest) ? JSON.stringify(inManifest) : "");
      return jestScope(settingsIn(text, undefined));
    }
    case "node:test":
      return nodeScope(script);
  }
}

function vitestScope(settings: RunnerSettings, script: string): TestScope {
  const folder =
    /--(?:dir|root)[= ](\S+)/.exec(script)?.[1] ?? settings("dir")[0] ?? settings("root")[0] ?? "";
  const globs = [
    ...orElse(settings("include"), USUAL_NAMES),
    ...settings("exclude").map((glob) => `!${glob}`),
  ];
  return globScope(globs, (glob) => posix.join(folder, glob));
}

function jestScope(settings: RunnerSettings): TestScope {
  const inRoot = (path: string): string =>
    posix.join(settings("rootDir")[0] ?? "", path.replace("<rootDir>", "."));
  const roots = globScope(orElse(settings("roots"), ".").map((root) => inRoot(`${root}/**`)));
  const globs = globScope(orElse(settings("testMatch"), USUAL_NAMES), inRoot);
  const patterns = settings("testRegex").flatMap((source) => readPattern(source) ?? []);
  return {
    includes: (path) =>
      roots.includes(path) &&
      (patterns.length > 0
        ? patterns.some((pattern) => pattern.test(`/${path}`))
        : globs.includes(path)),
    folders: [...roots.folders, ...globs.folders],
  };
}

function nodeScope(script: string): TestScope {
  const words = /--test\s([^&|;]*)/.exec(script)?.[1]?.match(/[^\s"']+/g) ?? [];
  const globs = words
    .filter((word) => !word.startsWith("-") && /[/*]|^(src|tests?)$/.test(word))
    .map((word) => posix.join(word, /\*|\.\w+$/.test(word) ? "" : USUAL_NAMES));
  return globScope(orElse(globs, USUAL_NAMES));
}

/** `place` gives a glob from the project's root. One that starts with "!" leaves files out. */
function globScope(globs: readonly string[], place = (glob: string) => glob): TestScope {
  const taken = globs.filter((glob) => !NEGATION.test(glob)).map(place);
  const ignore = globs.filter((glob) => NEGATION.test(glob)).map((glob) => place(glob.slice(1)));
  return { includes: picomatch(taken, { dot: true, ignore }), folders: taken.map(folderOf) };
}

const NEGATION = /^!(?!\()/;

/** Where a glob's matches are. Of several folders in braces, the first. */
function folderOf(glob: string): string {
  const { base, isGlob } = picomatch.scan(glob.replace(/\{([^,{}]*)[^{}]*\}(?=\/)/g, "$1"));
  return isGlob ? base : posix.dirname(base);
}

function orElse(texts: string[], fallback: string): string[] {
  return texts.length > 0 ? texts : [fallback];
}

const TOKEN = /\/\/.*|\/\*[\s\S]*?\*\/|(["'`])(?:\\.|(?!\1)[^\\])*\1|[\w$]+|\S/g;

/** The strings and lists of strings in JavaScript or JSON, in objects under the key `parent`. */
function settingsIn(source: string, parent: string | undefined): RunnerSettings {
  const tokens = (source.match(TOKEN) ?? []).filter((token) => !/^\/[/*]/.test(token));
  const found = new Map<string, string[]>();
  const open: { bracket: string; key: string | undefined }[] = [];
  for (const [at, token] of tokens.entries()) {
    const key = tokens[at - 1] === ":" ? unquote(tokens[at - 2] ?? "") : undefined;
    if (/^[{[(]$/.test(token)) open.push({ bracket: token, key });
    if (/^[}\])]$/.test(token)) open.pop();
    if (!/^["'`]/.test(token)) continue;
    const inList = open.at(-1)?.bracket === "[";
    const [setting, object] = inList ? [open.at(-1)?.key, open.at(-2)] : [key, open.at(-1)];
    if (setting !== undefined && object?.key === parent) {
      addTo(found, setting, unquote(token));
    }
  }
  return (key) => found.get(key) ?? [];
}

function unquote(token: string): string {
  return /^["'`]/.test(token) ? token.slice(1, -1).replace(/\\(.)/g, "$1") : token;
}
