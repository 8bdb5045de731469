import type { Conversation, Step } from "../steps/stepIndex";

export const CAUSES = [
  "malformed",
  "tool-failed",
  "loop",
  "never-recovered",
  "aborted",
  "cut-off",
  "prompt-cut",
  "provider-error",
] as const;

export type Cause = (typeof CAUSES)[number];

/** One time that something went wrong in a conversation. */
export interface Occurrence {
  cause: Cause;
  tool?: string;
  /** The same for occurrences of one kind. */
  message: string;
  /** Those that show it. */
  steps: [Step, ...Step[]];
  /** Only the result's text shows the failure. */
  isInferred?: boolean;
  /** The model's next try worked. */
  isRecovered?: boolean;
  /** The replies that it cost, where that is known. */
  cost?: Step[];
  /** The user's own doing, which costs the model nothing. */
  isUsers?: boolean;
}

/** Where the conversation is not over, its last turn may yet be put right. */
export type Finder = (conversation: Conversation, isOver: boolean) => Occurrence[];
