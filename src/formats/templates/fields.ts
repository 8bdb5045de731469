import type { TextSlice } from "./cursor";
import type { Span, TextCall } from "./template";

/** An object's fields, in the order written. */
export type Fields = Map<string, { json: string; span: Span }>;

export function callOfFields(name: TextSlice, fields: Fields, span: Span): TextCall {
  return {
    name: name.text,
    arguments: objectJson(fields),
    span,
    nameSpan: name.span,
    fieldSpans: new Map([...fields].map(([key, field]) => [key, field.span])),
  };
}

export function objectJson(fields: Fields): string {
  return `{${[...fields].map(([key, { json }]) => `${JSON.stringify(key)}:${json}`).join(",")}}`;
}
