import { type JsonObject, listOf, parseJson, valueAt } from "../../core/json";
import { contentText } from "../../formats/content";
import type { CutPrompt, Received } from "../api";
import type { ModelRequest } from "../request";

// Ollama drops the oldest messages of a prompt that does not fit, or else its start, and says nothing.

/** Context sizes are multiples of this, and a prompt seldom is. */
const ROUND = 256;
/** With the space after it. Counting words is slow, and a request this short has no more of them than tokens. */
const SHORT_WORD = 5;

/** Of a reply in Ollama's own API, or in its copy of Chat Completions. `get` asks the same server. */
export async function cutPromptOf(
  request: ModelRequest,
  { events }: Received,
  get: (url: string) => Promise<string>,
): Promise<CutPrompt | undefined> {
  const last = events.at(-1) ?? {};
  const isCopy = last.system_fingerprint === "fp_ollama";
  const read = Number(isCopy ? valueAt(last, ["usage", "prompt_tokens"]) : last.prompt_eval_count);
  if (!(read > 0)) return undefined;
  const words = request.length > read * SHORT_WORD ? countWords(request) : 0;
  const asked = Number(valueAt(request.offer, ["options", "num_ctx"])) || undefined;
  if (words <= read && read !== asked && read % ROUND !== 0) return undefined;
  const url = request.url.replace(/\/(api\/chat|v1\/chat\/completions)\/?(?=\?|$)/, "/api/ps");
  // The model's own limit may be less than what was asked for.
  const contextSize = sizeIn(await get(url).catch(() => ""), last) ?? asked;
  // A prompt far below the limit was shortened by the model's template.
  const wasCut = read === contextSize || (words > read && words * 4 > (contextSize ?? 0));
  return wasCut ? { read, atLeast: Math.max(words, read), contextSize } : undefined;
}

/** Each word is at least one token. Templates leave out earlier reasoning. */
function countWords({ history, body }: ModelRequest): number {
  const texts = [
    ...history.map((message) => contentText(valueAt(message, ["content"]))),
    ...listOf(body.tools).map((tool) => contentText(valueAt(tool, ["function", "description"]))),
  ];
  const wordsIn = (text: string): number =>
    text
      .split("</think>")
      .at(-1)
      ?.match(/[\p{L}\p{M}']+|\d+/gu)?.length ?? 0;
  return texts.reduce((sum, text) => sum + wordsIn(text), 0);
}

function sizeIn(running: string, { model }: JsonObject): number | undefined {
  const names: unknown[] = [model, `${model}:latest`];
  const own = listOf(valueAt(parseJson(running), ["models"])).find((loaded) =>
    names.includes(valueAt(loaded, ["name"])),
  );
  return Number(valueAt(own, ["context_length"])) || undefined;
}
