import { isObject, type JsonObject, type Path } from "../core/json";
import { type JudgedTool, judge } from "../core/judge";
import { type Branch, itemSchema, type Property } from "../core/schema/branch";
import { ARRAY, OBJECT } from "../core/schema/jsonTypes";
import { schemaOf } from "../core/schema/schema";
import { fieldName } from "../core/verdict";
import { mainBranch, sampleObject, sampleOf } from "./sample";

export interface ProbeCase {
  name: string;
  tool?: string;
  toolNames?: string[];
  arguments?: string;
  truncated?: true;
  text?: string;
}

const MAX_CASES = 200;
const MAX_PATH = 4;

export function wellFormedCase(inputSchema: object | undefined): ProbeCase & { arguments: string } {
  const root = mainBranch(schemaOf(inputSchema, "full"));
  const sent = JSON.stringify(root ? sampleObject(root) : {});
  const fits = judge({ name: "", inputSchema }, sent).outcome === "valid";
  return { name: fits ? "a well-formed call" : "a call to complete by hand", arguments: sent };
}

/** The classic mistakes for each field of a tool and for the call as a whole, one to a case. */
export function probeCases({ name, inputSchema }: JudgedTool): ProbeCase[] {
  const wellFormed = wellFormedCase(inputSchema);
  const cases: ProbeCase[] = [wellFormed];

  /** `place` builds the whole arguments around one object of this branch. */
  function probe(branch: Branch, path: Path, place: (object: JsonObject) => unknown): void {
    for (const property of branch.properties) {
      if (cases.length >= MAX_CASES) return;
      const at = [...path, property.name];
      const send = (value: unknown): unknown =>
        place({ ...sampleObject(branch), [property.name]: value });
      for (const [mistake, value] of mistakesFor(property)) {
        cases.push({
          name: `${fieldName(at)}: ${mistake}`,
          arguments: JSON.stringify(send(value)),
        });
      }
      const inner = at.length < MAX_PATH ? mainBranch(property.schema) : undefined;
      const items = inner && inner.types & ARRAY ? itemSchema(inner, 0) : undefined;
      const item = items && mainBranch(items);
      const rest = item ? [sampleOf(property.schema, property.name)].flat().slice(1) : [];
      if (item) {
        probe(item, [...at, 0], (object) => send([object, ...rest]));
      } else if (inner && inner.types & OBJECT) {
        probe(inner, at, send);
      }
    }
  }

  const root = mainBranch(schemaOf(inputSchema, "full"));
  if (root) probe(root, [], (object) => object);
  const cutOff = wellFormed.arguments.slice(0, Math.ceil(wellFormed.arguments.length / 2));
  return [
    ...cases,
    { name: "cut off at the token limit", arguments: cutOff, truncated: true },
    ...replyMistakes(name, wellFormed.arguments),
  ];
}

function replyMistakes(name: string, sent: string): ProbeCase[] {
  const named = (tool: string): Omit<ProbeCase, "name"> => ({
    tool,
    toolNames: [name],
    arguments: sent,
  });
  const inJson = `<tool_call>\n{"name": ${JSON.stringify(name)}, "arguments": ${sent}}\n</tool_call>`;
  const parameters = Object.entries(JSON.parse(sent)).map(
    ([key, value]) =>
      `<parameter=${key}>\n${typeof value === "string" ? value : JSON.stringify(value)}\n</parameter>\n`,
  );
  const inXml = `<tool_call>\n<function=${name}>\n${parameters.join("")}</function>\n</tool_call>`;
  const otherCase = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase();
  return [
    { name: "a template's leftovers on the name", ...named(`functions.${name}:0`) },
    ...(otherCase === name ? [] : [{ name: "the name in another case", ...named(otherCase) }]),
    { name: "left in the text as JSON", text: inJson },
    { name: "left in the text as XML", text: inXml },
    { name: "left in the text after prose", text: `I will call it now.\n${inJson}` },
  ];
}

function mistakesFor({ name, schema, required, isPath }: Property): [string, unknown][] {
  const sample = sampleOf(schema, name);
  const mistakes: [string, unknown][] = required ? [] : [["null for an optional field", null]];
  if (Array.isArray(sample)) {
    mistakes.push(
      ["a list as a JSON string", JSON.stringify(sample)],
      ["an empty object as a placeholder", {}],
      ["an empty string as a placeholder", ""],
    );
    if (sample.length > 0) {
      mistakes.push([`a bare ${isObject(sample[0]) ? "object" : "value"} for a list`, sample[0]]);
    }
  }
  if (typeof sample === "string" && (isPath || /path|file/i.test(name))) {
    mistakes.push(["a path as a Markdown link", "docs/[notes.md](http://notes.md)"]);
  }
  return mistakes;
}
