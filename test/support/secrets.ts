import { createHash, generateKeyPairSync } from "node:crypto";

// Each is put together at run time, so that no scanner finds one in the repository.

const noise = (length, seed, letters = /[^a-zA-Z\d]/g) =>
  `K7${createHash("shake256", { outputLength: 400 }).update(seed).digest("base64").replace(letters, "")}`.slice(
    0,
    length,
  );

const token = (...parts) => ({ text: parts.join(""), secret: parts.at(-1) });
const between = (before, secret, after = "") => ({ text: before + secret + after, secret });

const key = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({
  type: "pkcs8",
  format: "pem",
});

/** `secret` is the part of `text` that must not be written. */
export const SECRETS = {
  github: token("gh", "p_", noise(36, "github")),
  anthropic: token("sk-", "ant-api03-", `${noise(93, "anthropic")}AA`),
  google: token("AI", "za", noise(35, "google")),
  awsId: token("AK", "IA", noise(16, "id", /[^A-Z\d]/g)),
  aws: between("aws_secret_access_key = ", `${noise(19, "aws")}+/${noise(19, "more")}`),
  database: between("postgres://app:", noise(9, "database"), "@db.internal/main?ssl=true"),
  redis: between("redis://default:", `${noise(5, "redis")}%21${noise(5, "r")}`, "@cache:6379"),
  basicAuth: between("https://deploy:", noise(9, "basic"), "@git.internal.example/repo.git"),
  bearer: between('curl -H "Authorization: Bearer ', `sk-or-v1-${noise(64, "bearer")}`, '"'),
  jwt: token("ey", `J${noise(17, "a")}.ey`, `J${noise(30, "b")}.${noise(43, "c")}`),
  variable: between("DEEPSEEK_API_KEY=", `sk-${noise(32, "variable")}`),
  password: between('{"password": "', noise(10, "password"), '"}'),
  privateKey: { text: key, secret: key.split("\n").slice(2, -2).join("\n") },
  cutOffKey: { text: key.slice(0, 400), secret: key.slice(100, 400) },
};

export const TOKEN = SECRETS.github.text;
export const MASKED_TOKEN = "x".repeat(TOKEN.length);

/** The stretches of six characters of a secret that `text` still holds. */
export const leaksOf = (text, { secret }) =>
  Array.from({ length: secret.length - 5 }, (_, at) => secret.slice(at, at + 6)).filter((part) =>
    text.includes(part),
  );
