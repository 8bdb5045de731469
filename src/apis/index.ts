import { anthropicApi } from "./anthropic/api";
import type { Api } from "./api";
import { chatApi } from "./chat/api";
import { responsesApi } from "./responses/api";

/** The APIs that the proxy and `replay` speak. */
export const APIS: readonly Api[] = [chatApi, responsesApi, anthropicApi];

export function apiFor(method: string | undefined, url: string): Api | undefined {
  const path = url.replace(/\/?(?:[?#].*)?$/s, "");
  return method === "POST" ? APIS.find((api) => path.endsWith(api.path)) : undefined;
}
