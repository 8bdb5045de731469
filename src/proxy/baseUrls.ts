// Which of an agent's clients are pointed at the proxy. A client sends its key wherever its base URL leads.

import { anthropicPathOf, HOSTED_ENDPOINTS } from "./endpoints";
import { isLoopback } from "./loopback";

export const VENDOR_SETTINGS = {
  openai: {
    name: "OpenAI",
    key: "OPENAI_API_KEY",
    variables: ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
  },
  anthropic: { name: "Anthropic", key: "ANTHROPIC_API_KEY", variables: ["ANTHROPIC_BASE_URL"] },
  azure: {
    name: "Azure OpenAI",
    key: "AZURE_OPENAI_API_KEY",
    variables: ["AZURE_OPENAI_ENDPOINT"],
  },
  gemini: { name: "Gemini", key: "GEMINI_API_KEY", variables: ["GOOGLE_GEMINI_BASE_URL"] },
  ollama: { name: "Ollama", key: "OLLAMA_API_KEY", variables: ["OLLAMA_HOST"] },
} as const;

export type ApiVendor = keyof typeof VENDOR_SETTINGS;

export const VENDORS = Object.keys(VENDOR_SETTINGS) as ApiVendor[];

/** Those that many servers copy. */
export const COMMON_APIS: readonly ApiVendor[] = ["openai", "anthropic"];

const OLLAMA_PORT = "11434";

/** What a server on this machine speaks. */
export function localApis({ port }: URL): readonly ApiVendor[] {
  return port === OLLAMA_PORT ? [...COMMON_APIS, "ollama"] : COMMON_APIS;
}

export function isOnThisMachine({ hostname }: URL): boolean {
  // Servers print the address that they listen on, which as a destination is this machine.
  return ["localhost", "0.0.0.0", "[::]"].includes(hostname) || isLoopback(hostname);
}

/** The API that an endpoint is known to speak, or that its path names, as `/api/anthropic` does. */
export function apiOf({ origin, hostname, pathname }: URL): ApiVendor | undefined {
  // Under `/openai/v1`, Azure takes OpenAI's own clients.
  if (/\.(openai|cognitiveservices)\.azure\.com$/.test(hostname) && !/\/v1\b/.test(pathname))
    return "azure";
  const known = HOSTED_ENDPOINTS.find(({ url }) => baseOf(url) === baseOf(origin + pathname));
  const named = COMMON_APIS.filter((api) => pathname.split("/").includes(api));
  return known?.api ?? (named.length === 1 ? named[0] : undefined);
}

/** The APIs whose keys are meant for an upstream, where the user has not said. Else why that is in doubt. */
export function apisFor(
  upstream: URL,
  env: NodeJS.ProcessEnv,
): readonly ApiVendor[] | { doubt: string } {
  // Azure's client throws if OpenAI's base URL is set beside its endpoint.
  const isAzure = originOf(env.AZURE_OPENAI_ENDPOINT) === upstream.origin;
  if (isAzure && !/\/v1\b/.test(upstream.pathname)) return ["azure"];
  if (isOnThisMachine(upstream)) return localApis(upstream);
  const setFor = (api: ApiVendor): string[] =>
    VENDOR_SETTINGS[api].variables.filter((name) => env[name]);
  const base = baseOf(upstream.origin + upstream.pathname);
  const isUpstream = (name: string): boolean => baseOf(env[name] ?? "") === base;
  const chosen = VENDORS.filter((api) => setFor(api).length > 0 && setFor(api).every(isUpstream));
  const plain = apiOf(upstream);
  if (!plain) {
    return chosen.length > 0 ? chosen : { doubt: "the URL does not say which API it is for" };
  }
  const elsewhere = setFor(plain).find((name) => originOf(env[name]) !== upstream.origin);
  if (elsewhere) return { doubt: `${elsewhere} names another host` };
  return VENDORS.filter((api) => api === plain || chosen.includes(api));
}

/** What an agent's environment needs for these APIs to go through the proxy at `url`. */
export function variablesFor(
  url: string,
  upstream: URL,
  apis: readonly ApiVendor[],
): Record<string, string> {
  const { NO_PROXY, no_proxy } = process.env;
  const usesProxy = Object.keys(process.env).some((name) => /^(https?|all)_proxy$/i.test(name));
  const direct = [NO_PROXY ?? no_proxy, new URL(url).hostname].filter(Boolean).join();
  const root = url.slice(0, url.length - upstream.pathname.replace(/\/+$/, "").length);
  const anthropicPath = anthropicPathOf(upstream);
  // All but OpenAI's clients add the version themselves.
  const own: Partial<Record<ApiVendor, string>> = {
    openai: url,
    anthropic: anthropicPath && root + anthropicPath,
    azure: url.replace(/\/openai(\/.*)?$/, ""),
  };
  const bases = apis.flatMap((api) =>
    VENDOR_SETTINGS[api].variables.map((name) => [name, own[api] ?? baseOf(url)]),
  );
  return { ...Object.fromEntries(bases), ...(usesProxy && { NO_PROXY: direct, no_proxy: direct }) };
}

/** Tells the user whose key goes where. */
export function describeRedirect(apis: readonly ApiVendor[], upstream: URL): string {
  if (apis.length === 0) return "No base URL is set for the agent.";
  const names = (some: readonly ApiVendor[]): string =>
    new Intl.ListFormat("en-GB").format(some.map((api) => VENDOR_SETTINGS[api].name));
  const variables = apis.flatMap((api) => VENDOR_SETTINGS[api].variables).join(", ");
  const others = COMMON_APIS.filter((api) => !apis.includes(api));
  return [
    `The agent's ${names(apis)} requests and their key go to ${upstream.host} (${variables}).`,
    ...(others.length > 0 ? [`Its ${names(others)} requests are left alone.`] : []),
  ].join(" ");
}

function baseOf(url: string): string {
  return url.replace(/(\/v1(beta)?)?\/*$/, "");
}

function originOf(url = ""): string | undefined {
  return URL.canParse(url) ? new URL(url).origin : undefined;
}
