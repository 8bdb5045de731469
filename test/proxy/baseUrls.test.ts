import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { serve, startProxy } from "../support/proxy";
import { CLI, scratch } from "../support/scratch";

// The agent only prints its environment, so the proxy connects to no upstream.
const PRINT = [process.execPath, "-p", "JSON.stringify(process.env)"];
const OPENAI = ["OPENAI_BASE_URL", "OPENAI_API_BASE"];
const ANTHROPIC = ["ANTHROPIC_BASE_URL"];
const BOTH = [...OPENAI, ...ANTHROPIC];
const UNSET = Object.fromEntries(BOTH.map((name) => [name, undefined]));
const GATEWAY = "https://gateway.invalid/v1";

function proxy(upstream, args, env) {
  const folder = scratch();
  const command = [CLI, "proxy", "--upstream", upstream, ...args, "--", ...PRINT];
  return { ...folder.node(command, { env: { ...UNSET, ...env } }), folder };
}

test.each([
  ["http://localhost:1234/v1", [], {}, BOTH],
  ["http://127.8.0.1:8000/v1", [], { OPENAI_BASE_URL: GATEWAY }, BOTH],
  ["http://[::1]:8000/v1", [], {}, BOTH],
  ["http://0.0.0.0:8000/v1", [], {}, BOTH],
  ["http://localhost:4000/v1", ["--api", "anthropic"], {}, ANTHROPIC],
  ["https://api.openai.com/v1", [], { ANTHROPIC_BASE_URL: GATEWAY }, OPENAI],
  ["https://api.anthropic.com", [], {}, ANTHROPIC],
  ["https://api.anthropic.com/v1/", [], {}, ANTHROPIC],
  ["https://api.deepseek.com/v1", [], {}, OPENAI],
  ["https://api.deepseek.com/anthropic", [], {}, ANTHROPIC],
  ["https://gateway.invalid/v1beta/openai/", [], {}, OPENAI],
  [GATEWAY, [], { OPENAI_API_BASE: GATEWAY }, OPENAI],
  [GATEWAY, [], { ANTHROPIC_BASE_URL: "https://gateway.invalid" }, ANTHROPIC],
  [GATEWAY, ["--api", "openai"], { OPENAI_BASE_URL: "https://other.invalid/v1" }, OPENAI],
  [`${GATEWAY}/openai`, [], { ANTHROPIC_BASE_URL: `${GATEWAY}/anthropic` }, OPENAI],
  [GATEWAY, ["--api", "both"], {}, BOTH],
  [GATEWAY, ["--api", "none"], { OPENAI_BASE_URL: GATEWAY }, []],
])("%s with %j and %j redirects %j, and says so", (upstream, args, env, redirected) => {
  const { stdout, stderr } = proxy(upstream, args, env);
  const got = JSON.parse(stdout);
  const [, url] = /base URL is (http:\/\/127\.0\.0\.1:\d+\S*)/.exec(stderr);
  for (const name of BOTH) {
    const own = name === "ANTHROPIC_BASE_URL" ? url.replace(/\/v1$/, "") : url;
    expect(got[name], name).toBe(redirected.includes(name) ? own : env[name]);
  }
  expect(stderr).toContain(
    redirected.length > 0
      ? `key go to ${new URL(upstream).host} (${redirected.join(", ")}).`
      : "No base URL is set",
  );
});

test.each([
  ["http://localhost:11434/v1", [], { OLLAMA_HOST: "", OPENAI_BASE_URL: "/v1" }],
  ["https://generativelanguage.googleapis.com", [], { GOOGLE_GEMINI_BASE_URL: "" }],
  ["https://api.deepseek.com/v1", ["--api=anthropic"], { ANTHROPIC_BASE_URL: "/anthropic" }],
  ["https://api.moonshot.ai/v1", ["--api=anthropic"], { ANTHROPIC_BASE_URL: "/anthropic" }],
  [
    "https://api.z.ai/api/paas/v4",
    ["--api=both"],
    { ANTHROPIC_BASE_URL: "/api/anthropic", OPENAI_BASE_URL: "/api/paas/v4" },
  ],
  ["https://team.openai.azure.com/openai", [], { AZURE_OPENAI_ENDPOINT: "" }],
  ["https://team.openai.azure.com/openai/v1", [], { OPENAI_BASE_URL: "/openai/v1" }],
])("%s with %j gives each client its own path: %j", (upstream, args, paths) => {
  const got = JSON.parse(proxy(upstream, args).stdout);
  for (const [name, path] of Object.entries(paths))
    expect(got[name].replace(/^http:\/\/127.0.0.1:\d+/, ""), name).toBe(path);
});

test("Azure's client gets through, and names its version once", async () => {
  const upstream = await serve((response) =>
    response.setHeader("content-type", "application/json").end("{}"),
  );
  const { origin } = new URL(upstream.url);
  const folder = scratch({
    "agent.mjs": `import { AzureOpenAI } from "openai";
      const endpoint = process.env.AZURE_OPENAI_ENDPOINT;
      const client = new AzureOpenAI({ endpoint, apiKey: "key", apiVersion: "1" });
      await client.chat.completions.create({ model: "glm", messages: [] });`,
  });
  folder.link("openai");
  const args = ["proxy", "--upstream", `${origin}?api-version=1&team=a`, "--", process.execPath];
  const env = { ...process.env, ...UNSET, AZURE_OPENAI_ENDPOINT: origin };
  await promisify(execFile)(process.execPath, [CLI, ...args, "agent.mjs"], {
    cwd: folder.root,
    env,
  });
  expect(upstream.requests.map(({ url }) => url)).toEqual([
    "/openai/deployments/glm/chat/completions?api-version=1&team=a",
  ]);
});

const UNSAID = "the URL does not say";

test.each([
  [GATEWAY, [], {}, UNSAID],
  ["https://openrouter.ai/api/v1", [], {}, UNSAID],
  ["https://localhost.invalid/v1", [], {}, UNSAID],
  ["https://127.0.0.1.invalid/v1", [], {}, UNSAID],
  ["https://localhost@api.openai.com.invalid/v1", [], {}, UNSAID],
  ["https://gateway.invalid/openai/anthropic", [], {}, UNSAID],
  [GATEWAY, [], { OPENAI_API_BASE: GATEWAY, OPENAI_BASE_URL: "https://other.invalid" }, UNSAID],
  [
    "https://gateway.invalid/openai",
    [],
    { OPENAI_BASE_URL: "https://other.invalid" },
    "another host",
  ],
  [GATEWAY, ["--api", "bedrock"], {}, "--api takes"],
])("%s with %j and %j starts no agent, and leaves no run", (upstream, args, env, cause) => {
  const { status, stdout, stderr, folder } = proxy(upstream, args, env);
  expect([status, stdout, readdirSync(folder.root)]).toEqual([2, "", []]);
  expect(stderr).toContain(cause);
  expect(stderr).toContain("ollama, both or none");
});

test.each([
  [GATEWAY, []],
  ["https://gateway.invalid/anthropic", ANTHROPIC],
])("with no command, %s is served, and --json suggests %j", async (upstream, suggested) => {
  const { env } = await startProxy(upstream, [], scratch(), UNSET);
  expect(BOTH.filter((name) => name in env)).toEqual(suggested);
});
