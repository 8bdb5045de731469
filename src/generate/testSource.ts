import { createHash } from "node:crypto";
import { type CheckedCall, describeVerdict } from "../check/call";
import { type Pin, pinState } from "../check/fixtures/pin";
import { cut, type JsonObject } from "../core/json";
import { judge } from "../core/judge";
import { judgeCall, toolboxOf } from "../core/judgeCall";
import { type Named, qualifiedName } from "../core/names";
import { saysItReplaces } from "../core/repairs/stateReplacing";
import type { PrepareOptions, Settings } from "../core/types";
import { toPrepared, type Verdict } from "../core/verdict";
import type { Definition } from "../project/definition";
import { mergeSettings } from "../project/settings";
import { pathFrom } from "../project/workspace";
import { literal } from "./literal";
import { settingsBeyond, settingsOfCase } from "./ownSettings";
import type { ProjectTools } from "./projectTools";
import { type WholeCall, wholeCallOf } from "./wholeCall";

/** What the tests of one file share. */
export interface TestContext {
  /** Tests name tools files from here, since it is the adapter that reads them. */
  adapter: string;
  /** A statement that compares `result` with `expected`. */
  assertion: string;
  /** The toolmend.json that applies, and how a test names the folder to look for it from. */
  config: { settings: Settings; folder: string };
  tools: ProjectTools;
  /** What the test of a drifted pin expects. */
  drifted: "pinned" | "now";
}

export interface TestSource {
  /** Names the call, and neither its outcome nor toolmend.json, so that one call gets one test. */
  marker: string;
  text: string;
  /** The helpers' functions that it calls. */
  uses: string[];
}

export function testSourceOf(call: CheckedCall, context: TestContext): TestSource {
  const whole = wholeCallOf(call);
  return whole ? wholeCallTest(call, whole, context) : argumentsTest(call, context);
}

function argumentsTest(call: CheckedCall, context: TestContext): TestSource {
  const { definition, name, options } = call;
  const tool = toolSource(definition ?? { name }, context);
  const sent = literal(call.arguments === undefined ? "" : call.arguments, "  ");
  const lines = `  const tool = ${tool};\n  const sent = ${sent};\n`;
  const ending = { truncated: options.truncated || undefined, cutOff: options.cutOff };
  const { read, settings } = optionsSource(call, context, ending);
  const verdict = judge(definition ?? call, call.arguments, { ...settings, ...ending });
  return {
    marker: markerOf([tool, sent, read]),
    uses: ["prepare", "readOptions", ...(isRead(tool) ? ["readTool"] : [])],
    text: testText(call, verdict, context, lines, `prepare(tool, sent, ${read})`),
  };
}

/** The adapter sees one tool and its arguments, so a name or a reply's text goes to the dispatcher. */
function wholeCallTest(call: CheckedCall, whole: WholeCall, context: TestContext): TestSource {
  const { toolNames, definitions, written } = whole;
  const offered = toolNames.map(
    (name) =>
      definitions.find((defined) => qualifiedName(defined) === name) ?? { name, inputSchema: {} },
  );
  const tools = offered.map((tool) => toolSource(tool, context, "    "));
  const { read, settings } = optionsSource(call, context, {});
  const { definition, sentName, namespace, inText, truncated, cutOff } = call;
  const named = definition
    ? { name: sentName ?? call.name, namespace }
    : { name: qualifiedName(call) };
  const sent = {
    ...named,
    arguments: call.arguments,
    inText,
    truncated: truncated || undefined,
    cutOff,
  };
  const message = literal({ content: written?.text, reasoning_content: written?.reasoning }, "  ");
  const source = written
    ? `readCalls(${message}, tools, options)[${(written.call ?? 1) - 1}]`
    : literal(sent, "  ");
  const list = `[${tools.map((tool) => `\n    ${tool},`).join("")}\n  ]`;
  // Written in place, an empty list and the call's literals get the types that they need.
  const lines = `${tools.length > 0 ? `  const tools = ${list};\n` : ""}  const options = ${read};\n`;
  const { verdict } = judgeCall(sent, toolboxOf(offered), settings);
  return {
    marker: markerOf([source, read, ...toolNames]),
    uses: [
      "dispatch",
      "readOptions",
      ...(written ? ["readCalls"] : []),
      ...(tools.some(isRead) ? ["readTool"] : []),
    ],
    text: testText(
      call,
      verdict,
      context,
      lines,
      `await dispatch(${source}, ${tools.length > 0 ? "tools" : "[]"}, options)`,
    ),
  };
}

