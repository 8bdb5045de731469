import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import patterns from "./openRedaction.json";

export type SecretSpan = readonly [start: number, end: number];

/** Where `text` holds a secret, by the rules of secretlint and OpenRedaction. Spans may overlap. */
export function findSecrets(text: string): SecretSpan[] {
  return [...bySecretlint(text), ...byOpenRedaction(text), ...unfinishedKeys(text)].filter(
    ([start, end]) => !IS_SYNTAX.test(text.slice(start, end)),
  );
}

/** What follows `"secret":` in JSON need not be a string, and must then stay as it is. */
const IS_SYNTAX = /^(?:[[\]{},:]|(?:true|false|null|-?\d[\d.eE+-]*)(?:[,\]}]|$))/;

interface SecretlintReport {
  message: { id: string; found: unknown };
  range: SecretSpan;
}

type RuleContext = Parameters<(typeof rules)[number]["create"]>[0];

const reports: SecretlintReport[] = [];

/** secretlint's own runner is asynchronous and its rules are not, so they get the little that they use of it. */
const context = {
  createTranslator:
    () =>
    (id: string, data: object = {}) => ({ id, found: Object.values(data)[0] }),
  report: (report: SecretlintReport) => reports.push(report),
} as unknown as RuleContext;

const handlers = rules
  // A `secretlint-disable` in what a model wrote switches nothing off.
  .filter(({ meta }) => !meta.id.endsWith("filter-comments"))
  .map((rule) => rule.create(context, { enableIDScanRule: true }));

type SecretlintSource = Parameters<NonNullable<(typeof handlers)[number]["file"]>>[0];

function bySecretlint(content: string): SecretSpan[] {
  reports.length = 0;
  for (const handler of handlers)
    void handler.file?.({ content, filePath: "call" } as SecretlintSource);
  return reports.splice(0).flatMap(({ message: { id, found }, range: [from] }): SecretSpan[] => {
    if (id === "AWSAccountID" || typeof found !== "string") return [];
    // A rule's range may begin at the name before the secret.
    const at = content.indexOf(found, from);
    if (at < 0) return [];
    return [secretPartOf(found, at)];
  });
}

/** The rule knows a private key by its last line, which one in a cut-off call lacks. */
function unfinishedKeys(text: string): SecretSpan[] {
  return [...text.matchAll(/-----BEGIN[ A-Z]{1,30}-----[\w+/=\s]{1,10000}/g)].flatMap(
    ({ 0: key, index }) =>
      bySecretlint(`${key}-----END PRIVATE KEY-----`).map(
        ([start, end]): SecretSpan => [index + start, index + Math.min(end, key.length)],
      ),
  );
}

/** Of an address it is the password, and of a key what lies between its first line and its last. */
function secretPartOf(found: string, at: number): SecretSpan {
  const part = /^[\w:+]+:\/\/[^:/]+:([^@]+)@|^-----BEGIN[^-]*-----([^-]+)/d.exec(found)?.indices;
  const [start, end] = part?.[1] ?? part?.[2] ?? [0, found.length];
  return [at + start, at + end];
}

const PATTERNS = patterns.map(({ source, flags }) => new RegExp(source, `${flags}d`));

function byOpenRedaction(text: string): SecretSpan[] {
  return PATTERNS.flatMap((pattern) => [...text.matchAll(pattern)])
    .map(({ 0: found, index, indices }) => indices?.[1] ?? secretPartOf(found, index))
    .filter((span) => mayBeSecret(text, span));
}

/**
 * With no digit it is far more often a word or code, as in `password: getPassword()`, unless it is
 * long and a whole string. Quotes have become line ends here.
 */
function mayBeSecret(text: string, [start, end]: SecretSpan): boolean {
  const withEdges = text.slice(start - 1, end + 1);
  return /\d/.test(text.slice(start, end)) || /^[\n'][\w-]{16,}[\n']$/.test(withEdges);
}
