import { anthropicApi } from "./anthropic/api";
import type { Api } from "./api";
import { chatApi } from "./chat/api";
import { pathOf } from "./request";
import { responsesApi } from "./responses/api";

/** The APIs that the proxy and `replay` speak. */
export const APIS: readonly Api[] = [chatApi, responsesApi, anthropicApi];

export function apiFor(method: string | undefined, url: string): Api | undefined {
  return method === "POST" ? APIS.find((api) => api.path.test(pathOf(url))) : undefined;
}
