import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { applyEdits } from "../../src/json/edits";
import { GEMINI_KEYWORDS } from "../../src/requests/geminiSchema";
import { RULES } from "../../src/requests/mend";
import { PROVIDERS } from "../../src/requests/providers";
import { ANTHROPIC_FORMATS, OPENAI_LACKS } from "../../src/requests/strictRules";
import { ROOT, readJson } from "../support/cases";
import { startClient } from "../support/languageClient";
import { REQUEST_CASES, requestCase } from "../support/rejections";
import { lines, scratch } from "../support/scratch";

const CODES = {
  "vllm-bare-quotes-in-stored-arguments": "stored-arguments",
  "llamacpp-lone-brace-in-history": "stored-arguments",
  "openai-parallel-call-without-result": "call-without-result",
  "openai-responses-output-without-call": "result-without-call",
  "deepseek-system-message-before-result": "result-apart",
  "anthropic-id-reused-across-turns": "call-id",
  "anthropic-empty-text-beside-call": "empty-content",
  "mistral-ids-not-nine-characters": "call-id",
  "moonshot-empty-assistant-turn": "empty-content",
  "anthropic-root-oneof": "schema-root",
  "openai-root-is-array": "schema-root",
  "openai-array-without-items": "array-items",
  "openai-strict-format-uri": "strict-mode",
  "moonshot-ref-with-description": "schema-reference",
  "llamacpp-unanchored-pattern": "pattern",
  "openai-tool-names-too-long": "tool-name",
  "gemini-unknown-schema-keywords": "schema-keyword",
};

describe("`check` on saved requests", () => {
  const codesByCase = (findings) =>
    Object.fromEntries(findings.map(({ file, code }) => [file.replace(".json", ""), code]));
  const checked = (recordOf) => {
    const files = Object.fromEntries(
      REQUEST_CASES.map((rejected) => [`${rejected.id}.json`, recordOf(rejected)]),
    );
    return scratch(files).json("check", ...Object.keys(files));
  };

  test("finds the fault of each rejected request, and none where the error has another cause", () => {
    const { requestFaults, problems, status } = checked(({ request, error }) => ({
      request,
      response: error,
    }));
    expect([codesByCase(requestFaults), problems, status]).toEqual([CODES, [], 1]);
  });

  test("finds the same with no error, and only warns where the provider or its version is in doubt", () => {
    const { requestFaults, advisories } = checked(({ request }) => request);
    expect(codesByCase([...requestFaults, ...advisories])).toEqual(CODES);
    expect(Object.keys(codesByCase(advisories))).toEqual([
      "mistral-ids-not-nine-characters",
      "moonshot-ref-with-description",
      "llamacpp-unanchored-pattern",
      "gemini-unknown-schema-keywords",
    ]);
  });

  test("goes to the line, and by the provider that is chosen", () => {
    const { request } = requestCase("llamacpp-unanchored-pattern");
    const folder = scratch({ "request.json": request });
    const line =
      folder
        .read("request.json")
        .split("\n")
        .findIndex((text) => text.includes("\\S")) + 1;
    const { stdout, status } = folder.toolmend("check", "request.json", "--for", "llama.cpp");
    expect(stdout).toMatch(
      new RegExp(`^request.json:${line}:\\d+: error: tools.*search_notes.*llama.cpp rejects that`),
    );
    expect([status, folder.toolmend("check", "request.json", "--for", "openai").status]).toEqual([
      1, 0,
    ]);
  });

  test("says nothing of a request that was answered, or that the agent went on from", () => {
    const { request } = requestCase("openai-parallel-call-without-result");
    const response = { choices: [{ message: { role: "assistant", content: "Fine." } }] };
    const next = {
      ...request,
      messages: [request.messages[0], ...Array(4).fill(request.messages[3])],
    };
    const files = {
      "a.jsonl": lines({ request, response }),
      "b.jsonl": lines(request, response),
      "c.jsonl": lines(request, next),
    };
    const { requestFaults, advisories, status } = scratch(files).json(
      "check",
      ...Object.keys(files),
    );
    expect([requestFaults, advisories, status]).toEqual([[], [], 0]);
  });

  test("does not fail a folder for a bad request that is kept in it", () => {
    const { request } = requestCase("openai-parallel-call-without-result");
    const { advisories, status } = scratch({ "test/bad.json": request }).json("check");
    expect([advisories.map(({ code }) => code), status]).toEqual([["call-without-result"], 0]);
  });
});

const PACK = {
  name: "pack",
  inputSchema: { type: "object", properties: { things: { type: "array" } } },
};
const runWith = (provider) => ({ steps: [{ workerRuns: [{ agentId: "a", provider }] }] });

describe("`tools --for`", () => {
  test("exits with 1 for what a provider rejects, and with 0 for one that takes it", () => {
    const folder = scratch({ "tools.json": [PACK] });
    expect(folder.toolmend("tools", "--for", "openai,anthropic", "--for", "Gemini")).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(
        /^tools.json:7:9: error: OpenAI and Gemini reject "pack". This array has no "items". \[array-items\]\n/,
      ),
    });
    expect(folder.toolmend("tools", "tools.json", "--for", "anthropic").status).toBe(0);
    expect(folder.toolmend("tools", "--for", "openai", "--format", "github").stdout).toMatch(
      /^::error file=tools.json,line=7/,
    );
  });

  test("goes by toolmend.json, or else by the runs, and exits with 2 if it cannot tell", () => {
    const folder = scratch({ "tools.json": [PACK] });
    expect(folder.toolmend("tools")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("--for"),
    });
    folder.write(".local/runs/a/run.json", runWith("api.openai.com"));
    expect(folder.toolmend("tools").status).toBe(1);
    folder.write("toolmend.json", { providers: ["anthropic"] });
    expect(folder.toolmend("tools").status).toBe(0);
    folder.write("toolmend.json", { providers: ["claude"] });
    expect(folder.toolmend("tools")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("must be among"),
    });
  });

  test("takes Gemini's own spelling, and its key for JSON Schema", () => {
    const functionDeclarations = [
      { name: "a", parameters: { type: "OBJECT", properties: { b: { type: "STRING" } } } },
      { name: "b", parametersJsonSchema: { type: "object", additionalProperties: false } },
    ];
    const { stdout } = scratch({ "tools.json": [{ functionDeclarations }] }).toolmend(
      "tools",
      "--for=gemini",
    );
    expect(stdout).toMatch(/^Checked 2 tools for gemini/);
  });

  test.each([["[]"], ["{"], [JSON.stringify([{ name: "a", inputSchema: "to do" }])]])(
    "passes nothing in %s",
    (text) => {
      expect(scratch({ "tools.json": text }).toolmend("tools", "--for", "openai").status).toBe(2);
    },
  );
});

