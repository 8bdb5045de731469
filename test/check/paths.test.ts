import { win32 } from "node:path";
import { expect, test } from "vitest";
import { fileNameFor } from "../../src/io/printable";
import { foldersUp, isInside, pathFrom, resolveFrom } from "../../src/project/workspace";
import { pathOfUri } from "../../src/server/uris";
import { HOSTILE } from "../support/generators";

test("Windows: the search upward ends at a drive or a share", () => {
  expect(foldersUp("C:\\a\\b", win32)).toEqual(["C:\\a\\b", "C:\\a", "C:\\"]);
  expect(foldersUp("\\\\host\\share\\a", win32)).toEqual([
    "\\\\host\\share\\a",
    "\\\\host\\share\\",
  ]);
});

test("Windows: a written path takes either slash, and is written with forward ones", () => {
  expect(resolveFrom("C:\\a\\b\\x.json", "../my tools.json", win32)).toBe("C:\\a\\my tools.json");
  expect(resolveFrom("C:\\a\\x.json", "D:\\tools.json", win32)).toBe("D:\\tools.json");
  expect(pathFrom("C:\\a\\test\\x.js", "c:\\a\\tools.json", win32)).toBe("../tools.json");
  expect(pathFrom("C:\\a\\x.js", "C:\\a\\b\\tools.json", win32)).toBe("./b/tools.json");
  expect(pathFrom("C:\\a\\x.js", "D:\\tools.json", win32)).toBe("D:/tools.json");
});

test("Windows: containment ignores case, and respects drives and whole names", () => {
  const inside = (path) => isInside("C:\\Work", path, win32);
  expect(["c:\\work\\a", "C:\\Work\\..a", "C:\\Workshop", "D:\\Work\\a"].map(inside)).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test("Windows: every spelling of a URI is one path", () => {
  const paths = ["file:///C:/my%20dir/a.json", "file:///c%3A/my%20dir/a.json"].map(pathOfUri);
  expect(paths.map((path) => win32.normalize(path))).toEqual([
    "c:\\my dir\\a.json",
    "c:\\my dir\\a.json",
  ]);
  expect(win32.normalize(pathOfUri("file://host/share/a.json"))).toBe("\\\\host\\share\\a.json");
});

test("a name becomes one harmless file name", () => {
  for (const name of [...HOSTILE, "..", "C:\\a", "x".repeat(999), "a. "]) {
    expect(fileNameFor(name, "x")).toMatch(/^\w([\w.-]{0,48}\w)?$/);
  }
  expect(["NUL", "com1.txt", "列出"].map((name) => fileNameFor(name, "x"))).toEqual([
    "_NUL",
    "_com1.txt",
    "列出",
  ]);
});
