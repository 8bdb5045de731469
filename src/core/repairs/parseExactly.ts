import { isUnsafeNumber, parseJson, stringEnd } from "../json";

const MAY_ROUND = /\d(?:[\d.]{15}|[eE])/;
const NUMBER = /\d[\d.]*(?:[eE][+-]?\d+)?/y;

/** `parseJson` for a repair, which must lose no digit: undefined too if a number would be rounded. */
export function parseExactly(text: string): unknown {
  const value = parseJson(text);
  return value !== undefined && MAY_ROUND.test(text) && roundedIn(text).size > 0
    ? undefined
    : value;
}

/** Whether parsing has changed a number past 2^53. */
export type IsRounded = (value: number) => boolean;

/** For input that was parsed from `text`. */
export function roundedFrom(text: string): IsRounded {
  let rounded: Set<number> | undefined;
  return (value) => {
    rounded ??= roundedIn(text);
    return rounded.has(Math.abs(value));
  };
}

/** For input whose text is lost. Only what nobody writes in full, such as 6.02e23, is surely whole. */
export const mayBeRounded: IsRounded = (value) =>
  isUnsafeNumber(value) &&
  !(Number.isFinite(value) && Math.abs(value) >= 1e21 && Number(value.toPrecision(12)) === value);

/** What the numbers that lose a digit in parsing become, without their signs. */
function roundedIn(text: string): Set<number> {
  const rounded = new Set<number>();
  for (let at = 0; at < text.length; at++) {
    if (text[at] === '"') {
      at = stringEnd(text, at);
      continue;
    }
    NUMBER.lastIndex = at;
    const written = NUMBER.exec(text)?.[0];
    if (written === undefined) continue;
    const value = Number(written);
    if (digitsOf(written) !== digitsOf(value.toExponential())) rounded.add(value);
    at += written.length - 1;
  }
  return rounded;
}

/** Without the point, the exponent, and the zeros at either end. */
function digitsOf(number: string): string {
  const [digits = ""] = number.replace(".", "").split(/e/i);
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return digits.slice(0, end).replace(/^0+/, "");
}
