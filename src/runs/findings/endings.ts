import type { CutOff } from "../../core/types";
import type { Step } from "../steps/stepIndex";
import type { Finder, Occurrence } from "./occurrence";

/** Any other ending leaves a call that is simply malformed. */
export const CUT_OFF_CAUSES: Partial<Record<CutOff, Pick<Occurrence, "cause" | "message">>> = {
  "token-limit": { cause: "cut-off", message: "the token limit ended the reply" },
  "context-window": { cause: "cut-off", message: "the context window was full" },
  "content-filter": { cause: "provider-error", message: "the reply was declined or filtered" },
  "provider-error": { cause: "provider-error", message: "the reply ended in an error" },
  interrupted: { cause: "aborted", message: "the user or a dropped connection ended the turn" },
};

/** Turns that did not end as the model meant: aborted, cut off, or met by an error. */
export const endings: Finder = ({ steps, replies }) => {
  const found: Occurrence[] = [];
  /** What the current reply's stop reason says. An error that follows it says more. */
  let stated: Occurrence | undefined;
  for (const step of steps) {
    const { type, cutOff, tool, history } = step;
    if (history) continue;
    const ending = cutOff && CUT_OFF_CAUSES[cutOff];
    if (type === "error" || type === "aborted") {
      if (stated && stated.cause !== "cut-off") found.pop();
      found.push(type === "error" ? errorOf(step, replies) : abortOf(step));
    }
    if (type !== "call" && type !== "result") stated = undefined;
    if (!ending) continue;
    if (!stated) {
      stated = { ...ending, steps: [step], isUsers: ending.cause === "aborted" };
      if (ending.cause === "cut-off" && step.reply) stated.cost = [step.reply];
      found.push(stated);
    }
    // The call that it ended in shows it best.
    if (type === "call") stated.steps = [step];
    if (type === "call" && ending.cause === "cut-off") stated.tool = tool;
  }
  return found;
};

function abortOf(step: Step): Occurrence {
  const message = CUT_OFF_CAUSES.interrupted?.message ?? "";
  return { cause: "aborted", message, steps: [step], isUsers: true };
}

function errorOf(step: Step, replies: readonly Step[]): Occurrence {
  const { status, summary, turn } = step;
  const message = [status && `status ${status}`, summary].filter(Boolean).join(": ") || "an error";
  return { cause: "provider-error", message, steps: [step], isRecovered: replies.length > turn };
}
