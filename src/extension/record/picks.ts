import * as vscode from "vscode";
import {
  type ApiVendor,
  apiOf,
  COMMON_APIS,
  isOnThisMachine,
  localApis,
  VENDOR_SETTINGS,
} from "../../proxy/baseUrls";
import {
  anthropicPathOf,
  type EndpointPreset,
  faultOfEndpoint,
  HOSTED_ENDPOINTS,
  LOCAL_ENDPOINTS,
} from "../../proxy/endpoints";
import { answered, pick } from "../questions";
import { pickProject } from "../runs/roots";
import { asText } from "../ui";
import type { Agent } from "./agentLines";

const DIALOG = { title: "Record an Agent", ignoreFocusOut: true };

export interface Choices {
  upstream: string;
  watch: boolean;
  /** Keep the text of every message, and the request of each call that is not valid. */
  prompts: boolean;
  agent: Agent;
  /** Undefined in a window with no folder. */
  project: string | undefined;
}

export async function askChoices(used: readonly string[]): Promise<Choices> {
  const upstream = await pickEndpoint(used, {
    title: DIALOG.title,
    placeholder: "Which endpoint serves the model? The agent's requests and key go there.",
    prompt: "The base URL that the agent uses now.",
  });
  const watch = await onlyWatches();
  const prompts = await keepsText();
  const agent = await pickAgent(upstream, "Which agent?");
  const project = await pickProject("Which folder does the agent work in? Its run is kept there.");
  return { upstream, watch, prompts, agent, project };
}

type Question = Record<"title" | "placeholder" | "prompt", string>;
type EndpointItem = vscode.QuickPickItem & { url?: string };

/** Only the user names an endpoint, since the agent's key and prompts go there. */
export async function pickEndpoint(used: readonly string[], question: Question): Promise<string> {
  const usual = [...LOCAL_ENDPOINTS, ...HOSTED_ENDPOINTS];
  const recent = used.map(
    (url) => usual.find((endpoint) => endpoint.url === url) ?? { name: new URL(url).host, url },
  );
  const section = (label: string, endpoints: readonly EndpointPreset[]): EndpointItem[] => [
    { label, kind: vscode.QuickPickItemKind.Separator },
    ...endpoints.map(({ name, url }) => ({ label: asText(name), description: asText(url), url })),
  ];
  const unused = ({ url }: EndpointPreset): boolean => !used.includes(url);
  const picked = await pickOrType(question, [
    ...section("recent", recent),
    ...section("local", LOCAL_ENDPOINTS.filter(unused)),
    ...section("hosted", HOSTED_ENDPOINTS.filter(unused)),
    { label: "", kind: vscode.QuickPickItemKind.Separator },
    { label: "Another endpoint…", alwaysShow: true },
  ]);
  if (picked.url) return picked.url;
  const typed = vscode.window.showInputBox({
    title: question.title,
    prompt: question.prompt,
    placeHolder: "https://example.com/v1",
    value: picked.typed,
    ignoreFocusOut: true,
    validateInput: (text) => faultOfEndpoint(text.trim()),
  });
  return new URL((await answered(typed)).trim()).href;
}

/** A URL that was typed into the filter is kept, for the box that follows. */
function pickOrType(
  question: Question,
  items: EndpointItem[],
): Promise<{ url?: string; typed: string }> {
  const box = vscode.window.createQuickPick<EndpointItem>();
  box.title = question.title;
  box.placeholder = question.placeholder;
  box.matchOnDescription = true;
  // The walkthrough takes the focus back after a click, and a URL is often fetched from elsewhere.
  box.ignoreFocusOut = true;
  box.items = items;
  return new Promise((resolve, reject) => {
    box.onDidAccept(() => {
      const typed = box.value.includes(":") ? box.value : "";
      resolve({ url: box.selectedItems[0]?.url, typed });
      box.hide();
    });
    box.onDidHide(() => {
      reject(new vscode.CancellationError());
      box.dispose();
    });
    box.show();
  });
}

async function onlyWatches(): Promise<boolean> {
  const items = [
    {
      label: "Repair",
      detail: "Mends what it can, and asks the model again for the rest, which costs tokens.",
      watch: false,
    },
    { label: "Only watch", detail: "Records the same calls, and changes nothing.", watch: true },
  ];
  return (await pick(items, "What happens to a malformed call?", DIALOG)).watch;
}

/** Asked once. It is the user's own setting, which no workspace can turn on. */
async function keepsText(): Promise<boolean> {
  const settings = vscode.workspace.getConfiguration("toolmend");
  const chosen = settings.get("recordText");
  if (chosen === "always" || chosen === "never") return chosen === "always";
  const items = [
    {
      label: "Keep the text",
      detail:
        "Shows whole conversations, and lets you ask the model again. Secrets of known shapes are masked.",
      value: "always",
    },
    {
      label: "Keep only the outline",
      detail: "Stores no prompt. A call that fails keeps its arguments and its error.",
      value: "never",
    },
  ];
  const placeHolder =
    "Should runs hold the messages? The setting toolmend.recordText remembers this.";
  const picked = await pick(items, placeHolder, DIALOG);
  // Settings that cannot be written only mean that it is asked again.
  await settings
    .update("recordText", picked.value, vscode.ConfigurationTarget.Global)
    .then(undefined, () => {});
  return picked.value === "always";
}

type AgentItem = vscode.QuickPickItem & { agent: Agent };

export async function pickAgent(upstream: string, placeHolder: string): Promise<Agent> {
  const items: AgentItem[] = [
    ...terminalItems(new URL(upstream)),
    ...(["Codex", "opencode", "pi"] as const).map((agent) => ({
      label: agent,
      description: "shows the lines for its config file",
      agent,
    })),
  ];
  return (await pick(items, placeHolder, DIALOG)).agent;
}

const AGENT_OF_API: Partial<Record<ApiVendor, string>> = {
  openai: "Qwen Code",
  anthropic: "Claude Code",
};

/** For another machine, a terminal gets the base URL of one API, so that no other key goes there. */
function terminalItems(upstream: URL): AgentItem[] {
  const description = vscode.workspace.isTrusted
    ? "opens a terminal with the base URL set"
    : "shows the variables to set, as Restricted Mode opens no terminal";
  if (isOnThisMachine(upstream)) {
    return [
      {
        label: "Claude Code, Qwen Code or a script",
        description,
        agent: { apis: localApis(upstream) },
      },
    ];
  }
  const plain = apiOf(upstream);
  const hasBoth = plain === "openai" && anthropicPathOf(upstream);
  return (plain && !hasBoth ? [plain] : COMMON_APIS).map((api) => ({
    label: `${AGENT_OF_API[api] ?? "An agent"}, or a script for ${VENDOR_SETTINGS[api].name}'s API`,
    description,
    detail: asText(`Its key, such as ${VENDOR_SETTINGS[api].key}, goes to ${upstream.host}.`),
    agent: { apis: [api] },
  }));
}