/** A schema is copied only if no tools file of the project has it. */
function toolSource(
  tool: Partial<Definition> & Named,
  { adapter, tools }: TestContext,
  indent = "  ",
): string {
  const { name, namespace, strict, inputSchema } = tool;
  const filed = tools.filed(tool);
  const description = saysItReplaces(tool.description) ? tool.description : undefined;
  if (!filed) return literal({ name, namespace, description, strict, inputSchema }, indent);
  const defined = tools.files.toolsFile(filed.file);
  const first = Array.isArray(defined) ? defined.find((other) => other.name === name) : filed;
  const group = first?.namespace === filed.namespace ? [] : [filed.namespace ?? ""];
  const names = [pathFrom(adapter, filed.file), name, ...group];
  return `readTool(${names.map((text) => literal(text)).join(", ")})`;
}

function isRead(toolSource: string): boolean {
  return toolSource.startsWith("readTool(");
}

/** How a test reads its options, and what they are now. The project may guard a list that a run did not. */
function optionsSource(
  call: CheckedCall,
  { config }: TestContext,
  more: PrepareOptions,
): { read: string; settings: Settings } {
  // A case that was recovered from a broken fixture has lost sight of the fixture's own settings.
  const own = mergeSettings(
    settingsBeyond(config.settings, call),
    call.case ? settingsOfCase(call) : {},
  );
  const extra = literal({ ...own, ...more }, "  ");
  return {
    read: `readOptions(${literal(config.folder)}${extra === "{}" ? "" : `, ${extra}`})`,
    settings: mergeSettings(config.settings, own),
  };
}

function markerOf(parts: string[]): string {
  const hash = createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  return `// toolmend case ${hash.slice(0, 12)}`;
}

function testText(
  call: CheckedCall,
  verdict: Verdict,
  { assertion, drifted }: TestContext,
  setUp: string,
  result: string,
): string {
  const pin = drifted === "pinned" && pinState(call) === "drifted" ? call.case?.pin : undefined;
  const outcome = pin ? "as pinned" : describeVerdict(verdict);
  const title = cut(call.case?.name ?? `${call.name} is ${outcome}`, 120);
  const expected = pin ? pinnedResult(pin) : resultOf(verdict);
  // A pin may leave keys out, and then they are not compared.
  const keys = `{ ${Object.keys(expected).join(", ")} }`;
  const actual = pin ? `${keys} = ${result};\n  const result = ${keys}` : `result = ${result}`;
  return `test(${literal(title)}, ${result.startsWith("await") ? "async " : ""}() => {
${call.masked ? "  // A secret in this call was masked with x's.\n" : ""}${setUp}  const expected = ${expectedText(expected)};
  const ${actual};
  ${assertion}
});
`;
}

function resultOf(verdict: Verdict): JsonObject {
  if (verdict.outcome !== "invalid") return toPrepared(verdict);
  return { outcome: "invalid", reason: verdict.reason, message: verdict.message };
}

function pinnedResult({ outcome, reason, repairs, input, message }: Pin): JsonObject {
  const applied = repairs?.map((label) => {
    const [kind, ...field] = label.split("@");
    return { kind, field: field.join("@") };
  });
  const result = {
    outcome,
    reason,
    input,
    repairs: outcome === "repaired" ? applied : undefined,
    message: message?.join("\n"),
  };
  return Object.fromEntries(Object.entries(result).filter(([, value]) => value !== undefined));
}

function expectedText({ message, ...rest }: JsonObject): string {
  if (typeof message !== "string") return literal(rest, "  ");
  const fields = Object.entries(rest).map(
    ([key, value]) => `    ${key}: ${literal(value, "    ")},\n`,
  );
  return `{\n${fields.join("")}    message: ${literal(message.split("\n"), "    ")}.join("\\n"),\n  }`;
}
