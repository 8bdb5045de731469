import type { Finder } from "./occurrence";

/** Requests whose model was shown only a part of the prompt. */
export const cutPrompts: Finder = ({ steps }) =>
  steps
    .filter(({ type }) => type === "truncation")
    .map((step) => {
      const size = step.contextSize?.toLocaleString("en");
      const message = `the server cut the prompt to fit ${size ? `${size} tokens` : "its context"}`;
      return { cause: "prompt-cut", message, steps: [step] };
    });
