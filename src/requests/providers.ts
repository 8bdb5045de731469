/** The providers whose rules for a request are known. */
export const PROVIDERS = [
  "openai",
  "anthropic",
  "gemini",
  "mistral",
  "moonshot",
  "llama.cpp",
  "ollama",
] as const;

export type ProviderName = (typeof PROVIDERS)[number];

interface ProviderSigns {
  title: string;
  /** Its host, or what a run calls it. */
  host?: RegExp;
  model?: RegExp;
  /** Words of its errors, which a gateway passes on. */
  error?: RegExp;
}

// llama.cpp has no host of its own. Gemini's host serves schemas of two kinds, and only one has limits.
const SIGNS: Record<ProviderName, ProviderSigns> = {
  openai: {
    title: "OpenAI",
    host: /^(api\.openai\.com|openai|.+\.openai\.azure\.com)$/i,
    model: /(^|\/)(gpt-\d|o\d)/i,
    error: /invalid schema for function/i,
  },
  anthropic: { title: "Anthropic", host: /^(api\.anthropic\.com|anthropic)$/i, model: /claude/i },
  gemini: { title: "Gemini", model: /gemini/i, error: /function_declarations/ },
  mistral: { title: "Mistral", host: /^(\w+\.mistral\.ai|mistral)$/i, model: /(s|x)tral\b/i },
  moonshot: {
    title: "Moonshot",
    host: /^(api\.(moonshot|kimi)\.\w+|moonshot ?(ai)?)$/i,
    model: /kimi|moonshot/i,
    error: /moonshot/i,
  },
  "llama.cpp": { title: "llama.cpp", error: /schema conversion|grammar/i },
  ollama: { title: "Ollama", host: /:11434$|^ollama(\.com)?$/i, error: /Go struct field/ },
};

export const PROVIDER_RULE = `must be among ${PROVIDERS.join(", ")}`;

export function isProviderName(name: unknown): name is ProviderName {
  return PROVIDERS.some((known) => known === name);
}

/** A model's name is only a hint, since others may serve that model. */
export function providersBy(
  clues: Partial<Record<"host" | "model" | "error", string>>,
): ProviderName[] {
  return PROVIDERS.filter((name) =>
    (["host", "model", "error"] as const).some((kind) =>
      SIGNS[name][kind]?.test(clues[kind] ?? ""),
    ),
  );
}

/** `OpenAI and Gemini reject` */
export function whoRejects(providers: readonly ProviderName[]): string {
  const titles = new Intl.ListFormat("en-GB").format(providers.map((name) => SIGNS[name].title));
  return `${titles} ${providers.length === 1 ? "rejects" : "reject"}`;
}
