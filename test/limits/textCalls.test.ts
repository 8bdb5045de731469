import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { ROOT } from "../support/cases";

const [bundle] = buildSync({
  entryPoints: [join(ROOT, "src/formats/templates/textCalls.ts")],
  bundle: true,
  platform: "node",
  format: "iife",
  write: false,
  globalName: "templates",
}).outputFiles;

// The caps only stop a runaway. Work that is quadratic in these texts would pass them many times over.
const LENGTH = 400_000;
const MARK = "]<]minimax[>[";

test.each([
  ["openers", "", "<tool_call>", "", "broken"],
  ["white space after an opener", "<tool_call>", " ", "", "broken"],
  ["calls", "", '<tool_call>{"name":"f","arguments":{}}</tool_call>', "", "calls"],
  ["calls that never end", "", "<function=f><parameter=a>", "", "broken"],
  ["closers in a value", "<function=f><parameter=a>", "</parameter>", "x", "broken"],
  ["a long value", "<function=f><parameter=a>", "a<b\n", "</parameter></function>", "calls"],
  ["nested JSON", '{"name":"f","arguments":', '{"a":', "", "broken"],
  ["backslashes", '[TOOL_CALLS]f[ARGS]{"a":"', "\\", "", "broken"],
  ["objects that are no calls", "", '{"name":\n', "}", "none"],
  ["nested lists", "<|tool_call>call:f{a:", "[", "", "broken"],
  ["nested elements", `${MARK}<invoke name="f">`, `${MARK}<a>`, "", "broken"],
  ["open brackets", "", "f(a=\n", ")", "none"],
  ["names in JSON", "{", '"name":"g",', "}", "none"],
  ["labels", "", ": f {}", "x}", "none"],
  ["one word", "", "a", ">", "none"],
  ["backticks", "a", "`", "", "none"],
  ["fences", "", "```\n", "", "none"],
  ["thinking", "", "<think>a</think>", "", "none"],
])("%s, whole and one character at a time", (_name, head, unit, tail, expected) => {
  const script = `${bundle.text}
    const [head, unit, tail] = ${JSON.stringify([head, unit, tail])};
    const tools = { names: ["f"], schemaFor: () => undefined };
    const stream = new templates.CallTextStream(tools);
    for (const character of head + unit.repeat(${LENGTH} / unit.length) + tail) stream.push(character);
    console.log(stream.end().is);`;
  const { stdout, stderr } = spawnSync(process.execPath, ["--max-old-space-size=400", "-"], {
    input: script,
    encoding: "utf8",
    timeout: 60_000,
  });
  expect([stdout.trim(), stderr]).toEqual([expected, ""]);
});
