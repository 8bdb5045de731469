import { anthropicApi } from "./anthropic/api";
import type { Api } from "./api";
import { chatApi } from "./chat/api";
import { geminiApi } from "./gemini/api";
import { ollamaApi } from "./ollama/api";
import { pathOf } from "./request";
import { responsesApi } from "./responses/api";

/** The APIs that the proxy and `replay` speak. A logged request is of the first that it fits. */
export const APIS: readonly Api[] = [ollamaApi, chatApi, responsesApi, anthropicApi, geminiApi];

export function apiFor(method: string | undefined, url: string): Api | undefined {
  return method === "POST" ? APIS.find((api) => api.path.test(pathOf(url))) : undefined;
}
