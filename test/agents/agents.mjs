import { readdirSync } from "node:fs";
import { join } from "node:path";

const MODEL = "scripted";
const KEY = "dummy-key";

// A use of a tool is a valid call that puts `words` in `file`, and the `key` that a mistake spoils.
// `before` is what the file holds at first. A tool that writes no file is judged by its answer.
const writes =
  (name, pathKey, key = "content", more = {}) =>
  (file, words) => ({
    call: [name, { [pathKey]: file, content: words, ...more }],
    key,
  });
const echoes =
  (name, commandKey, key = commandKey, value = undefined) =>
  (file, words) => ({
    call: [name, { [key]: value, [commandKey]: `>>'${file}' echo ${words}` }],
    key,
  });

const turn = (verdict, name, input, more) => ({
  calls: [{ verdict, name, json: JSON.stringify(input), ...more }],
});
const wrapped = (verdict, name, input) =>
  turn(verdict, "tool_call", { name, arguments: input }, { input });

/**
 * Each agent: its package, its tools, and the files, variables and arguments that give it `url`.
 * `opening` has turns that only this agent's log has a form for. No table counts them.
 * `logs` says where its files are, which mistakes it `mends` before it logs a call, and of which it
 * `loses` the arguments.
 */
export const AGENTS = {
  opencode: {
    package: "opencode-ai",
    version: "1.19.5",
    logs: { command: "opencode", loses: { "a mangled name": "unknown-tool" } },
    tools: {
      write: writes("write", "filePath"),
      optional: echoes("bash", "command", "timeout", 60000),
      number: echoes("bash", "command", "timeout", 60000),
      list: (_file, content) => ({
        call: ["todowrite", { todos: [{ content, status: "completed", priority: "low" }] }],
        key: "todos",
        answers: (text) => text.startsWith("[") && text.includes(content),
      }),
    },
    setUp: (url, prompt) => ({
      command: ["opencode", "run", prompt],
      env: {
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        OPENCODE_DISABLE_MODELS_FETCH: "1",
        OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
        OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      },
      files: {
        ".config/opencode/opencode.json": {
          autoupdate: false,
          share: "disabled",
          model: `toolmend/${MODEL}`,
          provider: {
            toolmend: {
              npm: "@ai-sdk/openai-compatible",
              options: { baseURL: url, apiKey: "{env:ENDPOINT_API_KEY}" },
              models: { [MODEL]: {} },
            },
          },
        },
      },
    }),
  },
  Codex: {
    package: "@openai/codex",
    version: "0.177.3",
    logs: { command: "codex", sessions: ".codex/sessions" },
    tools: {
      write: echoes("exec_command", "cmd"),
      optional: echoes("exec_command", "cmd", "yield_time_ms", 30000),
      number: echoes("exec_command", "cmd", "yield_time_ms", 30000),
      list: echoes("exec_command", "cmd", "prefix_rule", ["echo"]),
    },
    opening: () => [
      {
        calls: [
          {
            verdict: "unchecked",
            name: "apply_patch",
            json: "*** Begin Patch\n*** End Patch",
            freeText: true,
          },
        ],
      },
      turn("valid", "get_goal", {}, { namespace: "goals" }),
      turn("schema-mismatch", "create_goal", {}, { namespace: "goals" }),
      turn("unknown-tool", "get_goal", {}),
    ],
    setUp: (url, prompt) => ({
      command: ["codex", "exec", "--skip-git-repo-check", "--sandbox", "workspace-write", prompt],
      files: {
        ".codex/config.toml": `
model = "${MODEL}"
model_provider = "toolmend"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
# Two sandboxes that may both write to /tmp trip over each other there.
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.toolmend]
name = "Toolmend"
base_url = "${url}"
env_key = "ENDPOINT_API_KEY"
wire_api = "responses"
`,
      },
    }),
  },
  pi: {
    package: "@earendil-works/pi-coding-agent",
    version: "1.10.0",
    logs: { command: "pi", sessions: ".pi/agent/sessions" },
    fork(home) {
      const folder = join(home, this.logs.sessions);
      const files = readdirSync(folder, { recursive: true }).filter((name) =>
        /\.jsonl$/.test(name),
      );
      return ["--fork", join(folder, files.sort()[0])];
    },
    tools: {
      write: writes("write", "path"),
      optional: echoes("bash", "command", "timeout", 60),
      number: echoes("bash", "command", "timeout", 60),
      list: (path, newText) => ({
        call: ["edit", { path, edits: [{ oldText: "draft", newText }] }],
        key: "edits",
        before: "draft",
      }),
    },
    setUp: (url, prompt) => ({
      command: ["pi", "--provider", "toolmend", "--model", MODEL, "-p", prompt],
      env: { PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" },
      files: {
        ".pi/agent/models.json": {
          providers: {
            toolmend: {
              baseUrl: url,
              api: "openai-completions",
              apiKey: "$ENDPOINT_API_KEY",
              models: [{ id: MODEL }],
            },
          },
        },
      },
    }),
  },
  "Qwen Code": {
    package: "@qwen-code/qwen-code",
    version: "0.24.4",
    logs: {
      command: "qwen",
      sessions: ".qwen/projects",
      requestLog: "logs/openai",
      mends: ["a trailing comma", "a surplus closer"],
    },
    tools: {
      write: writes("write_file", "file_path"),
      optional: writes("write_file", "file_path", "record_as_artifact", {
        record_as_artifact: false,
      }),
      number: (file_path, words) => ({
        call: ["read_file", { file_path, limit: 5 }],
        key: "limit",
        before: words,
        answers: (text) => text.includes(words),
      }),
    },
    opening: (folder) => {
      const json = `{"file_path":"${folder}/cut-off-twice.txt","content":"première`;
      // It drops the first such reply and asks again, with a higher limit.
      const cut = { calls: [{ verdict: "truncated", name: "write_file", json }], cut: true };
      return [
        turn("valid", "tool_search", { query: "select:cron_delete" }),
        wrapped("valid", "cron_delete", { id: "none" }),
        wrapped("schema-mismatch", "cron_delete", {}),
        turn("valid", "cron_delete", { id: "other" }),
        turn("unchecked", "cron_list", {}),
        cut,
        cut,
      ];
    },
    setUp: (url, prompt) => ({
      command: ["qwen", "--approval-mode", "auto-edit", "--openai-logging", "-p", prompt],
      env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: KEY, OPENAI_MODEL: MODEL },
      files: {
        ".qwen/settings.json": {
          security: { auth: { selectedType: "openai" } },
          privacy: { usageStatisticsEnabled: false },
          telemetry: { enabled: false },
          general: { enableAutoUpdate: false },
        },
      },
    }),
  },
  "Claude Code": {
    package: "@anthropic-ai/claude-code",
    version: "2.1.358",
    logs: {
      command: "claude",
      sessions: ".claude/projects",
      mends: ["a list as a string", "a quoted number"],
    },
    tools: {
      write: writes("Write", "file_path"),
      list: (file, summary) => ({
        call: ["ReportFindings", { findings: [{ file, summary, failure_scenario: "None." }] }],
        key: "findings",
        answers: (text) => text.startsWith("1 finding"),
      }),
      optional: echoes("Bash", "command", "timeout", 60000),
      number: echoes("Bash", "command", "timeout", 60000),
    },
    opening: () => [
      turn("valid", "ToolSearch", { query: "select:CronDelete" }),
      turn("schema-mismatch", "CronDelete", {}),
    ],
    setUp: (url, prompt) => ({
      command: [
        "claude",
        "--model",
        MODEL,
        "--allowedTools",
        "Bash",
        "--permission-mode",
        "acceptEdits",
        "-p",
        prompt,
      ],
      env: {
        ANTHROPIC_BASE_URL: url.replace(/\/v1$/, ""),
        ANTHROPIC_API_KEY: KEY,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      },
    }),
  },
};

export const KEYS = { ENDPOINT_API_KEY: KEY };
