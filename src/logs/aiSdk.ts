import type { JsonObject } from "../core/json";
import { isObject } from "../core/json";
import type { Format, Match } from "../formats/format";
import { callAt, OPAQUE } from "../formats/format";

export const aiSdkLog: Format = {
  detect: /"tool-call"/,
  unwrap: {
    // A response is kept twice: as the provider's body, and as messages of the SDK's own.
    messages: (value, { body }, inResponse) => (inResponse && isObject(body) ? undefined : value),
  },
  read: [
    { on: ["type=tool-call"], read: readAiSdkCall },
    { on: ["type=tool-result", "type=tool-error"], read: () => OPAQUE },
  ],
};

export function readAiSdkCall(part: JsonObject): Match | undefined {
  if (part.providerExecuted === true) return OPAQUE;
  // Before version 5, `input` was `args`.
  const key = "args" in part ? "args" : "input";
  return callAt(part.toolCallId, part, ["toolName"], [key]);
}
