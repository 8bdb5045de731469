import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { allRepairs } from "../src/core/repairs/profiles";
import { APIS } from "./proxy/apis";
import { ROOT, readJson } from "./support/cases";
import { serve } from "./support/proxy";
import { CLI, lines, scratch } from "./support/scratch";
import { chatRequest } from "./support/shapes";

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

const AGENT = `await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", {
  method: "POST",
  body: ${JSON.stringify(JSON.stringify(chatRequest()))},
}).then((reply) => reply.text());`;

test.each(PAGES.flatMap((page) => blocks(page, "console").map((code) => [page, code])))(
  "%s: its commands print the lines that it shows",
  async (_page, code) => {
    const sent = ["{}", '{"command":"ls","timeout_ms":null}'];
    const model = await serve((response, turn) =>
      response.end(APIS.chat.write({ calls: [["run_bash", sent[turn]]] }, turn)),
    );
    const folder = scratch({ "agent.mjs": AGENT });
    for (const name of [".local", "logs", "tools.json"])
      cpSync(join(ROOT, "examples", name), folder.path(name), { recursive: true });
    for (const part of code.split(/^\$ toolmend /m).slice(1)) {
      const [command, ...shown] = part.trimEnd().split("\n");
      const args = command.replace("http://localhost:11434/v1", model.url).split(" ");
      const options = { cwd: folder.root, env: { ...process.env, NO_COLOR: "1" } };
      const printed = await new Promise((resolve) =>
        execFile(process.execPath, [CLI, ...args], options, (_error, out, errors) =>
          resolve(out + errors),
        ),
      );
      const literal = (text) => text.replace(/[^\w …]/g, "\\$&").replaceAll("…", ".*");
      for (const line of shown) expect(printed).toMatch(new RegExp(`^${literal(line)}$`, "m"));
    }
  },
);

test("each repair's own example is true", () => {
  const aliases = { tools: { shell: "run_bash" }, fields: { write_file: { file_path: "path" } } };
  const cases = allRepairs().map(({ kind, example: { tool, sent } }) => ({
    ...(kind === "text-call" ? { text: sent } : { tool, arguments: sent }),
    ...(kind === "empty-placeholder" && { profile: "standard" }),
    ...(kind.endsWith("-alias") && { aliases }),
  }));
  const { calls } = scratch({ "a.toolcall.json": { tools, cases } }).json("check");
  expect(
    calls.map(({ input, repairs }) => [JSON.stringify(input), repairs.map(({ kind }) => kind)]),
  ).toEqual(
    allRepairs().map(({ kind, example }) => [example.runs, expect.arrayContaining([kind])]),
  );
});

test("the sample fixture, settings and captured event are read as described", () => {
  const folder = scratch({
    "tools.json": tools,
    "tools/github.json": [],
    "a.toolcall.json": blocks("docs/fixtures.md", "jsonc")[0],
    "toolmend.json": blocks("docs/reference.md", "json")[0],
    "run/events.jsonl": lines(JSON.parse(blocks("docs/reference.md", "json")[1])),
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
