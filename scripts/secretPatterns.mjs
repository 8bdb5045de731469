// Copies the credential patterns of OpenRedaction that secretlint has no rule for. The package
// itself is not bundled, since it loads 600 patterns and looks for optional native modules.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { allPatterns } from "@openredaction/core";

const TOKENS = [
  "AZURE_STORAGE_KEY",
  "BEARER_TOKEN",
  "GOOGLE_API_KEY",
  "PYPI_TOKEN",
  "URL_WITH_AUTH",
];
/** These go by the name before a value, which may end a longer name such as `DEEPSEEK_API_KEY`. */
const NAMED = ["GENERIC_API_KEY", "GENERIC_SECRET", "OAUTH_CLIENT_SECRET", "OAUTH_TOKEN"];

export function secretPatterns() {
  const copy = (type, start) => {
    const { source, flags } = allPatterns.find((pattern) => pattern.type === type).regex;
    // White space alone does not make the next word a value, as in `get_secret model=glm-4.6`.
    const adapted = source
      .replace(/^\\b/, start)
      .replace(/\[:=?\\s=?\]\+/, "\\s*(?::=|=>|[:=])\\s*");
    return { type, source: adapted, flags };
  };
  // Unbounded, each `redis://a:` of many would be read to the text's end.
  const database = copy("DATABASE_CONNECTION", "");
  return [
    ...TOKENS.map((type) => copy(type, "\\b")),
    ...NAMED.map((type) => copy(type, "")),
    { ...database, source: database.source.replaceAll("]+", "]{1,256}") },
    // From every word boundary, `eyJ-eyJ-…` would take quadratic time.
    copy("JWT_TOKEN", "(?<![\\w-])"),
  ];
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeFileSync(
    new URL("../src/runs/secrets/openRedaction.json", import.meta.url),
    `${JSON.stringify(secretPatterns(), null, 2)}\n`,
  );
}
