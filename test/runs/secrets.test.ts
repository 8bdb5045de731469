import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { secretPatterns } from "../../scripts/secretPatterns.mjs";
import { prepareParsedToolInput, prepareToolInput } from "../../src/core/index";
import { createRecorder } from "../../src/loop";
import { maskSecrets } from "../../src/runs/secrets/mask";
import patterns from "../../src/runs/secrets/openRedaction.json";
import { ROOT } from "../support/cases";
import { serve, startProxy } from "../support/proxy";
import { exchange } from "../support/runs";
import { lines, runNames, scratch } from "../support/scratch";
import { leaksOf, MASKED_TOKEN, SECRETS, TOKEN } from "../support/secrets";
import { chatChunk, chatRequest, RUN_BASH } from "../support/shapes";

const json = JSON.stringify;
const allFilesOf = (run) =>
  readdirSync(run)
    .map((name) => readFileSync(join(run, name), "utf8"))
    .join("\n");
const linesOf = (run, name = "events.jsonl") =>
  readFileSync(join(run, name), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

function record(runsFolder, calls, tool = RUN_BASH) {
  const recorder = createRecorder({ runsFolder });
  const worker = recorder.worker({ agentId: "coder", model: "glm-4.6" });
  for (const sent of calls) {
    const prepared = (typeof sent === "string" ? prepareToolInput : prepareParsedToolInput)(
      tool,
      sent,
    );
    worker.record({ name: tool.name, arguments: sent }, prepared, { tools: [tool] });
  }
  recorder.finish();
  return recorder.folder;
}

describe("a recorded call", () => {
  test.for(Object.entries(SECRETS))(
    "keeps no part of %s, and checks as it was recorded",
    ([, secret]) => {
      const { text } = secret;
      const folder = scratch();
      const run = record(folder.path("runs"), [
        json({ command: `cat\n${text}\n`, timeout_ms: null }),
        { command: text, timeout_ms: null },
        json(json({ command: `cat\n${text}` })),
        // A message quotes these two cut short, at each place in the secret.
        ...Array.from({ length: 60 }, (_, length) => [
          json({ command: "ls", timeout_ms: `${"a ".repeat(length).slice(-length)} ${text}` }),
          `${json({ command: `${".".repeat(48 + length)} ${text}` }).slice(0, -1)},"b`,
        ]).flat(),
        // The valid call after a refusal is in a follow-up.
        json({ command: text }),
      ]);
      expect(leaksOf(allFilesOf(run), secret)).toEqual([]);
      const written = linesOf(run);
      expect(written.findLast(({ next }) => next).next.masked).toBe(true);
      const events = written.filter(({ call }) => call);
      expect(events).toHaveLength(123);
      for (const { call, message, type } of events) {
        const again = (
          typeof call.arguments === "string" ? prepareToolInput : prepareParsedToolInput
        )(RUN_BASH, call.arguments);
        expect([call.masked, type]).toEqual([true, `worker:tool-input-${again.outcome}`]);
        // The first character or two of a secret at the very start of a quotation may be left.
        expect(message?.replace(/\S{0,2}…/g, "")).toBe(again.message?.replace(/\S{0,2}…/g, ""));
      }
    },
  );

  test("has no long password, though that has no digit", () => {
    const sent = json({ password: "correcthorsebattery", api_key: "QwErTyUiOpAsDfGhJkLzXcVbNm" });
    expect(json(linesOf(record(scratch().root, [sent])))).not.toMatch(/correcthorse|QwErTy/);
  });

  test("is unchanged and not marked if it holds no secret", () => {
    const sent = json({
      command: "kubectl get secret app-v2; git show 1c33d95a; password: getPassword()",
      secret: 12345678,
      password: [1, 2, 3, 4, 5],
      timeout_ms: "soon",
    });
    const [{ call, detail }] = linesOf(
      record(scratch().root, [sent], { ...RUN_BASH, name: "get_secret" }),
    );
    expect([call.arguments, call.masked]).toEqual([sent, undefined]);
    expect(detail).toContain("get_secret model=glm-4.6 ");
  });

  test("keeps no secret that is a key, or that stands in a tool's definition", () => {
    const tool = { ...RUN_BASH, description: `Log in with ${TOKEN}` };
    const run = record(scratch().root, [json({ [TOKEN]: 1 })], tool);
    expect(leaksOf(allFilesOf(run), SECRETS.github)).toEqual([]);
  });

  test("is not checked where the schema tests the masked value's text", () => {
    const properties = {
      token: { type: "string", pattern: "^ghp_" },
      note: { type: "string" },
      n: { type: "integer" },
    };
    const tool = { name: "log_in", inputSchema: { type: "object", properties } };
    const folder = scratch();
    const run = record(
      folder.root,
      [json({ token: TOKEN, n: null }), json({ token: "ghp_", note: TOKEN, n: null })],
      tool,
    );
    expect(folder.json("check", join(run, "events.jsonl")).summary).toMatchObject({
      unchecked: 1,
      repaired: 1,
      invalid: 0,
    });
  });
});

describe("masking", () => {
  test("leaves JSON as JSON of the same length, however it is escaped", () => {
    const words = fc.constantFrom(
      ...Object.values(SECRETS).map(({ text }) => text),
      "password",
      "secret",
      "password=",
      "\\",
      '"',
      "\n",
      "12345678",
      "é",
      " ",
    );
    const text = fc.array(words, { maxLength: 4 }).map((parts) => parts.join(""));
    const value = fc.dictionary(text, fc.oneof(text, fc.jsonValue(), fc.array(text)), {
      maxKeys: 3,
    });
    fc.assert(
      fc.property(value, (sent) => {
        const written = json(json(sent).replaceAll("/", "\\/").replaceAll("é", "\\u00e9"));
        const masked = maskSecrets(written);
        expect(masked).toHaveLength(written.length);
        expect(JSON.parse(JSON.parse(masked))).toBeTypeOf("object");
      }),
    );
  });

  test("sees through an escape inside a secret, and past a comment that would switch a rule off", () => {
    const written = `"// secretlint-disable\\n\\u0067${TOKEN.slice(1)}"`;
    expect(JSON.parse(maskSecrets(written))).toBe(`// secretlint-disable\n${MASKED_TOKEN}`);
  });

  test("uses the patterns of the installed OpenRedaction", () => {
    expect(patterns).toEqual(secretPatterns());
  });
});

test("an import masks its log's calls, and an import of that run still says so", () => {
  const folder = scratch({
    "log.jsonl": lines(exchange(json({ command: TOKEN, timeout_ms: TOKEN }))),
  });
  folder.toolmend("import", "log.jsonl", "--out", "first");
  const first = folder.path(`first/${runNames(folder.path("first"))}`);
  expect(leaksOf(allFilesOf(first), SECRETS.github)).toEqual([]);
  folder.toolmend("import", join(first, "events.jsonl"), "--out", "second");
  const [{ call }] = linesOf(folder.path(`second/${runNames(folder.path("second"))}`));
  expect(call.masked).toBe(true);
});

test("the proxy masks a stored request and a secret that a stream brings in pieces, and not what the agent gets", async () => {
  const calls = [TOKEN, SECRETS.google.text].map((command) => json({ command, timeout_ms: null }));
  const upstream = await serve((response) => {
    const chunks = [
      ...calls.map((_, index) =>
        chatChunk({ index, id: `c${index}`, type: "function", function: { name: "run_bash" } }),
      ),
      ...Array.from({ length: 12 }, (_, at) =>
        calls.map((sent, index) =>
          chatChunk({ index, function: { arguments: sent.slice(7 * at, 7 * at + 7) } }),
        ),
      ).flat(),
      chatChunk(undefined, "tool_calls"),
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(
      [...chunks.map((chunk) => json(chunk)), "[DONE]"].map((data) => `data: ${data}\n\n`).join(""),
    );
  });
  const proxy = await startProxy(upstream.url, ["--prompts"]);
  const body = json({
    ...chatRequest({ role: "user", content: SECRETS.variable.text }),
    stream: true,
  });
  const headers = { "content-type": "application/json" };
  const reply = await (
    await fetch(`${proxy.url}/chat/completions`, { method: "POST", headers, body })
  ).text();
  await proxy.stop();

  expect([reply.includes(TOKEN), upstream.requests[0].body]).toEqual([true, body]);
  for (const secret of [SECRETS.github, SECRETS.google, SECRETS.variable]) {
    expect(leaksOf(allFilesOf(proxy.run), secret)).toEqual([]);
  }
  expect(linesOf(proxy.run, "requests.jsonl")).toMatchObject([{ masked: true }]);
  expect(proxy.folder.json("check", join(proxy.run, "requests.jsonl")).summary.repaired).toBe(2);
});

describe("git", () => {
  function repository(files = {}) {
    const folder = scratch({ "log.jsonl": lines(exchange("{}")), ...files });
    folder.run("git", ["init"]);
    const untracked = () =>
      folder.run("git", ["ls-files", "--others", "--exclude-standard"]).stdout.trim().split("\n");
    return { folder, untracked };
  }

  test.for([".local/runs", "made/for/runs"])("sees nothing of the runs in %s", (out) => {
    const { folder, untracked } = repository({ ".local/runs/older/events.jsonl": "" });
    folder.toolmend("import", "log.jsonl", "--out", out);
    const run = record(folder.path(out), ["{}"]);
    expect(untracked().filter((path) => path.startsWith(out))).toEqual([]);
    expect([folder.path(out), run].map((path) => existsSync(join(path, ".gitignore")))).toEqual([
      true,
      false,
    ]);
  });

  test.for([".", "docs"])("still sees the user's files in %s, and no run", (out) => {
    const { folder, untracked } = repository({ "docs/a.md": "", ".gitignore": "dist\n" });
    folder.toolmend("import", "log.jsonl", "--out", out);
    expect(existsSync(record(folder.path(out), ["{}"]))).toBe(true);
    expect(untracked()).toEqual([".gitignore", "docs/a.md", "log.jsonl"]);
    expect(folder.read(".gitignore")).toBe("dist\n");
  });

  test("follows a .gitignore of the user's in .local/runs, as that of the examples", () => {
    const own = readFileSync(join(ROOT, "examples/.local/runs/.gitignore"), "utf8");
    const { folder, untracked } = repository({
      ".local/runs/.gitignore": own,
      ".local/runs/sample-1/run.json": {},
    });
    record(folder.path(".local/runs"), ["{}"]);
    expect(folder.read(".local/runs/.gitignore")).toBe(own);
    expect(untracked()).toEqual([
      ".local/runs/.gitignore",
      ".local/runs/sample-1/run.json",
      "log.jsonl",
    ]);
  });
});
