import { listOf, valueAt } from "../../core/json";
import { roleOf } from "../../formats/messages";
import { type StoredHistory, WHOLE_ITEMS } from "../storedHistory";
import { isCall } from "./write";

export const responsesHistory: StoredHistory = {
  ...WHOLE_ITEMS,
  keys: { callId: "call_id", resultId: "call_id", output: "output", arguments: "arguments" },
  textType: "input_text",
  hasTextArguments: true,
  isReplyOnePart: false,
  allowsGaps: true,
  // OpenAI's error: "Expected a string with maximum length 64".
  maxIdLength: 64,
  keptByServer({ previous_response_id: previous, conversation, input }) {
    const refers = listOf(input).some((item) => valueAt(item, ["type"]) === "item_reference");
    return refers ? ["calls", "results"] : previous || conversation ? ["calls"] : [];
  },
  split: (history) =>
    history.map((value, index) => {
      const type = String(value.type);
      const isResult = /^(function|custom_tool)_call_output$/.test(type);
      // Codex answers a `local_shell_call` with a function's output.
      const makesCall = (type === "local_shell_call" && value.call_id) || isCall(value);
      const fields = type === "function_call" ? value : undefined;
      const role = isResult ? "result" : (roleOf(value) ?? "user");
      return {
        role: role === "tool" ? "user" : role,
        value,
        at: [index],
        calls: makesCall ? [{ at: [index], block: value, fields }] : [],
      };
    }),
  failure: (call, output) =>
    isCall(call) ? { type: `${call.type}_output`, call_id: call.call_id, output } : undefined,
};
