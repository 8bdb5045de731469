import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, UserError } from "../io/problem";

/** Returns false, and changes nothing, if the file exists. */
export function createFile(path: string, text: string): boolean {
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(path, text, { flag: "wx" });
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

/** For a file that was missing when its text was made. */
export function createNew(path: string, text: string): void {
  if (!createFile(path, text))
    throw new UserError(`${path} has appeared meanwhile, and is left as it is. Try again.`);
}

/** Numbers the name until it is free or already holds this text, and returns that path. */
export function createNumbered(
  folder: string,
  stem: string,
  extension: string,
  text: string,
): string {
  for (let number = 1; ; number++) {
    const path = join(folder, `${stem}${number > 1 ? `-${number}` : ""}${extension}`);
    if (createFile(path, text) || readFileSync(path, "utf8") === text) return path;
  }
}
