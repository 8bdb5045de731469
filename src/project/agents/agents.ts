import { homedir } from "node:os";
import { join, resolve } from "node:path";

interface SessionAgent {
  title: string;
  /** The folders under which it keeps sessions. Absent for one that keeps them in a database. */
  folders?(): string[];
  /** A tool and a field of it that no other of these agents has, by which a recorded run is known as its. */
  mark: readonly [tool: string, field: string];
}

export type AgentName = "claude" | "codex" | "opencode" | "pi" | "qwen";

/** By the name of its command. */
export const AGENTS: Readonly<Record<AgentName, SessionAgent>> = {
  claude: {
    title: "Claude Code",
    folders: () => [join(variable("CLAUDE_CONFIG_DIR") ?? inHome(".claude"), "projects")],
    mark: ["Read", "file_path"],
  },
  codex: {
    title: "Codex",
    folders: () =>
      ["sessions", "archived_sessions"].map((name) =>
        join(variable("CODEX_HOME") ?? inHome(".codex"), name),
      ),
    mark: ["exec_command", "cmd"],
  },
  opencode: { title: "opencode", mark: ["read", "filePath"] },
  pi: {
    title: "pi",
    folders: () => [
      variable("PI_CODING_AGENT_SESSION_DIR") ??
        join(variable("PI_CODING_AGENT_DIR") ?? inHome(".pi/agent"), "sessions"),
    ],
    mark: ["read", "path"],
  },
  qwen: {
    title: "Qwen Code",
    folders: () => [
      join(variable("QWEN_RUNTIME_DIR") ?? variable("QWEN_HOME") ?? inHome(".qwen"), "projects"),
    ],
    mark: ["read_file", "file_path"],
  },
};

export function isAgentName(name: unknown): name is AgentName {
  return typeof name === "string" && Object.hasOwn(AGENTS, name);
}

/** The folder that an environment variable names. pi and Qwen Code read a leading `~` themselves. */
function variable(name: string): string | undefined {
  const value = process.env[name];
  return value ? resolve(value.replace(/^~(?=$|[\\/])/, homedir)) : undefined;
}

function inHome(name: string): string {
  return join(homedir(), name);
}
