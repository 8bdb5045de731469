export interface EndpointPreset {
  name: string;
  url: string;
  /** The one API that agents use this URL for, if there is only one. */
  api?: "openai" | "anthropic" | "gemini";
  /** Where its host serves Anthropic's API. */
  anthropicPath?: string;
}

/** Each on its server's default port. */
export const LOCAL_ENDPOINTS: readonly EndpointPreset[] = [
  { name: "Ollama", url: "http://localhost:11434/v1" },
  { name: "LM Studio", url: "http://localhost:1234/v1" },
  { name: "llama.cpp", url: "http://localhost:8080/v1" },
  { name: "vLLM", url: "http://localhost:8000/v1" },
];

export const HOSTED_ENDPOINTS: readonly EndpointPreset[] = [
  { name: "OpenRouter", url: "https://openrouter.ai/api/v1" },
  {
    name: "DeepSeek",
    url: "https://api.deepseek.com/v1",
    api: "openai",
    anthropicPath: "/anthropic",
  },
  {
    name: "Moonshot",
    url: "https://api.moonshot.ai/v1",
    api: "openai",
    anthropicPath: "/anthropic",
  },
  {
    name: "Z.ai",
    url: "https://api.z.ai/api/paas/v4",
    api: "openai",
    anthropicPath: "/api/anthropic",
  },
  { name: "Groq", url: "https://api.groq.com/openai/v1", api: "openai" },
  { name: "Together", url: "https://api.together.xyz/v1", api: "openai" },
  { name: "OpenAI", url: "https://api.openai.com/v1", api: "openai" },
  { name: "Anthropic", url: "https://api.anthropic.com/v1", api: "anthropic" },
  { name: "Gemini", url: "https://generativelanguage.googleapis.com/v1beta", api: "gemini" },
];

export function anthropicPathOf({ origin }: URL): string | undefined {
  return HOSTED_ENDPOINTS.find(({ url }) => url.startsWith(`${origin}/`))?.anthropicPath;
}

/** Why a typed text is no endpoint. An endpoint is shown and remembered, so it may hold no key. */
export function faultOfEndpoint(typed: string): string | undefined {
  if (!/^https?:\/\/\S+$/i.test(typed) || !URL.canParse(typed)) {
    return "Type a URL that starts with http:// or https://.";
  }
  const { username, password, search, hash } = new URL(typed);
  return username || password || search || hash
    ? "Leave out the user name, password and query. A key is given apart from the URL."
    : undefined;
}
