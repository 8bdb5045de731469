export type JsonObject = Record<string, unknown>;

export type Key = string | number;
export type Path = readonly Key[];

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isEmptyObject(value: unknown): boolean {
  return isObject(value) && Object.keys(value).length === 0;
}

export function isBlank(value: unknown): boolean {
  return typeof value === "string" && value.trim() === "";
}

/** Past 2^53, a double cannot hold every integer. */
export function isUnsafeNumber(value: unknown): value is number {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Inherited names such as `constructor` are not fields. */
export function own(object: JsonObject, name: string): unknown {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const key of path) {
    if (typeof key === "number") {
      value = Array.isArray(value) ? value[key] : undefined;
    } else {
      value = isObject(value) ? own(value, key) : undefined;
    }
  }
  return value;
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Key order does not count. Iterative, since both values may be nested as deep as a model likes. */
export function equalJson(first: unknown, second: unknown): boolean {
  const pending = [first, second];
  while (pending.length > 0) {
    const a = pending.pop();
    const b = pending.pop();
    if (a === b) continue;
    if (Array.isArray(a)) {
      if (!Array.isArray(b) || a.length !== b.length) return false;
      for (let index = 0; index < a.length; index++) pending.push(a[index], b[index]);
    } else {
      if (!isObject(a) || !isObject(b)) return false;
      const keys = Object.keys(a);
      if (keys.length !== Object.keys(b).length) return false;
      for (const key of keys) {
        if (!Object.hasOwn(b, key)) return false;
        pending.push(a[key], b[key]);
      }
    }
  }
  return true;
}

/** The offset of the quote that closes the string opened at `open`, or the text's length. */
export function stringEnd(text: string, open: number): number {
  for (let quote = text.indexOf('"', open + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) return quote;
  }
  return text.length;
}

const BACKSLASH = 0x5c;

/** The first `limit` code points, ending in `…` if there were more. */
export function cut(text: string, limit: number): string {
  if (text.length <= limit) return text;
  let end = 0;
  for (let count = 0; count < limit && end < text.length; count++) {
    end += (text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1;
  }
  return end < text.length ? `${text.slice(0, end)}…` : text;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** `JSON.stringify` recurses, and a model may nest a field that no schema follows without end. */
export function isShallow(value: unknown, levels = 256): boolean {
  if (typeof value !== "object" || value === null) return true;
  if (levels === 0) return false;
  for (const child of Array.isArray(value) ? value : Object.values(value)) {
    if (!isShallow(child, levels - 1)) return false;
  }
  return true;
}

/** Whether writing the value as JSON surely gives what was sent: it is not too deep, and no number is rounded. */
export function isWritable(value: unknown): boolean {
  const isExact = (part: unknown): boolean =>
    typeof part === "object" && part !== null
      ? Object.values(part).every(isExact)
      : !isUnsafeNumber(part);
  return isShallow(value) && isExact(value);
}

export function isTextList(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}

export function nonEmpty(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** Undefined for a value that JSON cannot hold: one that is cyclic, or too deep to write. */
export function writeJson(
  value: unknown,
  replacer?: (key: string, value: unknown) => unknown,
): string | undefined {
  try {
    return JSON.stringify(value, replacer);
  } catch {
    return undefined;
  }
}
