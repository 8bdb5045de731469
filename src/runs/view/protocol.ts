// What the page of a conversation and its host say to each other. The page imports only these types.

export interface RowInfo {
  step: number;
  isFailure?: boolean;
  tool?: string;
  /** Changes whenever its HTML does. */
  version: string;
}

export interface View {
  /** Changes with the conversation, and when its file is replaced. */
  key: string;
  /** HTML. */
  head: string;
  strip: string;
  rows: RowInfo[];
  /** The step to go to. */
  focus?: number;
}

/** What a saved page holds in place of a host. */
export interface SavedView {
  view: View;
  html: Record<number, string>;
}

export type StepAction = { is: "test" | "fixture" | "schema" | "source"; step: number };

export type PageAction =
  | StepAction
  | { is: "pick-conversation" | "report" }
  | { is: "conversation"; id: number }
  | { is: "example"; by: 1 | -1 };

/** Each is answered with an `Answer` of the same `id`. */
export type PageQuestion = { is: "load"; steps: number[] } | { is: "search"; text: string };

export type PageAnswer = { html?: Record<number, string>; steps?: number[] };

export type FromPage = PageAction | { is: "ready" } | (PageQuestion & { id: number; key: string });

export type ToPage = { view: View } | { id: number; answer: PageAnswer };
