import { isObject, listOf } from "../../core/json";
import { roleOf } from "../../formats/messages";
import { type StoredHistory, WHOLE_ITEMS } from "../storedHistory";

export const chatHistory: StoredHistory = {
  ...WHOLE_ITEMS,
  keys: { callId: "id", resultId: "tool_call_id", output: "content", arguments: "arguments" },
  textType: "text",
  hasTextArguments: true,
  isReplyOnePart: true,
  // OpenAI's error: "Expected a string with maximum length 40".
  maxIdLength: 40,
  split: (history) =>
    history.map((value, index) => {
      // A message of the older role "function" has no id, and answers no entry of `tool_calls`.
      const role = value.role === "tool" ? "result" : (roleOf(value) ?? "user");
      return {
        role: role === "tool" ? "user" : role,
        value,
        at: [index],
        calls: listOf(value.tool_calls).flatMap((block, at) => {
          if (!isObject(block)) return [];
          const fields = isObject(block.function) ? block.function : undefined;
          return { at: [index, "tool_calls", at], block, fields };
        }),
      };
    }),
  failure: ({ id }, content) => ({ role: "tool", tool_call_id: id, content }),
};
