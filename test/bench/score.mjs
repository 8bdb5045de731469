// Scores each profile and its peers on the sets of faults in test/cases.
import { readFileSync } from "node:fs";
import Ajv2020 from "ajv/dist/2020.js";
import { jsonrepair } from "jsonrepair";
import { aiSdkToolParser } from "./peers/aiSdkToolParser.mjs";
import { forge } from "./peers/forge.mjs";
import { asReplyCase, gradeOf } from "./peers/replies.mjs";
import { toolmend } from "./peers/toolmend.mjs";

const casesIn = (file) =>
  readFileSync(new URL(`../cases/${file}`, import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** These see a call's arguments alone. */
const withAjv = (coerceTypes, mend) => (cases) =>
  cases.map(({ tools: [tool], reply }) => {
    try {
      const input = JSON.parse(
        mend(reply.choices[0].message.tool_calls[0].function.arguments || "{}"),
      );
      const fits = new Ajv2020({ strict: false, logger: false, coerceTypes }).validate(
        tool.inputSchema,
        input,
      );
      return fits ? { is: "calls", calls: [{ name: tool.name, input }] } : { is: "refusal" };
    } catch {
      return { is: "refusal" };
    }
  });

const PROFILES = Object.fromEntries(
  ["default", "standard"].map((profile) => [`Toolmend, ${profile}`, toolmend({ profile })]),
);
const WHOLE_REPLY_PEERS = {
  "@ai-sdk-tool/parser, then ajv": aiSdkToolParser,
  "forge, then ajv": forge,
};

async function score(title, cases, layers, columns) {
  const rows = {};
  for (const [name, layer] of Object.entries(layers)) {
    const replies = cases.map(asReplyCase);
    const grades = (await layer(replies)).map((result, at) => gradeOf(replies[at], result));
    rows[name] = Object.fromEntries(
      columns.map(([heading, isAmong, ...counted]) => {
        const among = grades.filter((_grade, at) => isAmong(cases[at]));
        return [
          `${heading}, of ${among.length}`,
          among.filter((grade) => counted.includes(grade)).length,
        ];
      }),
    );
  }
  console.log(title);
  console.table(rows);
}

for (const file of ["field.jsonl", "arguments.jsonl", "defaults.jsonl"]) {
  await score(
    file,
    casesIn(file),
    {
      ...PROFILES,
      'ajv, coerceTypes: "array"': withAjv("array", String),
      "jsonrepair, then ajv": withAjv(false, jsonrepair),
      "jsonrepair, then coerceTypes": withAjv("array", jsonrepair),
      ...WHOLE_REPLY_PEERS,
    },
    [
      ["rescued", ({ valid, intent }) => !valid && intent, "right"],
      // What fits the schema runs through every layer, and is owed an advisory.
      ["ran wrong", ({ valid, passesSchema }) => !valid && !passesSchema, "wrong"],
      ["valid but changed", ({ valid }) => valid, "wrong", "refused", "lost"],
    ],
  );
}

await score(
  "replies.jsonl",
  casesIn("replies.jsonl"),
  {
    ...PROFILES,
    "Toolmend, trailing": toolmend({ textCalls: "trailing" }),
    ...WHOLE_REPLY_PEERS,
  },
  [
    ["rescued", ({ intended }) => intended, "right"],
    ["ran wrong", () => true, "wrong"],
    ["lost in silence", ({ intended }) => intended, "lost"],
  ],
);
