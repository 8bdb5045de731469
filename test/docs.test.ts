import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { allRepairs } from "../src/core/repairs/profiles";
import { ROOT, readJson } from "./support/cases";
import { lines, scratch } from "./support/scratch";

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(ROOT, page), "utf8");
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\`$`, "gms"))].map(
    ([, code]) => code,
  );
const { tools } = readJson(ROOT, "examples/tools.json");

test.each(PAGES.flatMap((page) => blocks(page, "js").map((code, at) => [page, at, code])))(
  "%s: snippet %i prints what it says",
  (_page, _at, code) => {
    const folder = scratch({ "snippet.mjs": code });
    for (const name of ["toolmend", "ai", "openai"]) folder.link(name);
    const said = [...code.matchAll(/^console\.log.*; \/\/ (.*)$/gm)].map(
      ([, output]) => `${output}\n`,
    );
    expect(folder.node(["snippet.mjs"])).toMatchObject({ status: 0, stdout: said.join("") });
  },
);

test("each example of a repair or a refusal is true", () => {
  const { aliases } = JSON.parse(blocks("docs/repairs.md", "json")[0]);
  const examples = read("docs/repairs.md")
    .split("\n## ")
    .flatMap((section) => {
      const settings = section.startsWith("Aliases")
        ? { aliases }
        : { profile: section.startsWith("The standard") ? "standard" : undefined };
      return section.split("\n### ").flatMap((entry) => {
        const [, code, tool, sent, shown] =
          /^(\S+)\n.*?text\n(\S+) (.*?)\n→ (.*?)\n`/s.exec(entry) ?? [];
        const call = code === "text-call" ? { text: sent } : { tool, arguments: sent };
        return code ? [{ code, shown, call: { ...settings, ...call } }] : [];
      });
    });
  expect(examples).toHaveLength(allRepairs().length + 1);
  const fixture = { tools, cases: examples.map(({ call }) => call) };
  const { calls } = scratch({ "a.toolcall.json": fixture }).json("check");
  expect(
    calls.map(({ input, repairs = [], reason, message }) => ({
      codes: [reason, ...repairs.map(({ kind }) => kind)],
      shown: message ?? JSON.stringify(input),
    })),
  ).toEqual(examples.map(({ code, shown }) => ({ codes: expect.arrayContaining([code]), shown })));
});

test.each(allRepairs())("$kind has its own example in the docs", ({ kind, example }) => {
  const entry = read("docs/repairs.md").split(`\n### ${kind}\n`)[1].split("\n##")[0];
  expect(entry).toContain(`\n${example.tool} ${example.sent}\n→ ${example.runs}\n`);
});

test("the sample fixture, settings and captured event are read as described", () => {
  const folder = scratch({
    "tools.json": tools,
    "tools/github.json": [],
    "a.toolcall.json": blocks("docs/fixtures.md", "jsonc")[0],
    "toolmend.json": blocks("docs/fixtures.md", "json")[0],
    "run/events.jsonl": lines(JSON.parse(blocks("docs/runs.md", "json")[0])),
  });
  expect(folder.json("check")).toMatchObject({
    problems: [],
    calls: [{ pin: "holds" }, { reason: "schema-mismatch" }],
  });
});

test.each(PAGES)("%s links only to files and headings that exist", (page) => {
  const prose = read(page).replace(/^(`{3,}).*?^\1$|`[^`\n]+`/gms, "");
  const broken = [...prose.matchAll(/\]\(([^)#]*)#?([^)]*)\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    if (!existsSync(join(ROOT, target))) return true;
    return (
      anchor &&
      !read(target)
        .match(/^#+ .*/gm)
        .some(
          (heading) =>
            heading
              .replace(/^#+ |[^\w -]/g, "")
              .toLowerCase()
              .replaceAll(" ", "-") === anchor,
        )
    );
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
