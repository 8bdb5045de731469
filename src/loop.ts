export * from "./live/index";
export type { FetchOptions, ToolmendFetch } from "./proxy/fetch";
export { createFetch } from "./proxy/fetch";
