import { block } from "../../io/markdown";
import { type ApiVendor, describeRedirect, variablesFor } from "../../proxy/baseUrls";

/** How an agent learns its base URL: from the variables of some APIs, or from its own config file. */
export type Agent = { apis: readonly ApiVendor[] } | "Codex" | "opencode" | "pi";

/** The proxy's base URL, and where it leads. */
export interface Address {
  url: string;
  upstream: URL;
}

export function agentName(agent: Agent): string {
  return typeof agent === "string" ? agent : "an agent";
}

const UNDO =
  "The address answers only while Toolmend records, so undo this to work without it. The next recording of this endpoint has the same address, unless its port is taken.";

/** A Markdown page that says what to set. Toolmend edits no agent's files. */
export function linesFor(agent: Agent, address: Address): string {
  return `${[`# Record ${agentName(agent)}`, ...stepsFor(agent, address), UNDO].join("\n\n")}\n`;
}

function stepsFor(agent: Agent, { url, upstream }: Address): string[] {
  if (typeof agent === "object") {
    const set = process.platform === "win32" ? "$env:" : "export ";
    const lines = Object.entries(variablesFor(url, upstream, agent.apis)).map(
      ([name, value]) => `${set}${name}=${quoted(value)}`,
    );
    return [
      "Set these in the shell that starts the agent.",
      block(lines.join("\n"), "text"),
      describeRedirect(agent.apis, upstream),
    ];
  }
  switch (agent) {
    case "Codex": {
      const lines = [
        'model_provider = "toolmend"',
        "",
        "[model_providers.toolmend]",
        'name = "Toolmend"',
        `base_url = ${JSON.stringify(url)}`,
        'wire_api = "responses"',
        'env_key = "ENDPOINT_API_KEY"',
      ];
      return [
        "In `~/.codex/config.toml`, put the first line at the top and the table at the end. Then start Codex.",
        block(lines.join("\n"), "text"),
        `For \`env_key\`, write the name of the variable that holds your key for ${upstream.host}. Leave it out if there is none.`,
      ];
    }
    case "opencode":
      return inJson("~/.config/opencode/opencode.json", upstream, {
        provider: { PROVIDER: { options: { baseURL: url } } },
      });
    case "pi":
      return inJson("~/.pi/agent/models.json", upstream, {
        providers: { PROVIDER: { baseUrl: url } },
      });
  }
}

function inJson(file: string, { host }: URL, config: object): string[] {
  return [
    `Merge this into \`${file}\`, and then start the agent. \`PROVIDER\` is the id of the provider that you use for ${host}, since its key goes there. Its models stay as they are.`,
    block(JSON.stringify(config, null, 2), "json"),
  ];
}

function quoted(value: string): string {
  return `'${value.replaceAll("'", process.platform === "win32" ? "''" : "'\\''")}'`;
}
