import { onTestFinished } from "vitest";
import { createFetch } from "../../src/loop";

/** `createFetch`, with its run closed before the test removes the folder. */
export function closingFetch(options) {
  const relayed = createFetch(options);
  onTestFinished(relayed.close);
  return relayed;
}
