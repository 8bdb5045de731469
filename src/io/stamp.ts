import { statSync } from "node:fs";

/** Differs once any of the files is written, replaced, made or removed. */
export function stampOf(paths: readonly string[]): string {
  return paths
    .map((path) => {
      try {
        const stats = statSync(path, { throwIfNoEntry: false });
        return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : "";
      } catch {
        return "unreadable";
      }
    })
    .join();
}
