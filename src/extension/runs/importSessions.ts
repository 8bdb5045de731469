import * as vscode from "vscode";
import { UserError } from "../../io/problem";
import { AGENTS, type AgentName, isAgentName } from "../../project/agents/agents";
import { pick } from "../questions";
import type { Services } from "../services";
import { runImport } from "./importLog";
import { pickProject, workspacePaths } from "./roots";

/** Nothing outside the workspace is looked at before the user has picked an agent. */
export async function importSessions(services: Services, given: unknown): Promise<void> {
  if (workspacePaths().length === 0)
    throw new UserError("Open the folder that the agent worked in first.");
  const agent = isAgentName(given) ? given : await pickAgent();
  if (agent === "opencode" && !vscode.workspace.isTrusted) {
    throw new UserError(
      "Restricted Mode starts no opencode. Run `opencode export ID > session.json`, and use Import Log as Run.",
    );
  }
  const project = await pickProject("Which folder did the agent work in?");
  if (project === undefined) return;
  await runImport(services, { project, args: ["--agent", agent] }, AGENTS[agent].title);
}

async function pickAgent(): Promise<AgentName> {
  const items = Object.entries(AGENTS).map(([agent, { title, folders }]) => ({
    label: title,
    description: folders?.()[0] ?? "runs `opencode export`",
    agent: agent as AgentName,
  }));
  const placeHolder = "Which agent? Only this project's sessions are imported.";
  return (await pick(items, placeHolder, { title: "Import an Agent's Sessions" })).agent;
}
