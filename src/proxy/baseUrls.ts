// Which of an agent's clients are pointed at the proxy. A client sends its key wherever its base URL leads.

import { HOSTED_ENDPOINTS } from "./endpoints";
import { isLoopback } from "./loopback";

export const APIS = {
  openai: {
    name: "OpenAI",
    key: "OPENAI_API_KEY",
    variables: ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
  },
  anthropic: { name: "Anthropic", key: "ANTHROPIC_API_KEY", variables: ["ANTHROPIC_BASE_URL"] },
} as const;

export type ApiVendor = keyof typeof APIS;

export const ALL_APIS: readonly ApiVendor[] = ["openai", "anthropic"];

export function isOnThisMachine({ hostname }: URL): boolean {
  // Servers print the address that they listen on, which as a destination is this machine.
  return ["localhost", "0.0.0.0", "[::]"].includes(hostname) || isLoopback(hostname);
}

/** The API that an endpoint is known to speak, or that its path names, as `/api/anthropic` does. */
export function apiOf({ origin, pathname }: URL): ApiVendor | undefined {
  const known = HOSTED_ENDPOINTS.find(({ url }) => baseOf(url) === baseOf(origin + pathname));
  const named = ALL_APIS.filter((api) => pathname.split("/").includes(api));
  return known?.api ?? (named.length === 1 ? named[0] : undefined);
}

/** The APIs whose keys are meant for an upstream, where the user has not said. Else why that is in doubt. */
export function apisFor(
  upstream: URL,
  env: NodeJS.ProcessEnv,
): readonly ApiVendor[] | { doubt: string } {
  if (isOnThisMachine(upstream)) return ALL_APIS;
  const setFor = (api: ApiVendor): string[] => APIS[api].variables.filter((name) => env[name]);
  const base = baseOf(upstream.origin + upstream.pathname);
  const isUpstream = (name: string): boolean => baseOf(env[name] ?? "") === base;
  const chosen = ALL_APIS.filter((api) => setFor(api).length > 0 && setFor(api).every(isUpstream));
  const plain = apiOf(upstream);
  if (!plain) {
    return chosen.length > 0 ? chosen : { doubt: "the URL does not say which API it is for" };
  }
  const elsewhere = setFor(plain).find((name) => originOf(env[name]) !== upstream.origin);
  if (elsewhere) return { doubt: `${elsewhere} names another host` };
  return ALL_APIS.filter((api) => api === plain || chosen.includes(api));
}

/** What an agent's environment needs for these APIs to go through the proxy at `url`. */
export function variablesFor(url: string, apis: readonly ApiVendor[]): Record<string, string> {
  const { NO_PROXY, no_proxy } = process.env;
  const usesProxy = Object.keys(process.env).some((name) => /^(https?|all)_proxy$/i.test(name));
  const direct = [NO_PROXY ?? no_proxy, new URL(url).hostname].filter(Boolean).join();
  // Anthropic's clients add the version themselves.
  const bases = apis.flatMap((api) =>
    APIS[api].variables.map((name) => [name, api === "anthropic" ? baseOf(url) : url]),
  );
  return { ...Object.fromEntries(bases), ...(usesProxy && { NO_PROXY: direct, no_proxy: direct }) };
}

/** Tells the user whose key goes where. */
export function describeRedirect(apis: readonly ApiVendor[], upstream: URL): string {
  if (apis.length === 0) return "No base URL is set for the agent.";
  const names = (some: readonly ApiVendor[]): string =>
    some.map((api) => APIS[api].name).join(" and ");
  const variables = apis.flatMap((api) => APIS[api].variables).join(", ");
  const others = ALL_APIS.filter((api) => !apis.includes(api));
  return [
    `The agent's ${names(apis)} requests and their key go to ${upstream.host} (${variables}).`,
    ...(others.length > 0 ? [`Its ${names(others)} requests are left alone.`] : []),
  ].join(" ");
}

function baseOf(url: string): string {
  return url.replace(/(\/v1)?\/*$/, "");
}

function originOf(url = ""): string | undefined {
  return URL.canParse(url) ? new URL(url).origin : undefined;
}
