import { stringify } from "../../apis/rawJson";
import { addTo } from "../../core/collections";
import { isObject, type JsonObject } from "../../core/json";
import { maskSecrets } from "./mask";

/** One string of one event of a stream. */
interface StreamedString {
  holder: JsonObject;
  key: string;
}

/** A request and its response as a line of JSON, which says `masked` if they held a secret. */
export function maskedExchange(exchange: object): string {
  const text = stringify(exchange);
  const copy: JsonObject = JSON.parse(text);
  // A stream brings a secret a few characters at a time.
  const streams = new Map<string, StreamedString[]>();
  if (Array.isArray(copy.response)) collectPieces(copy.response, "", streams);
  const joined = [...streams.values()].map((pieces) =>
    pieces.map(({ holder, key }) => holder[key]).join(""),
  );
  // As one text, so that what is a secret in one part is masked where another quotes it.
  const whole = JSON.stringify([copy, joined]);
  const masked = maskSecrets(whole);
  if (masked === whole) return text;

  // Log probabilities spell out each token again.
  const [result, texts]: [JsonObject, string[]] = JSON.parse(masked, (key, value) =>
    key === "logprobs" && typeof value === "object" ? null : value,
  );
  const originals = [...streams.keys()];
  const targets = new Map<string, StreamedString[]>();
  if (Array.isArray(result.response)) collectPieces(result.response, "", targets);
  for (const [index, stream] of originals.entries()) {
    let from = 0;
    for (const { holder, key } of targets.get(stream) ?? []) {
      const to = from + String(holder[key]).length;
      holder[key] = texts[index]?.slice(from, to);
      from = to;
    }
  }
  return JSON.stringify({ masked: true, ...result });
}

/** Strings continue each other if they stand under the same keys, in the same call or block. */
function collectPieces(
  value: unknown,
  place: string,
  streams: Map<string, StreamedString[]>,
): void {
  if (Array.isArray(value)) for (const item of value) collectPieces(item, place, streams);
  if (!isObject(value)) return;
  const part = [value.index, value.output_index, value.content_index].filter(Number.isInteger);
  for (const [key, child] of Object.entries(value)) {
    const at = `${place}/${part}/${key}`;
    if (typeof child !== "string") collectPieces(child, at, streams);
    else if (STREAMED.test(key)) addTo(streams, at, { holder: value, key });
  }
}

const STREAMED =
  /^(arguments|partial_json|delta|input|content|text|thinking|refusal|reasoning\w*)$/;
