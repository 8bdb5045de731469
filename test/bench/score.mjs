// Scores each profile and two peers on the faults of test/cases/field.jsonl.
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import Ajv2020 from "ajv/dist/2020.js";
import { jsonrepair } from "jsonrepair";
import { prepareToolInput } from "toolmend";

const faults = readFileSync(new URL("../cases/field.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

/** Each layer returns the input that the tool would get, or undefined for a refusal. */
const withAjv = (coerceTypes, mend) => (tool, text) => {
  try {
    const input = JSON.parse(mend(text || "{}"));
    return new Ajv2020({ strict: false, coerceTypes }).validate(tool.inputSchema, input)
      ? input
      : undefined;
  } catch {
    return undefined;
  }
};
const layers = {
  "Toolmend, standard": (tool, text) => prepareToolInput(tool, text).input,
  "Toolmend, extended": (tool, text) => prepareToolInput(tool, text, { profile: "extended" }).input,
  'ajv, coerceTypes: "array"': withAjv("array", String),
  "jsonrepair, then ajv": withAjv(false, jsonrepair),
  "jsonrepair, then coerceTypes": withAjv("array", jsonrepair),
};

const valid = faults.filter((fault) => fault.valid);
const repairable = faults.filter((fault) => !fault.valid && fault.intent !== null);
const broken = faults.filter((fault) => !fault.valid);

console.table(
  Object.fromEntries(
    Object.entries(layers).map(([name, layer]) => {
      const runs = (fault) => layer(fault.tool, fault.arguments);
      const asMeant = (fault) => isDeepStrictEqual(runs(fault), fault.intent);
      const score = {
        [`rescued, of ${repairable.length}`]: repairable.filter(asMeant).length,
        [`ran wrong, of ${broken.length}`]: broken.filter(
          (fault) => runs(fault) !== undefined && !asMeant(fault),
        ).length,
        [`valid but changed, of ${valid.length}`]: valid.filter((fault) => !asMeant(fault)).length,
      };
      return [name, score];
    }),
  ),
);
