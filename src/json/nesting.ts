import { stringEnd } from "../core/json";
import { isCloser, isOpener, QUOTE } from "../core/jsonText";

const MAX_NESTING = 512;

export const TOO_DEEP = `it is nested deeper than the limit of ${MAX_NESTING} levels`;

/** Parsers recurse or allocate for each level, so this comes before any of them. */
export function nestsTooDeep(text: string): boolean {
  if (text.length <= MAX_NESTING) return false;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      at = stringEnd(text, at);
    } else if (code === SLASH) {
      at = commentEnd(text, at);
    } else if (isOpener(code)) {
      if (++depth > MAX_NESTING) return true;
    } else if (isCloser(code) && depth > 0) {
      depth--;
    }
  }
  return false;
}

const SLASH = 0x2f;

function commentEnd(text: string, slash: number): number {
  const closer = text[slash + 1] === "/" ? "\n" : text[slash + 1] === "*" ? "*/" : undefined;
  if (closer === undefined) return slash;
  const end = text.indexOf(closer, slash + 2);
  return end < 0 ? text.length : end + closer.length - 1;
}
