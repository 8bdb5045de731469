import { isObject, type JsonObject, nonEmpty, writeJson } from "../core/json";

/** The text of a message or a result, in any API's form. An image or a sound is only named. */
export function contentText(content: unknown): string {
  if (typeof content === "string") return content;
  const parts = Array.isArray(content) ? content : [content];
  return parts.map(partText).filter(Boolean).join("\n");
}

/** A value that a tool returned, which is data and has no parts. */
export function valueText(value: unknown): string {
  return typeof value === "string" ? value : (writeJson(value ?? undefined) ?? "");
}

const MEDIA_TYPE = /^(?:input_)?(image|audio|video|file|document|media|blob)(?:[_-]\w+)?$/;
const MEDIA_KEY = /^(?:(image|audio|video|document)|inline_?data|file_?data)$/i;

function partText(part: unknown): string {
  if (!isObject(part)) return valueText(part);
  const text = part.text ?? (part.type === "text" ? part.content : undefined);
  if (typeof text === "string") return text;
  const media = mediaIn(part);
  if (media) return `[${media}]`;
  return "cachePoint" in part ? "" : valueText(part.json ?? part);
}

function mediaIn(part: JsonObject): string | undefined {
  const byType = MEDIA_TYPE.exec(nonEmpty(part.type) ?? "")?.[1];
  const key = Object.keys(part).find((name) => MEDIA_KEY.test(name) && isObject(part[name]));
  return byType ?? (key && (MEDIA_KEY.exec(key)?.[1] ?? "file"));
}
