import * as vscode from "vscode";
import { describeRedirect, variablesFor } from "../../proxy/baseUrls";
import { type Address, type Agent, agentName, linesFor } from "./agentLines";

const SCHEME = "toolmend-record";

/** Serves the pages of config lines. They are read-only, so closing one asks nothing. */
export function provideAgentLines(): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: ({ query }) => pages.get(query) ?? "This recording has ended.\n",
  });
}

/** By id. A link can hold any address, so a page's text is never taken from one. */
const pages = new Map<string, string>();

/** Opens a terminal that has the base URL, or shows the lines that give it to the agent. */
export async function connectAgent(
  agent: Agent,
  address: Address,
  project: string | undefined,
): Promise<void> {
  // A shell may run a folder's own start-up files.
  if (typeof agent === "object" && vscode.workspace.isTrusted) {
    vscode.window
      .createTerminal({
        name: "Toolmend recording",
        cwd: project,
        env: variablesFor(address.url, address.upstream, agent.apis),
        iconPath: new vscode.ThemeIcon("record"),
        message: `Start your agent here. Its base URL is ${address.url}\r\n${describeRedirect(agent.apis, address.upstream)}`,
        // The proxy does not outlast the window.
        isTransient: true,
      })
      .show();
    return;
  }
  const query = `${typeof agent === "object" ? agent.apis.join() : agent} ${address.url}`;
  pages.set(query, linesFor(agent, address));
  const path = `/Record ${agentName(agent)}.md`;
  await vscode.window.showTextDocument(vscode.Uri.from({ scheme: SCHEME, path, query }), {
    preview: false,
  });
}
