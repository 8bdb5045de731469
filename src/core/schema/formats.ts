/** What a string of one `format` looks like, and how to say that to a model. */
interface StringFormat {
  test(text: string): boolean;
  words: string;
}

const DATE: StringFormat["test"] = (text) => {
  const [, year = Number.NaN, month = 0, day = 0] =
    /^(\d{4})-(\d\d)-(\d\d)(?:$|[Tt_\s]\d)/.exec(text)?.map(Number) ?? [];
  return new Date(Date.UTC(2000 + (year % 400), month - 1, day)).getUTCMonth() === month - 1;
};

const matching =
  (pattern: RegExp): StringFormat["test"] =>
  (text) =>
    pattern.test(text);

/**
 * Tools read a format more freely than its RFC does: pydantic takes a date for a date-time, and zod
 * a URL with a space. So each test fails only what no such reader takes, and other formats pass.
 */
export const FORMATS: ReadonlyMap<unknown, StringFormat> = new Map([
  ["date", { test: DATE, words: "a date, as YYYY-MM-DD" }],
  ["date-time", { test: DATE, words: "a date and a time, as YYYY-MM-DDThh:mm:ssZ" }],
  ["time", { test: matching(/^\d\d:\d\d/), words: "a time, as hh:mm:ss" }],
  ["duration", { test: matching(/\d/), words: "a duration in ISO 8601, such as PT5M" }],
  ["email", { test: matching(/.@./), words: "an email address" }],
  ["uri", { test: matching(/^\s*[a-z][a-z\d+.-]*:/i), words: "a URI with its scheme" }],
  ["uuid", { test: matching(/^(?:urn:uuid:|\{)?(?:[\da-f]-?){32}\}?$/i), words: "a UUID" }],
  ["ipv4", { test: matching(/^\d{1,3}(?:\.\d{1,3}){3}/), words: "an IPv4 address" }],
  ["ipv6", { test: matching(/^[\da-f]{0,4}:[\da-f]{0,4}:/i), words: "an IPv6 address" }],
]);
