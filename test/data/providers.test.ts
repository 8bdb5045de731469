import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { APIS } from "../../src/apis";
import { ModelRequest } from "../../src/apis/request";
import { judge } from "../../src/core/judge";
import { isRejectedBy } from "../../src/requests/fault";
import { faultsOf } from "../../src/requests/mend";
import { PROVIDERS, providersBy } from "../../src/requests/providers";
import { faultsOfTool, mendTool } from "../../src/requests/toolFaults";
import { TOOL_RULES } from "../../src/requests/toolRules";
import { readJson, readJsonLines } from "../support/cases";
import { scratch } from "../support/scratch";
import { DATA } from "./shared";

const SUITE = join(DATA, "json-schema-suite");
const GROUPS = readdirSync(SUITE)
  .filter((file) => file.endsWith(".json"))
  .flatMap((file) => readJson(SUITE, file));
const MCP_TOOLS = readJsonLines(DATA, "tool-lists/live-mcp.jsonl").flatMap(({ tools }) => tools);
const rulesOf = (provider) => TOOL_RULES.filter((rule) => isRejectedBy(rule, [provider]));

test.each(PROVIDERS)(
  "for %s, a mended schema has no fault left, and takes every call that was valid",
  (provider) => {
    const rules = rulesOf(provider);
    const wrong = [];
    let changed = 0;
    for (const { description, schema, tests } of [
      ...GROUPS,
      ...MCP_TOOLS.map(({ name, inputSchema }) => ({
        description: name,
        schema: inputSchema,
        tests: [],
      })),
    ]) {
      if (typeof schema !== "object") continue;
      const tool = { name: "a", strict: false, schema: structuredClone(schema) };
      if (mendTool(tool, rules).length === 0) continue;
      changed++;
      if ([...faultsOfTool(tool, rules)].length > 0) wrong.push(`${description}: a fault is left`);
      if (tests.length === 0) continue;
      const fits = (input) =>
        judge({ name: "a", inputSchema: tool.schema }, input).outcome === "valid";
      for (const { data, valid } of tests) {
        // A tool's arguments are an object, unless they are wrapped.
        const isCall = tool.isWrapped || data?.constructor === Object;
        if (valid && isCall && !fits(tool.isWrapped ? { input: data } : data))
          wrong.push(`${description}: ${JSON.stringify(data)}`);
      }
    }
    expect([wrong, changed > 0]).toEqual([[], provider !== "mistral"]);
  },
);

test("no request that a provider has answered breaks a rule of that provider", () => {
  const folder = join(DATA, "conversations");
  const alarms = [];
  let checked = 0;
  const records = readdirSync(folder)
    .filter((file) => file.endsWith(".jsonl"))
    .flatMap((file) => readJsonLines(folder, file));
  for (const { request: body, status, source, api: name } of records) {
    const api = body && APIS.find(({ isRequest }) => isRequest(body));
    if (!api || name.startsWith("ollama") || status !== 200) continue;
    checked++;
    const providers = providersBy({ model: body.model }).filter((name) => name !== "gemini");
    for (const { rule, problem } of faultsOf(new ModelRequest(api, JSON.stringify(body))))
      if (!rule.varies && isRejectedBy(rule, providers))
        alarms.push(`${source} ${body.model}: ${problem}`);
  }
  expect(alarms).toEqual([]);
  expect(checked).toBeGreaterThan(300);
});

test("of the tools of public MCP servers, only Gemini's subset and Moonshot's references raise alarms", () => {
  const folder = scratch({ "tools.json": MCP_TOOLS });
  const alarmsFor = (provider) =>
    folder.toolmend("tools", "--for", provider).stdout.match(/ error: /g)?.length ?? 0;
  const alarms = Object.fromEntries(PROVIDERS.map((provider) => [provider, alarmsFor(provider)]));
  expect(alarms).toEqual({
    openai: 0,
    anthropic: 0,
    gemini: 379,
    mistral: 0,
    moonshot: 6,
    "llama.cpp": 0,
    ollama: 0,
  });
});