describe("in an editor", () => {
  async function fixed(provider, text) {
    const folder = scratch({ "tools.json": text, "toolmend.json": { providers: [provider] } });
    const file = await (await startClient(folder.root)).open(folder.path("tools.json"));
    const [fix, other] = await file.ask("codeAction", file.diagnostics()[0].range.start);
    expect(other).toBeUndefined();
    if (!fix) return undefined;
    await file.change(applyEdits(text, fix.edit.changes[file.uri]));
    await expect.poll(file.diagnostics, { timeout: 30_000 }).toEqual([]);
    return file.text();
  }
  const toolsWith = (field) =>
    `[{ "name": "a", "inputSchema": { "type": "object", "properties": { "b": ${field} } } }]`;

  test.each([
    ["openai", '{ "type": "array" }', '{ "type": "array", "items": {} }'],
    ["gemini", '{ "const": "x" }', '{ "type": "string", "enum": ["x"] }'],
    [
      "gemini",
      '{ "type": "integer", "maximum": 99999999999999999999, "x-a": 1 }',
      '{ "type": "integer", "maximum": 99999999999999999999 }',
    ],
    [
      "gemini",
      '{\r\n  // Why.\r\n  "x-a": 1,\r\n  "type": "string"\r\n}',
      '{\r\n  // Why.\r\n  "type": "string"\r\n}',
    ],
    [
      "llama.cpp",
      '{ "pattern": "a" }',
      '{ "description": "Must also satisfy {\\"pattern\\":\\"a\\"}" }',
    ],
  ])("for %s, a quick fix changes %j and nothing else", async (provider, before, after) => {
    expect(await fixed(provider, toolsWith(before))).toBe(toolsWith(after));
  });

  test("no quick fix changes what the tool gets", async () => {
    expect(
      await fixed("openai", JSON.stringify([{ name: "a", inputSchema: { type: "string" } }])),
    ).toBeUndefined();
  });

  test.each([
    { $defs: {}, definitions: { n: { maximum: 2 ** 63 } } },
    { definitions: { n: { type: "string" }, other: { $id: "other" } } },
  ])("no quick fix writes out a reference that would not stay the same: %j", async (more) => {
    const inputSchema = { type: "object", properties: { b: { $ref: "#/definitions/n" } }, ...more };
    expect(await fixed("moonshot", JSON.stringify([{ name: "a", inputSchema }]))).toBeUndefined();
  });

  test("with no provider chosen, those of the runs give warnings", async () => {
    const folder = scratch({
      "tools.json": [PACK],
      ".local/runs/a/run.json": runWith("openai:gpt-5"),
    });
    const file = await (await startClient(folder.root)).open(folder.path("tools.json"));
    expect(file.diagnostics()).toMatchObject([
      {
        severity: 2,
        code: "array-items",
        codeDescription: { href: expect.stringMatching(/codes.md#L\d\d+/) },
      },
    ]);
  });
});

describe("the lists of the rules", () => {
  const between = (file, start, end) => {
    const text = readFileSync(join(ROOT, file), "utf8");
    return text.slice(text.indexOf(start), text.indexOf(end, text.indexOf(start)));
  };
  const quoted = (text) => Array.from(text.matchAll(/'(.+?)'/g), ([, name]) => name);

  test("Gemini's keywords are those of its SDK", () => {
    const schema = between(
      "node_modules/@google/genai/dist/genai.d.ts",
      "interface Schema {",
      "\n}",
    );
    expect(GEMINI_KEYWORDS.toSorted()).toEqual(
      Array.from(schema.matchAll(/^ +(\w+)\?:/gm), ([, key]) => key).sort(),
    );
  });

  test("Anthropic's formats are those of its SDK, and OpenAI's SDK refuses each keyword too", () => {
    const formats = between(
      "node_modules/@anthropic-ai/sdk/src/lib/transform-json-schema.ts",
      "SUPPORTED_STRING_FORMATS",
      "]",
    );
    expect(ANTHROPIC_FORMATS.toSorted()).toEqual(quoted(formats).sort());
    const refused = between(
      "node_modules/openai/src/lib/transform.ts",
      "JSON_SCHEMA_UNSUPPORTED_SCHEMA_KEYWORDS",
      "]",
    );
    expect(quoted(refused)).toEqual(expect.arrayContaining(OPENAI_LACKS));
  });

  test("the manual explains each code, and the settings' schema has each provider", () => {
    const page = readFileSync(join(ROOT, "docs/codes.md"), "utf8");
    expect(RULES.filter(({ code }) => !page.includes(`\`${code}\``))).toEqual([]);
    expect(
      readJson(ROOT, "media/schemas/toolmend.schema.json").properties.providers.items.enum,
    ).toEqual(PROVIDERS);
  });
});
