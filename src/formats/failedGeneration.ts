import { isObject, type JsonObject, nonEmpty, parseJson } from "../core/json";
import { spanOf, spansInside, valueEnd } from "../core/jsonText";
import { call, type Format, type Match, type ReadCall } from "./format";

/** The errors of servers that could not read their model's call. A group holds all that the model wrote. */
const UNREAD_CALLS = [
  // llama.cpp, common/chat.cpp. From a later position, what came before is lost. "Failed to parse tool
  // call arguments" is about the request's history.
  /^Failed to parse input at pos (?:0: (.*))?/s,
  /^The model produced output that does not match the expected /,
  // Ollama, harmony/harmonyparser.go. It quotes the arguments without the tool's name.
  /^error parsing tool call\b/,
];

/** An error that stands for a reply. Groq's has the model's text, which may be empty, or prose. */
export const failedGenerationFormat: Format = {
  detect:
    /"failed_generation"|Failed to parse input at pos|The model produced output that|error parsing tool call/,
  read: [
    {
      on: ["failed_generation"],
      // With that code, it was an answer in JSON mode.
      read: ({ failed_generation: text, code }) =>
        typeof text === "string" && code !== "json_validate_failed"
          ? readGeneration(text)
          : undefined,
    },
    { on: ["error"], read: readError },
  ],
};

function readError({ error }: JsonObject): Match | undefined {
  const words = nonEmpty(isObject(error) ? error.message : error) ?? "";
  const found = UNREAD_CALLS.map((pattern) => pattern.exec(words)).find(Boolean);
  return found ? readGeneration(found[1] ?? "") : undefined;
}

/** JSON and Llama's tag are read here. Other templates need the tools, as any reply's text does. */
function readGeneration(answer: string): Match {
  const parts = answer
    .split(/<\/?tool_call>|(?=<function=)/)
    .map((part) => part.trim())
    .filter(Boolean);
  const calls = parts.flatMap(readCalls);
  // After a broken call, the next tag may stand inside one of its strings.
  const isSure = (read: ReadCall | undefined): read is ReadCall =>
    read !== undefined && (parts.length === 1 || parseJson(String(read.arguments)) !== undefined);
  if (calls.length > 0 && calls.every(isSure)) return { is: "calls", calls };
  return {
    is: "text",
    text: { answer, reasoning: "", hasCalls: false, ending: "finished", isRejected: true },
  };
}

/** Undefined stands for a part that is no call. */
function readCalls(text: string): (ReadCall | undefined)[] {
  const read = (name: unknown, sent: unknown): ReadCall | undefined => {
    const match = sent === undefined ? undefined : call(undefined, name, { arguments: sent });
    return match?.is === "call" ? match.call : undefined;
  };
  const parsed = parseJson(text);
  if (Array.isArray(parsed))
    return Array.from(spansInside(text, 0)).flatMap((span) => readCalls(text.slice(...span)));
  if (isObject(parsed)) {
    const key = "arguments" in parsed ? "arguments" : "parameters";
    // Any other key may be an argument that would be lost.
    if (Object.keys(parsed).some((other) => !["name", key, "id", "type"].includes(other)))
      return [undefined];
    // As it was written, since parsing rounds a long number.
    return [
      read(parsed.name, isObject(parsed[key]) ? text.slice(...spanOf(text, [key])) : parsed[key]),
    ];
  }
  // The opening tag may be lost, if the closing one is there.
  const tagged =
    /^(?:<function=|(?=.*<\/function>$))([\w.-]+)[>= ]?\s*(\{.*?)>?(?:<\/function>)?$/s.exec(text);
  // The last brace closes the call, not its arguments.
  const named =
    /^\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"\s*:\s*(\{.*?)\}?$/s.exec(text);
  const [, name, sent] = tagged ?? named ?? [];
  // So too any that follows arguments that are whole.
  if (sent && valueEnd(sent, 0) < sent.trimEnd().length) return [undefined];
  return [read(name, sent)];
}
