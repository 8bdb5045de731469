import { expect } from "vitest";
import { prepareToolInput } from "../../src/core";

export const [STRING, INTEGER, BOOLEAN] = ["string", "integer", "boolean"].map((type) => ({
  type,
}));
export const listOf = (items) => ({ type: "array", items });
export const object = (properties, required = [], more = {}) => ({
  type: "object",
  properties,
  required,
  ...more,
});
export const CLOSED = { additionalProperties: false };
export const REFUSED = undefined;

/** The input that runs. As text it must be the same, since that is what the proxy hands on. */
export function ran(inputSchema, sent, tool = {}) {
  const text = typeof sent === "string" ? sent : JSON.stringify(sent);
  const result = prepareToolInput({ name: "t", inputSchema, ...tool }, text, { asText: true });
  if (result.input) expect(JSON.parse(result.text)).toStrictEqual(result.input);
  return result.input;
}
export const told = (inputSchema, sent) =>
  prepareToolInput(
    { name: "t", inputSchema },
    typeof sent === "string" ? sent : JSON.stringify(sent),
  ).message;
export const bullets = (...call) => told(...call).match(/(?<=^- ).*/gm);
