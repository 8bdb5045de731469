import { readFileSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");
export const CASES = join(ROOT, "test/cases");

export const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

export const readJsonLines = (...path) =>
  readFileSync(join(...path), "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export const TOOLS = readJson(CASES, "tools.json").tools;
export const toolNamed = (name) => TOOLS.find((tool) => tool.name === name);
